"""What every panel is given."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QWidget

from ...core.base.gate import paint_gate
from ...core.base.thrift import DRAWING_SHARE
from ...core.library.workspace import Workspace
from ...core.runs import Status
from .commands import CommandTable
from .jobs import Jobs
from .theme import Theme

if TYPE_CHECKING:
    from .panel import Panel

Tone = Literal["", "muted", "good", "warning", "bad"]

NEWS_INTERVALS_S = 0.25, 1.0
"""The shortest and the longest wait between two redrawings of live views. Between them, drawing gets its share."""
LOADING_DRAWING_SHARE, LONGEST_LOADING_WAIT_S = 0.25, 5.0
"""Reading waits while the window draws, so redrawing for every few runs of a large folder would starve it."""


class Shell(QObject):
    notified = Signal(str, str)
    panel_wanted = Signal(str)

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.window = window
        self.jobs = Jobs(self)
        self.theme = Theme(window)
        self.commands = CommandTable(window, self.theme)
        self.workspace = Workspace(on_news=lambda: self.jobs.post(self._expect_news))
        self.panels: dict[str, Panel] = {}
        self.path_openers: list[Callable[[Path], Callable[[], object] | None]] = []
        """Asked in a worker about each dropped or opened path. One that takes it gives what to do on the GUI thread."""
        self._news_timer = QTimer(self, singleShot=True)
        self._news_timer.timeout.connect(self._take_waiting_news)
        self._news_waiting = False
        self._drawn_s = paint_gate.closed_s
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

    def _expect_news(self) -> None:
        self._news_waiting = True
        if not self._news_timer.isActive():
            self._take_waiting_news()

    def _take_waiting_news(self) -> None:
        if self._news_waiting:
            self._news_waiting = False
            cost_s, self._drawn_s = paint_gate.closed_s - self._drawn_s, paint_gate.closed_s
            shortest_s, longest_s = NEWS_INTERVALS_S
            training = any(run.status is Status.RUNNING for run in self.workspace.runs.values())
            wait_s = min(max(cost_s / DRAWING_SHARE, shortest_s), longest_s) if training else shortest_s
            if self.workspace.loading:
                wait_s = max(wait_s, min(cost_s / LOADING_DRAWING_SHARE, LONGEST_LOADING_WAIT_S))
            self._news_timer.start(int(wait_s * 1000))
            with paint_gate.closed():
                self.workspace.catch_up()
