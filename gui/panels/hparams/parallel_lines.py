"""The lines of the parallel coordinates. A thousand of them are painted into a picture off the GUI thread."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPen

from ....core.base.progress import Progress
from ....core.runs import Floats
from ...shell.theme import Colours, faded

MOST_THICK_LINES = 60
"""Wider pens cost many times as much."""


def ramp(colours: Colours) -> list[QColor]:
    """From low to high: violet, blue, green, orange."""
    return [QColor(colours.runs[number]) for number in (5, 0, 2, 1)]


def ramp_colours(colours: Colours, positions: Floats) -> list[QColor]:
    stops = np.array([colour.getRgb() for colour in ramp(colours)])
    mixed = np.array([np.interp(positions, np.linspace(0, 1, len(stops)), stops[:, part]) for part in range(3)]).T
    return [QColor(colours.muted) if np.isnan(rgb[0]) else QColor(*map(int, rgb)) for rgb in mixed.tolist()]


def path_through(xs: Sequence[float], ys: Sequence[float]) -> QPainterPath:
    """Level at each axis, so that it is plain where a line crosses it."""
    path = QPainterPath()
    path.moveTo(xs[0], ys[0])
    for (x, y), (next_x, next_y) in pairwise(zip(xs, ys, strict=True)):
        third = (next_x - x) / 3
        path.cubicTo(x + third, y, next_x - third, next_y, next_x, next_y)
    return path


def heights_at(x: float, xs: Sequence[float], ys: Floats) -> Floats:
    """Where those paths are at x, which lies between the first axis and the last."""
    gap = min(max(int(np.searchsorted(xs, x)) - 1, 0), len(xs) - 2)
    share = (x - xs[gap]) / (xs[gap + 1] - xs[gap])
    return ys[:, gap] + (ys[:, gap + 1] - ys[:, gap]) * share**2 * (3 - 2 * share)


@dataclass(frozen=True)
class ParallelLines:
    xs: list[float]
    ys: Floats
    """A row for each run."""
    inks: list[QColor]
    lit: np.ndarray
    dim_ink: str
    order: np.ndarray

    def picture(self, size: QSize, ratio: float, progress: Progress) -> QImage:
        image = QImage(size * ratio, QImage.Format.Format_ARGB32_Premultiplied)
        image.setDevicePixelRatio(ratio)
        image.fill(Qt.GlobalColor.transparent)
        count, everyone = int(self.lit.sum()), len(self.lit)
        width = 1.6 if count <= MOST_THICK_LINES else 0
        opacity, dim_opacity = np.clip([12 / max(count, 1) ** 0.5, 2.5 / everyone**0.5], [0.3, 0.1], [0.9, 0.45])
        dim = QPen(faded(self.dim_ink, dim_opacity), 0)
        with QPainter(image) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for row in progress.over([*self.order[~self.lit[self.order]], *self.order[self.lit[self.order]]]):
                painter.setPen(QPen(faded(self.inks[row], opacity), width) if self.lit[row] else dim)
                painter.drawPath(path_through(self.xs, self.ys[row].tolist()))
        return image
