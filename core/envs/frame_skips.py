"""The steps that a wrapper takes within one of its own, and whose infos it drops."""

from collections import deque
from collections.abc import Mapping
from typing import Any

import gymnasium as gym

from .making import Env, layers_of

_SKIPPERS = frozenset({"MaxAndSkipObservation", "MaxAndSkipEnv", "RepeatAction"})
_LIBRARIES = ("gymnasium.", "stable_baselines3.", "rollscope.")
_LONGEST_SKIP = 1000


class InnerSteps:
    """Stands in for one layer's `step`. A wrapper in its place would hide that layer's attributes from the user's."""

    def __init__(self, layer: Env) -> None:
        self._step = layer.step
        self._infos: deque[Mapping[Any, Any]] = deque(maxlen=_LONGEST_SKIP)

    def __call__(self, *args: object, **kwargs: object) -> Any:
        outcome = self._step(*args, **kwargs)
        if isinstance(outcome[-1], Mapping):
            self._infos.append(_copied(outcome[-1]))
        return outcome

    def take(self) -> list[Mapping[Any, Any]]:
        """The infos since the last call."""
        infos = list(self._infos)
        self._infos.clear()
        return infos


def watch_inner_steps(env: Env) -> InnerSteps | None:
    """Beneath a library's frame skip, or beneath all wrappers if one is the user's own, which may skip too."""
    layers = layers_of(env)
    wrappers = [layer for layer in layers if isinstance(layer, gym.Wrapper)]
    if skippers := [wrapper for wrapper in wrappers if type(wrapper).__name__ in _SKIPPERS]:
        layer = skippers[-1].env
    elif any(not type(wrapper).step.__module__.startswith(_LIBRARIES) for wrapper in wrappers):
        layer = layers[-1]
    else:
        return None
    if not isinstance(watcher := vars(layer).get("step"), InnerSteps):
        watcher = vars(layer)["step"] = InnerSteps(layer)
    return watcher


def _copied(info: Mapping[Any, Any]) -> dict[Any, Any]:
    """An environment may fill the same dicts at each step."""
    return {key: _copied(value) if isinstance(value, dict) else value for key, value in info.items()}
