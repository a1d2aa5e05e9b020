"""What every panel is given."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QWidget

from ...core.analysis.figures.charts import Chart
from ...core.base.paint_gate import paint_gate
from ...core.base.refresh_throttle import RefreshThrottle
from ...core.workspace.workspace import Workspace
from .commands import CommandTable
from .focus_target import FocusTarget
from .jobs import Jobs, LatestJobRunner
from .theme import Theme

SHORTEST_UPDATE_S, LONGEST_UPDATE_S = 0.095, 0.25
Tone = Literal["", "muted", "good", "warning", "bad"]


class Shell(QObject):
    """The services of one window. It knows no panel: what panels share is in `workspace`."""

    notified = Signal(str, str)
    panel_wanted = Signal(str)
    panels_needed = Signal()
    """At a launch they are built in idle moments. Once this has been emitted, all are there."""

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.window = window
        self.jobs = Jobs(self)
        self.theme = Theme(window)
        self.commands = CommandTable(window, self.theme, lambda reason: self.notify(reason, "warning"))
        self.focus = FocusTarget(self, self.commands)
        self.workspace = Workspace(
            lambda: self.jobs.post(self._take_updates), lambda: LatestJobRunner(self.jobs), self.jobs.post
        )
        self.workspace.grouper.rule_dropped.connect(self.notify)
        self.path_openers: list[Callable[[Path], Callable[[], object] | None]] = []
        """Asked in a worker about each dropped or opened path. One that takes it gives what to do on the GUI thread."""
        self.chart_sources: list[Callable[[], Chart | None]] = []
        """For "Export figure…". A panel's gives its chart while the panel is the one in use."""
        self.hints_to_show: set[str] = set()
        """The names of those that this user has never been shown."""
        self._update_timer = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._update_timer.timeout.connect(self._take_updates)
        self._throttle = RefreshThrottle(SHORTEST_UPDATE_S, LONGEST_UPDATE_S)
        self.jobs.failed.connect(self.report)

    @property
    def busy(self) -> bool:
        """Whether anything is still to be read or worked out."""
        return self.workspace.busy or self.jobs.busy

    def colour_of(self, run_id: str) -> QColor:
        return self.theme.run_colour(self.workspace.colours.in_use.get(run_id, 0))

    def notify(self, message: str, tone: Tone = "") -> None:
        """A passing line in the status bar."""
        self.notified.emit(message, tone)

    def report(self, message: str) -> None:
        """An error, which stays until dismissed."""
        self.notified.emit(message, "bad")

    def show_panel(self, name: str) -> None:
        self.panels_needed.emit()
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

        self.panels_needed.emit()
        self.jobs.run(lambda _: sort_out(), act)

    def close(self) -> None:
        self._update_timer.stop()
        self.workspace.stop()
        self.jobs.close()

    def _take_updates(self) -> None:
        if wait_s := self._throttle.wait_s(loading=self.workspace.more_is_coming):
            self._update_timer.start(math.ceil(wait_s * 1000))
        else:
            self._update_timer.stop()
            self._throttle.note_refresh()
            with paint_gate.closed():
                self.workspace.catch_up()
