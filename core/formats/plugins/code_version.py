"""Tells the cache whether a plugin's code is what it was."""

import inspect
import sys
import time
from collections.abc import Iterator
from importlib.machinery import all_suffixes
from pathlib import Path

from ...base.plugins import PluginClass
from ..reader import Reader

_STARTED_NS = time.time_ns()


def code_version_of(plugin: PluginClass[Reader]) -> object | None:
    """None where that cannot be told, as when a file has changed since this process may have imported it."""
    try:
        stats = {str(path): path.stat() for path in sorted(set(_code_files(plugin)))}
    except OSError:
        return None
    if not stats or any(stat.st_ctime_ns > _STARTED_NS for stat in stats.values()):
        return None
    return plugin.origin, [(path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for path, stat in stats.items()]


def _code_files(plugin: PluginClass[Reader]) -> Iterator[Path]:
    """All of its package or what lies beside its file, since it may import them late, and what it has imported."""
    if plugin.file:
        for neighbour in plugin.file.parent.iterdir():
            yield from _modules_in(neighbour.rglob("*") if (neighbour / "__init__.py").exists() else iter([neighbour]))
    for base in plugin.cls.__mro__:
        package = base.__module__.partition(".")[0]
        if package not in sys.stdlib_module_names and package != Reader.__module__.partition(".")[0]:
            for folder in getattr(sys.modules.get(package), "__path__", ()):
                yield from _modules_in(Path(folder).rglob("*"))
            for used in base, *vars(sys.modules.get(base.__module__, base)).values():
                name = used.__name__ if inspect.ismodule(used) else getattr(used, "__module__", None)
                if file := getattr(sys.modules.get(str(name)), "__file__", None):
                    yield Path(file)


def _modules_in(paths: Iterator[Path]) -> Iterator[Path]:
    suffixes = tuple(all_suffixes())
    return (path for path in paths if path.name.endswith(suffixes) and path.parent.name != "__pycache__")
