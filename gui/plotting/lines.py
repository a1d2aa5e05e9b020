"""Painting curves: from data to pixels."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from pyqtgraph.functions import arrayToQPolygonF
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from ...core.analysis.curves import Curve
from ...core.analysis.ranges import Range
from ...core.analysis.reduction import Line
from ...core.runs import Floats
from ..shell.theme import faded

CROWD = 30
"""With more curves than this, lines are thin and only highlighted runs keep their raw line."""
FEW_POINTS = 12
_FAR_PIXELS = 1e6
_THICKENING = (QPointF(-0.35, -0.35), QPointF(0.35, 0.35), QPointF(0.35, -0.35))


@dataclass(frozen=True)
class Trace:
    run_id: str
    label: str
    curve: Curve
    colour: QColor
    dimmed: bool = False
    forked_at: tuple[float, float] | None = None
    """The point on the parent's curve that this one branches off."""


@dataclass(frozen=True)
class Projection:
    area: QRectF
    x: Range
    y: Range
    log_y: bool

    def pixel_x(self, x: ArrayLike) -> Floats:
        return self.area.left() + (np.asarray(x) - self.x[0]) * (self.area.width() / (self.x[1] - self.x[0]))

    def pixel_y(self, y: ArrayLike) -> Floats:
        """What a log axis cannot show falls off its bottom."""
        with np.errstate(divide="ignore", over="ignore"):
            height = np.log10(np.maximum(y, 0)) if self.log_y else np.asarray(y)
            pixels = self.area.bottom() - (height - self.y[0]) / (self.y[1] - self.y[0]) * self.area.height()
        return np.clip(pixels, -_FAR_PIXELS, _FAR_PIXELS)

    def point(self, x: float, y: float) -> QPointF:
        return QPointF(float(self.pixel_x(x)), float(self.pixel_y(y)))

    def x_at(self, pixel: float) -> float:
        return self.x[0] + (pixel - self.area.left()) / self.area.width() * (self.x[1] - self.x[0])

    def y_at(self, pixel: float) -> float:
        """In the axis's own coordinates, which are powers of ten on a log axis."""
        return self.y[0] + (self.area.bottom() - pixel) / self.area.height() * (self.y[1] - self.y[0])


def strokes(traces: Sequence[Trace]) -> Iterator[Callable[["LinePainter"], None]]:
    """What to draw, in order. Raw lines go behind all smoothed ones, and dimmed runs behind the rest."""
    for dimmed in True, False:
        layer = [trace for trace in traces if trace.dimmed is dimmed]
        crowded = len(layer) > CROWD
        for trace in [] if dimmed or crowded else layer:
            yield partial(LinePainter.draw_raw, trace=trace, opacity=0.24 if len(layer) < 6 else 0.14)
        for trace in layer:
            yield partial(LinePainter.draw_main, trace=trace, opacity=0.22 if dimmed else 0.75 if crowded else 1)


class LinePainter:
    def __init__(self, painter: QPainter, projection: Projection, vector: bool = False) -> None:
        self._painter, self._projection, self._vector = painter, projection, vector
        self._columns = max(int(projection.area.width() * painter.device().devicePixelRatioF()), 1)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def draw_raw(self, trace: Trace, opacity: float) -> None:
        if trace.curve.smooth is not trace.curve.raw:
            self._draw(trace.curve.raw, faded(trace.colour, opacity))
        for tail in trace.curve.superseded:
            self._draw(tail, faded(trace.colour, 0.4))

    def draw_main(self, trace: Trace, opacity: float) -> None:
        colour = faded(trace.colour, opacity)
        self._draw(trace.curve.smooth, colour, bold=opacity == 1, dots=True)
        self._draw_branch(trace, colour)
        self._draw_non_finite(trace.curve, colour)

    def _draw(self, line: Line, colour: QColor, bold: bool = False, dots: bool = False) -> None:
        painter, projection = self._painter, self._projection
        x, y = line.reduced(*projection.x, self._columns)
        if not len(x):
            return
        dense = len(x) > self._columns
        polygon = arrayToQPolygonF(*_cut_far_ends(projection.pixel_x(x), projection.pixel_y(y)))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, not dense or bold)
        if self._vector:
            painter.setPen(QPen(colour, 1.5 if bold else 0.8, j=Qt.PenJoinStyle.RoundJoin))
            painter.drawPolyline(polygon)
        else:
            # Qt draws hairlines a hundred times faster than wide ones, so a bold line is several hairlines.
            painter.setPen(QPen(colour, 0))
            for shift in _THICKENING if bold and not dense else [QPointF()]:
                painter.drawPolyline(polygon.translated(shift))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if (dots and len(x) <= FEW_POINTS) or x[0] == x[-1]:
            painter.setPen(QPen(colour, 7 if len(line) == 1 else 4, c=Qt.PenCapStyle.RoundCap))
            painter.drawPoints(polygon)

    def _draw_branch(self, trace: Trace, colour: QColor) -> None:
        line = trace.curve.smooth
        if trace.forked_at and len(line):
            start, end = self._projection.point(*trace.forked_at), self._projection.point(line.x[0], line.y[0])
            self._painter.setPen(QPen(colour, 1.5))
            self._painter.setBrush(Qt.BrushStyle.NoBrush)
            self._painter.drawLine(start, end)
            self._painter.drawEllipse(start, 4, 4)

    def _draw_non_finite(self, curve: Curve, colour: QColor) -> None:
        """A cross at the top for NaN; an arrowhead at the top or the bottom for an infinity."""
        area, painter = self._projection.area, self._painter
        start, stop = curve.non_finite_x.searchsorted(self._projection.x)
        if start == stop:
            return
        values = curve.non_finite_values[start:stop]
        pixels = self._projection.pixel_x(curve.non_finite_x[start:stop])
        painter.setPen(QPen(colour, 1.3))
        for which, y, shapes in (
            (np.isnan(values), area.top() + 5, [[(-3, -3), (3, 3)], [(-3, 3), (3, -3)]]),
            (values > 0, area.top() + 5, [[(-4, 3), (0, -3), (4, 3), (-4, 3)]]),
            (values < 0, area.bottom() - 5, [[(-4, -3), (0, 3), (4, -3), (-4, -3)]]),
        ):
            x = pixels[which]
            for centre in x[np.flatnonzero(np.diff(x // 9, prepend=-np.inf))]:
                for shape in shapes:
                    painter.drawPolyline(QPolygonF([QPointF(centre + dx, y + dy) for dx, dy in shape]))


def _cut_far_ends(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Zoomed far in, the points just outside the view lie beyond what Qt's integer arithmetic takes."""
    if len(x) < 2 or (x[0] > -_FAR_PIXELS and x[-1] < _FAR_PIXELS):
        return x, y
    near = np.clip(x, -_FAR_PIXELS, _FAR_PIXELS)
    return near, np.where(near == x, y, np.interp(near, x, y))
