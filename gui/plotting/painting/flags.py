"""Incidents as flags along the top of a plot, and the shade over the selected step range."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from ....core.analysis.curves.builder import Curve
from ....core.analysis.diagnosis.change_points import StepSelection
from ....core.analysis.diagnosis.incidents import Incident, IncidentKind
from ....core.runs import StepUnit
from ...shell.theme import Colours, faded
from .lines import Trace
from .projection import Projection

RADIUS = 7.5
_GLYPHS: dict[IncidentKind, list[list[tuple[float, float]]]] = {
    IncidentKind.COLLAPSE: [[(0, -3.5), (0, 3.5)], [(-3, 0.5), (0, 3.5), (3, 0.5)]],
    IncidentKind.SPIKE: [[(-4, 2.5), (-1.5, 2.5), (0, -3.5), (1.5, 2.5), (4, 2.5)]],
    IncidentKind.NAN: [[(-2.5, -2.5), (2.5, 2.5)], [(-2.5, 2.5), (2.5, -2.5)]],
    IncidentKind.STALL: [[(-3.5, 0), (3.5, 0)]],
}


@dataclass(frozen=True)
class Flag:
    incident: Incident
    trace: Trace

    @property
    def step(self) -> float:
        """Where a click on it takes the cursor."""
        return self.incident.end if self.incident.kind is IncidentKind.COLLAPSE else self.incident.start

    @property
    def text(self) -> str:
        incident = self.incident
        return f"{incident.kind} in {self.trace.label}: {incident.text}.\nClick to see what moved first."

    def position(self, projection: Projection) -> QPointF:
        return QPointF(_pixel(self.trace.curve, self.step, projection), projection.area.top() + RADIUS - 3)


def paint_flags(painter: QPainter, flags: Sequence[Flag], colours: Colours, projection: Projection) -> None:
    area = projection.area
    for flag in flags:
        incident, centre = flag.incident, flag.position(projection)
        if not area.left() - 1 <= centre.x() <= area.right() + 1:
            continue
        ink = QColor(colours.bad if incident.kind in (IncidentKind.COLLAPSE, IncidentKind.NAN) else colours.warning)
        left, right = (_pixel(flag.trace.curve, step, projection) for step in (incident.start, incident.end))
        painter.fillRect(QRectF(left, centre.y() - 1, right - left, 2).intersected(area), faded(ink, 0.55))
        painter.setPen(QPen(faded(ink, 0.5), 1, Qt.PenStyle.DotLine))
        painter.drawLine(centre, QPointF(centre.x(), area.bottom()))
        painter.setPen(QPen(flag.trace.colour, 1.5))
        painter.setBrush(QColor(colours.surface))
        painter.drawEllipse(centre, RADIUS, RADIUS)
        painter.setPen(QPen(ink, 1.6, c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.RoundJoin))
        for stroke in _GLYPHS[incident.kind]:
            painter.drawPolyline(QPolygonF([centre + QPointF(*point) for point in stroke]))


def paint_step_range(
    painter: QPainter, selection: StepSelection, traces: Sequence[Trace], colours: Colours, projection: Projection
) -> None:
    for trace in traces:
        same_unit = (trace.curve.unit or StepUnit.ENV_STEP) == (selection.unit or StepUnit.ENV_STEP)
        if trace.run_id == selection.run_id and same_unit:
            left, right = (_pixel(trace.curve, step, projection) for step in (selection.start, selection.end))
            paint_shade(painter, left, right, colours, projection.area)
            return


def paint_shade(painter: QPainter, left: float, right: float, colours: Colours, area: QRectF) -> None:
    shade = QRectF(left, area.top(), right - left, area.height()).normalized()
    painter.fillRect(shade.intersected(area), faded(colours.accent, 0.13))


def _pixel(curve: Curve, step: float, projection: Projection) -> float:
    """On any axis but steps, a step outside the curve stands at its nearer end."""
    x = curve.x_at_step(step)
    if x is None:
        x = curve.raw.x[abs(curve.steps - step).argmin()] if len(curve.raw) else projection.x[0]
    return float(np.clip(projection.pixel_x(x), -1e6, 1e6))
