"""One hparam against one metric, a dot for each run."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from msgspec import Struct
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen

from ....core.analysis.hparams.brushing import OVERHANG
from ....core.analysis.hparams.importance import most_important
from ....core.analysis.hparams.scales import Scale, ScaleKind, medians, scale_of, sidesteps
from ....core.base.numbers import counted
from ....core.base.progress import Progress
from ....core.runs import Floats
from ...shell.context import Shell
from ...shell.theme import faded
from .chart import REACH, HparamChart, spaced_ticks
from .page import HparamsPage, PageData, narrow_choice

LEFT, TOP, RIGHT, BOTTOM = 68, 34, 16, 48
_Align = Qt.AlignmentFlag


class ScatterChart(HparamChart):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell, "Scatter plot")
        self._box: tuple[QPointF, QPointF] | None = None

    @property
    def is_dragging(self) -> bool:
        return self._box is not None

    @property
    def points(self) -> Floats:
        """In pixels, a row for each run. NaN where it lacks either value."""
        if not self.scales:
            return np.full((len(self.runs), 2), np.nan)
        across, up = (scale.positions for scale in self.scales)
        return np.column_stack([self._x_of(across) + sidesteps(across) * self._slot, self._y_of(up)])

    def row_at(self, point: QPointF) -> int | None:
        distances = np.nan_to_num(np.hypot(*(self.points - [point.x(), point.y()]).T), nan=np.inf)
        return int(distances.argmin()) if distances.min(initial=np.inf) <= REACH else None

    def scale_at(self, point: QPointF) -> Scale | None:
        below = point.y() > self._area.bottom()
        return self.scale_along(below, not below) if below or point.x() < LEFT else None

    def scale_along(self, right: int, up: int) -> Scale | None:
        return self.scales[bool(up)] if self.scales else None

    def step_sideways(self, direction: int) -> None:
        self.step_along(self.scales[0], direction)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._box = event.position(), event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._box:
            self._box, self.hovered = (self._box[0], event.position()), None
            self.update()
        else:
            self.hover(event.position())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if not self._box:
            return
        box, self._box = QRectF(self._box[0], event.position()).normalized(), None
        if box.width() + box.height() < REACH:
            self.pick(event)
        else:
            self.highlight(np.array([box.contains(x, y) for x, y in np.nan_to_num(self.points, nan=-1e9).tolist()]))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(self.colours.surface))
            if not self.scales:
                return
            self._paint_axes(painter)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._paint_dots(painter)
            if self._box or self.brushes:
                painter.setPen(QColor(self.colours.accent))
                painter.setBrush(faded(self.colours.accent, 0.15))
                painter.drawRect(QRectF(*self._box) if self._box else self._brushed_area)
            self.paint_card(painter)

    @property
    def _area(self) -> QRectF:
        return QRectF(self.rect()).adjusted(LEFT, TOP, -RIGHT, -BOTTOM)

    @property
    def _brushed_area(self) -> QRectF:
        """A brush that reaches the end of its scale goes on to the edge of the plot."""
        ends = np.array([sorted(self.brushes.get(scale.title, (-1, 2))) for scale in self.scales])
        across, up = np.where(ends <= -OVERHANG, -100, np.where(ends >= 1 + OVERHANG, 100, ends))
        (left, right), (bottom, top) = self._x_of(across).tolist(), self._y_of(up).tolist()
        return QRectF(QPointF(left, top), QPointF(right, bottom)) & self._area

    @property
    def _inset(self) -> float:
        """Few values stand nearer the middle, each in a column of its own."""
        across = self.scales[0].positions
        return max(self._area.width() / (2 * max(len(np.unique(across[~np.isnan(across)])), 1)), 18)

    @property
    def _slot(self) -> float:
        """How wide runs with one value may spread."""
        gaps = np.diff(np.unique(self.scales[0].positions)) * (self._area.width() - 2 * self._inset)
        return float(np.fmin.reduce([*gaps * 0.5, 16 + 3 * len(self.runs) ** 0.5]))

    def _x_of(self, positions: Any) -> Any:
        return LEFT + self._inset + positions * (self._area.width() - 2 * self._inset)

    def _y_of(self, positions: Any) -> Any:
        return self._area.bottom() - 12 - positions * (self._area.height() - 24)

    def _paint_axes(self, painter: QPainter) -> None:
        (across, up), area, colours, line = self.scales, self._area, self.colours, painter.fontMetrics().height()
        for position, text in spaced_ticks(up, area.height(), 1.5 * line):
            y = round(self._y_of(position))
            painter.setPen(QColor(colours.grid))
            painter.drawLine(QLineF(area.left(), y, area.right(), y))
            self.write(painter, QRectF(2, y - line / 2, LEFT - 8, line), text, colours.muted, _Align.AlignRight)
        longest = max((painter.fontMetrics().horizontalAdvance(text[:60]) for _, text in across.ticks), default=0)
        length = area.width() - 2 * self._inset
        room = min(longest + 12, max(area.width() / max(len(across.ticks), 1) - 1, 70))
        for position, text in spaced_ticks(across, length, room):
            x = round(self._x_of(position))
            painter.setPen(QColor(colours.grid))
            painter.drawLine(QLineF(x, area.top(), x, area.bottom()))
            label = QRectF(x - room / 2 + 3, area.bottom() + 4, room - 6, line)
            self.write(painter, label, text, colours.muted, _Align.AlignHCenter)
        titles = [scale.title + " (log)" * (scale.kind is ScaleKind.LOG) for scale in self.scales]
        below = QRectF(area.left(), area.bottom() + 8 + line, area.width(), line)
        self.write(painter, below, titles[0], colours.text, _Align.AlignHCenter)
        self.write(painter, QRectF(10, 8, self.width() - 20, line), titles[1], colours.text, _Align.AlignLeft)

    def _paint_dots(self, painter: QPainter) -> None:
        points, highlighted = self.points.tolist(), self.highlighted
        lit = highlighted if highlighted.any() else ~highlighted
        radius = 4.5 if len(points) <= 200 else 3
        painter.setPen(Qt.PenStyle.NoPen)
        inks = {number: faded(colour, 0.85) for number, colour in enumerate(self.colours.runs)}
        numbers, dim = self.shell.workspace.colours.in_use, faded(self.colours.muted, 0.25)
        for row in np.argsort(lit, kind="stable").tolist():
            x, y = points[row]
            if not math.isnan(x + y):
                painter.setBrush(inks[numbers.get(self.runs[row].id, 0) % len(inks)] if lit[row] else dim)
                painter.drawEllipse(QPointF(x, y), radius, radius)
        painter.setPen(QPen(QColor(self.colours.text), 1.6, c=Qt.PenCapStyle.RoundCap))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        half = self._slot / 2 + 6
        for position, median in medians(*(scale.positions for scale in self.scales)):
            x, y = self._x_of(position), self._y_of(median)
            painter.drawLine(QLineF(x - half, y, x + half, y))
        if self.hovered is not None:
            painter.drawEllipse(QPointF(*points[self.hovered]), radius + 2, radius + 2)


class ScatterPageState(Struct):
    key: str = ""
    kinds: dict[str, ScaleKind] = {}


_Scaled = tuple[PageData, list[Scale]]


class ScatterPage(HparamsPage[_Scaled]):
    name, title, command_title = "scatter", "Scatter", "Scatter plot of an hparam"

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self.chart = ScatterChart(shell)
        self.chart.kind_picked.connect(self._pick_kind)
        self.across = narrow_choice("Hparam along the x axis", self.plot_against, 18)
        self.controls = [self.across]
        self._key = ""
        self._kinds: dict[str, ScaleKind] = {}
        self.lay_out(self.chart)

    def plot_against(self, key: str) -> None:
        self._key = key
        self.changed.emit()

    def work(self) -> Callable[[PageData, Progress], _Scaled]:
        return partial(_scales, self._key, dict(self._kinds))

    def show_result(self, result: _Scaled) -> None:
        data, scales = result
        hparam_table = data.hparam_table
        self.across.offer(
            {key: key for key in sorted(hparam_table.hparams, key=lambda key: key not in hparam_table.differing)}
        )
        self.chart.show_scales(hparam_table.runs, scales)
        self.explain_emptiness("" if scales else "This needs runs with an hparam and a metric.")
        if scales:
            self._key = self._key or scales[0].title * bool(hparam_table.differing)
            self.across.show_value(scales[0].title)
            lacking = int(np.isnan(scales[0].positions + scales[1].positions).sum())
            shown = counted(len(hparam_table.runs) - lacking, "run")
            sentences = [f"{shown}. To highlight some, drag a box or press Shift and an arrow."]
            sentences += [f"Left out, for want of a value: {lacking:,}."] * bool(lacking)
            if medians(*(scale.positions for scale in scales)):
                sentences.append("Runs that share a value stand side by side, with a bar at their median.")
            self.caption.setText(" ".join(sentences))

    def show_selection(self) -> None:
        self.chart.redraw()

    def state(self) -> ScatterPageState:
        return ScatterPageState(self._key, dict(self._kinds))

    def restore(self, state: ScatterPageState) -> None:
        self._key, self._kinds = state.key, state.kinds

    def _pick_kind(self, title: str, kind: str) -> None:
        self._kinds[title] = ScaleKind(kind)
        self.changed.emit()


def _scales(key: str, kinds: Mapping[str, ScaleKind], data: PageData, progress: Progress) -> _Scaled:
    hparams = data.hparam_table.hparams
    if not (hparams and data.metric):
        return data, []
    if key not in hparams:
        (key,) = most_important(data.varying or hparams, data.scores, 1, progress)
    columns = (key, hparams[key]), (data.metric.title, data.scores)
    return data, [scale_of(title, values, kinds.get(title)) for title, values in columns]
