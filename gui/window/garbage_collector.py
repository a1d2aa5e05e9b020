"""Garbage collection on the GUI thread only: a worker that collects a Qt object crashes the program."""

import gc

from PySide6.QtCore import QObject, QTimer

from ...core.base.paint_gate import paint_gate

FULL_COLLECTION_EVERY = 120


class GarbageCollector(QObject):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        gc.disable()
        self._collections = 0
        timer = QTimer(self, interval=500)
        timer.timeout.connect(self._collect)
        timer.start()

    def _collect(self) -> None:
        if gc.get_count()[0] > gc.get_threshold()[0]:
            self._collections += 1
            with paint_gate.closed():
                gc.collect(1 if self._collections % FULL_COLLECTION_EVERY else 2)
