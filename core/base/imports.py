"""Acting once a library is there, without being the one to load it.

After `import rollscope`, `gymnasium.make` must know Rollscope's environments, and gymnasium 1 has no entry points for
them. Importing it at once would take `import rollscope` from 6 ms of CPU to about 215 ms (gymnasium 80, numpy 130), in
every script and child process. Hence the hook on `sys.meta_path`, which passes on all other imports.
"""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType


def when_imported(name: str, act: Callable[[], None]) -> None:
    """Calls `act` now if the top-level package `name` is loaded, or else as the last step of its import."""
    if name in sys.modules:
        act()
    else:
        sys.meta_path.insert(0, _ImportHook(name, act))


class _ImportHook:
    """Leaves the search to the finders behind it, so it holds however the package was installed."""

    def __init__(self, name: str, act: Callable[[], None]) -> None:
        self._name, self._act = name, act

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != self._name:
            return None
        finders = [finder for finder in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(finder, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_act(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == name:  # one loader serves a whole zip file
                    self._act()

            spec.loader.exec_module = execute_and_act  # type: ignore[method-assign]
        return spec
