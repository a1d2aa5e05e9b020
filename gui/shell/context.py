"""What every panel is given."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QWidget

from ...core.base.paint_gate import paint_gate
from ...core.base.refresh_throttle import NewsPace
from ...core.runs import Status
from ...core.workspace.workspace import Workspace
from .commands import CommandTable
from .jobs import Jobs
from .theme import Theme

if TYPE_CHECKING:
    from .panel import Panel

Tone = Literal["", "muted", "good", "warning", "bad"]


class Shell(QObject):
    notified = Signal(str, str)
    panel_wanted = Signal(str)

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.window = window
        self.jobs = Jobs(self)
        self.theme = Theme(window)
        self.commands = CommandTable(window, self.theme)
        self.workspace = Workspace(on_news=lambda: self.jobs.post(self._take_news))
        self.panels: dict[str, Panel] = {}
        self.path_openers: list[Callable[[Path], Callable[[], object] | None]] = []
        """Asked in a worker about each dropped or opened path. One that takes it gives what to do on the GUI thread."""
        self._news_timer = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._news_timer.timeout.connect(self._take_news)
        self._news_pace = NewsPace(paint_gate)
        self.jobs.failed.connect(self.report)

    @property
    def busy(self) -> bool:
        """Whether anything on show is still to be read, worked out or drawn."""
        return (
            self.workspace.busy
            or self.jobs.busy
            or any(panel.busy for panel in self.panels.values() if panel.is_on_show)
        )

    def colour_of(self, run_id: str) -> QColor:
        return self.theme.run_colour(self.workspace.colours.in_use.get(run_id, 0))

    def notify(self, message: str, tone: Tone = "") -> None:
        """A passing line in the status bar."""
        self.notified.emit(message, tone)

    def report(self, message: str) -> None:
        """An error, which stays until dismissed."""
        self.notified.emit(message, "bad")

    def show_panel(self, name: str) -> None:
        self.panel_wanted.emit(name)

    def open_paths(self, paths: list[Path]) -> None:
        def sort_out() -> list[tuple[Path, Callable[[], object] | None]]:
            offers = {path: (opener(path) for opener in self.path_openers) for path in paths}
            return [(path, next(filter(None, offers[path]), None)) for path in paths]

        def act(sorted_out: list[tuple[Path, Callable[[], object] | None]]) -> None:
            self.workspace.open(path for path, opening in sorted_out if not opening)
            for _, opening in sorted_out:
                if opening:
                    opening()

        self.jobs.run(lambda _: sort_out(), act)

    def close(self) -> None:
        self._news_timer.stop()
        self.workspace.stop()
        self.jobs.close()

    def _take_news(self) -> None:
        training = any(run.status is Status.RUNNING for run in self.workspace.runs.values())
        if wait_s := self._news_pace.wait_s(loading=self.workspace.more_is_coming, training=training):
            self._news_timer.start(math.ceil(wait_s * 1000))
        else:
            self._news_timer.stop()
            self._news_pace.note_taken()
            with paint_gate.closed():
                self.workspace.catch_up()
