"""Plugins: code from outside Rollscope, from an installed package's entry points or from a file that the user names.

Nothing is ever looked for in an opened folder.
"""

import inspect
import sys
import threading
import traceback
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Generic, TypeVar, cast

from .errors import InputError, describe
from .plugin_helpers import HelperModules

T = TypeVar("T")

_lock = threading.RLock()
_loaded: dict[Path, tuple[tuple[bytes, int], ModuleType]] = {}
_helpers = cache(HelperModules)
_loading = threading.local()


@dataclass(frozen=True)
class PluginClass(Generic[T]):
    name: str
    """The entry point's name, or for a file the class's own."""
    cls: type[T]
    origin: str
    """For messages: "the plugin /lab/logs.py", or "the plugin logs of the package lab 1.0"."""
    file: Path | None = None
    """The file that the user named. None for an entry point."""


@dataclass(frozen=True)
class PluginFailure:
    name: str
    """The entry point's, the class's or the file's name."""
    message: str
    """One line that names the plugin and the cause."""
    file: Path | None = None


@dataclass(frozen=True)
class PluginClasses(Generic[T]):
    classes: tuple[PluginClass[T], ...]
    """Those of files first, the last loaded foremost, then those of entry points by name."""
    failures: tuple[PluginFailure, ...]


@dataclass(frozen=True)
class ExtensionPoint(Generic[T]):
    """A base class that plugins extend, and the entry-point group under which packages list their subclasses."""

    group: str
    base: type

    def find(self) -> PluginClasses[T]:
        """The subclasses in the files loaded so far and in the group. Whoever asks must show the failures.

        The first call imports the group's modules, so keep it off the GUI thread. Later calls are quick.
        """
        found = [*self._in_files(), *_installed(self)]
        classes: dict[object, PluginClass[T]] = {}
        for each in found:
            if isinstance(each, PluginClass):
                # A file may also be part of an installed package.
                classes.setdefault((file_of(each.cls), each.cls.__qualname__), each)
        return PluginClasses(tuple(classes.values()), tuple(each for each in found if isinstance(each, PluginFailure)))

    def _in_files(self) -> Iterator[PluginClass[T] | PluginFailure]:
        for file, (_, module) in reversed(list(_loaded.items())):
            defined: list[type[T]] = classes_in(module, self.base)
            for cls in defined:
                is_base = any(other is not cls and issubclass(other, cls) for other in defined)
                if not (is_base and inspect.isabstract(cls)):
                    yield self._checked(cls.__name__, cls, f"the plugin {file}", file)

    def _checked(self, name: str, cls: object, origin: str, file: Path | None) -> PluginClass[T] | PluginFailure:
        if not (inspect.isclass(cls) and issubclass(cls, self.base)):
            cause = f"{getattr(cls, '__name__', 'it')} is no subclass of rollscope.{self.base.__name__}"
        elif lacking := sorted(getattr(cls, "__abstractmethods__", ())):
            cause = f"{cls.__name__} does not define {', '.join(lacking)}"
        else:
            return PluginClass(name, cast(type[T], cls), origin, file)
        return PluginFailure(name, f"{origin} failed: {cause}", file)


def load_plugin(file: str | Path) -> ModuleType:
    """Runs the file, unless it has run already as it and the neighbours that it imports now stand."""
    path = Path(file).expanduser().resolve()
    if not path.is_file() or path.suffix.lower() != ".py":
        raise InputError(f"the plugin {path} {'is not a .py file' if path.exists() else 'does not exist'}")
    with _lock:
        source, helpers = path.read_bytes(), _helpers(path.parent)
        helpers.forget_if_edited({path, *_loaded})
        version = source, helpers.edits
        if path not in _loaded:
            _loaded[path] = version, _imported_already(path) or _executed(path, source)
        elif _loaded[path][0] != version:
            _loaded[path] = version, _executed(path, source)
        return _loaded[path][1]


def try_plugins(files: Iterable[str | Path]) -> list[PluginFailure]:
    """Loads those that can be, for work that goes on without the others."""
    failures = []
    for file in files:
        try:
            load_plugin(file)
        except (InputError, OSError) as error:
            failures.append(PluginFailure(Path(file).name, describe(error), Path(file)))
    return failures


def loaded_plugins() -> list[Path]:
    return list(_loaded)


def loaded_modules() -> tuple[ModuleType, ...]:
    """Differs whenever a file has been loaded, or loaded again."""
    return tuple(module for _, module in list(_loaded.values()))


def failure_text(origin: str, error: BaseException, file: Path | None) -> str:
    """Gives the last line of `file` that the error came through."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if Path(frame.filename).resolve() == file]
    return f"{origin} failed{f' in line {lines[-1]}' if lines else ''}: {describe(error)}"


def classes_in(plugin: ModuleType, base: type[T]) -> list[type[T]]:
    """The subclasses that it defines, rather than imports."""
    classes = (member for _, member in inspect.getmembers(plugin, inspect.isclass))
    return [each for each in classes if each.__module__ == plugin.__name__ and issubclass(each, base)]


def file_of(cls: type) -> Path | None:
    file = getattr(sys.modules.get(cls.__module__), "__file__", None)
    return Path(file).resolve() if file else None


def refuse_within_plugin() -> None:
    """A script that is loaded for its classes must not start its training all over again."""
    if getattr(_loading, "active", False):
        raise InputError('it starts training as it is loaded: put that under `if __name__ == "__main__":`')


@cache
def _installed(point: ExtensionPoint[T]) -> list[PluginClass[T] | PluginFailure]:
    from importlib.metadata import entry_points

    try:
        entries = sorted(entry_points(group=point.group), key=lambda entry: entry.name)
    except Exception as error:  # any package's damaged list of entry points ends the search
        return [PluginFailure(point.group, f"the installed plugins could not be listed: {describe(error)}")]
    found: list[PluginClass[T] | PluginFailure] = []
    for entry in entries:
        package = f" of the package {entry.dist.name} {entry.dist.version}" if entry.dist else ""
        origin = f"the plugin {entry.name}{package}"
        try:
            found.append(point._checked(entry.name, entry.load(), origin, None))
        except (Exception, SystemExit) as error:
            found.append(PluginFailure(entry.name, failure_text(origin, error, None)))
    return found


def _imported_already(path: Path) -> ModuleType | None:
    module = sys.modules.get(path.stem)
    return module if _is_file(getattr(module, "__file__", None), path) else None


def _executed(path: Path, source: bytes) -> ModuleType:
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    name = _module_name(path)
    spec = spec_from_file_location(name, path.with_suffix(".py"))
    assert spec is not None
    module = sys.modules[name] = module_from_spec(spec)
    _loading.active = True
    try:
        # Compiled here, since an import would write bytecode beside the user's file and miss a quick edit.
        exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        is_relative = isinstance(error, ImportError) and "relative import" in str(error)
        hint = ". A plugin file is no package: import its neighbours without the dot" if is_relative else ""
        raise InputError(failure_text(f"the plugin {path}", error, path) + hint) from error
    finally:
        _loading.active = False
        _helpers(path.parent).note_imported()
    return module


def _module_name(path: Path) -> str:
    """The file's own name, so that an entry point can refer to it, unless that would hide another module."""
    if path.stem.isidentifier() and path.stem != "__main__":
        spec = find_spec(path.stem)
        if spec is None or _is_file(spec.origin, path):
            return path.stem
    return f"rollscope_plugin_{len(_loaded)}_{path.stem.replace('.', '_')}"


def _is_file(name: str | None, path: Path) -> bool:
    return name is not None and Path(name).resolve() == path
