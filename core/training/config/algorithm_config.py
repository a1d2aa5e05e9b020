"""The settings that all algorithms share. With an algorithm's own, they yield the form, `--set` keys and hparams.

This module imports neither torch nor gymnasium, so that the form and the command line stay quick.
"""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, ClassVar, Self

from ...base.errors import InputError
from ...envs.wrappers import parse_wrappers
from .settings import ENVIRONMENT, LEARNING, NETWORK, RECORDING, RUN, describe_settings, setting

DEVICES = ("cpu", "cuda", "mps", "auto")
SCHEDULES = ("constant", "linear")
TIMES_PER_RUN = 10
WHEN_NOT_STORED: dict[str, Any] = {"scale_actions": False, "use_action_masks": False, "convolve_stacks": False}
"""What a stored run or sweep that lacks a setting was trained with, where that is not the default."""

_SETTING_FOR_MODEL_KEY = {
    "fcnet_hiddens": "hidden",
    "fcnet_activation": "activation",
    "lstm_cell_size": "lstm_size",
    "use_lstm": "use_lstm",
    "convolve_stacks": "convolve_stacks",
    "log_std_init": "log_std_init",
    "custom_model": "custom_model",
    "custom_action_dist": "custom_action_dist",
    "custom_preprocessor": "custom_preprocessor",
    "custom_model_config": "custom_model_config",
}


def network_setting(default: Any, help: str, **rules: Any) -> Any:
    return setting(default, help, NETWORK, shapes_weights=True, **rules)


