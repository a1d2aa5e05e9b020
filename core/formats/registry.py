"""Finds the readers, so that adding a format touches nothing but its own package."""

import inspect
import pkgutil
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

from .. import formats
from ..base.plugins import ExtensionPoint, PluginFailure, classes_in, loaded_modules
from ..runs import Problem
from .internal import InternalReader
from .plugins.adapter import adapted
from .reader import Reader

PLUGIN_READERS: ExtensionPoint[Reader] = ExtensionPoint("rollscope.readers", Reader)


@dataclass(frozen=True)
class AvailableReaders:
    classes: tuple[type[InternalReader], ...]
    """In the order in which they are offered a file."""
    problems: tuple[Problem, ...] = ()
    """The plugins that failed."""


def available_readers() -> AvailableReaders:
    """Rollscope's and the plugins'. It is the same object until another plugin is loaded."""
    return _available_with(loaded_modules())


def plugin_problem(failure: PluginFailure) -> Problem:
    return Problem(failure.file or Path(failure.name), failure.message)


@lru_cache(maxsize=1)
def _available_with(_plugins: tuple[ModuleType, ...]) -> AvailableReaders:
    found, classes = PLUGIN_READERS.find(), list(_built_in())
    failures = list(found.failures)
    for plugin in found.classes:
        if fault := _fault_in_format(plugin.cls):
            failures.append(PluginFailure(plugin.name, f"{plugin.origin} failed: {fault}", plugin.file))
        else:
            classes.append(adapted(plugin))
    classes.sort(key=lambda reader: reader.generality)
    return AvailableReaders(tuple(classes), tuple(map(plugin_problem, failures)))


def _fault_in_format(reader: type[Reader]) -> str | None:
    name = getattr(reader, "format", None)
    if not (name and isinstance(name, str)):
        return f'{reader.__name__} needs the name of its format, such as format = "lab"'
    # A run is treated by the names of its formats: one of "rollscope" can be resumed.
    if any(name == getattr(each, "format", None) for each in _built_in()):
        return f"the format of {reader.__name__} needs another name than {name!r}, which is built in"
    return None


@cache
def _built_in() -> tuple[type[InternalReader], ...]:
    """Those in each format's `reader.py` or `*_reader.py`."""
    names = [info.name for info in pkgutil.walk_packages(formats.__path__, f"{formats.__name__}.")]
    modules = [import_module(name) for name in names if name.endswith("reader")]
    found = [each for module in modules for each in classes_in(module, InternalReader)]
    return tuple(each for each in found if not inspect.isabstract(each))
