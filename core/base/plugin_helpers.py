"""The modules that plugin files import from their own folder, which must be imported anew after an edit."""

import os
import sys
from collections.abc import Collection
from contextlib import suppress
from importlib import invalidate_caches
from pathlib import Path


class HelperModules:
    """Those of one folder. What the program had imported before its first plugin is the program's own."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._imported_before = {name.partition(".")[0] for name in list(sys.modules)}
        self._stamps: dict[Path, tuple[int, int] | None] = {}
        self.edits = 0
        """How often they were found changed. A plugin that ran at another count must run again."""

    def forget_if_edited(self, plugins: Collection[Path]) -> None:
        """All at once, since they may hold each other's values. `plugins` are loaded again by name instead."""
        imported = {name: file for name, file in self._imported().items() if file not in plugins}
        if any(file in self._stamps and self._stamps[file] != _stamp(file) for file in imported.values()):
            for name in imported:
                sys.modules.pop(name, None)
            invalidate_caches()
            self._stamps.clear()
            self.edits += 1
        # Also those not imported yet, since a function may import them late.
        self._stamps |= {file: _stamp(file) for file in self._folder.glob("*.py") if file not in imported.values()}
        self.note_imported()

    def note_imported(self) -> None:
        for file in self._imported().values():
            self._stamps.setdefault(file, _stamp(file))

    def _imported(self) -> dict[str, Path]:
        found, folder = {}, str(self._folder)
        for name, module in list(sys.modules.items()):
            if name.partition(".")[0] not in self._imported_before:
                # By its exact place, since a virtual environment may lie in the folder too.
                file, stem = (
                    getattr(module, "__dict__", {}).get("__file__"),
                    f"{folder}{os.sep}{name.replace('.', os.sep)}",
                )
                if file in (f"{stem}.py", f"{stem}{os.sep}__init__.py"):
                    found[name] = Path(str(file))
        return found


def _stamp(file: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        return (stat := file.stat()).st_mtime_ns, stat.st_size
    return None
