"""The checkpoints of skrl's torch agents. Only a runner's config, as Isaac Lab keeps it, describes their models."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from .loader import FoundPolicy, Settings, StateDictLoader, setting
from .mlp import mlp_paths, unused_tensors
from .network import (
    Activation,
    Architecture,
    Chain,
    Clamp,
    Linear,
    Noise,
    Output,
    Shapes,
    Standardize,
    UnknownNetworkError,
    Unstandardize,
    activation_named,
    check_all_used,
    mlp,
    numbered_layers,
)
from .stored import Stored

_NAME = re.compile(r"agent_\d+\.pt|best_agent\.pt")
_OWN_TENSORS = re.compile(
    r"(policy|q_network)\.(log_std_parameter|\w+_container\.\d+\.weight)|\w+_preprocessor\.running_mean"
)
_OUTPUT = re.compile(r"(?:(\w+)\()?(?:ACTIONS|ONE)\)?")
_EPSILON, _CLIP = 1e-8, 5.0


class SkrlLoader(StateDictLoader):
    title = "skrl"

    def recognizes(self, checkpoint: Path) -> bool:
        names = self._tensor_names(checkpoint)
        has_policy = any(name.startswith(("policy.", "q_network.")) for name in names)
        return has_policy and (bool(_NAME.fullmatch(checkpoint.name)) or any(map(_OWN_TENSORS.fullmatch, names)))

    def find(self, checkpoint: Path, stored: Stored, settings: Settings) -> FoundPolicy:
        shapes = stored.shapes
        role = "q_network" if any(name.startswith("q_network.") for name in shapes) else "policy"
        own = {name: shape for name, shape in shapes.items() if name.startswith(f"{role}.")}
        scaler = _observation_scaler(stored, settings)
        std = f"{role}.log_std_parameter"
        bounds = tuple(
            setting(settings, f"models.{role}.{end}_log_std", default=at) for end, at in (("min", -20), ("max", 2))
        )
        noise = Noise(
            std,
            bounds=bounds if setting(settings, f"models.{role}.clip_log_std", default=True) else None,
            is_clipped=bool(setting(settings, f"models.{role}.clip_actions")),
        )
        base = Architecture(
            title="skrl's policy",
            actor=(),
            output=Output.Q_VALUES if role == "q_network" else None,
            noise=noise if std in own else None,
        )
        if actor := _configured(role, shapes, settings):
            check_all_used((name for name in own if name != std and ".value_layer." not in name), actor)
            critics = _critics(scaler, shapes, settings)
            networks = [replace(base, actor=scaler + actor, output=base.output or _output(settings), critics=critics)]
        else:
            paths = mlp_paths({name: shape for name, shape in own.items() if ".value_layer." not in name})
            base = replace(base, mismatches=unused_tensors(checkpoint, own))
            networks = [
                replace(
                    base, title=title if len(paths) > 1 else base.title, actor=scaler + mlp(layers, Activation(None))
                )
                for title, layers in paths.items()
            ]
        return FoundPolicy(networks, gamma=setting(settings, "discount_factor"))


def _observation_scaler(stored: Stored, settings: Settings) -> Chain:
    """Version 1 called observations states. Since then, a state is what only the critic sees."""
    for name in "observation_preprocessor", "state_preprocessor":
        if count := stored.tensors.get(f"{name}.current_count"):
            if name == "state_preprocessor" and count.load() <= 1:  # it has seen nothing
                break
            keys = f"{name}_kwargs", "state_preprocessor_kwargs"  # the runner still takes the old one
            epsilon = float(setting(settings, *(f"{key}.epsilon" for key in keys), default=_EPSILON))
            limit = float(setting(settings, *(f"{key}.clip_threshold" for key in keys), default=_CLIP))
            return Standardize(f"{name}.running_mean", f"{name}.running_variance", epsilon), Clamp(limit)
        if any(each.startswith(f"{name}.") for each in stored.tensors):
            raise UnknownNetworkError(f"its {name} is not skrl's RunningStandardScaler")
        if setting(settings, f"agent.{name}", default=True) is None and name.startswith("observation"):
            break
    return ()


def _configured(role: str, shapes: Shapes, settings: Settings) -> Chain:
    """Empty where no config describes the model."""
    containers = setting(settings, f"models.{role}.network")
    if not isinstance(containers, list):
        return ()
    is_shared = f"{role}.{role}_layer.weight" in shapes
    if is_shared:  # it has the first model's containers
        containers = setting(settings, "models.policy.network", default=containers)
    output = _OUTPUT.fullmatch(str(setting(settings, f"models.{role}.output")))
    container: dict[str, Any] = containers[0] if len(containers) == 1 and isinstance(containers[0], dict) else {}
    sizes, activations = container.get("layers", []), container.get("activations") or "identity"
    layers = (
        numbered_layers(shapes, f"{role}.{container.get('name')}_container.") + [f"{role}.{role}_layer"] * is_shared
    )
    activations = activations if isinstance(activations, list) else [activations]
    activations = activations * len(sizes) if len(activations) == 1 else activations
    is_plain = container.get("input") in ("OBSERVATIONS", "STATES") and all(isinstance(size, int) for size in sizes)
    if not (output and is_plain and len(layers) - 1 == len(sizes) == len(activations)):
        raise UnknownNetworkError(f"its config describes a {role} that is no plain MLP")
    hidden = (
        step for name, each in zip(layers, activations, strict=False) for step in (Linear(name), activation_named(each))
    )
    return *hidden, Linear(layers[-1]), *([activation_named(output[1])] if output[1] else [])


def _output(settings: Settings) -> Output:
    kind = str(setting(settings, "models.policy.class"))
    if kind == "CategoricalMixin" and setting(settings, "models.policy.unnormalized_log_prob", default=True):
        return Output.LOGITS
    if kind not in ("GaussianMixin", "DeterministicMixin"):
        raise UnknownNetworkError(f"its policy is a {kind} of a kind that Rollscope does not know")
    clips = "clip_mean_actions" if kind == "GaussianMixin" else "clip_actions"
    return Output.CLIPPED if setting(settings, f"models.policy.{clips}") else Output.ACTIONS


def _critics(scaler: Chain, shapes: Shapes, settings: Settings) -> tuple[Chain, ...]:
    """Where the value model is of another kind, the policy plays without values."""
    try:
        critic = _configured("value", shapes, settings)
    except UnknownNetworkError:
        return ()
    if "value_preprocessor.running_mean" in shapes:
        limit = float(setting(settings, "value_preprocessor_kwargs.clip_threshold", default=_CLIP))
        unscaled: Chain = (
            Clamp(limit),
            Unstandardize("value_preprocessor.running_mean", "value_preprocessor.running_variance"),
        )
    else:
        unscaled = ()
    sees_states = "observation_preprocessor.running_mean" in shapes and "state_preprocessor.running_mean" in shapes
    return (scaler + critic + unscaled,) if critic and not sees_states else ()
