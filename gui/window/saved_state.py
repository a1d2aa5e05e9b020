"""Brings the window back as it was left."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import asdict
from PySide6.QtCore import QByteArray, QObject, QTimer

from ...core.base.errors import UnreadableError, describe
from ...core.base.saved_state import Int32, restore_valid, to_json_values
from ...core.base.settings import Settings
from ...core.workspace.alerts import AlertSettings
from ...core.workspace.cursor import CursorState
from ...core.workspace.open_runs import WorkspaceState
from ...core.workspace.selection import SelectionState
from ..shell.context import Shell
from ..shell.jobs import LatestJobRunner
from ..shell.panel import Panel
from ..shell.theme import ThemeChoice
from .docks import Docks

SAVE_EVERY_MS = 10_000
MOST_NAMED = 6
HINTS = frozenset({"marks"})

T = TypeVar("T")


class WindowState(Struct):
    geometry: str = ""
    docks: str = ""
    theme: ThemeChoice = "system"
    hints_shown: list[str] = []
    folded: dict[str, Int32] = {}


def panel_sections(panels: Mapping[str, Panel]) -> dict[str, object]:
    return {f"panel.{name}": panel.state() for name, panel in panels.items()}


class SavedSections:
    """The sections of a settings file or a view. A value that is of no use is left out, and named to the user."""

    def __init__(self, file: Path, stored: Mapping[str, object]) -> None:
        self._file = file
        self._sections = stored
        self._left_out: list[str] = []

    def restore(self, name: str, state_type: type[T], restore: Callable[[T], object]) -> None:
        if not isinstance(section := self._sections.get(name, {}), dict):
            self._left_out.append(name)
            section = {}
        self._left_out += [f"{name}.{key}" for key in restore_valid(section, state_type, restore)]

    def restore_together(self, state_type: type[T], restore: Callable[[T], object]) -> None:
        """For a `state_type` whose fields are whole sections."""
        self._left_out += restore_valid(self._sections, state_type, restore)

    def restore_panels(self, panels: Mapping[str, Panel]) -> None:
        for name, panel in panels.items():
            self.restore(f"panel.{name}", type(panel.state()), panel.restore)
            panel.invalidate()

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
        self.folders: list[Path] = []
        """Those that were open when the window last closed."""
        self._saved = SavedSections(self._settings.path, {})
        self._runner = LatestJobRunner(shell.jobs)
        self._timer = QTimer(self, interval=SAVE_EVERY_MS)
        self._timer.timeout.connect(self._save_in_background)

    def restore_frame(self) -> None:
        """The theme, the window's place and the recent folders, before it shows."""
        try:
            self._saved = SavedSections(self._settings.path, self._settings.load())
        except (UnreadableError, OSError) as error:
            self._shell.report(describe(error))
        self._saved.restore("window", WindowState, self._restore_window)
        self._saved.restore_together(WorkspaceState, self._note_folders)

    def restore_contents(self, docks: Docks, panels: Mapping[str, Panel], with_folders: bool) -> None:
        """The layout of `docks`, the workspace and `panels`. The folders open again only `with_folders`."""
        self._docks, self._panels = docks, panels

        def restore_workspace(state: WorkspaceState) -> None:
            if not with_folders:
                state.roots, state.selection = [], SelectionState()
                state.cursor = CursorState(factors=state.cursor.factors)
            self._shell.workspace.restore(state)

        saved = self._saved
        saved.restore(
            "window", WindowState, lambda state: docks.restore_layout(state.docks, state.folded, with_folders)
        )
        saved.restore_together(WorkspaceState, restore_workspace)
        saved.restore("alerts", AlertSettings, self._shell.workspace.alerts.configure)
        saved.restore_panels(panels)
        saved.report(self._shell)
        self._settings.note_defaults(self._sections())
        self._timer.start()

    def last_save(self) -> Callable[[], None]:
        """Takes the state now, and gives the call that writes it once the window has gone."""
        if not self._timer.isActive():  # a launch that failed before all was restored has nothing worth keeping
            return lambda: None
        self._timer.stop()
        sections = self._sections()

        def write() -> None:
            with suppress(OSError):
                self._settings.save(sections)

        return write

    def _sections(self) -> dict[str, Any]:
        shell = self._shell
        geometry = bytes(shell.window.saveGeometry().toBase64().data()).decode()
        window = WindowState(geometry, self._docks.layout_state(), shell.theme.choice, folded=self._docks.folded)
        window.hints_shown = sorted(HINTS - shell.hints_to_show)
        state = shell.workspace.state()
        if shell.workspace.busy and not shell.workspace.roots:  # closed before the follower has told of them
            state.roots = self.folders
        own = {"window": window, "alerts": shell.workspace.alerts.settings}
        return dict(to_json_values(own | asdict(state) | panel_sections(self._panels)))

    def _note_folders(self, state: WorkspaceState) -> None:
        self._shell.workspace.recent, self.folders = state.recent, state.roots

    def _restore_window(self, state: WindowState) -> None:
        self._shell.hints_to_show = set(HINTS.difference(state.hints_shown))
        if state.theme != self._shell.theme.choice:
            self._shell.theme.choose(state.theme)
        self._shell.window.restoreGeometry(QByteArray.fromBase64(state.geometry.encode()))

    def _save_in_background(self) -> None:
        sections = self._sections()
        self._runner.run(lambda _: self._settings.save(sections))
