"""A matrix as colours either side of zero."""

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray

from ...plotting.themed import ThemedPlot
from ...shell.theme import Theme

MOST_CROSSES = 200
MOST_TICKS = 4


class HeatMap(ThemedPlot):
    """Blue is below zero and amber above. What is not finite is red, and crossed where it is rare enough to miss."""

    def __init__(self, theme: Theme) -> None:
        super().__init__(theme, "Heat map")
        self.image = pg.ImageItem()
        self.crosses = pg.ScatterPlotItem(symbol="x", size=11)
        self.addItem(self.image)
        self.addItem(self.crosses)
        self.box.invertY()
        for axis in self.x_axis, self.y_axis:
            axis.setGrid(False)

    def show_cells(self, cells: NDArray[np.float32], rows: int, columns: int) -> None:
        """The cells cover that many rows and columns."""
        colours, finite = self.theme.colours, np.isfinite(cells)
        values = np.where(finite, cells, 0)
        scale = pg.ColorMap([0, 0.5, 1], [colours.accent, colours.raised, colours.warning])
        pixels = scale.map(values / (np.abs(values).max() or 1) / 2 + 0.5)
        pixels[~finite] = pg.mkColor(colours.bad).getRgb()
        self.image.setImage(pixels, levels=(0, 255))
        self.image.setRect(0, 0, columns, rows)
        odd = np.argwhere(~finite)
        crossed = odd if len(odd) <= MOST_CROSSES else odd[:0]
        y, x = ((crossed + 0.5) / cells.shape * (rows, columns)).T
        self.crosses.setData(x, y, pen=colours.text, brush=colours.bad)
        self.box.setRange(xRange=(0, columns), yRange=(0, rows), padding=0)
        for axis, size in (self.x_axis, columns), (self.y_axis, rows):
            axis.setTicks([[(index + 0.5, str(index)) for index in range(0, size, -(-size // MOST_TICKS))]])
