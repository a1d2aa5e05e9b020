"""Starts the window, or takes its picture."""

import gc
import math
import os
import sys
import threading
import time
from pathlib import Path

from PySide6.QtCore import QEventLoop, QLoggingCategory
from PySide6.QtWidgets import QApplication

from ..core.base.console import lost_console_tolerated
from ..core.base.errors import describe
from ..core.base.files import written_whole
from ..core.base.stop_signals import exit_now
from ..core.commands.window import WindowRequest
from .window.discovery import panel_classes
from .window.faults import FaultReporter
from .window.garbage_collector import GarbageCollector
from .window.quitting import quit_on_lost_display, quit_on_signals
from .window.window import Window

SNAPSHOT_SIZE = 1560, 940
IDLE_POLLS = 4
DRAWING_PATIENCE_S = 60
"""Views of runs that are still growing may never come to rest."""


def run_window(request: WindowRequest) -> int:
    panel = request.panel and request.panel.lower().replace("-", "_")
    if panel and panel not in (names := [kind.name for kind in panel_classes()]):
        return _refuse(f"no panel called {request.panel}: choose from {', '.join(names)}")
    if not has_display():
        if not request.snapshot:
            return _refuse("there is no display to open the window on; --snapshot and the commands need none")
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    if request.snapshot:
        # The offscreen platform tells of every window feature that it lacks.
        QLoggingCategory.setFilterRules("default.warning=false")
    application = start_application()
    window = Window(request.paths, remember=not request.snapshot, show_early=not request.snapshot)
    if request.snapshot:
        window.resize(*SNAPSHOT_SIZE)
    window.show()
    if request.plugins:
        from .forms.plugins import Plugins  # late, as the panels are, so that the window shows early

        plugins = Plugins(window.shell)
        plugins.failed.connect(_show_error)
        plugins.load(list(request.plugins))
    if panel:
        window.shell.show_panel(panel)
    if request.snapshot:
        return _save_snapshot(window, request.snapshot)
    gc.freeze()  # What exists by now stays, so no collection need look through it.
    window.assembled.connect(gc.freeze)
    window.assembled.connect(window.shell.workspace.follower.start)
    faults = FaultReporter(window.shell)
    faults.install()
    faults.report_earlier_crashes()
    quit_on_signals(window)
    quit_on_lost_display(window)
    with lost_console_tolerated():
        status = application.exec()
    # Python's own exit would wait for these, or tear down what they stand in.
    if hung := [
        each.name for each in threading.enumerate() if each.name.startswith(("rollscope-run", "rollscope-job"))
    ]:
        exit_now(status, f"quit without waiting for {', '.join(hung)}")
    return status


def start_application() -> QApplication:
    application = QApplication(["rollscope"])
    application.setApplicationName("Rollscope")
    application.setStyle("Fusion")
    application.setDesktopFileName("rollscope")
    GarbageCollector(application)
    return application


def settle(window: Window, patience_s: float = math.inf) -> bool:
    """Runs the event loop until all is read and drawn, and says whether it came to that in time."""
    idle_polls, deadline = 0, time.monotonic() + patience_s
    # One piece of work may start the next, so one quiet round proves nothing.
    while idle_polls < IDLE_POLLS and time.monotonic() < deadline:
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.AllEvents)
        idle_polls = 0 if window.busy else idle_polls + 1
        time.sleep(0.005)
    return idle_polls == IDLE_POLLS


def _save_snapshot(window: Window, path: Path) -> int:
    try:
        while not settle(window, DRAWING_PATIENCE_S) and window.shell.workspace.busy:
            pass
        with written_whole(path.expanduser()) as draft:
            if not window.grab().save(str(draft), None if path.suffix else "PNG"):
                raise OSError(f"cannot write a picture to {path}")
    except OSError as error:
        return _refuse(describe(error))
    finally:
        window.close()
    return 0


def has_display() -> bool:
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")))


def _show_error(message: str) -> None:
    print(f"rollscope: {message}", file=sys.stderr)


def _refuse(message: str) -> int:
    _show_error(message)
    return 2
