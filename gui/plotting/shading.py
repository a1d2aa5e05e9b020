"""Painting dense lines as what they amount to: one upright bar in each column of pixels."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter

from ...core.runs import Floats

_BITS = 1 << np.arange(8, dtype=np.uint8)


class Shading:
    """Paints eight lines at the cost of one picture, where a pen would go up and down each bar of each line.

    A line is one bit in a byte for each pixel. A table says what each set of lines looks like, one over the other.
    """

    def __init__(self, painter: QPainter, area: QRectF) -> None:
        self._painter, self._corner, self._ratio = painter, area.topLeft(), painter.device().devicePixelRatioF()
        self._rows = round(area.height() * self._ratio)
        self._bars: list[tuple[int, Floats]] = []
        self._colours: list[QColor] = []

    def add(self, first_column: int, ends: Floats, colour: QColor) -> None:
        """`ends` are a row of tops and a row of bottoms. Columns are the screen's own pixels. It shows by `flush`."""
        self._bars.append((first_column, ends))
        self._colours.append(colour)
        if len(self._bars) == len(_BITS):
            self.flush()

    def flush(self) -> None:
        if not self._bars:
            return
        columns = np.concatenate([np.arange(first, first + ends.shape[1]) for first, ends in self._bars])
        masks = np.repeat(_BITS[: len(self._bars)], [ends.shape[1] for _, ends in self._bars])
        heights = (np.hstack([ends for _, ends in self._bars]) - self._corner.y()) * self._ratio
        heights[1] += 1
        rows = heights.clip(0, self._rows).astype(np.intp)
        top = int(rows.min())
        height, width = int(rows.max()) - top, (int(columns.max()) // 8 + 1) * 8
        # A bit is flipped where a bar starts and where it stops, and carried downwards, eight columns in one word.
        bits = np.zeros((height + 1, width), np.uint8)
        for places in (rows - top) * width + columns:
            np.bitwise_xor.at(bits.reshape(-1), places, masks)
        words = np.bitwise_xor.accumulate(bits.view(np.uint64))
        image = QImage(words.data, width, height, width, QImage.Format.Format_Indexed8)
        image.setColorTable(_overlays(self._colours))
        image.convertTo(QImage.Format.Format_ARGB32_Premultiplied)
        image.setDevicePixelRatio(self._ratio)
        self._painter.drawImage(self._corner + QPointF(0, top / self._ratio), image)
        self._bars, self._colours = [], []


def _overlays(colours: list[QColor]) -> list[int]:
    """For each byte, the colours of its bits painted in order. Each colour doubles the table."""
    table = QImage(1 << len(colours), 1, QImage.Format.Format_ARGB32)
    table.fill(Qt.GlobalColor.transparent)
    with QPainter(table) as painter:
        for number, colour in enumerate(colours):
            size = 1 << number
            painter.drawImage(size, 0, table.copy(0, 0, size, 1))
            painter.fillRect(size, 0, size, 1, colour)
    return np.frombuffer(table.constBits(), np.uint32).tolist()
