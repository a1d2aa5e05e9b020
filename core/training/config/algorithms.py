"""The settings of each algorithm. They yield the training form, the `--set` keys and the saved hparams.

This module imports neither torch nor gymnasium, so that the form and the command line stay quick.
"""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from typing import Any, ClassVar, Self

from ...base.errors import InputError
from .settings import Setting, describe_field, setting

RUN, LEARNING, NETWORK, ENVIRONMENT, RECORDING = GROUPS = ("Run", "Learning", "Network", "Environment", "Recording")
DEVICES = ("cpu", "cuda", "mps", "auto")
SCHEDULES = ("constant", "linear")
TIMES_PER_RUN = 10
WHEN_NOT_STORED: dict[str, Any] = {"scale_actions": False}
"""What a stored run or sweep that lacks a setting was trained with, where that is not the default."""

_SETTING_FOR_MODEL_KEY = {
    "fcnet_hiddens": "hidden",
    "fcnet_activation": "activation",
    "lstm_cell_size": "lstm_size",
    "use_lstm": "use_lstm",
    "custom_model": "custom_model",
    "custom_action_dist": "custom_action_dist",
    "custom_preprocessor": "custom_preprocessor",
    "custom_model_config": "custom_model_config",
}


def _network(default: Any, help: str, **rules: Any) -> Any:
    return setting(default, help, NETWORK, shapes_weights=True, **rules)


@dataclass(frozen=True, kw_only=True)
class Config:
    """What all algorithms share. Values may be given as text; an instance always holds checked ones."""

    algo: ClassVar[str]

    steps: int = setting(100_000, "Environment steps to train for, over all environments", RUN, low=1)
    seed: int = setting(0, "The same seed gives the same run", RUN, low=0, high=2**63 - 1)
    device: str = setting("cpu", "Where the networks run; small ones are fastest on the CPU", RUN, choices=DEVICES)

    lr: float = setting(3e-4, "Adam's learning rate", LEARNING, low=0)
    lr_schedule: str = setting("constant", "Linear falls to a tenth by the last step", LEARNING, choices=SCHEDULES)
    gamma: float = setting(0.99, "Discount of future rewards", LEARNING, low=0, high=1)
    batch_size: int = setting(64, "Steps in each gradient update", LEARNING, low=1)
    max_grad_norm: float = setting(0.5, "Longer gradients are scaled down to this; 0 for off", LEARNING, low=0)

    hidden: tuple[int, ...] = _network((64, 64), "Sizes of the hidden layers", low=1, high=65_536)
    activation: str = _network("tanh", "Follows each hidden layer", choices=("tanh", "relu", "elu", "silu"))
    model: Mapping[str, Any] = _network({}, "Further keys for the model catalog, such as conv_filters or dim")
    custom_model: str = _network("", "Name of a model that a plugin registers")
    custom_action_dist: str = _network("", "Name of an action distribution that a plugin registers")
    custom_preprocessor: str = _network("", "Name of a preprocessor that a plugin registers")
    custom_model_config: Mapping[str, Any] = _network({}, "Handed to the custom model and distribution")

    n_envs: int = setting(8, "Copies of the environment that are stepped together", ENVIRONMENT, low=1, high=4096)
    env_kwargs: Mapping[str, Any] = setting({}, "Arguments for making the environment", ENVIRONMENT)
    max_episode_steps: int = setting(0, "Cuts episodes off here; 0 keeps the environment's limit", ENVIRONMENT, low=0)
    normalize_obs: bool = setting(
        False, "Standardise observations by their running mean and spread", ENVIRONMENT, shapes_weights=True
    )
    normalize_reward: bool = setting(False, "Scale rewards by the running spread of the return", ENVIRONMENT)

    eval_every: int | None = setting(
        None, "Steps between evaluations, each with a recorded episode; 0 for off, auto for ten a run", RECORDING, low=0
    )
    eval_episodes: int = setting(5, "Greedy episodes in each evaluation", RECORDING, low=1)
    checkpoint_every: int | None = setting(
        None, "Steps between the checkpoints that are kept; 0 for only the last, auto for ten a run", RECORDING, low=0
    )
    keep_checkpoints: int = setting(
        0, "Keep this many of the newest, beside the best, pinned and forked ones; 0 keeps all", RECORDING, low=0
    )

    def __post_init__(self) -> None:
        for name, described in settings_of(self.algo).items():
            object.__setattr__(self, name, described.parse(getattr(self, name)))
        for key, name in _SETTING_FOR_MODEL_KEY.items():
            if key in self.model:
                raise InputError(f"model.{key} has a setting of its own: {name}")

    def lr_at(self, env_step: int) -> float:
        """Past `steps`, a schedule holds its last value, which is above 0 so that a longer run still learns."""
        fallen = min(env_step / self.steps, 1.0) if self.lr_schedule == "linear" else 0.0
        return self.lr * (1 - 0.9 * fallen)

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

    def to_dict(self) -> dict[str, Any]:
        """JSON values, which `config_class(algo)(**values)` takes back."""
        return dataclasses.asdict(self) | {"hidden": list(self.hidden)}

    def model_config(self) -> dict[str, Any]:
        """The network's settings, in the model catalog's words."""
        own = {key: getattr(self, name) for key, name in _SETTING_FOR_MODEL_KEY.items() if hasattr(self, name)}
        return {key: value for key, value in own.items() if value != ""} | dict(self.model)

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """A key such as "env_kwargs.size" changes one entry of a mapping."""
        known = settings_of(self.algo)
        values: dict[str, Any] = {}
        for key, value in changes.items():
            name, _, entry = key.partition(".")
            if name not in known or (entry and known[name].kind != "mapping"):
                raise InputError(_unknown_key(key, self.algo))
            if entry:
                value = known[name].with_entry(values.get(name, getattr(self, name)), entry, value)
            values[name] = value
        return dataclasses.replace(self, **values)

    def forked(self, changes: Mapping[str, Any]) -> Self:
        """As `changed`, but refuses what trained weights cannot follow."""
        child = self.changed(changes)
        for name, described in settings_of(self.algo).items():
            before, after = getattr(self, name), getattr(child, name)
            if described.shapes_weights and before != after:
                raise InputError(
                    f"{name}={described.format(after)} does not fit the checkpoint's weights, "
                    f"which were trained with {name}={described.format(before)}"
                )
        return child


