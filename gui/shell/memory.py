"""Brings the window back as it was left."""

import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from PySide6.QtCore import QByteArray, QObject, QTimer

from ...core.base.errors import UnreadableError, describe
from ...core.base.settings import Settings
from .context import Shell
from .docks import Docks
from .jobs import Lane

SAVE_EVERY_MS = 10_000

log = logging.getLogger(__name__)


def restore_or_report(shell: Shell, file: Path, restore: Callable[[Any], None], state: object) -> None:
    try:
        restore(state)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        log.info("Restoring settings failed", exc_info=error)
        shell.report(f"{file}: a setting was not understood ({describe(error)})")


class Memory(QObject):
    """Saves now and then, so that a crash loses little, and at the end."""

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self._shell = shell
        self._stored: dict[str, Any] = {}
        self._settings = Settings()
        self._lane = Lane(shell.jobs)
        self._timer = QTimer(self, interval=SAVE_EVERY_MS)
        self._timer.timeout.connect(self._save_in_background)

    def restore_frame(self) -> None:
        """The theme and the window's place, before it shows."""
        try:
            self._stored = self._settings.load()
        except (UnreadableError, OSError) as error:
            self._shell.report(describe(error))
        self._try(self._restore_window, self._stored.get("window", {}))

    def restore_contents(self, docks: Docks, with_folders: bool) -> None:
        self._docks, sections, self._stored = docks, self._stored, {}
        if not with_folders:
            sections["roots"] = []
            sections.pop("selection", None)
            sections["cursor"] = {"factors": sections.get("cursor", {}).get("factors", {})}
        self._try(lambda state: docks.restore_layout(state.get("docks", "")), sections.get("window", {}))
        self._try(self._shell.workspace.restore, sections)
        for name, panel in self._shell.panels.items():
            self._try(panel.restore, sections.get(f"panel.{name}", {}))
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
            **{f"panel.{name}": panel.state() for name, panel in shell.panels.items()},
        }

    def _restore_window(self, state: Mapping[str, Any]) -> None:
        if state.get("theme", "system") != self._shell.theme.choice:
            self._shell.theme.choose(state["theme"])
        self._shell.window.restoreGeometry(QByteArray.fromBase64(state.get("geometry", "").encode()))

    def _try(self, restore: Callable[[Any], None], state: object) -> None:
        restore_or_report(self._shell, self._settings.path, restore, state)

    def _save_in_background(self) -> None:
        sections = self._sections()
        self._lane.run(lambda _: self._settings.save(sections))
