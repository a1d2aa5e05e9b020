"""Parallel coordinates: an axis for each hparam and metric, a line for each run, and brushes that highlight runs."""

import re
from functools import partial
from typing import cast

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QLinearGradient, QMouseEvent, QPainter, QPaintEvent, QPen, QResizeEvent

from ....core.analysis.hparams.brushing import OVERHANG, Brush
from ....core.analysis.hparams.scales import Scale, ScaleKind
from ....core.runs import Floats
from ...shell.context import Shell
from ...shell.jobs import LatestJobRunner
from ...shell.theme import faded
from ...widgets.labels import tooltip
from .chart import REACH, HparamChart, spaced_ticks
from .parallel_lines import ParallelLines, heights_at, path_through, ramp, ramp_colours

TOP, BOTTOM, SIDE = 52, 22, 64
MISSING_DROP = 30
"""How far below its axis a run without a value passes."""
GRIP = 12
_Align = Qt.AlignmentFlag


class ParallelChart(HparamChart):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell, "Parallel coordinates")
        self.coloured_by: Scale | None = None
        self._runner = LatestJobRunner(shell.jobs)
        self._picture = QImage()
        self._inks: list[QColor] = []
        self._appearance: object = None
        self._axis = -1
        """The one that keys act on. At first the last, which is the metric."""
        self._drag: tuple[str, float, Brush | None] | None = None
        """The scale, where the press was, and the brush that it took hold of."""
        self._has_moved = False

    @property
    def is_dragging(self) -> bool:
        return self._drag is not None

    @property
    def xs(self) -> list[float]:
        return cast(list[float], np.linspace(SIDE, self.width() - SIDE, len(self.scales)).tolist())

    @property
    def lit(self) -> np.ndarray:
        if self.brushes and self._drag:
            return self.within_brushes()
        highlighted = self.highlighted
        return highlighted if highlighted.any() or self.brushes else ~highlighted

    def y_of(self, positions: Floats | float) -> Floats:
        return cast(
            Floats, TOP + self._length * (1 - np.where(np.isnan(positions), -MISSING_DROP / self._length, positions))
        )

    def redraw(self) -> None:
        super().redraw()
        lit, numbers = self.lit, self.shell.workspace.colours.in_use
        inks = self.coloured_by or [numbers.get(run.id) for run in self.runs]
        appearance = self.scales, lit.tobytes(), inks, self.colours, self.size(), self.devicePixelRatioF()
        if len(self.scales) > 1 and appearance != self._appearance:
            self._appearance = appearance
            if self.coloured_by:
                self._inks = ramp_colours(self.colours, self.coloured_by.positions)
            else:
                self._inks = [self.shell.colour_of(run.id) for run in self.runs]
            order = np.argsort(np.nan_to_num((self.coloured_by or self.scales[-1]).positions, nan=-1))
            ribbons = ParallelLines(self.xs, self._ys, self._inks, lit, self.colours.muted, order)
            self._runner.run(partial(ribbons.picture, self.size(), self.devicePixelRatioF()), self._show_picture)

    def scale_along(self, right: int, up: int) -> Scale | None:
        return self.scales[min(self._axis, len(self.scales) - 1)] if up and self.scales else None

    def step_sideways(self, direction: int) -> None:
        self._axis = (min(self._axis, len(self.scales) - 1) + direction) % len(self.scales)
        self.setAccessibleDescription(f"On the axis {self.scales[self._axis].title}")
        self.update()

    def row_at(self, point: QPointF) -> int | None:
        if len(self.scales) < 2 or not SIDE <= point.x() <= self.width() - SIDE or not (lit := self.lit).any():
            return None
        distances = np.where(lit, np.abs(heights_at(point.x(), self.xs, self._ys) - point.y()), np.inf)
        return int(distances.argmin()) if distances.min() <= REACH else None

    def scale_at(self, point: QPointF) -> Scale | None:
        reach = self._label_width / 2 if point.y() < TOP - GRIP else GRIP
        return next((scale for x, scale in zip(self.xs, self.scales, strict=True) if abs(point.x() - x) <= reach), None)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            return
        if scale := self.scale_at(event.position()):
            position, brush = self._position_at(event), self.brushes.get(scale.title)
            self._drag = scale.title, position, brush if brush and min(brush) <= position <= max(brush) else None
            self._has_moved, self.hovered = False, None
            self._axis = [each.title for each in self.scales].index(scale.title)
        else:
            self.brushes = {}
            self.pick(event)
            self.redraw()
            self.brushed.emit()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not self._drag:
            scale = self.scale_at(event.position())
            self.setCursor(Qt.CursorShape.CrossCursor if scale else Qt.CursorShape.ArrowCursor)
            self.setToolTip(tooltip(scale.title if scale and event.position().y() < TOP else ""))
            self.hover(QPointF() if scale else event.position())
            return
        title, start, held = self._drag
        shift = self._position_at(event) - start
        self._has_moved |= abs(shift) * self._length > 3
        if self._has_moved:
            self.brushes[title] = (held[0] + shift, held[1] + shift) if held else (start, start + shift)
            self.redraw()
            self.brushed.emit()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if not self._drag:
            return
        title, self._drag = self._drag[0], None
        if self._has_moved or title in self.brushes:
            self.set_brush(title, self.brushes.get(title) if self._has_moved else None)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.redraw()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.DevicePixelRatioChange:
            self.redraw()
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(self.colours.surface))
            painter.drawImage(QRectF(self.rect()), self._picture)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self.hovered is not None and self.hovered < len(self._inks):
                path = path_through(self.xs, self._ys[self.hovered].tolist())
                painter.strokePath(path, QPen(QColor(self.colours.surface), 6))
                painter.strokePath(path, QPen(self._inks[self.hovered], 2.6))
            for x, scale in zip(self.xs, self.scales, strict=True):
                self._paint_axis(painter, round(x) + 0.5, scale)
            self.paint_card(painter)

    @property
    def _length(self) -> float:
        has_gaps = any(np.isnan(scale.positions).any() for scale in self.scales)
        return max(self.height() - TOP - BOTTOM - MISSING_DROP * has_gaps, 1)

    @property
    def _ys(self) -> Floats:
        return self.y_of(np.array([scale.positions for scale in self.scales]).T)

    @property
    def _label_width(self) -> float:
        return (self.width() - 2 * SIDE) / max(len(self.scales) - 1, 1) - 8

    def _position_at(self, event: QMouseEvent) -> float:
        return min(max(1 - (event.position().y() - TOP) / self._length, -OVERHANG), 1 + OVERHANG)

    def _show_picture(self, picture: QImage) -> None:
        self._picture = picture
        self.update()

    def _paint_axis(self, painter: QPainter, x: float, scale: Scale) -> None:
        colours, length = self.colours, self._length
        pen = QPen(QColor(colours.faint), 1)
        if scale is self.coloured_by:
            gradient, stops = QLinearGradient(x, TOP + length, x, TOP), ramp(colours)
            for number, colour in enumerate(stops):
                gradient.setColorAt(number / (len(stops) - 1), colour)
            pen = QPen(gradient, 5, c=Qt.PenCapStyle.RoundCap)
        painter.setPen(pen)
        painter.drawLine(QLineF(x, TOP, x, TOP + length))
        if brush := self.brushes.get(scale.title):
            painter.setPen(QColor(colours.accent))
            painter.setBrush(faded(colours.accent, 0.25))
            top, bottom = sorted(self.y_of(np.array(brush)).tolist())
            painter.drawRoundedRect(QRectF(x - 7, top, 14, bottom - top), 3, 3)
        self._paint_heading(painter, x, scale)
        self._paint_ticks(painter, x, scale)

    def _paint_heading(self, painter: QPainter, x: float, scale: Scale) -> None:
        """A long title goes on in a second line, from the slash or dot nearest its middle."""
        title, metrics = scale.title[:300], painter.fontMetrics()
        cuts = [match.end() for match in re.finditer(r"[/._(]", title)]
        cut = min(cuts, key=lambda cut: abs(2 * cut - len(title)), default=len(title))
        cut = cut if metrics.horizontalAdvance(title) > self._label_width else len(title)
        is_focused = self.hasFocus() and scale is self.scale_along(0, 1)
        ink = self.colours.accent if is_focused else self.colours.text
        if is_focused:
            painter.fillRect(QRectF(x - 10, TOP - 12, 20, 2), QColor(ink))
        for number, text in enumerate([title[:cut], f"{title[cut:]} {'(log)' * (scale.kind is ScaleKind.LOG)}"]):
            width = min(metrics.horizontalAdvance(text) + 2, self._label_width)
            left = min(max(x - width / 2, 4), self.width() - width - 4)
            area = QRectF(left, 6 + number * metrics.height(), width, metrics.height())
            self.write(painter, area, text, ink, _Align.AlignHCenter)

    def _paint_ticks(self, painter: QPainter, x: float, scale: Scale) -> None:
        colours, line, length = self.colours, painter.fontMetrics().height(), self._length
        ticks = spaced_ticks(scale, length, line * 1.3)
        is_last = scale is self.scales[-1]
        room = SIDE - 12 if is_last or scale is self.scales[0] else self._label_width - 12
        for position, text in ticks:
            y = float(self.y_of(position))
            painter.setPen(QColor(colours.muted))
            painter.drawLine(QLineF(x - 3, y, x + 3, y))
            inward = scale is self.scales[0] and scale.kind is ScaleKind.CATEGORICAL
            width = self._label_width / 2 if inward else room
            area = QRectF(x + 10 if is_last or inward else x - 10 - width, y - line / 2, width, line)
            self.write(
                painter, area, text, colours.text, _Align.AlignLeft if is_last or inward else _Align.AlignRight, True
            )
        if np.isnan(scale.positions).any():
            below = QRectF(x - 40, float(self.y_of(np.nan)) + 3, 80, line)
            self.write(painter, below, "missing", colours.muted, _Align.AlignHCenter)
