"""rsl_rl's checkpoints, in the layouts of versions 2, 3 and from 4 on."""

import re
from pathlib import Path
from typing import NamedTuple

from .loader import FoundPolicy, Settings, StateDictLoader, setting
from .network import (
    Activation,
    Affine,
    Architecture,
    Chain,
    Clamp,
    Noise,
    Output,
    Shapes,
    Standardize,
    UnknownNetworkError,
    activation_named,
    check_all_used,
    mlp,
    numbered_layers,
)
from .stored import Stored

_ACTOR = re.compile(r"model_state_dict\.(actor|student)\.\d|(actor|student)_state_dict\.mlp\.")
_EPSILON = 0.01
_DEFAULT_ACTIVATION = "elu"
_CLASSES = "ActorCritic", "StudentTeacher", "MLPModel"
_STD_NAMES = "std", "log_std", "distribution.std_param", "distribution.log_std_param"


class _Role(NamedTuple):
    """Where one network's parts lie in the file, and its settings in the config."""

    layers: str
    normalizers: tuple[str, ...]
    section: str


class RslRlLoader(StateDictLoader):
    title = "rsl_rl"

    def recognizes(self, checkpoint: Path) -> bool:
        has_actor = any(map(_ACTOR.match, self._tensor_names(checkpoint)))
        return has_actor and isinstance(saved := self.read(checkpoint).saved, dict) and "iter" in saved

    def find(self, checkpoint: Path, stored: Stored, settings: Settings) -> FoundPolicy:
        shapes = stored.shapes
        name = (
            "student" if any(each.startswith(("student_", "model_state_dict.student.")) for each in shapes) else "actor"
        )
        is_split = not any(each.startswith("model_state_dict.") for each in shapes)
        root = f"{name}_state_dict." if is_split else "model_state_dict."
        role = _role(name, is_split)
        if any(each.startswith((f"{root}memory_", f"{root}rnn.")) for each in shapes):
            raise UnknownNetworkError("its policy is recurrent")
        actor = _chain(role, shapes, settings)
        std = next((root + each for each in _STD_NAMES if root + each in shapes), None)
        squashing = _squashing(root, shapes)
        known = (f"{root}critic", f"{root}teacher", *role.normalizers, *(root + each for each in _STD_NAMES))
        check_all_used(
            (each for each in shapes if each.startswith(root) and not each.startswith(known)), actor, squashing
        )
        limit = setting(settings, "agent.clip_actions")
        groups = setting(settings, f"obs_groups.{name}", "obs_groups.policy", default=["policy"])
        network = Architecture(
            title="rsl_rl's policy",
            actor=actor,
            output=Output.ACTIONS,
            has_spread_outputs=std is None and (bool(squashing) or _has_spread_outputs(role, settings)),
            to_action=(*squashing, *([Clamp(limit)] if type(limit) in (int, float) else [])),
            noise=Noise(std, is_log="log_std" in std) if std else None,
            critics=() if squashing else _critics(_role("critic", is_split), shapes, settings, actor),
            observation_keys=tuple(map(str, groups)) if isinstance(groups, list | tuple) else (),
        )
        return FoundPolicy([network], gamma=setting(settings, "algorithm.gamma"))


def _role(name: str, is_split: bool) -> _Role:
    if is_split:
        return _Role(f"{name}_state_dict.mlp.", (f"{name}_state_dict.obs_normalizer.",), name)
    beside = ("privileged_obs_norm", "critic_obs_norm") if name == "critic" else ("obs_norm",)
    normalizers = f"model_state_dict.{name}_obs_normalizer.", *(f"{each}_state_dict." for each in beside)
    return _Role(f"model_state_dict.{name}.", normalizers, "policy")


def _chain(role: _Role, shapes: Shapes, settings: Settings) -> Chain:
    kind = setting(settings, f"{role.section}.class_name")
    if kind and str(kind).replace(":", ".").rpartition(".")[2] not in _CLASSES:
        raise UnknownNetworkError(f"its network is a {kind}")
    # Only a config that describes the network shows that it left the activation at the default.
    name = setting(settings, f"{role.section}.activation", default=kind and _DEFAULT_ACTIVATION)
    layers = mlp(numbered_layers(shapes, role.layers), activation_named(name) if name else Activation(None))
    prefix = next((each for each in role.normalizers if f"{each}_mean" in shapes), None)
    return (Standardize(f"{prefix}_mean", f"{prefix}_var", _EPSILON), *layers) if prefix else layers


def _critics(role: _Role, shapes: Shapes, settings: Settings, actor: Chain) -> tuple[Chain, ...]:
    """Where it has a network of its own, the policy plays without values."""
    try:
        critic = _chain(role, shapes, settings)
        prefix = role.layers.removesuffix("mlp.")
        check_all_used(
            (each for each in shapes if each.startswith(prefix) and not each.startswith(role.normalizers)), critic
        )
    except UnknownNetworkError:
        return ()
    is_known = Activation(None) not in critic or Activation(None) in actor
    return (critic,) if is_known and numbered_layers(shapes, role.layers) else ()


def _squashing(root: str, shapes: Shapes) -> Chain:
    scale, offset = (f"{root}distribution.range_{each}" for each in ("scale", "offset"))
    return (Activation("tanh"), Affine(scale, offset)) if scale in shapes else ()


def _has_spread_outputs(role: _Role, settings: Settings) -> bool:
    """For a policy with no stored std. Its distribution has no weights to be told by."""
    kind = str(setting(settings, f"{role.section}.distribution_cfg.class_name", default=""))
    if kind.endswith("HeteroscedasticGaussianDistribution") or setting(settings, f"{role.section}.state_dependent_std"):
        return True
    raise UnknownNetworkError(
        f"its actions come from a {kind}" if kind else "no config names its actions' distribution"
    )
