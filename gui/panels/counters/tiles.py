"""A run's counters as current values with small trend lines."""

from dataclasses import dataclass

import numpy as np
from pyqtgraph.functions import arrayToQPolygonF
from PySide6.QtCore import QRect, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFont, QMouseEvent, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QWidget

from ....core.analysis.curves.smoothing import Smoothing
from ....core.base.numbers import number_text
from ....core.runs import Floats, Series
from ....core.runs.stacks import COUNTER_PREFIX
from ...shell.theme import SPACE, Theme, small_font

NARROWEST_TILE = 150
TILE_HEIGHT = 70
MOST_ROWS = 3
TREND_EPISODES = 500


@dataclass(frozen=True)
class CounterTile:
    tag: str
    value: float
    trend: Floats

    @classmethod
    def of(cls, series: Series, smoothing: Smoothing) -> "CounterTile":
        values = series.values[series.current_positions()] if series.restarts else series.values
        trend = smoothing.apply(values[-4 * TREND_EPISODES :])[-TREND_EPISODES:]
        trend = trend[np.isfinite(trend)]
        return cls(series.tag, values[-1] if len(values) else np.nan, trend[:: -(len(trend) // 60 + 1)][::-1])


class CounterTiles(QWidget):
    clicked = Signal(str)

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.setAccessibleName("Current counter values")
        self._theme = theme
        self.tiles: list[CounterTile] = []
        self._colour = QColor()

    def show_tiles(self, tiles: list[CounterTile], colour: QColor) -> None:
        self.tiles, self._colour = tiles, colour
        self.setAccessibleDescription(", ".join(f"{tile.tag} {number_text(tile.value)}" for tile in tiles))
        self._fit_height()
        self.update()

    def places(self) -> list[QRect]:
        columns = max(1, min(self.width() // NARROWEST_TILE, len(self.tiles)))
        pitch = (self.width() - SPACE // 2) // columns
        cells = (divmod(number, columns) for number in range(min(len(self.tiles), columns * MOST_ROWS)))
        return [
            QRect(SPACE // 2 + column * pitch, row * TILE_HEIGHT, pitch - SPACE, TILE_HEIGHT - SPACE)
            for row, column in cells
        ]

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_height()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for tile, place in zip(self.tiles, self.places(), strict=False):
            if place.contains(event.position().toPoint()):
                self.clicked.emit(tile.tag)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for tile, place in zip(self.tiles, self.places(), strict=False):
                self._paint_tile(painter, tile, QRectF(place).adjusted(0.5, 0.5, -0.5, -0.5))

    def _fit_height(self) -> None:
        self.setFixedHeight(max((place.bottom() + SPACE + 1 for place in self.places()), default=0))

    def _paint_tile(self, painter: QPainter, tile: CounterTile, place: QRectF) -> None:
        colours, inside = self._theme.colours, place.adjusted(10, 7, -10, -7)
        painter.setPen(QColor(colours.border))
        painter.setBrush(QColor(colours.surface))
        painter.drawRoundedRect(place, 6, 6)
        painter.setFont(small_font(self.font()))
        painter.setPen(QColor(colours.muted))
        name = tile.tag.removeprefix(COUNTER_PREFIX)
        painter.drawText(
            inside, painter.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, int(inside.width()))
        )
        painter.setFont(QFont(self.font().family(), round(self.font().pointSize() * 1.55)))
        painter.setPen(QColor(colours.text))
        written = painter.drawText(inside, Qt.AlignmentFlag.AlignBottom, number_text(tile.value, 3))
        left = max(written.right() + SPACE, inside.center().x() - SPACE)
        if len(tile.trend) > 1 and left < inside.right():
            low, spread = tile.trend.min(), np.ptp(tile.trend)
            heights = (tile.trend - low) / spread if spread > abs(low) * 1e-9 else np.full(len(tile.trend), 0.5)
            painter.setPen(QPen(self._colour, 1))
            x = np.linspace(left, inside.right(), len(heights))
            painter.drawPolyline(arrayToQPolygonF(x, inside.bottom() - 2 - heights * 24))
