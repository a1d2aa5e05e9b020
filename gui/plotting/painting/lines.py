"""Painting curves."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from pyqtgraph.functions import arrayToQPolygonF
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from ....core.analysis.curves.builder import Curve
from ....core.analysis.curves.downsampling import Line, Pyramid
from ....core.analysis.curves.ranges import lines_of
from ....core.analysis.seeds.bands import Aggregate, true_spans
from ....core.analysis.seeds.binning import GRID_POINTS
from ...shell.theme import faded
from .band_painter import paint_band, paint_falls
from .column_bars import ColumnBarPainter
from .projection import Projection, cut_far_ends

CROWD = 30
"""With more curves than this, lines are thin and only highlighted runs keep their raw line."""
CROWD_OPACITY = 0.75
FEW_GROUPS = 4
"""With more groups than this, bands are fainter and falls in n are only ticked: their labels would pile up."""
FEW_POINTS = 12
POINTS_A_COLUMN = 4
"""More points than this are drawn as the band that holds them."""
TALL_PIXELS = 12
"""A bold line whose bars are this tall on average is a ribbon of noise, which gains nothing from smooth edges."""
_THICKENING = (QPointF(-0.35, -0.35), QPointF(0.35, 0.35), QPointF(0.35, -0.35))
_FINE_THICKENING = (QPointF(0.45, -0.12), QPointF(-0.12, 0.45), QPointF(-0.33, -0.33), QPointF())
"""A fine screen shows the hairlines apart, so there they stand evenly around one in the middle."""


@dataclass(frozen=True)
class GroupTrace:
    label: str = field(compare=False)
    data: Aggregate
    colour: QColor
    dimmed: bool
    description: str
    """What its line and band are."""


@dataclass(frozen=True)
class Trace:
    run_id: str
    label: str = field(compare=False)
    """Not compared, since it is not painted."""
    curve: Curve
    colour: QColor
    dimmed: bool = False
    forked_at: tuple[float, float] | None = None
    """The point on the parent's curve that this one branches off."""
    group: GroupTrace | None = None
    """What is drawn in its place."""
    ungrouped: bool = False
    """Whether it is drawn beside its group all the same."""


def groups_of(traces: Sequence[Trace]) -> list[GroupTrace]:
    return list({id(trace.group): trace.group for trace in traces if trace.group}.values())


def legend_of(traces: Sequence[Trace]) -> list[Trace | GroupTrace]:
    return [*groups_of(traces), *(trace for trace in traces if not trace.group)]


def drawn_lines(traces: Sequence[Trace]) -> list[Line]:
    """What a plot must have room for. A group's runs may be lifted out, but without their raw lines."""
    members = [trace.curve.smooth for trace in traces if trace.group and len(trace.curve.smooth)]
    edges = [edge for group in groups_of(traces) for edge in group.data.edges]
    return [*lines_of(trace.curve for trace in traces if not trace.group), *members, *edges]


def strokes(traces: Sequence[Trace]) -> Iterator[Callable[["LinePainter"], None]]:
    """What to draw, in order. Raw lines go behind all smoothed ones, and dimmed runs behind the rest."""
    for dimmed in True, False:
        groups = [
            (group, faded(group.colour, 0.3 if dimmed else 1)) for group in groups_of(traces) if group.dimmed is dimmed
        ]
        few = len(groups) <= FEW_GROUPS
        for group, colour in groups:
            yield partial(LinePainter.draw_band, data=group.data, colour=colour, opacity=0.22 if few else 0.12)
        for trace in traces:
            if trace.group and trace.group.dimmed is dimmed and _shows_in_group(trace, trace.group):
                yield partial(LinePainter.draw_member, trace=trace)
        labelled, bold = few and not dimmed, len(groups) <= CROWD
        for group, colour in groups:
            yield partial(LinePainter.draw_centre, data=group.data, colour=colour, labelled=labelled, bold=bold)
        layer = [trace for trace in traces if trace.dimmed is dimmed and not trace.group]
        crowded = len(layer) > CROWD
        for trace in [] if dimmed or crowded else layer:
            yield partial(LinePainter.draw_raw, trace=trace, opacity=0.24 if len(layer) < 6 else 0.14)
        for trace in layer:
            yield partial(
                LinePainter.draw_main, trace=trace, opacity=0.22 if dimmed else CROWD_OPACITY if crowded else 1
            )


