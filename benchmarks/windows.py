"""What the benchmarks that show a window share."""

import os

from PySide6.QtCore import QEventLoop, QTimer

from rollscope.gui.app import has_display


def allow_no_display():
    if not has_display():
        # The offscreen platform tells of every window feature that it lacks.
        os.environ.update(QT_QPA_PLATFORM="offscreen", QT_LOGGING_RULES="default.warning=false")


def run_events(seconds):
    loop = QEventLoop()
    QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec()
