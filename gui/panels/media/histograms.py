"""A tag's histograms: their spread over training, above the one at the cursor."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent
from PySide6.QtWidgets import QSizePolicy, QVBoxLayout, QWidget

from ....core.analysis.curves.histograms import BANDS, evenly_binned, quantiles
from ....core.base.numbers import counted, number_text
from ....core.episodes.alignment import Mark
from ....core.runs import Floats, Histogram
from ...plotting.histogram import HistogramPlot
from ...plotting.themed import ThemedPlot
from ...shell.context import Shell
from ...shell.jobs import LatestJobRunner
from ...shell.theme import SPACE, Theme, faded
from ...widgets.labels import ElidedLabel

_SHARES = [0.5, *(share for band in BANDS for share in band)]


class SpreadPlot(ThemedPlot):
    clicked = Signal(float)
    """The step under the pointer, also while it is dragged."""

    def __init__(self, theme: Theme) -> None:
        super().__init__(theme, "Histograms over training")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.bands = [pg.FillBetweenItem(pg.PlotCurveItem(), pg.PlotCurveItem()) for _ in BANDS]
        self.median, self.marker = pg.PlotCurveItem(antialias=True), pg.InfiniteLine()
        for item in *self.bands, self.median, self.marker:
            self.addItem(item)

    def show_spread(self, steps: Floats, colour: QColor, table: Floats) -> None:
        """The table's rows are the median, then the two ends of each band."""
        filled = np.isfinite(table[0])
        steps, table = steps[filled], table[:, filled]
        if len(steps) and not np.ptp(steps):
            steps, table = steps[0] + np.array([-0.5, 0.5]), table[:, [-1, -1]]
        self.median.setData(steps, table[0], pen=pg.mkPen(colour, width=self.devicePixelRatioF()))
        for band, ends in zip(self.bands, table[1:].reshape(len(BANDS), 2, len(steps)), strict=True):
            band.setBrush(faded(colour, 0.2))
            band.setCurves(*(pg.PlotCurveItem(steps, end) for end in ends))
        if len(steps):
            self.box.setRange(xRange=(steps[0], steps[-1]), yRange=(table.min(), table.max()), padding=0.03)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            self.clicked.emit(self.box.mapSceneToView(self.mapToScene(event.position().toPoint())).x())


class HistogramView(QWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._theme, self._runner = shell.theme, LatestJobRunner(shell.jobs)
        self.spread, self.histogram = SpreadPlot(shell.theme), HistogramPlot(shell.theme)
        self.facts, legend = ElidedLabel(tone="muted"), ElidedLabel(tone="muted")
        legend.setText("Over training: the median, the middle 50% and 90%, and all values")
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(SPACE // 2)
        for label, plot in (legend, self.spread), (self.facts, self.histogram):
            plot.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
            column.addWidget(label)
            column.addWidget(plot, 1)
        self._drawn: object = None
        self._source: object = None

    def show_histograms(
        self, source: object, marks: Sequence[Mark[Histogram]], mark: Mark[Histogram], colour: QColor
    ) -> None:
        """`source` stands for the run and tag. While it is the same, the spread stays until a newer one is ready."""
        if source != self._source:
            self._source, self._drawn = source, None
            self._runner.cancel()
            self.spread.show_spread(np.empty(0), colour, np.empty((len(_SHARES), 0)))
        if (marks, colour) != self._drawn:
            self._drawn = marks, colour
            steps = np.array([each.step for each in marks], float)
            self._runner.run(
                lambda _: quantiles([each.item for each in marks], _SHARES),
                partial(self.spread.show_spread, steps, colour),
            )
        self.spread.marker.setPen(self._theme.colours.muted)
        self.spread.marker.setPos(mark.step)
        edges, counts = mark.item.edges, mark.item.counts
        self.histogram.show_bins(*evenly_binned(edges, counts), colour)
        low, high = (number_text(edge, 4) for edge in edges[[0, -1]])
        self.facts.setText(f"At this step: {counted(round(counts.sum()), 'value')}, in bins from {low} to {high}")
