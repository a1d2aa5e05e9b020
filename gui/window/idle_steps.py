"""Work on the GUI thread that is cut into steps, so that input is handled between them."""

from collections.abc import Iterator
from itertools import islice

from PySide6.QtCore import QObject, QTimer

LATEST_START_MS = 300


class IdleSteps(QObject):
    """Takes one of `steps` at each turn of the event loop, from `start` on, or soon by itself."""

    def __init__(self, parent: QObject, steps: Iterator[None]) -> None:
        super().__init__(parent)
        self._steps = steps
        self.is_done = self._is_in_step = False
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(lambda: self._take(1))
        self._timer.start(LATEST_START_MS)

    def start(self) -> None:
        if not self.is_done:
            self._timer.start(0)

    def finish(self) -> None:
        """Takes all that are left, now. From within a step it does nothing."""
        self._take(None)

    def _take(self, count: int | None) -> None:
        if self.is_done or self._is_in_step:
            return
        self._is_in_step = True
        self.is_done = len(list(islice(self._steps, count))) != count
        self._is_in_step = False
        self.start()