def _shared(name: str, default: Any, base: type[Config] = Config) -> Any:
    """An inherited setting with another default."""
    return dataclasses.field(default=default, metadata=base.__dataclass_fields__[name].metadata)


@dataclass(frozen=True, kw_only=True)
class PPOConfig(Config):
    algo = "ppo"

    batch_size: int = _shared("batch_size", 256)
    n_steps: int = setting(128, "Steps of each environment between updates", LEARNING, low=1)
    n_epochs: int = setting(10, "Passes over the collected steps in each update", LEARNING, low=1)
    gae_lambda: float = setting(0.95, "Advantages: 0 trusts the values, 1 the rewards", LEARNING, low=0, high=1)
    clip_range: float = setting(0.2, "How far an action's probability ratio may move from 1", LEARNING, above=0)
    ent_coef: float = setting(0.0, "Weight of the entropy bonus, which keeps exploration up", LEARNING, low=0)
    vf_coef: float = setting(0.5, "Weight of the value loss", LEARNING, low=0)
    target_kl: float = setting(0.0, "Ends an update once the policy has moved this far; 0 for off", LEARNING, low=0)
    scale_actions: bool = _network(
        True, "The Gaussian's -1 to 1 spans a Box's bounds; if off, it is in the Box's units"
    )
    use_lstm: bool = _network(False, "Give the network a memory of the episode")
    lstm_size: int = _network(64, "Units of that memory", low=1, high=65_536)


@dataclass(frozen=True, kw_only=True)
class ReplayConfig(Config):
    """What the algorithms that learn from a replay buffer share."""

    n_envs: int = _shared("n_envs", 1)
    activation: str = _shared("activation", "relu")
    buffer_size: int = setting(100_000, "Steps that the replay buffer holds", LEARNING, low=1)
    learning_starts: int = setting(1000, "Steps of random play before the first update", LEARNING, low=0)
    train_every: int = setting(1, "Environment steps between rounds of updates", LEARNING, low=1)
    return_steps: int = setting(1, "Rewards summed in a target before the critic's value", LEARNING, low=1, high=1000)
    gradient_steps: int = setting(1, "Updates in each round", LEARNING, low=1)
    replay_disk_gb: float = setting(
        10.0, "Disk for the transitions that only older checkpoints need; past it, the oldest go", RECORDING, low=0
    )


@dataclass(frozen=True, kw_only=True)
class DQNConfig(ReplayConfig):
    algo = "dqn"

    max_grad_norm: float = _shared("max_grad_norm", 10.0)
    train_every: int = _shared("train_every", 4, ReplayConfig)
    target_every: int = setting(500, "Environment steps between copies to the target network", LEARNING, low=1)
    exploration_fraction: float = setting(
        0.2, "Share of the steps over which random actions become rare", LEARNING, low=0, high=1
    )
    final_epsilon: float = setting(0.05, "Chance of a random action after that", LEARNING, low=0, high=1)

    def epsilon_at(self, env_step: int) -> float:
        span = self.exploration_fraction * self.steps
        return self.final_epsilon if env_step >= span else 1 - (1 - self.final_epsilon) * env_step / span


@dataclass(frozen=True, kw_only=True)
class SACConfig(ReplayConfig):
    algo = "sac"

    hidden: tuple[int, ...] = _shared("hidden", (256, 256))
    batch_size: int = _shared("batch_size", 256)
    max_grad_norm: float = _shared("max_grad_norm", 0.0)
    tau: float = setting(0.005, "How far the target critics move in each update", LEARNING, above=0, high=1)
    ent_coef: float | None = setting(None, "Weight of the entropy bonus; auto learns it", LEARNING, low=0)
    target_entropy: float | None = setting(None, "What a learnt weight aims at; auto is −1 an action value", LEARNING)


CONFIGS: dict[str, type[Config]] = {config.algo: config for config in (PPOConfig, DQNConfig, SACConfig)}


def config_class(algo: str) -> type[Config]:
    if algo not in CONFIGS:
        raise InputError(f"unknown algorithm {algo!r}: choose one of {', '.join(CONFIGS)}")
    return CONFIGS[algo]


def saved_config(algo: str, saved: Mapping[str, Any]) -> Config:
    """From a run's hparams, which hold more than settings."""
    saved = {**WHEN_NOT_STORED, **saved}
    return config_class(algo)(**{name: saved[name] for name in settings_of(algo) if name in saved})


@cache
def settings_of(algo: str) -> Mapping[str, Setting]:
    """By name, in the order of the form."""
    described = map(describe_field, dataclasses.fields(config_class(algo)))
    return {each.name: each for each in sorted(described, key=lambda each: GROUPS.index(each.group))}


def _unknown_key(key: str, algo: str) -> str:
    known = settings_of(algo)
    if owners := [other for other in CONFIGS if key in settings_of(other)]:
        return f"{key} is a setting of {' and '.join(owners)}, not of {algo}"
    close = get_close_matches(key.lower(), known, n=1)
    hint = f"did you mean {close[0]}?" if close else f"it has {', '.join(known)}"
    return f"{algo} has no setting {key!r}: {hint}"
