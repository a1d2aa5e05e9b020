"""The table of logged values that follows the pointer."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPoint, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from ...core.analysis.curves.builder import Curve
from ...core.base.numbers import number_text
from ...core.runs.tags import natural_key
from ..shell.theme import SPACE, Theme, small_font
from .painting.lines import CROWD, GroupTrace, Trace, groups_of
from .painting.projection import Projection

MOST_ROWS = 12
WIDEST_NAME = 260
REACH_PIXELS = 24
SLACK_PIXELS = 1.5
"""How far to the side a mouse may be of the point that it means."""
SNAP_PIXELS = 6
"""A logged point that is drawn this near the pointer is the one that it means."""
MOST_SEARCHED = 200_000


@dataclass(frozen=True)
class HoveredPoint:
    """The logged point of one curve that is nearest to the pointer."""

    trace: Trace
    position: int
    """Within the series."""
    step: float
    """In the curve's unit."""
    x: float
    smoothed: float
    point: QPointF
    distance: float


def readings_at(
    traces: Sequence[Trace], projection: Projection, pointer: QPointF, slack: float = SLACK_PIXELS
) -> list[HoveredPoint]:
    """Nearest first. A curve that ended well before the pointer counts only when all did."""
    is_crowded = sum(not (trace.dimmed or trace.group) for trace in traces) > CROWD
    readings = [reading for trace in traces if (reading := _read(trace, projection, pointer, slack, is_crowded))]
    left, right = (projection.x_at(pointer.x() + shift) for shift in (-REACH_PIXELS, REACH_PIXELS))
    under = [
        reading
        for reading in readings
        if (extent := reading.trace.curve.x_extent) and extent[0] <= right and left <= extent[1]
    ]
    return sorted(under or readings, key=lambda reading: reading.distance)


def _read(
    trace: Trace, projection: Projection, pointer: QPointF, slack: float, is_crowded: bool
) -> HoveredPoint | None:
    curve, x = trace.curve, projection.x_at(pointer.x())
    if not len(curve.raw):
        return None
    line = curve.smooth
    index = line.nearest(x)
    # Where many points share a pixel or a step, the one at the pointer's height is meant, such as the tip of a spike.
    left, right = (projection.x_at(pointer.x() + shift) for shift in (-slack, slack))
    if sharing := _nearest_between(curve, min(left, line.x[index]), max(right, line.x[index]), projection, pointer):
        index = sharing[0]
    point, off_point = projection.point(line.x[index], line.y[index]), math.inf
    if slack and not trace.group and (line is curve.raw or not (trace.dimmed or is_crowded)):
        left, right = (projection.x_at(pointer.x() + shift) for shift in (-SNAP_PIXELS, SNAP_PIXELS))
        if (logged := _nearest_between(curve, left, right, projection, pointer)) and logged[1] <= SNAP_PIXELS:
            index, off_point = logged
            point = projection.point(line.x[index], curve.raw.y[index])
    height = float(projection.pixel_y(curve.line.height_at(x)))
    beyond = max(
        float(projection.pixel_x(line.x[0])) - pointer.x(), pointer.x() - float(projection.pixel_x(line.x[-1]))
    )
    # A run's smoothed line wins over the faint points of another that lie as near.
    distance = min(math.hypot(height - pointer.y(), max(beyond, 0)), off_point + SNAP_PIXELS / 2)
    distance += REACH_PIXELS if trace.dimmed else 0
    return HoveredPoint(trace, curve.position(index), curve.steps[index], line.x[index], line.y[index], point, distance)


def _nearest_between(
    curve: Curve, left: float, right: float, projection: Projection, pointer: QPointF
) -> tuple[int, float] | None:
    """The index of the logged point that is nearest to the pointer, and how many pixels lie between them."""
    start, stop = curve.raw.x.searchsorted(left), curve.raw.x.searchsorted(right, "right")
    if not 0 < stop - start <= MOST_SEARCHED:
        return None
    x, y = projection.pixel_x(curve.raw.x[start:stop]), projection.pixel_y(curve.raw.y[start:stop])
    squares = np.nan_to_num((x - pointer.x()) ** 2 + (y - pointer.y()) ** 2, nan=np.inf)
    return int(start + squares.argmin()), math.sqrt(squares.min())


