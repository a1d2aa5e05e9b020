"""One pane of a reward chart, with the training cursor."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen, QPolygonF, QWheelEvent
from PySide6.QtWidgets import QToolTip

from ....core.analysis.curves.ranges import Range, range_around
from ....core.analysis.figures.charts import Chart, ChartEntry, Pane, StackedArea, stacked_areas
from ....core.analysis.rewards.charts import ENDED_BY
from ....core.base.numbers import percent_text, rough_text
from ....core.runs import Floats
from ...plotting.painting.projection import Projection
from ...plotting.themed import ThemedPlot
from ...plotting.trace_plot import draw_rule
from ...shell.theme import SPACE, Theme, faded, small_font
from ...widgets.labels import tooltip

DIMMED = 0.18


@dataclass(frozen=True)
class Emphasis:
    """What changes without new points."""

    colours: Mapping[str, QColor]
    chosen: frozenset[str]
    """With any, the other areas are dimmed."""
    cursor: float | None


def height_range(chart: Chart, *panes: Pane) -> Range:
    areas = [area for pane in panes for area in stacked_areas(chart, pane)]
    lines = [entry.data.centre for pane in panes for entry in chart.lines_of(pane)]
    return range_around([*lines, *(edge for area in areas for edge in (area.low, area.high))], 0.04)


def is_of_shares(pane: Pane) -> bool:
    return pane.title.startswith(ENDED_BY) or all(entry.label.startswith(ENDED_BY) for entry in pane.entries)


class RewardPlot(ThemedPlot):
    pointed = Signal(object)
    """The step that the user clicked or dragged to."""

    def __init__(self, theme: Theme) -> None:
        super().__init__(theme, "Reward terms")
        self.box.disableAutoRange()
        self.areas: list[StackedArea] = []
        self.lines: list[ChartEntry] = []
        self.emphasis = Emphasis({}, frozenset(), None)
        self._x: Range = (0, 1)
        self._y: Range = (0, 1)

    @property
    def projection(self) -> Projection:
        return Projection(self.box.sceneBoundingRect(), self._x, self._y, False)

    def show_pane(self, chart: Chart, pane: Pane, x: Range, y: Range) -> None:
        self.areas, self.lines, self._x, self._y = stacked_areas(chart, pane), chart.lines_of(pane), x, y
        self.setAccessibleName(pane.title)
        self.box.setRange(xRange=x, yRange=y, padding=0)
        self.viewport().update()

    def emphasise(self, emphasis: Emphasis) -> None:
        if emphasis != self.emphasis:
            self.emphasis = emphasis
            self.viewport().update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._point(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            self._point(event)
        else:
            QToolTip.showText(event.globalPosition().toPoint(), tooltip(self.text_at(event.position())), self)

    def text_at(self, pointer: QPointF) -> str:
        """The area under the pointer, or else the lines above and below it."""
        x, y = self.projection.x_at(pointer.x()), self.projection.y_at(pointer.y())
        for area in self.areas:
            low, high = (float(np.interp(x, area.x, edge, np.nan, np.nan)) for edge in (area.low, area.high))
            if low < y <= high:
                value = high - low if y > 0 else low - high
                return f"{area.label}: {percent_text(value) if area.label.startswith(ENDED_BY) else rough_text(value)}"
        values = ((line.label, np.interp(x, line.data.x, line.data.centre, np.nan, np.nan)) for line in self.lines)
        return "\n".join(f"{label}: {rough_text(float(value))}" for label, value in values if np.isfinite(value))

    def drawForeground(self, painter: QPainter, exposed: QRectF) -> None:
        projection, colours, emphasis = self.projection, self.theme.colours, self.emphasis
        if not emphasis.colours or projection.area.isEmpty():
            return
        painter.save()
        painter.setClipRect(projection.area)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(small_font(self.font()))
        has_chosen = any(area.label in emphasis.chosen for area in self.areas)
        bright = [area for area in self.areas if area.label in emphasis.chosen or not has_chosen]
        painter.setPen(Qt.PenStyle.NoPen)
        for area in self.areas:
            painter.setBrush(faded(emphasis.colours[area.label], 0.9 if area in bright else DIMMED))
            painter.drawPolygon(_outline(area, projection))
        zero = projection.pixel_y(0).item()
        painter.fillRect(QRectF(projection.area.left(), round(zero), projection.area.width(), 1), QColor(colours.muted))
        for line in self.lines:
            self._draw_line(painter, line, projection)
        for area in bright:
            self._name(painter, area, projection)
        if emphasis.cursor is not None:
            draw_rule(painter, projection.pixel_x(emphasis.cursor).item(), projection.area, faded(colours.text, 0.7))
        painter.restore()

    def _point(self, event: QMouseEvent) -> None:
        self.pointed.emit(min(max(self.projection.x_at(event.position().x()), self._x[0]), self._x[1]))

    def _draw_line(self, painter: QPainter, line: ChartEntry, projection: Projection) -> None:
        x, y = projection.pixel_x(line.data.x), projection.pixel_y(line.data.centre)
        path = pg.arrayToQPath(x, y, connect="finite")
        painter.setBrush(Qt.BrushStyle.NoBrush)
        if self.areas:  # a rim, so that it shows on any colour
            painter.strokePath(path, QPen(faded(self.theme.colours.surface, 0.8), 4))
        painter.setPen(QPen(self.emphasis.colours[line.label], 1.6))
        painter.drawPath(path)
        if len(x) == 1 and np.isfinite(y[0]):
            painter.drawEllipse(QPointF(x[0], y[0]), 2, 2)

    def _name(self, painter: QPainter, area: StackedArea, projection: Projection) -> None:
        """Within the area, where it leaves the most room. One that is too thin is named by the table alone."""
        text, metrics = area.label.removeprefix(ENDED_BY), painter.fontMetrics()
        x, width = projection.pixel_x(area.x), metrics.horizontalAdvance(text) + SPACE
        lefts = np.linspace(x[0], x[-1] - width, 24) if x[-1] - x[0] > width else np.empty(0)
        across = lefts[:, None] + np.linspace(0, width, 12)
        top = np.interp(across, x, projection.pixel_y(area.high)).max(axis=1)
        room = np.interp(across, x, projection.pixel_y(area.low)).min(axis=1) - top
        if len(room) and room.max() >= metrics.height() - 2:
            best, is_pale = room.argmax(), self.emphasis.colours[area.label].lightnessF() > 0.42
            painter.setPen(QColor("#101216" if is_pale else "#ffffff"))
            painter.drawText(QRectF(lefts[best], top[best], width, room[best]), Qt.AlignmentFlag.AlignCenter, text)


def _outline(area: StackedArea, projection: Projection) -> QPolygonF:
    x: Floats = projection.pixel_x(area.x)
    low, high = projection.pixel_y(area.low), projection.pixel_y(area.high)
    if len(x) == 1:  # a lone step is a bar
        x, low, high = x + np.array([-SPACE, SPACE]), low.repeat(2), high.repeat(2)
    return QPolygonF(list(map(QPointF, [*x, *x[::-1]], [*high, *low[::-1]])))
