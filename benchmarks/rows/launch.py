"""From starting the process until the window takes input, beside a bare PySide6 window that holds a pyqtgraph plot."""

import os
import statistics
import subprocess
import sys
import time

from measuring import Row, in_turns, ratios
from windows import allow_no_display

LAUNCHES = 2
HEAVY = ("torch", "pandas")

PROBE = f"""
import os, sys
from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QApplication, QMainWindow

class Probe(QObject):
    heard = False

    def eventFilter(self, window, event):
        if event.type() == QEvent.Type.Expose and window.isExposed():
            # Qt paints a window while it handles its exposure, so this arrives after the first paint.
            QApplication.postEvent(window, QEvent(QEvent.Type.User))
        elif event.type() == QEvent.Type.User and not Probe.heard:
            Probe.heard = True
            print("input", flush=True)
        return False

def show(window, show=QMainWindow.show):
    show(window)
    window.windowHandle().installEventFilter(Probe(window))

def run_until_whole(application):
    while not (Probe.heard and all(getattr(window, "is_whole", True) for window in application.topLevelWidgets())):
        application.processEvents()
    application.processEvents()
    print("whole", *(name for name in {HEAVY} if name in sys.modules), flush=True)
    os._exit(0)

QMainWindow.show, QApplication.exec = show, run_until_whole
"""
OURS = "from rollscope.main import main; main()"
BARE = """
import pyqtgraph

application = QApplication([])
window = QMainWindow()
window.setCentralWidget(pyqtgraph.PlotWidget())
window.resize(1560, 940)
window.show()
application.exec()
"""


def launch_seconds(code):
    """Until the painted window handles an event, and until it has all its panels."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, "-P", "-c", PROBE + code], stdout=subprocess.PIPE, text=True) as process:
        heard = {line.strip(): time.perf_counter() - start for line in process.stdout}
    assert list(heard) == ["input", "whole"], f"no paint, or heavy imports: {heard}"
    return heard["input"], heard["whole"]


def measure(scratch, repeats):
    allow_no_display()
    # Both sides start from compiled modules, as after an install.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ.setdefault("PYTHONPYCACHEPREFIX", str(scratch / "compiled"))
    sides = lambda: launch_seconds(BARE), lambda: launch_seconds(OURS)
    in_turns(1, *sides)
    (bare, _), (ready, whole) = (zip(*side, strict=True) for side in in_turns(repeats * LAUNCHES, *sides))
    yield Row(
        "Launch until the window takes input, beside a bare window",
        ratios(ready, bare),
        at_most=1.3,
        detail=f"{statistics.median(ready):.2f} s against {statistics.median(bare):.2f} s",
    )
    yield Row(
        "Launch until all panels are built, in idle moments, beside the same",
        ratios(whole, bare),
        detail=f"{statistics.median(whole):.2f} s; neither {' nor '.join(HEAVY)} was imported",
    )
