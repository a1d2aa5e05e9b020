"""A quiet pyqtgraph plot that follows the theme. Escape users' text before giving it to pyqtgraph."""

import pyqtgraph as pg
from PySide6.QtCore import Qt

from ..shell.theme import Theme, small_font
from .painting.axes import Axis

pg.setConfigOptions(imageAxisOrder="row-major", exitCleanup=False)


class ThemedPlot(pg.PlotWidget):  # type: ignore[misc]  # pyqtgraph has no types
    def __init__(self, theme: Theme, name: str) -> None:
        x_axis, y_axis = Axis("bottom"), Axis("left")
        super().__init__(axisItems={"bottom": x_axis, "left": y_axis}, enableMenu=False)
        self.theme, self.x_axis, self.y_axis = theme, x_axis, y_axis
        self.box: pg.ViewBox = self.getPlotItem().getViewBox()
        self.box.setMouseEnabled(False, False)
        self.getPlotItem().hideButtons()
        self.getPlotItem().layout.setContentsMargins(0, 6, 12, 2)
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        # Drops belong to the window.
        self.setAcceptDrops(False)
        self.viewport().setAcceptDrops(False)
        for axis in x_axis, y_axis:
            axis.setTickFont(small_font(self.font()))
            axis.setGrid(255)
            axis.setZValue(-1000)
        for side in "top", "right":  # hidden, but they would lay out a label at every change of range
            self.getPlotItem().getAxis(side).unlinkFromView()
        y_axis.setWidth(44)
        self.box.sigYRangeChanged.connect(self._fit_y_axis)
        self.box.sigResized.connect(self._fit_y_axis)
        theme.changed.connect(self._take_colours)
        self._take_colours()

    def _fit_y_axis(self) -> None:
        self.y_axis.fit_width()

    def _take_colours(self) -> None:
        colours = self.theme.colours
        self.setBackground(colours.surface)
        for axis in self.x_axis, self.y_axis:
            axis.setPen(colours.grid)
            axis.setTickPen(colours.grid)
            axis.setTextPen(colours.muted)
