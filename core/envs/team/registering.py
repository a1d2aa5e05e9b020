"""Lets `gymnasium.make` find a module that has a PettingZoo `parallel_env`, under the module's name."""

import sys
from difflib import get_close_matches
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import gymnasium as gym

from ...base.errors import InputError, describe
from ...base.extras import require_extra
from ...base.installing import install_command
from ..rendering import keep_sdl_headless
from .env import as_gymnasium
from .ids import ENTRY_POINT, is_well_known, loaded_module, team_ids


def register_module(name: str) -> None:
    """Imports it, so the user must have allowed that."""
    if name in gym.registry:
        return
    if name.startswith("mpe2."):
        require_extra("mpe2", "pettingzoo", name)
    keep_sdl_headless()
    try:
        module = loaded_module(name) or import_module(name)
    except ImportError as error:
        close = get_close_matches(name, [*team_ids(), *_siblings(name)], n=1, cutoff=0.8) if error.name == name else []
        hint = f": did you mean {close[0]}?" if close else ""
        if is_well_known(name) and name.startswith("pettingzoo.") and error.name != name:
            hint = ". Try " + install_command(f"pettingzoo[{name.split('.')[1]}]")
        raise InputError(f"cannot import the environment {name}: {describe(error)}{hint}") from error
    if not hasattr(module, ENTRY_POINT):
        raise InputError(f"the module {name} has no parallel_env: only agents that act at once can be trained")

    def make(**kwargs: Any) -> Any:
        return as_gymnasium((loaded_module(name) or module).parallel_env(**kwargs))  # a plugin may be loaded anew

    make.__module__, make.__qualname__ = name, ENTRY_POINT  # by which a replay finds it
    gym.register(name, make)


def _siblings(name: str) -> list[str]:
    """The modules beside one that does not exist, such as its later version."""
    package = name.rpartition(".")[0]
    return [each.name for each in iter_modules(getattr(sys.modules.get(package), "__path__", []), f"{package}.")]