def _shows_in_group(trace: Trace, group: GroupTrace) -> bool:
    return trace.ungrouped or not group.data.edges or len(trace.curve.non_finite_x) > 0


class LinePainter:
    def __init__(
        self,
        painter: QPainter,
        projection: Projection,
        vector: bool = False,
        shading: ColumnBarPainter | None = None,
        smooth_edges: bool = True,
    ) -> None:
        """Whoever gives a `shading` flushes it at the end."""
        self._pen_painter, self._projection, self._vector, self._shading = painter, projection, vector, shading
        ratio = shading.transposed.ratio if shading else painter.device().devicePixelRatioF()
        self._columns = max(int(projection.area.width() * ratio), 1)
        self._smooth_edges = smooth_edges
        self._thickening = _FINE_THICKENING if ratio > 1 else _THICKENING
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    @property
    def _painter(self) -> QPainter:
        """With all earlier lines on it."""
        if self._shading:
            self._shading.flush()
        return self._pen_painter

    def draw_raw(self, trace: Trace, opacity: float) -> None:
        if trace.curve.smooth is not trace.curve.raw and (trace.curve.bunched or trace.curve.scattered):
            self._draw_points(trace.curve.raw, faded(trace.colour, 2 * opacity))
        elif trace.curve.smooth is not trace.curve.raw:
            self._draw(trace.curve.raw, faded(trace.colour, opacity))
        for tail in trace.curve.superseded:
            self._draw(tail, faded(trace.colour, 0.4))
        if trace.curve.superseded and opacity > 0.2:  # among few runs
            self._name_superseded(trace.curve.superseded[-1], trace.colour)

    def draw_main(self, trace: Trace, opacity: float) -> None:
        curve = trace.curve
        as_points = curve.smooth is curve.raw and (curve.bunched or curve.scattered)
        if as_points:
            self._draw_points(curve.raw, faded(trace.colour, opacity * 0.5))
        # In a crowd, opaque bars look much the same, and leave far less of the lines behind them to be painted.
        is_shaded = opacity == CROWD_OPACITY and not as_points and self._shade(curve.line, trace.colour, bold=False)
        if not (is_shaded or (as_points and curve.scattered)):
            self._draw(curve.line, faded(trace.colour, opacity), bold=opacity == 1, dots=not curve.bunched)
        if trace.forked_at:
            self._draw_branch(trace.forked_at, curve.line, faded(trace.colour, opacity))
        if len(curve.non_finite_x):
            self._draw_non_finite(curve, faded(trace.colour, opacity))

    def draw_band(self, data: Aggregate, colour: QColor, opacity: float = 0.22) -> None:
        paint_band(self._painter, data, colour, self._projection, opacity)

    def draw_centre(self, data: Aggregate, colour: QColor, labelled: bool = True, bold: bool = True) -> None:
        supported, thin = data.centre_by_support()
        for centre, ink in (thin, faded(colour, colour.alphaF() * 0.55)), (supported, colour):
            for part in true_spans(np.isfinite(centre)):
                line = Pyramid().line(data.x[part], centre[part])
                self._draw(line, ink, bold=bold and ink.alphaF() == 1, dots=len(data.x) <= FEW_POINTS, whole=True)
        paint_falls(self._painter, data, colour, self._projection, labelled)

    def draw_member(self, trace: Trace) -> None:
        """A group with too few seeds for a band shows its runs instead. No group hides that a run diverged."""
        assert trace.group
        if trace.ungrouped or not trace.group.data.edges:
            self._draw(
                trace.curve.line, faded(trace.colour, 0.8 if trace.ungrouped else 0.15 if trace.dimmed else 0.35)
            )
        self._draw_non_finite(trace.curve, trace.colour)

    def draw_ungrouped(self, trace: Trace, colour: QColor) -> None:
        self._draw(trace.curve.line, colour, dots=True)

    def _draw(self, line: Line, colour: QColor, bold: bool = False, dots: bool = False, whole: bool = False) -> None:
        if not whole and self._shade(line, colour, bold):
            return
        painter, projection = self._painter, self._projection
        x, y = line.reduced(*projection.x, self._columns, projection.log_x)
        if not len(x):
            return
        dense = len(x) > max(self._columns, 2 * GRID_POINTS if whole else 0)
        polygon = arrayToQPolygonF(*cut_far_ends(projection.pixel_x(x), projection.pixel_y(y)))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, (self._smooth_edges and not dense) or bold)
        if self._vector:
            painter.setPen(QPen(colour, 1.5 if bold else 0.8, j=Qt.PenJoinStyle.RoundJoin))
            painter.drawPolyline(polygon)
        else:
            # Qt draws hairlines a hundred times faster than wide ones, so a bold line is several hairlines.
            painter.setPen(QPen(colour, 0))
            for hairline in map(polygon.translated, self._thickening) if bold and not dense else [polygon]:
                painter.drawPolyline(hairline)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if (dots and len(x) <= FEW_POINTS) or x[0] == x[-1]:
            painter.setPen(QPen(colour, 7 if len(line) == 1 else 4, c=Qt.PenCapStyle.RoundCap))
            painter.drawPoints(polygon)

    def _draw_points(self, line: Line, colour: QColor) -> None:
        painter, projection = self._painter, self._projection
        start, stop = line.span(*projection.x)
        if stop - start <= POINTS_A_COLUMN * self._columns:
            x, y = projection.pixel_x(line.x[start:stop]), projection.pixel_y(line.y[start:stop])
            shown = (x >= projection.area.left() - 2) & (x <= projection.area.right() + 2)
            # Round points cost ten times as much, and so small a square looks the same.
            painter.setPen(QPen(colour, 3 if self._columns > 500 else 2, c=Qt.PenCapStyle.SquareCap))
            if shown.any():
                painter.drawPoints(arrayToQPolygonF(x[shown], y[shown]))
            return
        x, y = line.reduced(*projection.x, self._columns, projection.log_x)
        if len(starts := np.flatnonzero(np.diff(projection.pixel_x(x) // 1, prepend=-np.inf))):
            low, high = np.minimum.reduceat(y, starts), np.maximum.reduceat(y, starts)
            paint_band(painter, Aggregate(x[starts], low, low, high, starts), colour, projection, 0.5)

    def _shade(self, line: Line, colour: QColor, bold: bool) -> bool:
        """Says whether the line was dense enough."""
        projection = self._projection
        if projection.log_x or not self._shading or len(line) <= self._columns:
            return False
        if not (bars := line.bars(*projection.x, self._columns)):
            return False
        if bold and np.subtract(*projection.pixel_y(bars.ends)).mean() < TALL_PIXELS:
            return False
        self._shading.add(bars.first, bars.ends, colour)
        return True

    def _name_superseded(self, tail: Line, colour: QColor) -> None:
        """Or it would pass for the raw line behind a smoothed one."""
        end, area, painter = self._projection.point(tail.x[-1], tail.y[-1]), self._projection.area, self._painter
        if area.contains(end):
            text, metrics = "superseded", painter.fontMetrics()
            x = max(end.x() - metrics.horizontalAdvance(text), area.left())
            painter.setPen(faded(colour, 0.8))
            painter.drawText(QPointF(x, max(end.y() - 6, area.top() + metrics.ascent())), text)

    def _draw_branch(self, forked_at: tuple[float, float], line: Line, colour: QColor) -> None:
        if len(line):
            start, end = self._projection.point(*forked_at), self._projection.point(line.x[0], line.y[0])
            self._painter.setPen(QPen(colour, 1.5))
            self._painter.setBrush(Qt.BrushStyle.NoBrush)
            self._painter.drawLine(start, end)
            self._painter.drawEllipse(start, 4, 4)

    def _draw_non_finite(self, curve: Curve, colour: QColor) -> None:
        """A cross at the top for NaN; an arrowhead at the top or the bottom for an infinity."""
        start, stop = curve.non_finite_x.searchsorted(self._projection.x)
        if start == stop:
            return
        area, painter = self._projection.area, self._painter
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
