"""The settings of a fork, under Stable-Baselines3's names, and their values in a zip. Nothing here unpickles."""

from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from numbers import Real
from typing import Any

from ..base.errors import InputError
from ..formats.pickles.records import Record
from ..formats.sb3.model_zip import constant_value
from ..policies.sb3.state import ModelState
from ..training.config.settings import AUTO, ENVIRONMENT, LEARNING, RECORDING, RUN, Kind, Setting

NONE = "none"
MODEL, ALGO, HORIZON = "model", "algo", "total_timesteps"
"""Keys of a fork's config that are no setting: the zip that it began from, its algorithm, and its schedules' end."""
NEW_WEIGHTS = "new_weights"
"""In the config of a run that takes only the zip's settings, and begins at step 0."""
SCHEDULES = ("learning_rate", "clip_range", "clip_range_vf")
EPISODE_TAGS = {"monitor": ("monitor/r", "monitor/l"), "episode": ("episode/return", "episode/length")}
"""Of each episode's return and length, as monitor files and a recorder name them."""

_TAGS_HELP = "Log episodes as monitor/r or as episode/return, to share a plot with the parent"
_EXPLORATION, _REPLAY = "Exploration", "Replay buffer"
_SIGNS = {
    "n_delta": "ARS",
    "n_quantiles": "QRDQN",
    "exploration_fraction": "DQN",
    "top_quantiles_to_drop_per_net": "TQC",
    "target_policy_noise": "TD3",
    "policy_delay": "CrossQ",
    "target_entropy": "SAC",
    "cg_max_steps": "TRPO",
    "clip_range": "PPO",
    "gae_lambda": "A2C",
}
"""A zip does not name its algorithm. The first of these attributes that it has tells. DDPG is a TD3."""
_UNUSED = {
    "ARS": {"sde_sample_freq"},
    "CrossQ": {"tau"},
    "TRPO": {"ent_coef", "vf_coef", "max_grad_norm"},
}


def _table(*rows: tuple[str, Kind, str, str, dict[str, Any]]) -> dict[str, Setting]:
    return {name: Setting(name, kind, None, help, group, **rules) for name, kind, help, group, rules in rows}


_SHARE: dict[str, Any] = {"low": 0, "high": 1}
_OPTIONAL: dict[str, Any] = {"optional": True, "low": 0}
_OF_MODEL = _table(
    ("learning_rate", "float", "The optimisers' learning rate, as a constant", RUN, {"low": 0}),
    ("seed", "int", "Seeds the generators and environments", RUN, _OPTIONAL | {"high": 2**31}),
    ("gamma", "float", "Discount of future rewards", LEARNING, _SHARE),
    ("n_steps", "int", "Steps of each environment between updates", LEARNING, {"low": 1}),
    ("batch_size", "int", "Steps in each gradient update", LEARNING, {"low": 1}),
    ("n_epochs", "int", "Passes over the collected steps in each update", LEARNING, {"low": 1}),
    ("gae_lambda", "float", "Advantages: 0 trusts the values, 1 the rewards", LEARNING, _SHARE),
    ("clip_range", "float", "How far an action's probability ratio may move from 1", LEARNING, {"above": 0}),
    ("clip_range_vf", "float", "How far a value may move", LEARNING, _OPTIONAL | {"above": 0}),
    ("normalize_advantage", "bool", "Standardise the advantages", LEARNING, {}),
    ("ent_coef", "float", "Weight of the entropy bonus", LEARNING, {"low": 0}),
    ("vf_coef", "float", "Weight of the value loss", LEARNING, {"low": 0}),
    ("max_grad_norm", "float", "Longer gradients are scaled down to this", LEARNING, {"above": 0}),
    ("target_kl", "float", "How far the policy may move in an update", LEARNING, {"above": 0}),
    ("tau", "float", "How far the target networks move in each of their updates", LEARNING, _SHARE),
    ("train_freq", "int", "Steps of each environment between rounds of updates", LEARNING, {"low": 1}),
    ("gradient_steps", "int", "Updates in each round; -1 for one a step", LEARNING, {"low": -1}),
    ("target_update_interval", "int", "Steps between updates of the target networks", LEARNING, {"low": 1}),
    ("target_entropy", "float", "What a learnt entropy weight aims at", LEARNING, {}),
    ("policy_delay", "int", "Updates of the critics for each of the actor", LEARNING, {"low": 1}),
    ("target_policy_noise", "float", "Spread of the noise on the target's actions", LEARNING, {"low": 0}),
    ("target_noise_clip", "float", "Limit of that noise", LEARNING, {"low": 0}),
    ("top_quantiles_to_drop_per_net", "int", "Highest quantiles of each critic to leave out", LEARNING, {"low": 0}),
    ("cg_max_steps", "int", "Most steps of the conjugate gradient", LEARNING, {"low": 1}),
    ("cg_damping", "float", "Damping of the Hessian-vector product", LEARNING, {"low": 0}),
    ("line_search_shrinking_factor", "float", "Shrinks each try of the line search", LEARNING, _SHARE),
    ("line_search_max_iter", "int", "Most tries of the line search", LEARNING, {"low": 1}),
    ("n_critic_updates", "int", "Updates of the critic for each of the policy", LEARNING, {"low": 0}),
    ("sub_sampling_factor", "int", "The policy's update takes one step in this many", LEARNING, {"low": 1}),
    ("n_delta", "int", "Random directions tried in each update", LEARNING, {"low": 1}),
    ("n_top", "int", "How many of the best directions are used", LEARNING, {"low": 1}),
    ("alive_bonus_offset", "float", "Added to each step's reward", LEARNING, {}),
    ("exploration_initial_eps", "float", "Chance of a random action at step 0", _EXPLORATION, _SHARE),
    ("exploration_final_eps", "float", "That chance once it has fallen", _EXPLORATION, _SHARE),
    ("exploration_fraction", "float", "Share of all steps over which it falls", _EXPLORATION, {"above": 0}),
    ("sde_sample_freq", "int", "Steps between draws of gSDE's noise; -1 for one a rollout", _EXPLORATION, {"low": -1}),
    ("buffer_size", "int", "Steps that the replay buffer holds", _REPLAY, {"low": 1}),
    ("learning_starts", "int", "Steps that the buffer must hold before updates begin", _REPLAY, {"low": 0}),
    ("n_envs", "int", "Copies of the environment that are stepped together", ENVIRONMENT, {"low": 1}),
)  # fmt: skip

