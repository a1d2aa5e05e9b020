"""Ending the window when nobody is there to answer a question: on a signal, or when the display has gone."""

import signal
import sys
import threading

from PySide6.QtCore import QMessageLogContext, QtMsgType, qFormatLogMessage, qInstallMessageHandler
from PySide6.QtWidgets import QApplication

from ...core.base.stop_signals import StopRequests, exit_now, handled_signals
from .window import Window

_DISPLAY_LOST = ("The X11 connection broke", "The Wayland connection broke")


def quit_on_signals(window: Window) -> None:
    """The first stops all work with a checkpoint. A second does not wait for that."""
    requests = StopRequests()

    def close() -> None:
        window.close_unasked()
        QApplication.exit()

    def on_signal(number: int, _frame: object) -> None:
        if requests.is_repeat(number):
            for panel in window.panels.values():
                panel.abandon_work()
            exit_now(128 + number)
        window.shell.jobs.post(close)

    for number in handled_signals():
        signal.signal(number, on_signal)


def quit_on_lost_display(window: Window) -> None:
    """As when `ssh -X` drops. Qt gives no notice but a warning, after which it ends the process on the spot."""

    def on_signal(kind: QtMsgType, context: QMessageLogContext, message: str) -> None:
        if message.startswith(_DISPLAY_LOST) and threading.current_thread() is threading.main_thread():
            window.shut_down()
            exit_now(1, "the display has gone, so the window has stopped its runs and quit")
        if callable(earlier):
            earlier(kind, context, message)
        elif sys.stderr:
            print(qFormatLogMessage(kind, context, message), file=sys.stderr)

    earlier = qInstallMessageHandler(on_signal)