@dataclass(frozen=True, kw_only=True)
class AlgorithmConfig:
    """An algorithm's name and settings. Each is a field of the window's form, a key for `--set`, and a saved hparam.

    Subclass it as a frozen dataclass. Declare a new setting with `setting`, and give an inherited one another default
    by assigning that::

        @dataclass(frozen=True, kw_only=True)
        class ReinforceConfig(rs.AlgorithmConfig):
            algo = "reinforce"

            lr: float = 1e-2
            ent_coef: float = rs.setting(0.0, "Weight of the entropy bonus", low=0)

    Values may be given as text; an instance always holds checked ones. To refuse a combination of values, extend
    `__post_init__` and raise `InputError`. Rollscope obeys the inherited settings, except that the algorithm itself
    must apply `lr` (see `lr_at`), `gamma`, `batch_size` and `normalize_reward` (see `Algorithm.scaled_rewards`).
    """

    algo: ClassVar[str]
    """What `--algo` takes and runs store: lower-case letters, digits, "_" and "-"."""

    steps: int = setting(100_000, "Environment steps to train for, over all environments", RUN, low=1)
    seed: int = setting(0, "The same seed gives the same run", RUN, low=0, high=2**63 - 1)
    device: str = setting("cpu", "Where the networks run; small ones are fastest on the CPU", RUN, choices=DEVICES)

    lr: float = setting(3e-4, "Adam's learning rate", LEARNING, low=0)
    lr_schedule: str = setting("constant", "Linear falls to a tenth by the last step", LEARNING, choices=SCHEDULES)
    gamma: float = setting(0.99, "Discount of future rewards", LEARNING, low=0, high=1)
    batch_size: int = setting(64, "Steps in each gradient update", LEARNING, low=1)
    max_grad_norm: float = setting(0.5, "Longer gradients are scaled down to this; 0 for off", LEARNING, low=0)

    hidden: tuple[int, ...] = network_setting((64, 64), "Sizes of the hidden layers", low=1, high=65_536)
    activation: str = network_setting(
        "tanh", "The function after each hidden layer", choices=("tanh", "relu", "elu", "silu")
    )
    convolve_stacks: bool = network_setting(True, "Stacked colour frames get convolutions; if off, they are flattened")
    model: Mapping[str, Any] = network_setting({}, "Further keys for the model catalog, such as conv_filters or dim")
    custom_model: str = network_setting("", "Name of a model that a plugin registers")
    custom_action_dist: str = network_setting("", "Name of an action distribution that a plugin registers")
    custom_preprocessor: str = network_setting("", "Name of a preprocessor that a plugin registers")
    custom_model_config: Mapping[str, Any] = network_setting({}, "Handed to the custom model and distribution")

    n_envs: int = setting(8, "Copies of the environment that are stepped together", ENVIRONMENT, low=1, high=4096)
    env_processes: int = setting(
        0, "Processes that step the copies of a slow environment side by side; 0 for none", ENVIRONMENT, low=0, high=256
    )
    env_kwargs: Mapping[str, Any] = setting({}, "Arguments for making the environment", ENVIRONMENT)
    wrappers: str = setting("", "Innermost first, such as: ClipAction, FrameStackObservation(4)", ENVIRONMENT)
    max_episode_steps: int = setting(0, "Cuts episodes off here; 0 keeps the environment's limit", ENVIRONMENT, low=0)
    normalize_obs: bool = setting(
        False, "Standardise observations by their running mean and spread", ENVIRONMENT, shapes_weights=True
    )
    normalize_reward: bool = setting(False, "Scale rewards by the running spread of the return", ENVIRONMENT)

    eval_every: int | None = setting(
        None, "Steps between evaluations, each with a recorded episode; 0 for off, auto for ten a run", RECORDING, low=0
    )
    eval_episodes: int = setting(5, "Greedy episodes in each evaluation", RECORDING, low=1)
    keep_episodes: bool = setting(True, "Keep what replays each training episode: about its actions' size", RECORDING)
    checkpoint_every: int | None = setting(
        None, "Steps between the checkpoints that are kept; 0 for only the last, auto for ten a run", RECORDING, low=0
    )
    keep_checkpoints: int = setting(
        0, "Keep this many of the newest, beside the best, pinned and forked ones; 0 keeps all", RECORDING, low=0
    )

    def __post_init__(self) -> None:
        for name, described in describe_settings(type(self)).items():
            object.__setattr__(self, name, described.parse(getattr(self, name)))
        parse_wrappers(self.wrappers)
        for key, name in _SETTING_FOR_MODEL_KEY.items():
            if key in self.model:
                raise InputError(f"model.{key} has a setting of its own: {name}")

    def lr_at(self, env_step: int) -> float:
        """The learning rate. Past `steps` it holds its last value, which is above 0 so that a longer run learns.

        :param env_step: The steps so far, as in `Algorithm.env_steps`.
        """
        return self._scheduled(self.lr, self.lr_schedule, env_step)

    def _scheduled(self, first: float, schedule: str, env_step: int) -> float:
        fallen = min(env_step / self.steps, 1.0) if schedule == "linear" else 0.0
        return first * (1 - 0.9 * fallen)

    @property
    def eval_interval(self) -> int:
        """In environment steps; 0 for off."""
        return self._interval(self.eval_every)

    @property
    def checkpoint_interval(self) -> int:
        """In environment steps; 0 for off."""
        return self._interval(self.checkpoint_every)

    def _interval(self, every: int | None) -> int:
        return max(self.steps // TIMES_PER_RUN, 1) if every is None else every

    def has_same_task(self, other: "AlgorithmConfig") -> bool:
        """Whether steps that were taken under the other's settings are still steps of this one's environment.

        :param other: As a rule, those of a fork's parent.
        """
        return (self.env_kwargs, parse_wrappers(self.wrappers)) == (other.env_kwargs, parse_wrappers(other.wrappers))

    def to_dict(self) -> dict[str, Any]:
        """JSON values, which the class takes back as keywords."""
        values = dataclasses.asdict(self)
        return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}

    def model_config(self) -> dict[str, Any]:
        """The network's settings, in the model catalog's words."""
        own = {key: getattr(self, name) for key, name in _SETTING_FOR_MODEL_KEY.items() if hasattr(self, name)}
        return {key: value for key, value in own.items() if value != ""} | dict(self.model)

    def changed(self, changes: Mapping[str, object]) -> Self:
        """A copy with other values.

        :param changes: By setting. A key such as "env_kwargs.size" changes one entry of a mapping.
        """
        known = describe_settings(type(self))
        values: dict[str, Any] = {}
        for key, value in changes.items():
            name, _, entry = key.partition(".")
            if name not in known or (entry and known[name].kind != "mapping"):
                raise InputError(self._unknown_key(key))
            if entry:
                value = known[name].with_entry(values.get(name, getattr(self, name)), entry, value)
            values[name] = value
        return dataclasses.replace(self, **values)

    def forked(self, changes: Mapping[str, object]) -> Self:
        """As `changed`, but refuses what trained weights cannot follow.

        :param changes: As for `changed`.
        """
        child = self.changed(changes)
        for name, described in describe_settings(type(self)).items():
            before, after = getattr(self, name), getattr(child, name)
            if described.shapes_weights and before != after:
                raise InputError(
                    f"{name}={described.format(after)} does not fit the checkpoint's weights, "
                    f"which were trained with {name}={described.format(before)}"
                )
        return child

    @classmethod
    def from_saved(cls, saved: Mapping[str, Any]) -> Self:
        """The settings of a stored run.

        :param saved: Its hparams, which hold more than settings.
        """
        saved = {**WHEN_NOT_STORED, **saved}
        return cls(**{name: saved[name] for name in describe_settings(cls) if name in saved})

    def _unknown_key(self, key: str) -> str:
        known = describe_settings(type(self))
        kinds = [kind for kind in _subclasses(AlgorithmConfig) if "algo" in vars(kind)]
        if owners := dict.fromkeys(
            kind.algo for kind in kinds if kind.algo != self.algo and key in kind.__dataclass_fields__
        ):
            return f"{key} is a setting of {' and '.join(owners)}, not of {self.algo}"
        close = get_close_matches(key.lower(), known, n=1)
        hint = f"did you mean {close[0]}?" if close else f"it has {', '.join(known)}"
        return f"{self.algo} has no setting {key!r}: {hint}"


def _subclasses(kind: type[AlgorithmConfig]) -> list[type[AlgorithmConfig]]:
    return [each for child in kind.__subclasses__() for each in (child, *_subclasses(child))]
