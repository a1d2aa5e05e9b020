"""From starting the process to the window's first paint, beside a bare PySide6 window that holds a pyqtgraph plot."""

import os
import statistics
import subprocess
import sys
import time

from measuring import Row, in_turns, ratios
from windows import allow_no_display

LAUNCHES = 3
HEAVY = ("torch", "pandas")

# Qt paints a window while it handles its exposure. The timer fires once that is over and the window takes input.
PROBE = f"""
import os, sys
from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtWidgets import QMainWindow

def report():
    print("painted", *(name for name in {HEAVY} if name in sys.modules), flush=True)
    os._exit(0)

class Probe(QObject):
    def eventFilter(self, window, event):
        if event.type() == QEvent.Type.Expose and window.isExposed():
            QTimer.singleShot(0, report)
        return False

def show(window, show=QMainWindow.show):
    show(window)
    window.windowHandle().installEventFilter(Probe(window))

QMainWindow.show = show
"""
OURS = "from rollscope.main import main; main()"
BARE = """
import pyqtgraph
from PySide6.QtWidgets import QApplication

application = QApplication([])
window = QMainWindow()
window.setCentralWidget(pyqtgraph.PlotWidget())
window.resize(1560, 940)
window.show()
application.exec()
"""


def launch_seconds(code, *arguments):
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, "-P", "-c", PROBE + code, *arguments], stdout=subprocess.PIPE) as process:
        words = process.stdout.readline().decode().split()
        taken = time.perf_counter() - start
    assert words == ["painted"], f"no paint, or heavy imports: {words}"
    return taken


def measure(scratch, repeats):
    allow_no_display()
    # Both sides start from compiled modules, as after an install.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ.setdefault("PYTHONPYCACHEPREFIX", str(scratch / "compiled"))
    (logs := scratch / "logs").mkdir()
    (logs / "progress.csv").write_text("step,return\n1,2\n2,3\n")
    sides = [lambda: launch_seconds(BARE), lambda: launch_seconds(OURS), lambda: launch_seconds(OURS, logs)]
    in_turns(1, *sides)
    bare, *ours = in_turns(repeats * LAUNCHES, *sides)
    for what, taken in zip(("Launch to first paint", "The same, given a folder"), ours, strict=True):
        yield Row(
            f"{what}, beside a bare window",
            ratios(taken, bare),
            at_most=1.5,
            detail=f"{statistics.median(taken):.2f} s against {statistics.median(bare):.2f} s; "
            f"neither {' nor '.join(HEAVY)} was imported",
        )
