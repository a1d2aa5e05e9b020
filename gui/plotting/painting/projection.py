"""From data to pixels and back."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QPointF, QRectF

from ....core.analysis.curves.ranges import Range
from ....core.runs import Floats

_FAR_PIXELS = 1e6
_TINIEST = 1e-320


@dataclass(frozen=True)
class Projection:
    area: QRectF
    x: Range
    y: Range
    """On a log axis, in powers of ten."""
    log_y: bool
    log_x: bool = False

    @cached_property
    def x_along(self) -> Range:
        """`x` in the axis's own coordinates."""
        return (math.log10(self.x[0]), math.log10(self.x[1])) if self.log_x else self.x

    @cached_property
    def _origin(self) -> tuple[float, float]:
        return self.area.left(), self.area.bottom()

    @cached_property
    def _scales(self) -> tuple[float, float]:
        """In pixels for each unit of the axes."""
        (left, right), (low, high) = self.x_along, self.y
        return self.area.width() / (right - left), -self.area.height() / (high - low)

    def pixel_x(self, x: ArrayLike) -> Floats:
        """What a log axis cannot show lies far to its left."""
        along = np.log10(np.maximum(x, _TINIEST)) if self.log_x else np.asarray(x)
        return self._origin[0] + (along - self.x_along[0]) * self._scales[0]

    def pixel_y(self, y: ArrayLike) -> Floats:
        """What a log axis cannot show falls off its bottom."""
        with np.errstate(divide="ignore", over="ignore"):
            pixels = np.array(np.log10(np.maximum(y, 0)) if self.log_y else y, np.float64)
            pixels -= self.y[0]
            pixels *= self._scales[1]
        pixels += self._origin[1]
        # `clip` costs more than all the rest, and a crowded plot comes here for every line.
        return np.minimum(np.maximum(pixels, -_FAR_PIXELS, out=pixels), _FAR_PIXELS, out=pixels)

    def point(self, x: float, y: float) -> QPointF:
        """As `pixel_x` and `pixel_y`, without what numpy charges for a call."""
        (left, right), (low, high), area, y = self.x_along, self.y, self.area, float(y)
        x = math.log10(max(x, _TINIEST)) if self.log_x else x
        height = y if not self.log_y else -math.inf if y <= 0 else math.log10(y)
        down = area.bottom() - (height - low) / (high - low) * area.height()
        across = area.left() + (float(x) - left) * (area.width() / (right - left))
        return QPointF(across, min(max(down, -_FAR_PIXELS), _FAR_PIXELS))

    def x_at(self, pixel: float) -> float:
        left, right = self.x_along
        along = left + (pixel - self.area.left()) / self.area.width() * (right - left)
        return 10.0 ** min(max(along, -307), 307) if self.log_x else along

    def y_at(self, pixel: float) -> float:
        """In the axis's own coordinates, which are powers of ten on a log axis."""
        return self.y[0] + (self.area.bottom() - pixel) / self.area.height() * (self.y[1] - self.y[0])


def cut_far_ends(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Zoomed far in, the points just outside the view lie beyond what Qt's integer arithmetic takes."""
    if len(x) < 2 or (x[0] > -_FAR_PIXELS and x[-1] < _FAR_PIXELS):
        return x, y
    near = np.clip(x, -_FAR_PIXELS, _FAR_PIXELS)
    return near, np.where(near == x, y, np.interp(near, x, y))
