"""The list of trainings: a card each."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QContextMenuEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QHBoxLayout, QScrollArea, QToolButton, QVBoxLayout, QWidget

from ....core.runs import Status
from ....core.training.execution.status import LONGEST_CAUSE, LaunchState, TrainingStatus
from ...shell.commands import MenuTarget
from ...shell.context import Shell, Tone
from ...shell.theme import SPACE
from ...widgets.controls import icon_button
from ...widgets.dialogs import show_traceback
from ...widgets.labels import ElidedLabel, Label, tooltip

MOST_ENDED_ROWS = 20
BAR_HEIGHT = 4
DOT_RADIUS = 4.5

_TONES: dict[Status | LaunchState, Tone] = {
    Status.RUNNING: "",
    Status.PAUSED: "warning",
    Status.INTERRUPTED: "warning",
    Status.FINISHED: "good",
    Status.FAILED: "bad",
    LaunchState.REFUSED: "bad",
}

Action = Callable[[TrainingStatus], object]


class TrainingRow(QWidget):
    own_keys = Qt.Key.Key_Space, Qt.Key.Key_Return, Qt.Key.Key_Enter

    def __init__(self, shell: Shell, resume: Action, training: TrainingStatus) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._shell, trainings = shell, shell.workspace.trainings
        self.training = training
        self._appearance: tuple[object, ...] = ()
        self.title, self.cause = ElidedLabel(), Label(tone="bad", wrap=True)
        self.activity, self.extent = Label(), ElidedLabel(tone="muted")
        self.extent.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._head = QHBoxLayout()
        self._head.setSpacing(0)
        self._head.addSpacing(2 * SPACE)
        self._head.addWidget(self.title, 1)
        self._head.addStrut(3 * SPACE)
        self.traceback_button = self._add_button("warning", "Show the traceback", self._show_traceback)
        self.pause_button = self._add_button("pause", "Pause", trainings.pause)
        self.continue_button = self._add_button("play", "Continue", trainings.unpause)
        self.stop_button = self._add_button("stop", "Stop", trainings.stop)
        self.resume_button = self._add_button("play", "Resume", resume)
        self.dismiss_button = self._add_button("close", "Dismiss", trainings.dismiss)
        foot = QHBoxLayout()
        foot.setSpacing(SPACE)
        foot.addWidget(self.activity)
        foot.addWidget(self.extent, 1)
        column = QVBoxLayout(self)
        column.setContentsMargins(SPACE, SPACE // 2, SPACE, SPACE - 2)
        column.setSpacing(0)
        column.addLayout(self._head)
        column.addSpacing(BAR_HEIGHT + SPACE)
        column.addLayout(foot)
        column.addWidget(self.cause)

    def show_training(self, training: TrainingStatus, is_current: bool) -> None:
        theme, failure = self._shell.theme, training.failure
        run = self._shell.workspace.runs.get(training.run_id or "")
        name = self._shell.workspace.names.of(run) if run else training.name
        colour = self._shell.colour_of(training.run_id or "") if run else QColor(theme.colours.faint)
        appearance = training, name, is_current, colour, theme.colours
        if appearance == self._appearance:
            return
        self.training, self._appearance, self._colour, self._is_current = training, appearance, colour, is_current
        self.setAccessibleName(training.name)
        self.title.setText(name)
        self.title.setToolTip(tooltip(training.name))
        self.activity.setText(training.activity)
        self.activity.set_tone("warning" if training.unresponsive_s else _TONES.get(training.state, "muted"))
        self.extent.setText(training.extent)
        self.cause.setText(failure.message[:LONGEST_CAUSE] if failure else "")
        self.cause.setToolTip(tooltip(failure.message if failure else ""))
        for widget, wanted in (
            (self.cause, failure),
            (self.traceback_button, failure and failure.details),
            (self.pause_button, training.can_pause),
            (self.continue_button, training.can_continue),
            (self.stop_button, training.can_stop),
            (self.resume_button, training.can_resume),
            (self.dismiss_button, training.state is LaunchState.REFUSED),
        ):
            widget.setVisible(bool(wanted))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, head = self._shell.theme.colours, QRectF(self._head.geometry())
        bar = QRectF(head.left(), head.bottom() + SPACE / 2 - 1, head.width(), BAR_HEIGHT)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(colours.accent if self._is_current else colours.border))
            painter.setBrush(QColor(colours.surface))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colours.border))
            painter.drawRoundedRect(bar, BAR_HEIGHT / 2, BAR_HEIGHT / 2)
            painter.setBrush(self._colour)
            painter.drawEllipse(QPointF(head.left() + DOT_RADIUS, head.center().y()), DOT_RADIUS, DOT_RADIUS)
            bar.setWidth(bar.width() * self.training.fraction)
            painter.setOpacity(1.0 if self.training.is_active else 0.5)
            painter.drawRoundedRect(bar, BAR_HEIGHT / 2, BAR_HEIGHT / 2)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._make_current()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in self.own_keys:
            self._make_current()
        else:
            super().keyPressEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if self._make_current():
            self._shell.commands.menu_for(MenuTarget.RUN, self._shell.window).popup(event.globalPos())

    def _make_current(self) -> bool:
        run = self._shell.workspace.runs.get(self.training.run_id or "")
        if run:
            self._shell.workspace.selection.highlight((), run.id)
        return run is not None

    def _add_button(self, icon: str, name: str, action: Action) -> QToolButton:
        button = icon_button(self._shell.theme, icon, name, lambda: action(self.training))
        button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._head.addWidget(button)
        return button

    def _show_traceback(self, training: TrainingStatus) -> None:
        show_traceback(self._shell.window, training.name, training.failure.details if training.failure else "")


class TrainingList(QScrollArea):
    """Every active training, and the newest of those that have ended."""

    def __init__(self, shell: Shell, resume: Action) -> None:
        super().__init__(widgetResizable=True)
        self.setAccessibleName("Trainings")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._shell, self._trainings, self._resume = shell, shell.workspace.trainings, resume
        self.rows: dict[Path, TrainingRow] = {}
        self.more = Label(tone="muted", wrap=True)
        body = QWidget()
        self._column = QVBoxLayout(body)
        self._column.setContentsMargins(SPACE // 2, 0, SPACE // 2, SPACE // 2)
        self._column.setSpacing(SPACE // 2)
        self._column.addWidget(self.more)
        self._column.addStretch()
        self.setWidget(body)

    def refresh(self) -> None:
        every, current = list(self._trainings.by_folder.values()), self._trainings.current
        listed = _listed(every, current)
        for folder in self.rows.keys() - {training.folder for training in listed}:
            row = self.rows.pop(folder)
            self._column.removeWidget(row)
            row.hide()
            row.deleteLater()
        for position, training in enumerate(listed):
            if training.folder not in self.rows:
                self.rows[training.folder] = TrainingRow(self._shell, self._resume, training)
            row = self.rows[training.folder]
            row.show_training(training, training is current)
            if self._column.indexOf(row) != position:
                self._column.insertWidget(position, row)
        self.more.setText(f"{len(every) - len(listed):,} older ones are in the list of runs.")
        self.more.setVisible(len(every) > len(listed))


def _listed(every: Sequence[TrainingStatus], current: TrainingStatus | None) -> list[TrainingStatus]:
    newest_ended = [training for training in every if not training.is_active][:MOST_ENDED_ROWS]
    wanted = {training.folder for training in (*newest_ended, current) if training}
    return [training for training in every if training.is_active or training.folder in wanted]
