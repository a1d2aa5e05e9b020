"""From starting the process to the window's first paint, beside a bare PySide6 window that holds a pyqtgraph plot."""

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
    painted = False

    def eventFilter(self, window, event):
        if event.type() != QEvent.Type.Expose or not window.isExposed() or Probe.painted:
            return False
        Probe.painted = window.event(event)  # Qt paints a window while it handles its exposure.
        print("painted", flush=True)
        return True

def show(window, show=QMainWindow.show):
    show(window)
    window.windowHandle().installEventFilter(Probe(window))

def run_until_whole(application):
    while not (Probe.painted and all(window.updatesEnabled() for window in application.topLevelWidgets())):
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
    """Until the first paint, and until the window is whole and takes input."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, "-P", "-c", PROBE + code], stdout=subprocess.PIPE, text=True) as process:
        heard = {line.strip(): time.perf_counter() - start for line in process.stdout}
    assert list(heard) == ["painted", "whole"], f"no paint, or heavy imports: {heard}"
    return heard["painted"], heard["whole"]


def measure(scratch, repeats):
    allow_no_display()
    # Both sides start from compiled modules, as after an install.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ.setdefault("PYTHONPYCACHEPREFIX", str(scratch / "compiled"))
    sides = lambda: launch_seconds(BARE), lambda: launch_seconds(OURS)
    in_turns(1, *sides)
    (bare, _), (painted, whole) = (zip(*side, strict=True) for side in in_turns(repeats * LAUNCHES, *sides))
    yield Row(
        "Launch to first paint, beside a bare window",
        ratios(painted, bare),
        at_most=1.5,
        detail=f"{statistics.median(painted):.2f} s against {statistics.median(bare):.2f} s",
    )
    yield Row(
        "Launch until all panels are built and the window takes input, beside the same",
        ratios(whole, bare),
        detail=f"{statistics.median(whole):.2f} s; neither {' nor '.join(HEAVY)} was imported",
    )
