"""Painting dense lines as what they amount to: one bar in each column of pixels."""

import math
from collections.abc import Callable
from functools import cache
from typing import cast

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRect, QRectF, Qt, qVersion
from PySide6.QtGui import QColor, QImage, QPainter, QTransform
from shiboken6 import wrapInstance

from ....core.runs import Floats

MOST_WAITING = 128
FRONT = 6
"""So many lines at the front are painted whole: among fewer, finding what is hidden costs more than painting it."""
_NO_BAR = [[[np.inf]], [[-np.inf]]]
Pixels = NDArray[np.int32]


class TransposedImage:
    """A transposed image, so that a pixel column is contiguous in memory, where Qt fills it many times faster."""

    def __init__(self, area: QRectF, ratio: float) -> None:
        size, self.ratio = (area.size() * ratio).toSize(), ratio
        self.columns, self.rows = size.width(), size.height()
        self._image = QImage(self.rows, self.columns, QImage.Format.Format_ARGB32_Premultiplied)
        self._image.fill(Qt.GlobalColor.transparent)
        self._turn = QTransform(0, ratio, -ratio, 0, self.rows + area.top() * ratio, -area.left() * ratio)

    def painter(self) -> QPainter:
        """It takes the coordinates of the upright area."""
        painter = QPainter(self._image)
        painter.setTransform(self._turn)
        return painter

    def rows_at(self, y: Floats) -> Pixels:
        """Counted upwards. What is off the sheet is in the row just beyond it."""
        rows = np.multiply(y, -self.ratio, dtype=np.float32)
        rows += self._turn.dx()
        return cast(Pixels, np.floor(rows.clip(-1, self.rows, out=rows), out=rows).astype(np.int32))

    def upright(self) -> QImage:
        image = self._image.transformed(QTransform().rotate(-90))
        image.setDevicePixelRatio(self.ratio)
        return image


class ColumnBarPainter:
    """Collects lines before it paints them, to leave out what later ones hide: in a crowd, most of each."""

    def __init__(self, transposed: TransposedImage, painter: QPainter, pixel_y: Callable[[Floats], Floats]) -> None:
        _check_rect_layout()
        self.transposed, self._painter, self._pixel_y = transposed, painter, pixel_y
        self._bars: list[tuple[int, Floats]] = []
        self._colours: list[QColor] = []

    def add(self, first_column: int, ends: Floats, colour: QColor) -> None:
        """`ends` are a row of lowest and a row of highest values. Columns are the screen's own pixels."""
        self._bars.append((first_column, ends))
        self._colours.append(colour)
        if len(self._bars) == MOST_WAITING:
            self.flush()

    def flush(self) -> None:
        if not self._bars:
            return
        values = np.full((2, len(self._bars), self.transposed.columns), _NO_BAR)
        for number, (first, ends) in enumerate(self._bars):
            values[:, number, first : first + ends.shape[1]] = ends
        heights = self._pixel_y(values)
        painter = self._painter
        painter.save()
        painter.resetTransform()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setPen(Qt.PenStyle.NoPen)
        depth = _hiding_depth(min(colour.alphaF() for colour in self._colours))
        for colour, corners in zip(self._colours, _visible_parts(self.transposed.rows_at(heights), depth), strict=True):
            if len(corners):
                painter.setBrush(colour)
                _draw_rects(painter, corners)
        painter.restore()
        self._bars, self._colours = [], []


def _draw_rects(painter: QPainter, corners: Pixels) -> None:
    """Hands Qt the rows of left, top, right and bottom as an array of QRect: eight times as fast as a list."""
    painter.drawRects(cast(QRect, wrapInstance(corners.ctypes.data, QRect)), len(corners))


@cache
def _check_rect_layout() -> None:
    """Qt does not promise how it holds a QRect. The trial has memory to spare, so another layout cannot crash it."""
    corners = np.zeros((16, 4), np.int32)
    corners[:2] = (1, 0, 2, 0), (4, 1, 4, 2)
    image = QImage(6, 4, QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(Qt.GlobalColor.black)
        _draw_rects(painter, corners[:2])
    painted = {(x, y) for x in range(image.width()) for y in range(image.height()) if image.pixel(x, y)}
    if painted != {(1, 0), (2, 0), (4, 1), (4, 2)}:
        raise RuntimeError(f"Rollscope cannot draw dense curves with Qt {qVersion()}: install an earlier PySide6")


def _hiding_depth(opacity: float) -> int:
    """Under so many layers, a colour changes no pixel by as much as one step in 255."""
    return math.ceil(math.log(255, 1 / (1 - min(max(opacity, 0.01), 0.999))))


def _visible_parts(bars: Pixels, depth: int) -> list[Pixels]:
    """For each line, the parts of its bars that may show. The later half of the lines is in front of the other."""
    lows, highs = bars
    behind = len(lows) // 2
    if len(lows) - behind < max(FRONT, 2 * depth):
        return _rectangles(lows[:, None], highs[:, None])
    start, end = _cover(lows[behind:], highs[behind:], depth)
    lows, highs = lows[:behind], highs[:behind]
    under_and_over = np.stack([lows, np.maximum(lows, end + 1)], 1), np.stack([np.minimum(highs, start - 1), highs], 1)
    return _rectangles(*under_and_over) + _visible_parts(bars[:, behind:], depth)


def _cover(lows: Pixels, highs: Pixels, depth: int) -> tuple[Pixels, Pixels]:
    """In each column, the first and last of some rows that at least `depth` of these bars all cover. Else 0 and -1."""
    middle = (lows + highs).sum(axis=0, dtype=np.int32) // (2 * len(lows))
    across = (lows <= middle) & (middle <= highs)
    lows, highs = np.where(across, lows, middle + 1), np.where(across, highs, middle - 1)
    start = lows.min(axis=0) if depth == 1 else np.sort(lows, axis=0)[depth - 1]
    end = highs.max(axis=0) if depth == 1 else np.sort(highs, axis=0)[-depth]
    return np.where(start <= end, start, 0), np.where(start <= end, end, -1)


def _rectangles(lows: Pixels, highs: Pixels) -> list[Pixels]:
    """From bars by line, part and column: for each line, the corners of those that are not empty."""
    places = np.flatnonzero(lows <= highs).astype(np.int32)
    columns = places % lows.shape[2]
    corners = np.stack([lows.take(places), columns, highs.take(places), columns], axis=1)
    return np.split(corners, places.searchsorted(np.arange(1, len(lows)) * lows[0].size))
