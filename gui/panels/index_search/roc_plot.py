"""The ROC curves of the searched tiles and of those held out, with the threshold's point on each."""

import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSizePolicy

from ....core.index_search.scoring.roc import Separation
from ...plotting.themed import ThemedPlot
from ...shell.theme import Theme, small_font


class RocPlot(ThemedPlot):
    def __init__(self, theme: Theme) -> None:
        super().__init__(theme, "ROC curve")
        self.setToolTip("The share of the target that is found, over the share of the rest that is taken for it")
        self.setMinimumSize(110, 60)
        # Beside wrapped text, a layout would grant its large size hint and squeeze the tiles.
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self.diagonal = pg.PlotCurveItem([0, 1], [0, 1], antialias=True)
        self.curves = [pg.PlotCurveItem(antialias=True) for _ in range(2)]
        self.points = pg.ScatterPlotItem(size=7, pen=None)
        for item in self.diagonal, *self.curves, self.points:
            self.addItem(item)
        self.getPlotItem().layout.setContentsMargins(4, 6, 12, 2)
        self.box.setRange(xRange=(0, 1), yRange=(0, 1), padding=0.08)
        for axis, title in (self.x_axis, "False positive rate"), (self.y_axis, "Recall"):
            axis.label.setFont(small_font(self.font()))
            axis.setLabel(title)
            axis.setTicks([[(0, "0"), (0.5, "0.5"), (1, "1")]])

    @property
    def line_colours(self) -> tuple[str, str]:
        return self.theme.colours.accent, self.theme.colours.good

    def show_curves(self, separation: Separation | None) -> None:
        self.diagonal.setPen(pg.mkPen(self.theme.colours.faint, style=Qt.PenStyle.DotLine))
        rocs = (separation.searched, separation.set_aside) if separation else (None, None)
        for curve, roc, colour in zip(self.curves, rocs, self.line_colours, strict=True):
            curve.setData(*(roc.curve() if roc else ([], [])), pen=pg.mkPen(colour))
        self.points.clear()

    def show_points(self, points: list[tuple[float, float]]) -> None:
        self.points.setData(pos=points, brush=[pg.mkBrush(colour) for colour in self.line_colours[: len(points)]])

    def _fit_y_axis(self) -> None:
        self.y_axis.setWidth(42)