class HoverTable(QWidget):
    def __init__(self, window: QWidget, theme: Theme) -> None:
        super().__init__(window)
        self._theme = theme
        self.rows: list[list[str]] = []
        self._colours: list[QColor] = []
        self._widths: list[int] = []
        self._nearest = 0
        self.note = ""
        self.setFont(small_font(self.font()))
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.hide()

    def show_readings(
        self, readings: list[HoveredPoint], note: str, plot: QWidget, pointer: QPoint, x_title: str = ""
    ) -> None:
        """Below the plot, or else above it, so that it hides none of it. With `x_title`, x gets a column."""
        nearest, groups = readings[0], groups_of([reading.trace for reading in readings])
        alone = [reading for reading in readings if reading is nearest or not reading.trace.group]
        listed = sorted(alone[:MOST_ROWS], key=lambda reading: -reading.smoothed)
        smoothed = nearest.trace.curve.smooth is not nearest.trace.curve.raw
        steady = sorted(groups[:MOST_ROWS], key=lambda group: natural_key(group.label))
        pooled = [(group, cells) for group in steady if (cells := _group_cells(group, nearest.x, smoothed))]
        titles = ["Run", "Value", "Smoothed", "Band", "Step", "Time", x_title]
        rows = [titles, *(cells for _, cells in pooled)]
        rows += [[*_cells(reading), number_text(reading.x) if x_title else ""] for reading in listed]
        filled = [column for column in range(len(rows[0])) if any(row[column] for row in rows[1:])]
        self.rows = [[row[column] for column in filled] for row in rows]
        self._colours = [group.colour for group, _ in pooled] + [reading.trace.colour for reading in listed]
        self._nearest = len(pooled) + listed.index(nearest) + 1
        unlisted = len(alone[MOST_ROWS:]) + len(groups[MOST_ROWS:])
        self.note = note or (f"and {unlisted:,} more" if unlisted else groups[0].description if groups else "")
        metrics = self.fontMetrics()
        self._widths = [
            min(int(max(map(metrics.horizontalAdvance, column)) * 1.15), WIDEST_NAME) + 12
            for column in zip(*self.rows, strict=True)
        ]
        lines = self.note.splitlines()
        width = max([sum(self._widths), *(metrics.horizontalAdvance(line) + 4 for line in lines)]) + 4 * SPACE
        self.resize(width, (len(self.rows) + len(lines)) * self._row_height + SPACE)

        window = plot.window()
        if self.parentWidget() is not window:
            self.setParent(window)
        top = plot.mapTo(window, QPoint()).y()
        below, above = top + plot.height() + 2, top - self.height() - 4 * SPACE
        y = below if below + self.height() < window.height() else max(above, 0)
        x = plot.mapTo(window, pointer).x() - self.width() // 2
        self.move(max(min(x, window.width() - self.width() - SPACE), SPACE), y)
        self.raise_()
        self.show()
        self.update()

    @property
    def _row_height(self) -> int:
        return self.fontMetrics().height() + 4

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, height, middle = self._theme.colours, self._row_height, Qt.AlignmentFlag.AlignVCenter
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(colours.faint))
            painter.setBrush(QColor(colours.raised))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)
            for number, row in enumerate(self.rows):
                x, y = 3 * SPACE, SPACE / 2 + number * height
                if number:
                    painter.setPen(Qt.PenStyle.NoPen)
                    painter.setBrush(self._colours[number - 1])
                    painter.drawEllipse(QPointF(13, y + height / 2), 4, 4)
                font = QFont(self.font())
                font.setBold(number == self._nearest and len(self.rows) > 2)
                painter.setFont(font)
                painter.setPen(QColor(colours.text if number else colours.muted))
                for column, (cell, width) in enumerate(zip(row, self._widths, strict=True)):
                    side = Qt.AlignmentFlag.AlignRight if column else Qt.AlignmentFlag.AlignLeft
                    text = painter.fontMetrics().elidedText(cell, Qt.TextElideMode.ElideMiddle, width - 4)
                    painter.drawText(QRectF(x, y, width, height), side | middle, text)
                    x += width
            painter.setFont(self.font())
            painter.setPen(QColor(colours.muted))
            for number, line in enumerate(self.note.splitlines(), len(self.rows)):
                painter.drawText(QRectF(3 * SPACE, SPACE / 2 + number * height, self.width(), height), middle, line)


def _group_cells(group: GroupTrace, x: float, smoothed: bool) -> list[str]:
    """Nothing beyond its ends."""
    data = group.data
    place = int(abs(data.x - x).argmin())
    if not (data.x[0] <= x <= data.x[-1] and data.n[place]):
        return []
    low, high = data.low[place], data.high[place]
    band = "too few seeds" if math.isnan(low) else f"{number_text(low, 4)} to {number_text(high, 4)}"
    value = number_text(data.centre[place])
    return [f"{group.label}  n={data.n[place]}", *(["", value] if smoothed else [value, ""]), band, "", "", ""]


def _cells(reading: HoveredPoint) -> list[str]:
    curve, position = reading.trace.curve, reading.position
    wall_time = curve.series.wall_times[position]
    written = curve.series.steps[position].item()
    step = f"{written:,}" if isinstance(written, int) else f"{written:,.10g}"
    if curve.unit != curve.series.step_unit:
        step = f"{reading.step:,.0f} ({curve.series.step_unit} {step})"
    elif reading.step != float(written):
        step = f"{reading.step:,.0f} (logged as {step})"
    return [
        reading.trace.label,
        number_text(curve.series.values[position], 6),
        number_text(reading.smoothed) if curve.smooth is not curve.raw else "",
        "",
        step,
        time.strftime("%b %d %H:%M:%S", time.localtime(wall_time)) if 0 <= wall_time < 3e10 else "",
    ]
