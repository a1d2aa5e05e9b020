"""What the current run printed: its traceback first, then its log, which can be searched and follows new output."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QGuiApplication, QTextCursor
from PySide6.QtWidgets import QComboBox, QWidget

from ....core.base.numbers import counted, percent_text, size_text
from ....core.base.progress import Progress
from ....core.formats.console.following import ConsoleFollower, ConsoleSnapshot, MatchCounter
from ....core.formats.console.log import ConsoleLog
from ....core.formats.console.tracebacks import LoggedCrash
from ....core.runs import Run
from ...shell.context import Shell
from ...shell.jobs import LatestJobRunner
from ...shell.theme import SPACE
from ...widgets.bar import Bar
from ...widgets.controls import Choice, filter_field, icon_button
from ...widgets.labels import Label, LiveLabel, Placeholder
from ...widgets.stack import stack
from .log_view import LogView, pages_around, plain_text_view

T = TypeVar("T")
POLL_MS = 500
TRACEBACK_ROWS = 9
NOTHING_FOUND = (
    "No console output was found for {}.\n\n"
    "It would be a file such as output.log, log.txt or slurm-123.out in the run's folder, or one nearby that names it."
)


class ConsolePage(QWidget):
    def __init__(self, shell: Shell, is_shown: Callable[[], bool]) -> None:
        super().__init__()
        self._workspace, self._is_shown = shell.workspace, is_shown
        self._reading, self._finding, self._counting = (LatestJobRunner(shell.jobs) for _ in range(3))
        self._follower, self._counter = ConsoleFollower(), MatchCounter()
        self._run: Run | None = None
        self._file: Path | None = None
        self._log: ConsoleLog | None = None
        self._crash: LoggedCrash | None = None
        self._match: int | None = None
        self._progress, self._search_progress = Progress(), Progress()
        self._has_outcome = True
        """Of the search. Counting a log's new lines then shows no progress."""
        self._timer = QTimer(self, interval=POLL_MS)
        self._timer.timeout.connect(self._poll)

        self.search = filter_field(shell.theme, "Search the whole log", self._search_anew)
        self.search.returnPressed.connect(self._find_on_return)
        self.previous = icon_button(shell.theme, "left", "Previous match (Shift+Enter)", partial(self._find, -1))
        self.next = icon_button(shell.theme, "right", "Next match (Enter)", partial(self._find, 1))
        self.follow = icon_button(shell.theme, "follow", "Follow new output (End)", self._toggle_following)
        self.follow.setCheckable(True)
        self.files = Choice[Path]("Log file", {}, self._choose_file)
        self.runs = Choice[str]("Run", {}, self._workspace.selection.make_current)
        for choice in self.files, self.runs:
            choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            choice.setMinimumContentsLength(13)
            choice.view().setMinimumWidth(340)
        self.bar = Bar(self.search, self.previous, self.next, self.follow, self.files, self.runs)
        self.heading, self.caption, self.matches = Label(tone="bad", wrap=True), LiveLabel(tone="muted"), LiveLabel()
        for label in self.heading, self.caption, self.matches:
            label.setContentsMargins(SPACE, SPACE // 2, SPACE, SPACE // 2)
        self.caption.gives_way = Qt.TextElideMode.ElideRight
        self.traceback = plain_text_view("Traceback")
        self.view = LogView(shell.theme)
        self.view.moved.connect(self._read)
        self.placeholder = Placeholder()
        body = [self.view, self.placeholder]
        stack(self, self.bar, self.heading, self.traceback, self.matches, *body, self.caption, stretched=body)
        self.setFocusProxy(self.search)
        self._show_nothing("")

    def refresh(self, why_no_runs: str) -> None:
        current = self._workspace.current
        runs = {run.id: run for run in (*self._workspace.shown, current) if run}
        before, self._run = self._run, current or next(iter(runs.values()), None)
        self.runs.offer({run.id: self._workspace.names.of(run) for run in runs.values()})
        self.bar.setVisible(bool(runs))
        if not self._run:
            self.stop()
            self._show_nothing(why_no_runs)
            return
        self.runs.show_value(self._run.id)
        if not before or before.id != self._run.id:
            self._choose_file(None)
        elif not self._timer.isActive():
            self._read()
            if not self._has_outcome:  # hiding the page has cancelled it
                self._search_anew()
        if not self._timer.isActive():
            self._timer.start()

    def stop(self) -> None:
        self._timer.stop()
        for runner in self._reading, self._finding, self._counting:
            runner.cancel()

    def _poll(self) -> None:
        if not (self._is_shown() and self.isVisible()):
            self.stop()
            return
        if not self._has_outcome and (fraction := self._search_progress.fraction):
            self.matches.setText(f"{'Searching' if self._match is None else 'Counting'}… {percent_text(fraction)}")
        if not self._reading.busy:
            self._read()
        elif self._progress.fraction and not self._log:
            self.placeholder.set_message(f"Reading… {percent_text(self._progress.fraction)}")

    def _choose_file(self, file: Path | None) -> None:
        for runner in self._reading, self._finding, self._counting:
            runner.cancel()
        self._file, self.view.follows = file, True
        self._show_nothing("Reading…")
        self._read()

    def _read(self) -> None:
        self.follow.setChecked(self.view.follows)
        if not (run := self._run):
            return
        among, file, top = list(self._workspace.runs.values()), self._file, None if self.view.follows else self.view.top

        def read(progress: Progress) -> tuple[ConsoleSnapshot, int, list[str], int]:
            self._progress = progress
            found = self._follower.look(run, among, file, progress)
            count = found.log.line_count if found.log else 0
            first, end = pages_around(count if top is None else min(top, count))
            return found, first, found.log.lines(first, end) if found.log else [], count

        self._reading.run(read, lambda result: self._show(run, *result), self._show_nothing)

    def _show(self, run: Run, found: ConsoleSnapshot, first: int, lines: list[str], line_count: int) -> None:
        self._show_crash(found.crash)
        self.files.offer(found.titles)
        self.files.setVisible(len(found.titles) > 1)
        is_new, self._log = found.log is not self._log, found.log
        self._allow_reading(bool(lines))
        if not (log := found.log):
            self.placeholder.set_message(NOTHING_FOUND.format(run.name))
            return
        self._file = log.file
        self.files.show_value(log.file)
        self.placeholder.set_message("" if lines else found.problem or f"{found.titles[log.file]} holds no output.")
        self.view.show_lines(first, lines, line_count)
        place = (
            f"line {self.view.top + 1:,} of {line_count:,}" if not self.view.follows else counted(line_count, "line")
        )
        reason = log.reason and f"outside the run's folder, but {log.reason}"
        self.caption.setText(
            " · ".join(filter(None, [found.titles[log.file], place, size_text(log.size_bytes), reason]))
        )
        if is_new:
            self._search_anew()
        elif found.has_changed and not self._finding.busy:
            self._count()

    def _show_nothing(self, why: str) -> None:
        self._log = None
        self._show_crash(None)
        self._allow_reading(False)
        self.view.show_lines(0, [], 0)
        self.matches.hide()
        self.placeholder.set_message(why)

    def _allow_reading(self, allowed: bool) -> None:
        self.view.setVisible(allowed)
        self.caption.setVisible(allowed)
        for control in self.previous, self.next, self.follow:
            control.setEnabled(allowed)

    def _show_crash(self, crash: LoggedCrash | None) -> None:
        self.heading.setVisible(bool(crash))
        self.traceback.setVisible(bool(crash))
        if crash and crash != self._crash:
            self.heading.setText(f"The last traceback in {crash.file.name}" if crash.file else "The run failed")
            rows = min(crash.traceback.count("\n") + 2, TRACEBACK_ROWS)
            self.traceback.setFixedHeight(rows * self.traceback.fontMetrics().lineSpacing() + SPACE)
            self.traceback.setPlainText(crash.traceback)
            self.traceback.moveCursor(QTextCursor.MoveOperation.End)  # where the cause stands
        self._crash = crash

    def _toggle_following(self) -> None:
        self.view.follows = not self.view.follows
        self._read()

    def _search_anew(self, _: object = None) -> None:
        self._match, self._search_progress, self._has_outcome = None, Progress(), False
        self._counting.cancel()
        self.matches.setText("Searching…")
        self.matches.setVisible(bool(self.search.text() and self._log))
        self.view.mark(self.search.text(), None)
        self._find(-1 if self.view.follows else 1)

    def _find_on_return(self) -> None:
        self._find(-1 if QGuiApplication.keyboardModifiers() & Qt.KeyboardModifier.ShiftModifier else 1)

    def _find(self, direction: int) -> None:
        self._finding.cancel()
        if (log := self._log) and (text := self.search.text()):
            start = log.line_count if self.view.follows else self.view.top
            start = start if self._match is None else self._match + direction
            self._finding.run(
                self._watched(partial(log.find, text, start, direction < 0)), self._go_to, self._show_outcome
            )

    def _go_to(self, match: int | None) -> None:
        self._match = match
        self.view.mark(self.search.text(), match)
        if match is None:
            self._show_count(0)
        else:
            self._count()

    def _count(self) -> None:
        if (log := self._log) and (text := self.search.text()):
            self._counting.run(
                self._watched(partial(self._counter.count, log, text)), self._show_count, self._show_outcome
            )

    def _show_count(self, count: int) -> None:
        self._show_outcome(f"Found in {counted(count, 'line')}" if count else "Not found anywhere in the log")

    def _show_outcome(self, text: str) -> None:
        self._has_outcome = True
        self.matches.setText(text)

    def _watched(self, work: Callable[[Progress], T]) -> Callable[[Progress], T]:
        def watched(progress: Progress) -> T:
            self._search_progress = progress
            return work(progress)

        return watched
