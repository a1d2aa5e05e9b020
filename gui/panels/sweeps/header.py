"""Above the queue: which sweep it is, how far it has come, and its controls."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QAction, QPaintEvent
from PySide6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QStyle,
    QStyleOptionComboBox,
    QStylePainter,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from ....core.training.sweeps.status import SweepView
from ....core.training.sweeps.sweep_file import State
from ...shell.context import Shell, Tone
from ...shell.theme import SPACE
from ...widgets.controls import ICON_SIZE, Choice
from ...widgets.labels import ElidedLabel, tooltip
from .commands import SweepCommands
from .number_fields import counter
from .trials import TrialStrip

_BUTTONS = ("retry", "pause", "continue", "stop", "new")


class _ElidedChoice(Choice[Path]):
    """Gives way in the middle, since default names differ only at their end."""

    def paintEvent(self, event: QPaintEvent) -> None:
        option = QStyleOptionComboBox()
        self.initStyleOption(option)
        room = self.width() - 4 * SPACE
        option.currentText = self.fontMetrics().elidedText(self.currentText(), Qt.TextElideMode.ElideMiddle, room)
        painter = QStylePainter(self)
        with painter:
            painter.drawComplexControl(QStyle.ComplexControl.CC_ComboBox, option)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)


class SweepHeader(QWidget):
    def __init__(self, shell: Shell, steering: SweepCommands, on_pick: Callable[[Path], object]) -> None:
        super().__init__()
        self._sweeps = shell.workspace.sweeps
        self.chooser = _ElidedChoice("Sweep", {}, on_pick)
        self.chooser.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.buttons = {name: _button(shell.commands.action(f"sweep.{name}")) for name in _BUTTONS}
        self.strip = TrialStrip(shell.theme)
        self.status = ElidedLabel()
        self.limit = counter("Trials at once", 1, " at once")
        self.limit.setKeyboardTracking(False)
        self.limit.setFixedWidth(self.fontMetrics().horizontalAdvance("99 at once") + 5 * SPACE)
        self.limit.valueChanged.connect(steering.limit_to)
        first, last = QHBoxLayout(), QHBoxLayout()
        first.setSpacing(0)
        first.addWidget(self.chooser, 1)
        first.addSpacing(SPACE // 2)
        for button in self.buttons.values():
            first.addWidget(button)
        last.addWidget(self.status, 1)
        last.addWidget(self.limit)
        column = QVBoxLayout(self)
        column.setContentsMargins(SPACE, SPACE // 2, SPACE // 2, SPACE // 2)
        column.setSpacing(SPACE - 2)
        column.addLayout(first)
        column.addWidget(self.strip)
        column.addLayout(last)

    def show_sweep(self, view: SweepView) -> None:
        self.chooser.offer({folder: folder.name for folder in self._sweeps.views})
        self.chooser.show_value(view.folder)
        self.chooser.setToolTip(tooltip(str(view.folder)))
        # Stop keeps its place, so that a second click on Continue cannot land on it.
        for name in "retry", "pause", "continue":
            self.buttons[name].setVisible(self.buttons[name].isEnabled())
        self.status.setText(self._sweeps.activity(view))
        self.status.set_tone(self._tone_of(view))
        self.limit.setVisible(bool(self._sweeps.current_queue))
        if view.limit and not self.limit.hasFocus():
            with QSignalBlocker(self.limit):
                self.limit.setValue(view.limit)
        self.strip.show_trials(view.trials)

    def _tone_of(self, view: SweepView) -> Tone:
        if view.folder in self._sweeps.queues:
            return "muted" if not (self._sweeps.current_queue and view.is_live) else "warning" if view.is_paused else ""
        if view.is_live:
            return ""
        return "warning" if view.unended else "bad" if view.counts[State.FAILED] else "good"


def _button(action: QAction) -> QToolButton:
    button = QToolButton(autoRaise=True)
    button.setIconSize(ICON_SIZE)
    button.setDefaultAction(action)
    return button
