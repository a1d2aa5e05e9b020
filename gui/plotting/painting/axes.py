"""An axis with few, exact labels."""

import math
import time
from typing import Any, Literal, NamedTuple, cast

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QFontMetrics, QFontMetricsF, QPainter

from ....core.base.numbers import duration_text, tick_texts

Scale = Literal["linear", "log", "clock", "duration"]

_TIME_SPACINGS = (1, 2, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, 86_400)
_DAY = 86_400
_LABEL_GAP = 5
_LAST_CLOCK_TIME = 3e10


class _Drawing(NamedTuple):
    rim: QLineF
    grid: list[QLineF]
    labels: list[tuple[QPointF, str]]


class Axis(pg.AxisItem):  # type: ignore[misc]  # pyqtgraph has no types
    """On the log scale, the view's coordinates are powers of ten."""

    picture: _Drawing | None

    def __init__(self, side: str) -> None:
        super().__init__(side, maxTickLength=0)
        self.kind: Scale = "linear"
        self.enableAutoSIPrefix(False)
        self.setStyle(tickTextOffset=_LABEL_GAP, hideOverlappingLabels=True)

    def set_kind(self, kind: Scale) -> None:
        if kind != self.kind:
            self.kind, self.picture = kind, None
            self.update()

    def fit_width(self) -> None:
        """Before painting, since pyqtgraph measures labels only while it paints and would show one frame too narrow."""
        measure = QFontMetrics(self.style["tickFont"]).horizontalAdvance
        widest = max((measure(text) for _, text in self._labelled_ticks(self.height())), default=0)
        if (width := max(44, math.ceil((widest + 8) / 12) * 12)) != self.fixedWidth:
            self.setWidth(width)

    def paint(self, painter: QPainter, *_: object) -> None:
        """pyqtgraph's general way takes longer than ten curves do. It clears `picture` whenever anything changes."""
        self.picture = drawing = self.picture or self._lay_out()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setPen(self.pen())
        painter.drawLine(drawing.rim)
        painter.setPen(self.tickPen())
        painter.drawLines(drawing.grid)
        painter.setFont(self.style["tickFont"])
        painter.setPen(self.textPen())
        for place, text in drawing.labels:
            painter.drawText(place, text)

    def _lay_out(self) -> _Drawing:
        own, room = self.mapRectFromParent(self.geometry()), self.boundingRect()
        (low, high), upright = self.range, self.orientation == "left"
        length = own.height() if upright else own.width()
        measure = QFontMetricsF(self.style["tickFont"])
        height, grid, labels = measure.height() * 0.8, [], []
        before = QRectF()
        baseline = (height + measure.ascent() - measure.descent()) / 2
        for value, text in self._labelled_ticks(length):
            if not 0 <= (along := (value - low) / ((high - low) or 1) * length) <= length:
                continue
            width = measure.horizontalAdvance(text)
            if upright:
                y = length - along
                grid.append(QLineF(own.right(), y, room.right(), y))
                place = QRectF(own.right() - _LABEL_GAP - width, y - height / 2, width, height)
            else:
                grid.append(QLineF(along, own.top(), along, room.top()))
                place = QRectF(along - width / 2, own.top() + _LABEL_GAP, width, height)
            # A label at the very end moves in a little rather than being left out.
            place.translate(min(room.right() - place.right(), 0), max(room.top() - place.top(), 0))
            if room.adjusted(0, -1, 1, 0).contains(place) and not place.adjusted(-4, 0, 0, 0).intersects(before):
                before = place
                labels.append((QPointF(place.left(), place.top() + baseline), text))
        if not upright:
            self._updateMaxTextSize(height if grid else 0)
        rim = own.adjusted(-1, -1, -1, 1) if upright else own.adjusted(-1, 1, 1, 0)
        return _Drawing(QLineF(rim.topRight(), rim.bottomRight() if upright else rim.topLeft()), grid, labels)

    def _labelled_ticks(self, length: float) -> list[tuple[float, str]]:
        if self._tickLevels:
            return cast(list[tuple[float, str]], self._tickLevels[0])
        ((spacing, values),) = self.tickValues(self.range[0], self.range[1], max(length, 1))
        return list(zip(values, self.tickStrings(values, 1, spacing), strict=True))

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        if not (size > 0 and 0 < high - low < math.inf):
            return [(1.0, [])]
        if self.orientation == "left":
            count = max(size / 34, min(size / 16, 6), 4)
        else:
            count = max(size / 80, 2)
            spacing, values = self._ticks(low, high, count)
            longest = max(map(len, self.tickStrings(values, 1, spacing)), default=0)
            count = max(size / max(64, longest * 8 + 24), 2)
        return [self._ticks(low, high, count)]

    def tickStrings(self, values: Any, scale: float, spacing: float) -> list[str]:
        if self.kind == "log":
            powers = [10 ** min(value, 308) for value in values]
            return tick_texts(powers, spacing) if spacing else [tick_texts([power], power)[0] for power in powers]
        if self.kind == "duration":
            return [duration_text(value) if spacing >= 1 else f"{value:.7g} s" for value in values]
        if self.kind == "clock" and all(0 <= value < _LAST_CLOCK_TIME for value in values):
            long = self.range[1] - self.range[0] > _DAY
            pattern = "%Y-%m-%d" if spacing >= _DAY else "%b %d %H:%M" if long else "%H:%M" + ":%S" * (spacing < 60)
            fractions = [f"{value % 1:.3f}"[1:] if spacing < 1 else "" for value in values]
            return [time.strftime(pattern, time.localtime(v)) + rest for v, rest in zip(values, fractions, strict=True)]
        return tick_texts(values, spacing)

    def _ticks(self, low: float, high: float, count: float) -> tuple[float, list[float]]:
        if self.kind == "log":
            return _log_ticks(max(low, -300), min(high, 300), count)
        spacing, shift = _round_spacing((high - low) / count), 0
        if self.kind != "linear" and spacing > 1:
            wanted = (high - low) / count
            spacing = (
                next((step for step in _TIME_SPACINGS if step >= wanted), 0) or _round_spacing(wanted / _DAY) * _DAY
            )
            shift = time.localtime(low).tm_gmtoff if self.kind == "clock" and 0 <= low < _LAST_CLOCK_TIME else 0
        return spacing, [value - shift for value in _multiples(spacing, low + shift, high + shift)]


def _round_spacing(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(step * power for step in (1, 2, 2.5, 5, 10) if step * power >= least * 0.999)


def _multiples(spacing: float, low: float, high: float) -> list[float]:
    return [index * spacing for index in range(math.ceil(low / spacing), math.floor(high / spacing) + 1)]


def _log_ticks(low: float, high: float, count: float) -> tuple[float, list[float]]:
    """A spacing of 0 says that the values are not evenly spaced."""
    if high <= low:
        return 0, []
    if high - low < 0.8:
        spacing = _round_spacing((10**high - 10**low) / count)
        return spacing, np.log10(_multiples(spacing, 10**low, 10**high)).tolist()
    if high - low > count / 2:
        return 0, _multiples(math.ceil((high - low) / count), low, high)
    steps = (1, 2, 5) if high - low < count / 3 else (1, 3)
    values = [power + math.log10(step) for power in range(math.floor(low), math.ceil(high)) for step in steps]
    return 0, [value for value in values if low <= value <= high]
