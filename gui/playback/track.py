"""A small plot along the episode."""

import math
from collections.abc import Sequence

import numpy as np
from pyqtgraph.functions import arrayToQPolygonF
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from ...core.analysis.curves.downsampling import Pyramid
from ...core.base.numbers import number_text
from ...core.episodes.playback import Playhead
from ...core.runs import Floats
from ..shell.theme import SPACE, Theme, small_font
from .strips import Strip

PLOT_HEIGHT = 30
WIDEST_VALUE = "-0.000000"

Line = tuple[Floats, QColor | None]
"""None stands for the track's own colour."""


class Track(Strip):
    """Its lines share one scale. Their values at the playhead stand beside its title."""

    def __init__(
        self, theme: Theme, playhead: Playhead, title: str, tallest_plot: int = PLOT_HEIGHT, spans: Sequence[float] = ()
    ) -> None:
        """The scale always includes the values in `spans`."""
        super().__init__(theme, playhead, title)
        self._spans = spans
        self._top = self.fontMetrics().height() + SPACE // 2
        self._baseline = self.fontMetrics().ascent() + 2
        self.setMinimumHeight(self._top + PLOT_HEIGHT + SPACE // 2)
        self.setMaximumHeight(self._top + tallest_plot + SPACE // 2)
        self.lines: Sequence[Line] = ()
        self._polygons: list[QPolygonF] = []
        self.extent = 0.0, 0.0
        self._title_end = 0.0

    @property
    def value_text(self) -> str:
        return "  ".join(self._text_of(values) for values, _ in self.lines)

    def show_values(self, values: Floats) -> None:
        self.show_lines([(values, None)])

    def show_lines(self, lines: Sequence[Line]) -> None:
        self.lines = lines
        super().show_values(lines[0][0] if lines else np.empty(0))

    def trace(self) -> None:
        reduced = []
        for values, _ in self.lines:
            frames = np.flatnonzero(np.isfinite(values))
            reduced.append(Pyramid().line(frames.astype(float), values[frames]).reduced(0, len(values), self.width()))
        heights = np.concatenate([np.array(self._spans, float), *(y for _, y in reduced)])
        self.extent = (float(heights.min()), float(heights.max())) if len(heights) else (0.0, 0.0)
        self._polygons = [arrayToQPolygonF(self.x_of(x), self._y_of(y)) for x, y in reduced]

    def paint_backdrop(self, painter: QPainter) -> None:
        area = QRectF(SPACE, self._top, self.width() - 2 * SPACE, self._plot_height)
        self._paint_title(painter)
        painter.fillRect(area, QColor(self.theme.colours.surface))
        self.paint_beneath(painter, area)
        self.paint_marked(painter, area.top(), area.bottom())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for (_, colour), polygon in zip(self.lines, self._polygons, strict=True):
            painter.setPen(QPen(colour or self.colour, 1))
            painter.drawPolyline(polygon)

    def paint_beneath(self, painter: QPainter, area: QRectF) -> None:
        """What lies under the lines."""

    def paint_playhead(self, painter: QPainter, x: float) -> None:
        self._paint_values(painter)
        painter.fillRect(int(x), self._top, 1, self._plot_height, QColor(self.theme.colours.muted))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        frame = self.playhead.frame
        for values, colour in self.lines:
            if frame < len(values) and math.isfinite(values[frame]):
                painter.setBrush(colour or self.colour)
                painter.drawEllipse(QPointF(x, float(self._y_of(values[frame]))), 3, 3)

    @property
    def _plot_height(self) -> int:
        return self.height() - self._top - SPACE // 2

    def _paint_title(self, painter: QPainter) -> None:
        """The range follows it, if that leaves room for any values."""
        measure, title = self.fontMetrics().horizontalAdvance, self.accessibleName()
        painter.setPen(QColor(self.theme.colours.muted))
        painter.drawText(QPointF(SPACE, self._baseline), title)
        self._title_end = measure(title) + 2 * SPACE
        room = self.width() - self._title_end - len(self.lines) * (measure(WIDEST_VALUE) + 2 * SPACE)
        low, high = (number_text(end, 3) for end in self.extent)
        painter.setFont(small_font(self.font()))
        if low != high and painter.fontMetrics().horizontalAdvance(text := f"{low} to {high}") <= room:
            painter.drawText(QPointF(self._title_end, self._baseline), text)

    def _paint_values(self, painter: QPainter) -> None:
        """Those that fit."""
        right: float = self.width() - SPACE
        for values, colour in reversed(self.lines):
            left = right - self.fontMetrics().horizontalAdvance(text := self._text_of(values))
            if left >= self._title_end:
                painter.setPen((colour or self.colour) if len(self.lines) > 1 else QColor(self.theme.colours.text))
                painter.drawText(QPointF(left, self._baseline), text)
                right = left - 1.5 * SPACE

    def _text_of(self, values: Floats) -> str:
        frame = self.playhead.frame
        return number_text(values[frame], 4) if frame < len(values) else "–"

    def _y_of(self, values: Floats) -> Floats:
        low, high = self.extent
        shares = (values - low) / (high - low) if high > low else np.full_like(values, 0.5, float)
        return self._top + self._plot_height - 4 - shares * (self._plot_height - 8)
