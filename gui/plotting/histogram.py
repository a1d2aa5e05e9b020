"""One histogram, as filled steps."""

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from PySide6.QtGui import QColor

from ..shell.theme import Theme, faded
from .themed import ThemedPlot


class HistogramPlot(ThemedPlot):
    def __init__(self, theme: Theme) -> None:
        super().__init__(theme, "Histogram")
        self.bars = pg.PlotCurveItem()
        self.addItem(self.bars)

    def show_bins(self, edges: ArrayLike, counts: ArrayLike, colour: QColor) -> None:
        x, y = np.asarray(edges, float), np.asarray(counts, float)
        self.bars.setData(x, y, stepMode="center", fillLevel=0, pen=colour, brush=faded(colour, 0.4))
        self.box.setRange(xRange=(x[0], x[-1]), yRange=(0, y.max() * 1.04 or 1), padding=0.02)
