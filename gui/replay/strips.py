"""The seek bar and the small plots: strips that span the episode, and move the playhead when clicked or dragged."""

import numpy as np
from pyqtgraph.functions import arrayToQPolygonF
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF, QResizeEvent
from PySide6.QtWidgets import QWidget

from ...core.analysis.reduction import Pyramid
from ...core.base.numbers import number_text
from ...core.library.playback import Playhead
from ...core.runs import Floats
from ..plotting.themed import small_font
from ..shell.theme import SPACE, Theme, faded

WIDEST_STEM = 4
"""Rewards that stand closer than this are drawn touching, since uneven gaps between them would look like a pattern."""


class Strip(QWidget):
    """Draws one value a frame. A drag with Shift marks a range."""

    def __init__(self, theme: Theme, playhead: Playhead, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.theme, self.playhead = theme, playhead
        self.values: Floats = np.empty(0)
        self.colour = QColor()
        self._marking_from: int | None = None
        playhead.changed.connect(self._repaint)

    def show_values(self, values: Floats) -> None:
        self.values = values
        self.trace()
        self.update()

    def trace(self) -> None:
        """Works out what depends on the values and the size alone, so that playing does not."""

    def x_of(self, frame: float | Floats) -> Floats:
        return SPACE + np.asarray(frame) / max(self.playhead.count - 1, 1) * (self.width() - 2 * SPACE)

    def frame_at(self, x: float) -> int:
        return round((x - SPACE) / max(self.width() - 2 * SPACE, 1) * (self.playhead.count - 1))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.trace()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        marking = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        self._marking_from = self.frame_at(event.position().x()) if marking else None
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton and self.playhead.count:
            self.playhead.seek(self.frame_at(event.position().x()))
            if self._marking_from is not None:
                self.playhead.mark(self._marking_from, self.playhead.frame)

    def paint_marked(self, painter: QPainter, top: float, bottom: float) -> None:
        if marked := self.playhead.marked:
            left, right = float(self.x_of(marked[0])), float(self.x_of(marked[-1]))
            colour = self.theme.colours.accent if self.playhead.looping else self.theme.colours.muted
            painter.fillRect(QRectF(left, top, right - left, bottom - top), faded(colour, 0.18))
            painter.setPen(QPen(QColor(colour), 0))
            painter.drawLines([QLineF(x, top, x, bottom) for x in (left, right)])

    def _repaint(self) -> None:
        self.update()


class SeekBar(Strip):
    """Its values are the rewards: gains rise from the rail and losses hang from it."""

    HEIGHT, REACH = 34, 12

    def __init__(self, theme: Theme, playhead: Playhead) -> None:
        super().__init__(theme, playhead, "Seek bar")
        self.setFixedHeight(self.HEIGHT)
        self._gains: list[QLineF] = []
        self._losses: list[QLineF] = []

    def trace(self) -> None:
        rewards = np.nan_to_num(self.values, posinf=0, neginf=0)
        heights = rewards / (np.abs(rewards).max(initial=0) or 1) * self.REACH
        columns = self.x_of(np.arange(len(rewards), dtype=float)).astype(int)
        self._gains, self._losses = (self._stems(columns, heights * sign, sign) for sign in (1, -1))

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, middle, x = self.theme.colours, self.HEIGHT / 2, float(self.x_of(self.playhead.frame))
        with QPainter(self) as painter:
            self.paint_marked(painter, 2, self.HEIGHT - 2)
            for stems, colour in (self._gains, colours.good), (self._losses, colours.bad):
                painter.setPen(QPen(faded(colour, 0.5), 1))
                painter.drawLines(stems)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for end, ink in (self.width() - SPACE, QColor(colours.border)), (x, self.colour):
                painter.setPen(QPen(ink, 4, c=Qt.PenCapStyle.RoundCap))
                painter.drawLine(QLineF(SPACE, middle, end, middle))
            if self.playhead.count:
                painter.setPen(QPen(QColor(colours.window), 2))
                painter.setBrush(QColor(colours.text))
                painter.drawEllipse(QPointF(x, middle), 6.5, 6.5)

    def _stems(self, columns: np.ndarray, heights: Floats, sign: int) -> list[QLineF]:
        """The tallest in each column of pixels, so that a lone reward in a long episode shows."""
        gap = np.diff(columns).max(initial=1)
        width = gap if gap <= WIDEST_STEM else WIDEST_STEM - 1
        tallest = np.zeros(columns.max(initial=0) + width)
        for offset in range(width):
            np.maximum.at(tallest, columns + offset - width // 2, heights)
        rail = self.HEIGHT / 2 - 3 * sign
        return [QLineF(x, rail, x, rail - sign * max(tallest[x], 1.5)) for x in np.flatnonzero(tallest).tolist()]


class Track(Strip):
    """A small plot, with the value at the playhead beside its title."""

    PLOT_HEIGHT = 30

    def __init__(self, theme: Theme, playhead: Playhead, title: str) -> None:
        super().__init__(theme, playhead, title)
        self._top = self.fontMetrics().height() + SPACE // 2
        self.setFixedHeight(self._top + self.PLOT_HEIGHT + SPACE // 2)
        self._line = QPolygonF()
        self._extent = 0.0, 0.0

    @property
    def value_text(self) -> str:
        frame = self.playhead.frame
        return number_text(self.values[frame], 4) if frame < len(self.values) else "–"

    def trace(self) -> None:
        frames = np.flatnonzero(np.isfinite(self.values))
        line = Pyramid().line(frames.astype(float), self.values[frames])
        x, y = line.reduced(0, len(self.values), self.width())
        self._extent = (float(y.min()), float(y.max())) if len(y) else (0.0, 0.0)
        self._line = arrayToQPolygonF(self.x_of(x), self._y_of(y))

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, frame = self.theme.colours, self.playhead.frame
        area = QRectF(SPACE, self._top, self.width() - 2 * SPACE, self.PLOT_HEIGHT)
        heading = QRectF(SPACE, 2, area.width(), self._top)
        with QPainter(self) as painter:
            painter.drawText(heading, Qt.AlignmentFlag.AlignRight, self.value_text)
            painter.setPen(QColor(colours.muted))
            title = painter.drawText(heading, Qt.AlignmentFlag.AlignLeft, self.accessibleName())
            low, high = (number_text(end, 3) for end in self._extent)
            if low != high:
                painter.setFont(small_font(self.font()))
                painter.setPen(faded(colours.muted, 0.7))
                baseline = title.top() + self.fontMetrics().ascent()
                painter.drawText(QPointF(title.right() + SPACE, baseline), f"{low} to {high}")
            painter.fillRect(area, QColor(colours.surface))
            self.paint_marked(painter, area.top(), area.bottom())
            x = float(self.x_of(frame))
            painter.setPen(QPen(QColor(colours.muted), 0))
            painter.drawLine(QLineF(x, area.top(), x, area.bottom() - 1))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(self.colour, 1))
            painter.drawPolyline(self._line)
            if frame < len(self.values) and np.isfinite(self.values[frame]):
                painter.setBrush(self.colour)
                painter.drawEllipse(QPointF(x, float(self._y_of(self.values[frame]))), 2.5, 2.5)

    def _y_of(self, values: Floats) -> Floats:
        low, high = self._extent
        shares = (values - low) / (high - low) if high > low else np.full_like(values, 0.5, float)
        return self._top + self.PLOT_HEIGHT - 4 - shares * (self.PLOT_HEIGHT - 8)
