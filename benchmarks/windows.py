"""What the benchmarks that show a window share."""

import gc
import io
import os
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QEventLoop, QTimer

from rollscope.core.commands import run_command
from rollscope.core.formats.reader import SETTLES_AFTER_S
from rollscope.gui.app import IDLE_POLLS, has_display, settle, start_application

TICK_MS = 10


def allow_no_display():
    if not has_display():
        # The offscreen platform tells of every window feature that it lacks.
        os.environ.update(QT_QPA_PLATFORM="offscreen", QT_LOGGING_RULES="default.warning=false")


def run_events(seconds):
    loop = QEventLoop()
    QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec()


class Visit(NamedTuple):
    wall_s: float
    cpu_s: float
    """Both from opening the folder until all is read and drawn."""
    pause_s: float
    pause_cpu_s: float
    """The longest time for which the GUI thread took no events, and the most processor time that it spent so."""
    idle_percent: float
    """Of a core, afterwards."""
    runs: int
    groups: int


def visit(folder, idle_s=0, prepare=None):
    """Opens it in a window of a fresh process, in which `prepare` is called first."""
    allow_no_display()
    with ProcessPoolExecutor(1, get_context("spawn"), prepare) as fresh:
        return fresh.submit(_visit, folder, idle_s).result()


def _visit(folder, idle_s):
    from rollscope.gui.window.window import Window

    start_application()
    window = Window(remember=False)
    window.resize(1560, 940)
    window.show()
    settle(window)
    gc.freeze()
    ticks, timer = [], QTimer(interval=TICK_MS)
    timer.timeout.connect(lambda: ticks.append((time.perf_counter(), time.thread_time())))
    timer.start()
    start, used = time.perf_counter(), time.process_time()
    workspace = window.shell.workspace
    workspace.open([folder])
    quiet_rounds = 0
    while quiet_rounds < IDLE_POLLS:
        run_events(0.025)
        quiet_rounds = 0 if window.busy else quiet_rounds + 1
    timer.stop()
    costs = time.perf_counter() - start, time.process_time() - used, *np.diff(ticks, axis=0).max(axis=0).tolist()
    run_events(SETTLES_AFTER_S if idle_s else 0)
    start, used = time.perf_counter(), time.process_time()
    run_events(idle_s)
    idle_percent = 100 * (time.process_time() - used) / (time.perf_counter() - start)
    found = len(workspace.runs), len(workspace.grouping.groups) * workspace.grouping.on
    window.close()
    return Visit(*costs, idle_percent, *found)


def inspected(folder, prepare=None):
    """The wall and processor seconds of `rollscope inspect` in a fresh process, less Python's start."""
    with ProcessPoolExecutor(1, get_context("spawn"), prepare) as fresh:
        return fresh.submit(_inspected, folder).result()


def _inspected(folder):
    start, used = time.perf_counter(), time.process_time()
    with redirect_stdout(io.StringIO()):
        assert not run_command("inspect", [str(folder)])
    return time.perf_counter() - start, time.process_time() - used
