"""Algorithms by name: Rollscope's own, and those of plugins. For the settings of its own, nothing imports torch."""

import logging
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from ...base.errors import InputError, describe
from ...base.plugins import (
    ExtensionPoint,
    PluginClass,
    classes_in,
    file_of,
    load_plugin,
    loaded_modules,
    loaded_plugins,
)
from ..config.algorithm_config import AlgorithmConfig
from ..config.built_in import BUILT_IN
from ..config.settings import Setting, describe_settings
from ..trainable import WITH_OWN_PACKAGE, Trainable

if TYPE_CHECKING:
    from .algorithm import Algorithm

GROUP = "rollscope.algorithms"

log = logging.getLogger(__name__)

_NAME = re.compile(r"[a-z0-9][a-z0-9_-]*")


@dataclass(frozen=True)
class RegisteredAlgorithm:
    config_class: type[AlgorithmConfig]
    load: "Callable[[], type[Algorithm]]"
    file: Path | None = None
    """The plugin file that defines it. None for one that is built in or installed."""


_selected: dict[str, RegisteredAlgorithm] = {}
"""What each name means at present, since several plugins that a process has loaded may define it."""


def is_algorithm(trainable: object) -> bool:
    """Whether what a run trained is an RL algorithm, be it installed or not. It imports nothing."""
    return isinstance(trainable, str) and trainable not in WITH_OWN_PACKAGE and _NAME.fullmatch(trainable) is not None


def is_available(algo: str) -> bool:
    """Whether it is built in, installed, or in a plugin file that has been loaded."""
    return bool(_candidates(algo))


def list_algorithms() -> tuple[list[str], list[str]]:
    """The names, and a line for each plugin that failed. It imports installed plugins: not for the GUI thread."""
    found, failures = _from_plugins()
    return list(dict.fromkeys([*BUILT_IN, *(each.config_class.algo for each in found)])), failures


def select_algorithm(algo: str, plugins: Iterable[str | PathLike[str]] = (), *, load: bool = True) -> list[str]:
    """Makes the name mean the algorithm in these files, which the user has allowed, or else the installed one.

    Returns the plugins that a run must record. The files are run first, unless `load` is off or it is built in.
    """
    files = list(map(str, plugins))
    given = [Path(file).expanduser().resolve() for file in files]
    if algo in BUILT_IN:
        _refuse_namesake(algo, given)
        return files
    for file in given if load else ():
        load_plugin(file)
    _selected[algo] = _find(algo, given)
    for line in _from_plugins()[1]:
        _warn_once(line)
    chosen = _selected[algo].file
    return files if chosen is None or chosen in given else [*files, str(chosen)]


def algorithm_class(algo: str) -> "type[Algorithm]":
    return _registered(algo).load()


def config_class(algo: str) -> type[AlgorithmConfig]:
    return _registered(algo).config_class


def saved_config(algo: str, saved: Mapping[str, object]) -> AlgorithmConfig:
    """From a run's hparams, which hold more than settings."""
    return config_class(algo).from_saved(saved)


def settings_of(algo: str) -> Mapping[str, Setting]:
    """By name, in the order of the form."""
    return describe_settings(config_class(algo))


def _refuse_namesake(algo: str, files: Collection[Path]) -> None:
    """The built-in algorithm would train in its place. Only files that have been loaded are looked at."""
    for cls in (cls for module in loaded_modules() for cls in classes_in(module, Trainable)):
        if getattr(getattr(cls, "config_class", None), "algo", None) == algo and (file := file_of(cls)) in files:
            raise InputError(
                f"{algo!r} is built in, and is also the name of {cls.__name__} in the plugin {file}: "
                f'give its config a name of its own, as in algo = "my_{algo}"'
            )


def _registered(algo: str) -> RegisteredAlgorithm:
    """Once it is selected, this touches no disk."""
    return _selected.get(algo) or _find(algo)


def _find(algo: str, preferred: Collection[Path] = ()) -> RegisteredAlgorithm:
    if candidates := _candidates(algo):
        return min(candidates, key=lambda each: (each.file not in preferred, each.file is not None))
    names, failures = list_algorithms()
    ways = f"one of {', '.join(names)}, install the package that has it, "
    ways += "or give its file as a plugin (--plugin FILE.py)"
    if failures:
        raise InputError(f"{'; '.join(failures)}. If {algo!r} is not from there, choose {ways}")
    raise InputError(f"the algorithm {algo!r} is not installed: choose {ways}")


def _candidates(algo: str) -> list[RegisteredAlgorithm]:
    if algo in BUILT_IN:
        return [RegisteredAlgorithm(BUILT_IN[algo], partial(_built_in_class, algo))]
    return [each for each in _from_plugins()[0] if each.config_class.algo == algo]


def _built_in_class(algo: str) -> "type[Algorithm]":
    module = import_module(f".{algo}", __package__)
    classes: list[type[Algorithm]] = classes_in(module, _extension_point().base)
    return next(each for each in classes if each.config_class.algo == algo)


def _extension_point() -> "ExtensionPoint[Algorithm]":
    from .algorithm import Algorithm

    return ExtensionPoint(GROUP, Algorithm)


def _from_plugins() -> tuple[list[RegisteredAlgorithm], list[str]]:
    if not (loaded_plugins() or _has_entry_points()):
        return [], []  # without importing the base class, and so torch
    plugins = _extension_point().find()
    found, failures = [], [failure.message for failure in plugins.failures]
    for plugin in plugins.classes:
        try:
            found.append(_checked(plugin))
        except Exception as error:  # whatever its config class raises
            failures.append(f"{plugin.origin} failed: {describe(error)}")
    names = [(each.config_class.algo, each.file) for each in found]
    twice = dict.fromkeys(each for each in names if names.count(each) > 1)
    failures += [f"{file or 'the installed plugins'}: several algorithms are named {algo!r}" for algo, file in twice]
    return [each for each, name in zip(found, names, strict=True) if name not in twice], failures


@cache
def _warn_once(line: str) -> None:
    log.warning("%s", line)


@cache
def _has_entry_points() -> bool:
    from importlib.metadata import entry_points

    return bool(entry_points(group=GROUP))


def _checked(plugin: "PluginClass[Algorithm]") -> RegisteredAlgorithm:
    from .policy import Policy

    cls = plugin.cls
    for name, base in ("config_class", AlgorithmConfig), ("policy_class", Policy):
        if not (isinstance(given := getattr(cls, name, None), type) and issubclass(given, base)):
            raise InputError(f"{cls.__name__}.{name} must be a subclass of rollscope.{base.__name__}")
    if lacking := sorted(cls.policy_class.__abstractmethods__):
        raise InputError(f"{cls.policy_class.__name__} does not define {', '.join(lacking)}")
    config, algo = cls.config_class, getattr(cls.config_class, "algo", None)
    if algo in BUILT_IN or not is_algorithm(algo):
        raise InputError(f'{config.__name__} needs a lower-case name of its own, as in algo = "my_ppo", not {algo!r}')
    if "env" in describe_settings(config):
        raise InputError(f"{config.__name__} cannot have a setting named env")
    config()  # refuses a default that breaks its own rules
    return RegisteredAlgorithm(config, lambda: cls, plugin.file)
