"""Garbage collection on the GUI thread only: a worker that collects a Qt object crashes the program."""

import gc
import sys

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtGui import QGuiApplication

from ...core.base.paint_gate import paint_gate

FIRST_AFTER_MS = 3000
"""A launch makes little garbage and much else, which is frozen once it is over."""
FULL_COLLECTION_EVERY = 600
LARGE_HEAP_BLOCKS = 1_500_000
"""Searching more makes a pause that is felt, so it waits until the user is elsewhere, or it is long overdue."""
LONG_OVERDUE = 30 * FULL_COLLECTION_EVERY


class GarbageCollector(QObject):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        gc.disable()
        self._collections = 0
        timer = QTimer(self, interval=100)
        timer.timeout.connect(self._collect)
        QTimer.singleShot(FIRST_AFTER_MS, timer, timer.start)

    def _collect(self) -> None:
        if gc.get_count()[0] > gc.get_threshold()[0]:
            self._collections += 1
            is_full = self._collections >= FULL_COLLECTION_EVERY and (self._collections >= LONG_OVERDUE or _may_pause())
            self._collections = 0 if is_full else self._collections
            with paint_gate.closed():
                gc.collect(2 if is_full else 1)


def _may_pause() -> bool:
    is_in_use = QGuiApplication.applicationState() == Qt.ApplicationState.ApplicationActive
    return not is_in_use or sys.getallocatedblocks() < LARGE_HEAP_BLOCKS
