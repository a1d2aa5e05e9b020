"""Panning and zooming curves of a million noisy points, beside stock pyqtgraph with its own downsampling."""

import statistics

import numpy as np
import pyqtgraph as pg
from measuring import Row, in_turns, ratios, seconds
from PySide6.QtWidgets import QApplication, QMainWindow
from windows import allow_no_display

from rollscope.core.analysis.curves.axes import XAxis
from rollscope.core.analysis.curves.builder import Curve
from rollscope.core.analysis.curves.downsampling import Pyramid
from rollscope.core.analysis.curves.smoothing import Smoothing, SmoothingKind
from rollscope.core.runs import Series
from rollscope.core.workspace.plots.view import PlotView
from rollscope.gui.app import start_application
from rollscope.gui.plotting.curve_plot import CurvePlot
from rollscope.gui.plotting.hover import HoverTable
from rollscope.gui.plotting.painting.lines import Trace
from rollscope.gui.shell.context import Shell

POINTS = 1_000_000
SIZE = 1000, 600
VIEWS = [(0, 1), (0.1, 0.9), (0.25, 0.75), (0.4, 0.9), (0.55, 0.75), (0.6, 0.65), (0.62, 0.67), (0.64, 0.65)]
"""As shares of the steps: zooming in a hundredfold, with two pans on the way."""
OUR_ROUNDS = 3


def learning_curves(count):
    random, steps = np.random.default_rng(0), np.arange(POINTS)
    x, nothing = steps.astype(float), np.empty(0)
    for _ in range(count):
        values = random.uniform(5, 10) * (1 - np.exp(x / -random.uniform(1e5, 5e5))) + random.normal(0, 3, POINTS)
        line = Pyramid().line(x, values)
        yield Curve(Series("return", steps, values, x), None, line, line, x, None, nothing, nothing, (), nothing)


class Ours:
    def __init__(self, curves):
        self.window = QMainWindow()
        self.shell = shell = Shell(self.window)
        shell.theme.choose("dark")
        self.view = PlotView(Smoothing(SmoothingKind.EMA, 0))
        self.plot = CurvePlot(shell, self.view, HoverTable(self.window, shell.theme))
        self.view.changed.connect(self.plot.fit_view)
        traces = [Trace(str(n), str(n), curve, shell.theme.run_colour(n)) for n, curve in enumerate(curves)]
        self.plot.show_traces("return", traces, XAxis.STEP)

    def show_between(self, left, right):
        """Until the picture is complete, however many frames that takes."""
        self.view.zoom(self.plot.link, (left, right))
        QApplication.processEvents()
        while self.plot.canvas.unfinished:
            QApplication.processEvents()


class Stock:
    def __init__(self, curves):
        self.window = QMainWindow()
        self.plot = pg.PlotWidget()
        self.plot.setDownsampling(auto=True, mode="peak")
        self.plot.setClipToView(True)
        for number, curve in enumerate(curves):
            self.plot.plot(curve.raw.x, curve.raw.y, pen=pg.intColor(number, len(curves)))

    def show_between(self, left, right):
        self.plot.setXRange(left, right, padding=0)
        QApplication.processEvents()


def seconds_a_view(side, rounds):
    """What is on the screen after each view must be curves, and other curves than before."""
    side.window.setCentralWidget(side.plot)
    side.window.resize(*SIZE)
    side.window.show()
    while not side.window.windowHandle().isExposed():
        QApplication.processEvents()
    side.show_between(0, POINTS / 100)
    taken, before = [], None
    for left, right in VIEWS * rounds:
        taken.append(seconds(lambda: side.show_between(left * POINTS, right * POINTS)))  # noqa: B023
        picture = side.window.screen().grabWindow(side.window.winId()).toImage()
        middle = pg.functions.ndarray_from_qimage(picture)[50:-50, 100:-50, :3].copy()
        assert (np.ptp(middle, axis=2) > 50).mean() > 0.05, "too little colour for noisy curves"
        assert not np.array_equal(middle, before), "the picture did not follow"
        before = middle
    side.window.hide()
    return statistics.mean(taken)


def measure(scratch, repeats):
    allow_no_display()
    start_application()
    curves = list(learning_curves(100))
    ten, hundred, stock = Ours(curves[:10]), Ours(curves), Stock(curves[:10])
    few, many, peer = in_turns(
        repeats,
        lambda: seconds_a_view(ten, OUR_ROUNDS),
        lambda: seconds_a_view(hundred, OUR_ROUNDS),
        lambda: seconds_a_view(stock, 1),
    )
    for side in ten, hundred:
        side.shell.close()
    few_ms, many_ms, peer_ms = (1000 * statistics.median(figures) for figures in (few, many, peer))
    yield Row(
        "Pan and zoom 10 curves of 1 M points, beside pyqtgraph",
        ratios(peer, few),
        at_least=100,
        detail=f"{few_ms:.1f} ms against {peer_ms:,.0f} ms until the picture is complete",
    )
    yield Row("100 such curves, beside 10", ratios(many, few), at_most=2, detail=f"{many_ms:.1f} ms")
