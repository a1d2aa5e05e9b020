"""Named values at one frame, in as many columns as fit."""

from collections.abc import Sequence
from math import ceil

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QImage, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QWidget

from ....core.episodes.frame_signals import SignalValue
from ...shell.theme import SPACE, Theme, faded

PICTURE_SIDE = 84
WIDEST_NUMBER = "-0.0000000"
"""With four significant digits."""
_Align = Qt.AlignmentFlag


class Readout(QWidget):
    """Painted rather than made of labels, since all of it changes with every frame."""

    def __init__(self, theme: Theme, title: str, picture_side: int = PICTURE_SIDE) -> None:
        super().__init__()
        self.setAccessibleName(title)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self._theme, self._picture_side = theme, picture_side
        self.readings: Sequence[SignalValue] = ()
        self.pictures: Sequence[QImage] = ()
        self.colour = QColor()
        self._pitch = self.fontMetrics().height() + 6
        self._cells: list[QRect] = []
        self._frames: list[QRect] = []
        self._laid_out_for: object = None

    def show_readings(self, readings: Sequence[SignalValue], pictures: Sequence[QImage] = ()) -> None:
        self.readings, self.pictures = readings, pictures
        if (contents := ([reading.name for reading in readings], len(pictures))) != self._laid_out_for:
            self._laid_out_for = contents
            self.setVisible(bool(readings or pictures))
            self._lay_out()
        self.update()

    def start_afresh(self) -> None:
        """Within an episode it only grows, so that what is under it stays still."""
        self.setFixedHeight(0)
        self._laid_out_for = None

    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.size().width() != event.oldSize().width():
            self.start_afresh()
            self._lay_out()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(event.rect(), QColor(self._theme.colours.window))
            painter.setPen(QColor(self._theme.colours.muted))
            painter.drawText(QRect(SPACE, 0, self.width(), self._pitch), _Align.AlignVCenter, self.accessibleName())
            for picture, frame in zip(self.pictures, self._frames, strict=True):
                size = picture.size().scaled(frame.size(), Qt.AspectRatioMode.KeepAspectRatio)
                painter.drawImage(QRect(frame.topLeft(), size), picture)
            for reading, cell in zip(self.readings, self._cells, strict=True):
                if cell.intersects(event.rect()):
                    self._paint_reading(painter, reading, cell)

    def _lay_out(self) -> None:
        measure = self.fontMetrics().horizontalAdvance
        narrowest = max((measure(reading.name) for reading in self.readings), default=0) + measure(WIDEST_NUMBER)
        self._frames = self._grid(len(self.pictures), self._picture_side, self._picture_side, self._pitch)
        top = self._frames[-1].bottom() + 3 if self._frames else self._pitch
        self._cells = self._grid(len(self.readings), narrowest + 3 * SPACE, self._pitch, top)
        bottom = self._cells[-1].bottom() if self._cells else top
        if bottom + SPACE > self.maximumHeight():
            self.setFixedHeight(bottom + SPACE)

    def _grid(self, count: int, narrowest: int, height: int, top: int) -> list[QRect]:
        room = self.width() - 2 * SPACE + 2
        columns = max(min(room // narrowest, count), 1)
        columns = ceil(count / ceil(count / columns)) if count else 1  # as many rows, but evenly filled
        places = (divmod(number, columns) for number in range(count))
        width = room // columns
        return [QRect(SPACE + column * width, top + row * height, width - 2, height - 2) for row, column in places]

    def _paint_reading(self, painter: QPainter, reading: SignalValue, cell: QRect) -> None:
        colours = self._theme.colours
        painter.fillRect(cell, QColor(colours.surface))
        if reading.share is not None and reading.share > 0:
            bar = QRectF(cell.x(), cell.y(), cell.width() * min(reading.share, 1), cell.height())
            painter.fillRect(bar, faded(self.colour, 0.45) if reading.stands_out else faded(colours.muted, 0.2))
        font = QFont(self.font())
        font.setBold(reading.stands_out)
        painter.setFont(font)
        if reading.stands_out:
            painter.fillRect(QRect(cell.x(), cell.y(), 2, cell.height()), self.colour)
        inside = cell.adjusted(6, 0, -6, 0)
        painter.setPen(QColor(colours.text))
        painter.drawText(inside, _Align.AlignVCenter | _Align.AlignRight, reading.text)
        room = inside.width() - painter.fontMetrics().horizontalAdvance(reading.text) - 4
        painter.setPen(QColor(colours.text if reading.stands_out else colours.muted))
        name = painter.fontMetrics().elidedText(reading.name, Qt.TextElideMode.ElideMiddle, room)
        painter.drawText(inside, _Align.AlignVCenter, name)
