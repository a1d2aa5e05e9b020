"""The buttons that start and steer the search shown: only those that apply."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QWidget

from ....core.index_search.jobs import Limit
from ....core.training.execution.status import TrainingStatus
from ...shell.theme import SPACE
from ...widgets.controls import command_button
from .searches import Searches


class SearchControls(QWidget):
    def __init__(self, searches: Searches, start: QAction, limit: Callable[[], Limit]) -> None:
        super().__init__()
        self._searches = searches
        trainings = searches.trainings
        self.start = command_button(start)
        self.pause = self._steering("Pause", trainings.pause)
        self.unpause = self._steering("Continue", trainings.unpause)
        self.stop = self._steering("Stop", trainings.stop)
        self.resume = self._steering("Resume", lambda training: searches.resume(training, limit()))
        self.start.setObjectName("primary")
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(SPACE // 2)
        for button in self.pause, self.unpause, self.stop, self.resume, self.start:
            row.addWidget(button)

    def refresh(self) -> None:
        shown = self._searches.shown
        is_active = bool(shown and shown.is_active)
        self.start.setText("New" if shown and shown.can_resume else "Start")
        self.start.setVisible(not is_active)
        self.pause.setVisible(is_active and not (shown and shown.can_continue))
        self.pause.setEnabled(bool(shown and shown.can_pause))
        self.unpause.setVisible(bool(shown and shown.can_continue))
        self.stop.setVisible(is_active)
        self.stop.setEnabled(bool(shown and shown.can_stop))
        self.resume.setVisible(bool(shown and shown.can_resume))

    def _steering(self, text: str, act: Callable[[TrainingStatus], object]) -> QPushButton:
        def steer() -> None:
            if shown := self._searches.shown:
                act(shown)

        button = QPushButton(text)
        button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        button.clicked.connect(steer)
        return button
