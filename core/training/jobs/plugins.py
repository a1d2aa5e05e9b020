"""Plugins: Python files that the user asks for, which register environments and models or define Trainables."""

import inspect
import sys
import threading
import traceback
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from ...base.errors import InputError, describe
from ..trainable import Trainable

_lock = threading.RLock()
_loaded: dict[Path, tuple[bytes, ModuleType]] = {}
_loading = threading.local()


def load_plugin(file: str | Path) -> ModuleType:
    """Runs the file, unless it has run already as it now stands. It may import its neighbours."""
    path = Path(file).expanduser().resolve()
    if not path.is_file() or path.suffix.lower() != ".py":
        raise InputError(f"the plugin {path} {'is not a .py file' if path.exists() else 'does not exist'}")
    with _lock:
        source = path.read_bytes()
        if path not in _loaded:
            _loaded[path] = source, _imported_already(path) or _executed(path, source)
        elif _loaded[path][0] != source:
            _loaded[path] = source, _executed(path, source)
        return _loaded[path][1]


def loaded_plugins() -> list[Path]:
    return list(_loaded)


def trainables_in(plugin: ModuleType) -> list[type[Trainable]]:
    classes = (member for _, member in inspect.getmembers(plugin, inspect.isclass))
    return [each for each in classes if issubclass(each, Trainable) and each.__module__ == plugin.__name__]


def refuse_within_plugin() -> None:
    """A script that is loaded for its classes must not start its training all over again."""
    if getattr(_loading, "active", False):
        raise InputError('it starts training as it is loaded: put that under `if __name__ == "__main__":`')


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
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        where = f" in line {lines[-1]}" if lines else ""
        raise InputError(f"the plugin {path} failed{where}: {describe(error)}") from error
    finally:
        _loading.active = False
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
