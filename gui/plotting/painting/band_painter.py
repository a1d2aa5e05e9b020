"""Painting a group: its line, its band, and where runs drop out of it."""

from typing import cast

import numpy as np
from pyqtgraph.functions import arrayToQPolygonF
from PySide6.QtCore import QPointF
from PySide6.QtGui import QColor, QPainter, QPen

from ....core.analysis.seeds.bands import Aggregate, true_spans
from ...shell.theme import faded
from .projection import Projection, cut_far_ends

LABEL_PIXELS = 52
"""Falls in n that are closer together than this share a label."""


def paint_band(
    painter: QPainter, data: Aggregate, colour: QColor, projection: Projection, opacity: float = 0.22
) -> None:
    # Without an outline, a dip that is narrower than a pixel would not be filled.
    painter.setPen(QPen(faded(colour, colour.alphaF() * opacity), 0))
    painter.setBrush(faded(colour, colour.alphaF() * opacity))
    # Smooth edges would not show on so faint a fill, and cost ten times as much.
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    for part in true_spans(_near_view(data, projection) & np.isfinite(data.low)):
        x = projection.pixel_x(data.x[part])
        (across, low), (_, high) = (cut_far_ends(x, projection.pixel_y(edge[part])) for edge in (data.low, data.high))
        if len(x) == 1:
            across, low, high = across + np.array([-3, 3]), low.repeat(2), high.repeat(2)
        painter.drawPolygon(arrayToQPolygonF(np.append(across, across[::-1]), np.append(low, high[::-1])))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)


def paint_falls(
    painter: QPainter, data: Aggregate, colour: QColor, projection: Projection, labelled: bool = True
) -> None:
    painter.setPen(QPen(colour, 1.2))
    area, (left, right) = projection.area, projection.x
    points = {place: projection.point(data.x[place], data.centre[place]) for place in data.falls()}
    shown = {place: point for place, point in points.items() if area.contains(point)}
    for point in shown.values():
        painter.drawLine(point - QPointF(0, 5), point + QPointF(0, 5))
    for place, text in data.fall_labels(
        shown if labelled else (), (right - left) * LABEL_PIXELS / max(area.width(), 1)
    ).items():
        top, bottom = projection.pixel_y(data.extent_after(place))[::-1]
        x = min(shown[place].x() - 2, area.right() - painter.fontMetrics().horizontalAdvance(text))
        y = top - 5 if top - area.top() > 18 else min(bottom + 14, area.bottom())
        painter.drawText(round(x), round(y), text)


def _near_view(data: Aggregate, projection: Projection) -> np.ndarray:
    start, stop = data.x.searchsorted(projection.x)
    places = np.arange(len(data.x))
    return cast(np.ndarray, (places >= start - 1) & (places <= stop) & ((data.x > 0) | (not projection.log_x)))
