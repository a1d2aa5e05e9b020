"""The wrappers that were put around a recorder. Nothing links to them: only the calls that reach it tell."""

import sys
from typing import Any

from gymnasium import Wrapper
from gymnasium.vector import VectorWrapper

from ...formats.episode_log.wrapper_names import WATCHING_WRAPPERS
from ..making import Env, layers_of
from .stack import is_ours


def calling_wrappers() -> list[Any]:
    """Those whose step or reset is under way, innermost first."""
    layers: dict[int, Any] = {}
    frame: Any = sys._getframe()
    while frame:
        caller = frame.f_locals.get("self") if frame.f_code.co_name in ("step", "step_wait", "reset") else None
        if isinstance(caller, Wrapper | VectorWrapper) or "venv" in getattr(caller, "__dict__", ()):
            layers[id(caller)] = caller
        frame = frame.f_back
    return [layer for layer in layers.values() if not is_ours(layer)]


def learners_env(recorder: Env) -> Env | None:
    """The outermost wrapper around it, if any of them may change its steps, rewards or episodes."""
    around = [each for each in calling_wrappers() if isinstance(each, Wrapper) and recorder in layers_of(each)]
    return None if WATCHING_WRAPPERS.issuperset(type(each).__name__ for each in around) else around[-1]


class Unhooked(Wrapper[Any, Any, Any, Any]):
    """Calls the methods of its environment's class, for which the instance has been given others."""

    def reset(self, **how: Any) -> tuple[Any, dict[str, Any]]:
        return type(self.env).reset(self.env, **how)

    def step(self, action: object) -> Any:
        return type(self.env).step(self.env, action)