_OF_FORK = (
    Setting("env", "text", "", "The Gymnasium id to train in", RUN),
    Setting("device", "text", AUTO, "Where the networks run", RUN, choices=(AUTO, "cpu", "cuda", "mps")),
    Setting("env_kwargs", "mapping", {}, "Arguments for making the environment", ENVIRONMENT),
    Setting("wrappers", "text", "", "Innermost first, as in: AtariWrapper, VecFrameStack(4)", ENVIRONMENT),
    Setting("normalizer", "text", AUTO, "A saved VecNormalize, or none; auto finds the model's own", ENVIRONMENT),
    Setting("inexact", "bool", False, "Fork even where it cannot go on as it was trained", ENVIRONMENT),
    Setting("checkpoint_every", "int", None, "Steps between checkpoints; 0 for one", RECORDING, **_OPTIONAL),
    Setting("keep_checkpoints", "int", 0, "Keep this many of the newest; 0 keeps all", RECORDING, low=0),
    Setting("keep_episodes", "bool", True, "Keep what repeats each training episode, to replay it", RECORDING),
    Setting("episode_tags", "text", "monitor", _TAGS_HELP, RECORDING, choices=tuple(EPISODE_TAGS)),
    Setting("eval_every", "int", 0, "Steps between evaluations by EvalCallback; 0 for off", RECORDING, low=0),
    Setting("eval_episodes", "int", 5, "Greedy episodes in each evaluation", RECORDING, low=1),
)  # fmt: skip
_OF_OFF_POLICY_FORK = (
    Setting("replay_buffer", "text", AUTO, "A saved replay buffer, or none; auto finds the model's own", _REPLAY),
    Setting("replay_disk_gb", "float", 10.0, "Disk for the buffers of older checkpoints", _REPLAY, low=0),
)  # fmt: skip


def algorithm_of(model: ModelState) -> str:
    saved = model.settings
    modules = " ".join(str(_module(saved.get(key))) for key in ("policy_class", "rollout_buffer_class"))
    name = next((name for sign, name in _SIGNS.items() if sign in saved), None)
    if name is None or modules.startswith("sbx.") or model.step is None:
        known = ", ".join(sorted({*_SIGNS.values(), "DDPG", "MaskablePPO", "RecurrentPPO"}))
        raise InputError(f"{model.file} cannot be forked: it is no whole model of {known}")
    if name == "PPO" and "maskable" in modules:
        return "MaskablePPO"
    # RecurrentPPO alone leaves the class of its buffer unset.
    is_recurrent = "common.recurrent" in modules or (name == "PPO" and saved.get("rollout_buffer_class", "") is None)
    return "RecurrentPPO" if is_recurrent else name


def model_settings(model: ModelState) -> dict[str, Setting]:
    """Those of its algorithm that a fork may change. Each has the zip's value as its default."""
    unused = set(_UNUSED.get(algorithm := algorithm_of(model), ()))
    if model.is_off_policy:
        unused.add("n_steps")  # of its returns, which decides the class of its buffer
    if not model.settings.get("use_sde"):
        unused.add("sde_sample_freq")
    names = (name for name in _OF_MODEL if name in model.settings and name not in unused)
    return {name: _as_saved(_OF_MODEL[name], model, algorithm) for name in names}


