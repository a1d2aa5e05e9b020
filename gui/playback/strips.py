"""Strips that span the episode, and move the playhead when clicked or dragged. The seek bar is one."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap, QResizeEvent
from PySide6.QtWidgets import QToolTip, QWidget

from ...core.episodes.highlights import Highlight, HighlightKind
from ...core.episodes.playback import Playhead
from ...core.runs import Floats
from ..shell.theme import SPACE, Theme, faded
from ..widgets.labels import tooltip
from .glyphs import GLYPH_HEIGHT, paint_glyph

WIDEST_STEM = 4
"""Rewards that stand closer than this are drawn touching, since uneven gaps between them would look like a pattern."""


class Strip(QWidget):
    """Draws one value a frame. A drag with Shift marks a range."""

    def __init__(self, theme: Theme, playhead: Playhead, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.theme, self.playhead = theme, playhead
        self.values: Floats = np.empty(0)
        self.colour = QColor()
        self._marking_from: int | None = None
        self._traced_for = playhead.count
        self._backdrop = QPixmap()
        self._backdrop_appearance: tuple[object, ...] = ()
        playhead.changed.connect(self._repaint)

    def show_values(self, values: Floats) -> None:
        self.values = values
        self.retrace()

    def retrace(self) -> None:
        self._traced_for, self._backdrop_appearance = self.playhead.count, ()
        self.trace()
        self.update()

    def trace(self) -> None:
        """Works out what depends on the values and the size alone, so that playing does not."""

    def paint_backdrop(self, painter: QPainter) -> None:
        """All that stays while the playhead moves. It is kept as a picture."""

    def paint_playhead(self, painter: QPainter, x: float) -> None:
        """The rest."""

    def x_of(self, frame: float | Floats) -> Floats:
        return cast(Floats, SPACE + np.asarray(frame) / max(self.playhead.count - 1, 1) * (self.width() - 2 * SPACE))

    def frame_at(self, x: float) -> int:
        return round((x - SPACE) / max(self.width() - 2 * SPACE, 1) * (self.playhead.count - 1))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.retrace()

    def paintEvent(self, event: QPaintEvent) -> None:
        appearance = (
            self.theme.colours,
            self.colour,
            self.playhead.marked,
            self.playhead.looping,
            self.devicePixelRatioF(),
        )
        if appearance != self._backdrop_appearance:
            self._backdrop, self._backdrop_appearance = self._new_backdrop(), appearance
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._backdrop)
            self.paint_playhead(painter, float(self.x_of(self.playhead.frame)))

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

    def _new_backdrop(self) -> QPixmap:
        ratio = self.devicePixelRatioF()
        backdrop = QPixmap((self.size() + QSize(1, 1)) * ratio)  # or rounding might leave an edge unpainted
        backdrop.setDevicePixelRatio(ratio)
        backdrop.fill(self.theme.colours.window)
        with QPainter(backdrop) as painter:
            painter.setFont(self.font())
            self.paint_backdrop(painter)
        return backdrop

    def _repaint(self) -> None:
        if self._traced_for != self.playhead.count:
            self.retrace()
        self.update()


class SeekBar(Strip):
    """Its values are the rewards: gains rise from the rail and losses hang from it. Marks stand above."""

    HEIGHT, REACH = 46, 10
    MIDDLE = 30
    GRIP = 5
    """How many pixels from a mark a click still finds it."""

    def __init__(self, theme: Theme, playhead: Playhead) -> None:
        super().__init__(theme, playhead, "Seek bar")
        self.setFixedHeight(self.HEIGHT)
        self._gains: list[QLineF] = []
        self._losses: list[QLineF] = []
        self.marks: Sequence[Highlight] = ()
        self._glyphs: dict[tuple[HighlightKind, int], float] = {}

    def show_marks(self, marks: Sequence[Highlight]) -> None:
        self.marks = marks
        self.retrace()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            frame = self._marked_frame_near(event.x())
            lines = [mark.text for mark in self.marks if mark.frame == frame]
            QToolTip.showText(event.globalPos(), tooltip("\n".join(lines and [f"Frame {frame}", *lines])), self)
            return True
        return super().event(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        frame = self._marked_frame_near(event.position().x())
        if frame is not None and event.position().y() <= GLYPH_HEIGHT and not event.modifiers():
            self.playhead.seek(frame)

    def trace(self) -> None:
        rewards = np.nan_to_num(self.values, posinf=0, neginf=0)
        heights = rewards / (np.abs(rewards).max(initial=0) or 1) * self.REACH
        columns = self.x_of(np.arange(len(rewards), dtype=float)).astype(int)
        self._gains, self._losses = (self._stems(columns, heights * sign, sign) for sign in (1, -1))
        places = ((mark.kind, float(self.x_of(mark.frame))) for mark in self.marks)
        self._glyphs = {(kind, int(x // 3)): x for kind, x in sorted(places, key=lambda place: place[0].value)}

    def paint_backdrop(self, painter: QPainter) -> None:
        colours = self.theme.colours
        self.paint_marked(painter, GLYPH_HEIGHT, self.HEIGHT - 2)
        for stems, colour in (self._gains, colours.good), (self._losses, colours.bad):
            painter.setPen(QPen(faded(colour, 0.5), 1))
            painter.drawLines(stems)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for (kind, _), place in self._glyphs.items():
            paint_glyph(painter, kind, place, colours)
        self._paint_rail(painter, self.width() - SPACE, QColor(colours.border))

    def paint_playhead(self, painter: QPainter, x: float) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._paint_rail(painter, x, self.colour)
        if self.playhead.count:
            painter.setPen(QPen(QColor(self.theme.colours.window), 2))
            painter.setBrush(QColor(self.theme.colours.text))
            painter.drawEllipse(QPointF(x, self.MIDDLE), 6.5, 6.5)

    def _paint_rail(self, painter: QPainter, end: float, colour: QColor) -> None:
        painter.setPen(QPen(colour, 4, c=Qt.PenCapStyle.RoundCap))
        painter.drawLine(QLineF(SPACE, self.MIDDLE, end, self.MIDDLE))

    def _marked_frame_near(self, x: float) -> int | None:
        gaps = {mark.frame: abs(float(self.x_of(mark.frame)) - x) for mark in self.marks}
        return min((frame for frame in gaps if gaps[frame] <= self.GRIP), key=gaps.__getitem__, default=None)

    def _stems(self, columns: np.ndarray, heights: Floats, sign: int) -> list[QLineF]:
        """The tallest in each column of pixels, so that a lone reward in a long episode shows."""
        gap = np.diff(columns).max(initial=1)
        width = gap if gap <= WIDEST_STEM else WIDEST_STEM - 1
        tallest = np.zeros(columns.max(initial=0) + width)
        for offset in range(width):
            np.maximum.at(tallest, columns + offset - width // 2, heights)
        rail = self.MIDDLE - 3 * sign
        return [QLineF(x, rail, x, rail - sign * max(tallest[x], 1.5)) for x in np.flatnonzero(tallest).tolist()]
