"""Brings the window back as it was left."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from PySide6.QtCore import QByteArray, QObject, QTimer

from ...core.base.errors import UnreadableError, describe
from ...core.base.saved_state import restore_what_fits, well_typed
from ...core.base.settings import Settings
from ..shell.context import Shell
from ..shell.jobs import Lane
from ..shell.panel import Panel
from .docks import Docks
from .state_shapes import SECTION_SHAPES

SAVE_EVERY_MS = 10_000
MOST_NAMED = 6


class SavedSections:
    """The sections of a settings file or a view. A value that is of no use is left out, and named to the user."""

    def __init__(self, file: Path, stored: Mapping[str, Any]) -> None:
        self._file = file
        self.sections, self._left_out = well_typed(stored, SECTION_SHAPES)

    def restore(self, name: str, restore: Callable[[dict[str, Any]], object]) -> None:
        self._left_out += [f"{name}.{key}" for key in restore_what_fits(restore, self.sections.get(name, {}))]

    def restore_together(self, names: Iterable[str], restore: Callable[[dict[str, Any]], object]) -> None:
        self._left_out += restore_what_fits(
            restore, {name: self.sections[name] for name in names if name in self.sections}
        )

    def report(self, shell: Shell) -> None:
        if names := list(dict.fromkeys(self._left_out)):
            listed = ", ".join(names[:MOST_NAMED]) + f" and {len(names) - MOST_NAMED:,} more" * (
                len(names) > MOST_NAMED
            )
            shell.report(f"{self._file}: not understood, and so left out: {listed}")


class SavedState(QObject):
    """Saves now and then, so that a crash loses little, and at the end."""

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self._shell = shell
        self._settings = Settings()
        self._saved = SavedSections(self._settings.path, {})
        self._lane = Lane(shell.jobs)
        self._timer = QTimer(self, interval=SAVE_EVERY_MS)
        self._timer.timeout.connect(self._save_in_background)

    def restore_frame(self) -> None:
        """The theme and the window's place, before it shows."""
        try:
            self._saved = SavedSections(self._settings.path, self._settings.load())
        except (UnreadableError, OSError) as error:
            self._shell.report(describe(error))
        self._saved.restore("window", self._restore_window)

    def restore_contents(self, docks: Docks, panels: Mapping[str, Panel], with_folders: bool) -> None:
        """The layout of `docks`, the workspace and `panels`. The folders open again only `with_folders`."""
        self._docks, self._panels = docks, panels
        saved, sections = self._saved, self._saved.sections
        if not with_folders:
            sections["roots"] = []
            sections.pop("selection", None)
            sections["cursor"] = {"factors": sections.get("cursor", {}).get("factors", {})}
        saved.restore("window", lambda state: docks.restore_layout(state.get("docks", "")))
        saved.restore_together(self._shell.workspace.state(), self._shell.workspace.restore)
        for name, panel in panels.items():
            saved.restore(f"panel.{name}", panel.restore)
        saved.report(self._shell)
        self._settings.note_defaults(self._sections())
        self._timer.start()

    def last_save(self) -> Callable[[], None]:
        """Takes the state now, and gives the call that writes it once the window has gone."""
        self._timer.stop()
        sections = self._sections()

        def write() -> None:
            with suppress(OSError):
                self._settings.save(sections)

        return write

    def _sections(self) -> dict[str, Any]:
        shell = self._shell
        geometry = bytes(shell.window.saveGeometry().toBase64().data()).decode()
        return {
            "window": {"geometry": geometry, "docks": self._docks.layout_state(), "theme": shell.theme.choice},
            **shell.workspace.state(),
            **{f"panel.{name}": panel.state() for name, panel in self._panels.items()},
        }

    def _restore_window(self, state: Mapping[str, Any]) -> None:
        if (theme := state.get("theme", "system")) not in ("system", "light", "dark"):
            raise ValueError(f"there is no theme {theme}")
        if theme != self._shell.theme.choice:
            self._shell.theme.choose(theme)
        self._shell.window.restoreGeometry(QByteArray.fromBase64(state.get("geometry", "").encode()))

    def _save_in_background(self) -> None:
        sections = self._sections()
        self._lane.run(lambda _: self._settings.save(sections))