def fork_settings(model: ModelState) -> dict[str, Setting]:
    """Those that no zip holds."""
    return {each.name: each for each in (*_OF_FORK, *(_OF_OFF_POLICY_FORK if model.is_off_policy else ()))}


def parse_changes(model: ModelState, settings: Mapping[str, Setting], changes: Mapping[str, Any]) -> dict[str, Any]:
    parsed: dict[str, Any] = {}
    for key, value in changes.items():
        name, _, entry = key.partition(".")
        if (setting := settings.get(name)) is None or (entry and setting.kind != "mapping"):
            raise _no_setting(model, key, list(settings))
        parsed[name] = (
            setting.with_entry(parsed.get(name, setting.default), entry, value) if entry else setting.parse(value)
        )
    return parsed


def check_together(values: Mapping[str, Any]) -> None:
    """What the algorithms' constructors assert, which loading passes by."""
    rollout = values.get("n_steps", 2) * values["n_envs"]
    if values.get("normalize_advantage") and min(values.get("batch_size", 2), rollout) < 2:
        raise InputError("normalize_advantage needs batch_size, and n_steps × n_envs, of at least 2")
    if values.get("n_top", 0) > values.get("n_delta", 0):
        raise InputError(f"n_top must be at most n_delta, {values['n_delta']}")
    if values["n_envs"] > 1 and ("n_delta" in values or values.get("train_freq", 1) is None):
        raise InputError("n_envs must be 1 for a model that is updated after whole episodes")


def changes_from(model: ModelState, config: Mapping[str, Any]) -> dict[str, Any]:
    """What a fork's config has otherwise than its zip. Text describes something that was kept, such as a schedule."""
    values = ((key, config[key], each.default) for key, each in model_settings(model).items() if key in config)
    return {key: value for key, value, saved in values if value != saved and not isinstance(value, str)}


def horizon_of(model: ModelState) -> int:
    """The step at which its schedules end."""
    total = model.settings.get("_total_timesteps")
    return int(total) if isinstance(total, int | float) else 0


def stretched(model: ModelState, steps: int) -> dict[str, Any]:
    """Past their end, schedules stretch as in `learn`. Exploration keeps its steps, or it would start to rise again."""
    if steps <= (horizon := horizon_of(model)):
        return {HORIZON: horizon}
    fraction = model.settings.get("exploration_fraction")
    keeps_steps = {"exploration_fraction": fraction * horizon / steps} if fraction and model.step and horizon else {}
    return {HORIZON: steps, **keeps_steps}


def _as_saved(setting: Setting, model: ModelState, algorithm: str) -> Setting:
    name, value = setting.name, model.settings[setting.name]
    if isinstance(value, dict):
        value = constant_value(value) if name in SCHEDULES else _number(model.unpickled(name))
        if value is None:
            kept = "its schedule" if name in SCHEDULES else "its value"
            return replace(setting, optional=True, help=f"{setting.help.partition(';')[0]}; auto keeps {kept}")
    if name == "ent_coef" and model.is_off_policy:
        value = None if str(value).startswith(AUTO) else value
        setting = replace(setting, optional=True, help=f"{setting.help}; auto learns it")
    elif (
        (name, algorithm) == ("max_grad_norm", "QRDQN")
        or name in ("seed", "clip_range_vf")
        or (name == "target_kl" and algorithm != "TRPO")
        or value is None
    ):
        setting = replace(
            setting, optional=True, none_text=NONE, help=f"{setting.help.partition(';')[0]}; none for off"
        )
    try:
        return replace(setting, default=setting.parse(value))
    except InputError:  # what a model was trained with stands, also an infinite max_grad_norm
        keeps = f"{setting.help.partition(';')[0]}; auto keeps {value}"
        return replace(setting, optional=True, none_text=AUTO, help=keeps)


def _number(saved: Any) -> Real | None:
    """Of a numpy scalar, or of a `TrainFreq` that counts steps."""
    match saved:
        case Record(name="TrainFreq", args=(Real() as count, Record(args=(*_, unit)))) if str(unit).lower() == "step":
            return count
        case Real():
            return saved
    return saved.item() if getattr(saved, "shape", None) == () else None


def _module(saved: Any) -> Any:
    return saved.get("__module__") if isinstance(saved, dict) else None


def _no_setting(model: ModelState, key: str, known: list[str]) -> InputError:
    name = key.partition(".")[0]
    if name in model.settings or name in ("policy", "net_arch", ALGO, MODEL):
        return InputError(f"a fork cannot change {key}: the saved model was built with it. Train a new one instead")
    close = ["learning_rate"] if name == "lr" else get_close_matches(name, known, n=1)
    hint = f"did you mean {close[0]}?" if close else f"it has {', '.join(known)}"
    return InputError(f"Stable-Baselines3's {algorithm_of(model)} has no setting {key!r}: {hint}")
