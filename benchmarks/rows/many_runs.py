"""Dropping 1,000 finished runs on the window: how soon it shows curves, and what it costs once it is left alone."""

import shutil
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from logs.events import write_cleanrl_runs
from logs.points import digest_of_runs
from measuring import Row, ratios
from opening import against, compile_modules, opened_cold
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication
from windows import allow_no_display, run_events

from rollscope.core.base.home import settings_folder
from rollscope.gui.app import start_application
from rollscope.gui.plotting.curve_plot import CurvePlot
from rollscope.gui.window.window import Window

RUNS, POINTS = 1000, 2000
IDLE_S = 10
"""Long enough to hold one saving of the settings."""


def drop(window, folder):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(folder))])
    rest = Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    for kind in QDragEnterEvent, QDropEvent:
        QApplication.sendEvent(window.windowHandle(), kind(QPointF(window.rect().center()), *rest))


def note_paints(moments):
    """Of plots that have curves."""
    paint = CurvePlot.drawForeground

    def noting(plot, *arguments):
        paint(plot, *arguments)
        if plot.traces:
            moments.append(time.perf_counter())

    CurvePlot.drawForeground = noting


def has_rested(painted):
    return painted and time.perf_counter() - painted[-1] > 1


def visit(folder, digest):
    """Seconds to the first curves and to all of them, and the share of a core that the idle window then takes."""
    shutil.rmtree(settings_folder(), ignore_errors=True)  # or the window would come back with the folder open
    start_application()
    note_paints(painted := [])
    window = Window()
    window.resize(1560, 940)
    window.show()
    window.shell.workspace.follower.start()  # as a launch does
    run_events(1)
    dropped = time.perf_counter()
    drop(window, folder)
    while len(window.shell.workspace.runs) < RUNS or window.busy or not has_rested(painted):
        assert time.perf_counter() - dropped < 300, "the window does not come to rest"
        run_events(0.05)
    first_s, all_s = painted[0] - dropped, painted[-1] - dropped
    assert digest_of_runs(window.shell.workspace.runs.values()) == digest
    start, used = time.perf_counter(), time.process_time()
    run_events(IDLE_S)
    share = (time.process_time() - used) / (time.perf_counter() - start)
    window.close()
    return first_s, all_s, share * 100


def measure(scratch, repeats):
    allow_no_display()
    compile_modules()
    digest = write_cleanrl_runs(scratch / "logs", RUNS, POINTS)
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        visits = [fresh.submit(visit, scratch / "logs", digest).result() for _ in range(repeats)]
    first_s, all_s, idle = zip(*visits, strict=True)
    detail = f"all of them are read and drawn after {statistics.median(all_s):.1f} s"
    yield Row("From dropping 1,000 runs to the first curves on screen", first_s, "s", at_most=1, detail=detail)
    times = all_s, [opened_cold(scratch / "logs", digest).reading_s for _ in range(repeats)]
    yield Row("Until all 1,000 are drawn, beside reading them", ratios(*times), at_most=2, detail=against(*times))
    yield Row("Idle with 1,000 finished runs shown", idle, "% of a core", at_most=2)
