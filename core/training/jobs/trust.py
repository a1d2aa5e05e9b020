"""Code outside Rollscope that a run names. A run folder may come from anyone, so none of it runs unasked."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from ...base.errors import InputError
from ...base.plugins import load_plugin
from ...envs.team.ids import names_own_module
from ...envs.wrappers import parse_wrappers
from ...formats.rollscope.recipe import SB3_FORK, CodeName, Recipe
from ..algorithms.registry import is_algorithm, is_available, select_algorithm
from ..config.built_in import BUILT_IN
from ..trainable import Trainable

_IMPORTED_SETTINGS = {"env": ":", "custom_model": ".:", "custom_action_dist": ".:", "custom_preprocessor": ".:"}
"""Settings of the algorithms that name a module to import when they hold one of these characters."""


@dataclass(frozen=True)
class Consent:
    """What the user has allowed."""

    plugins: tuple[Path, ...] = ()
    trust: bool = False
    """Whether all that the run names may be run."""

    def covers(self, file: str | None) -> bool:
        """Whether a plugin was given in this file's place. It may have been moved or renamed since."""
        if not file or not self.plugins:
            return False
        return any(plugin.name == Path(file).name for plugin in self.plugins) or not Path(file).exists()

    def plugins_for(self, recorded: Sequence[str]) -> list[str]:
        """The files to run: those that the user gives take the place of those that were recorded."""
        return [file for file in recorded if not self.covers(file)] + list(map(str, self.plugins))


def outside_code(recipe: Recipe, consent: Consent) -> list[str]:
    """What the recipe would run that the user has not allowed, in words."""
    if consent.trust:
        return []
    needs = [f"the plugin {file}" for file in recipe.plugins if not consent.covers(file)]
    if (function := recipe.env_function) and not consent.covers(function.file):
        needs.append(f"the environment function {function}")
    if isinstance(trainable := recipe.trainable, CodeName):
        if not consent.covers(trainable.file) and not _imported_trainable(trainable):
            needs.append(f"the Trainable {trainable}")
        return needs
    if trainable == SB3_FORK:
        needs.append("the pickled code in the files of its Stable-Baselines3 model")
        needs += [f"the wrappers {wrappers}"] if (wrappers := recipe.config.get("wrappers")) else []
    elif isinstance(wrappers := recipe.config.get("wrappers"), str):
        for wrapper in parse_wrappers(wrappers):
            is_from_plugin = consent.plugins and "." not in wrapper.name and not wrapper.may_write_files
            needs += [] if wrapper.is_harmless or is_from_plugin else [f"the wrapper {wrapper.name}"]
    env = recipe.config.get("env")
    if isinstance(env, str) and env not in (plugin.stem for plugin in consent.plugins) and names_own_module(env):
        needs.append(f"the module that env={env} names")
    for key, marks in _IMPORTED_SETTINGS.items():
        if isinstance(value := recipe.config.get(key), str) and any(mark in value for mark in marks):
            needs.append(f"the module that {key}={value} names")
    return needs


def check_allowed(recipe: Recipe, consent: Consent) -> None:
    if needs := outside_code(recipe, consent):
        hint = "Give that code with --plugin FILE.py, or let it run from where it is with --trust"
        hint = "Allow that with --trust" if recipe.trainable == SB3_FORK else hint
        raise InputError(f"this run needs code from outside Rollscope: {'; '.join(needs)}. {hint}")


def load_code(recipe: Recipe, consent: Consent) -> list[ModuleType]:
    """Runs the plugins that the recipe takes, or refuses it. Call this before anything is made from a recipe."""
    check_allowed(recipe, consent)
    files = consent.plugins_for(recipe.plugins)
    plugins = [load_plugin(file) for file in files]
    if is_algorithm(recipe.trainable) and "algo" in recipe.config:
        select_algorithm(str(recipe.trainable), files)
    return plugins


def load_algorithm(recipe: Recipe, consent: Consent) -> None:
    """Makes the settings of a stored run's algorithm known, or refuses. It runs only plugins that the user allows."""
    if not is_algorithm(algo := recipe.trainable) or algo in BUILT_IN:
        return
    allowed = consent.plugins_for(recipe.plugins) if consent.trust else list(map(str, consent.plugins))
    for file in allowed:
        load_plugin(file)
    if not is_available(str(algo)):
        load_code(recipe, consent)  # refuses, with the plugins that the run names if there are any
    select_algorithm(str(algo), allowed)


def find_code(code: CodeName, plugins: Sequence[ModuleType], consent: Consent) -> Any:
    """The class or function with this name, once `load_code` has passed."""
    for plugin in plugins:
        if (found := _member(plugin, code)) and getattr(found, "__module__", None) == plugin.__name__:
            return found
    if found := _imported_trainable(code) or (consent.trust and _member(_module_of(code), code)):
        return found
    raise InputError(f"cannot find {code}: give the file that now defines it with --plugin")


def _module_of(code: CodeName) -> ModuleType | None:
    if code.module != "__main__":
        with suppress(ImportError, ValueError):
            return import_module(code.module)
    return load_plugin(code.file) if code.file else None


def _imported_trainable(code: CodeName) -> type[Trainable] | None:
    """A Trainable that this program has itself defined or imported needs no further consent."""
    found = _member(sys.modules.get(code.module), code)
    return found if isinstance(found, type) and issubclass(found, Trainable) else None


def _member(module: ModuleType | None, code: CodeName) -> Any:
    with suppress(AttributeError):
        return attrgetter(code.name)(module)
    return None
