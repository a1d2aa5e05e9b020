"""A picture that zooms and pans, with sharp pixels."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QTextOption, QWheelEvent
from PySide6.QtWidgets import QWidget

from ...core.formats.video.source import Frame
from ..shell.theme import SPACE, Theme, faded

MOST_ZOOM = 64.0
ZOOM_STEP = 2**0.5
PAN_SHARE = 0.2


def as_image(frame: Frame) -> QImage:
    height, width, _ = frame.shape
    view = QImage(np.ascontiguousarray(frame).data, width, height, 3 * width, QImage.Format.Format_RGB888)
    return view.convertToFormat(QImage.Format.Format_RGB32)  # which Qt scales twice as fast


class PictureView(QWidget):
    """The wheel zooms about the pointer, a drag pans, and a double click fits. Zoom outlasts pictures of one size."""

    def __init__(self, theme: Theme, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(120, 90)
        self._theme = theme
        self.frame: Frame | None = None
        self.message = ""
        self.zoom = 1.0
        """1 fits the picture into the view."""
        self._image = QImage()
        self._centre = QPointF()
        """The point of the picture that is in the middle of the view."""
        self._grip = QPointF()

    def show_frame(self, frame: Frame) -> None:
        size = self._image.size()
        self.frame, self.message, self._image = frame, "", as_image(frame)
        if size != self._image.size():
            self.fit()
        self.update()

    def show_message(self, message: str) -> None:
        """In place of the picture."""
        self.frame, self.message = None, message
        self.update()

    def picture_rect(self) -> QRectF:
        """Where the whole picture lies, in the view's coordinates."""
        size = QSizeF(self._image.size()) * self._scale
        corner = QRectF(self.rect()).center() - self._centre * self._scale
        left, top = _placed(corner.x(), size.width(), self.width()), _placed(corner.y(), size.height(), self.height())
        return QRectF(QPointF(left, top), size)

    def fit(self) -> None:
        self.zoom_by(0)

    def zoom_by(self, factor: float, about: QPointF | None = None) -> None:
        about = QRectF(self.rect()).center() if about is None else about
        pixel = self._pixel_at(about)
        self.zoom = min(max(self.zoom * factor, 1.0), MOST_ZOOM)
        self.setCursor(Qt.CursorShape.OpenHandCursor if self.zoom > 1 else Qt.CursorShape.ArrowCursor)
        self._bring(pixel, about)

    def pan(self, right: int, up: int) -> None:
        middle = QRectF(self.rect()).center()
        self._bring(self._pixel_at(middle + QPointF(right * self.width(), -up * self.height()) * PAN_SHARE), middle)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_by(ZOOM_STEP ** (event.angleDelta().y() / 120), event.position())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._grip = self._pixel_at(event.position())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._bring(self._grip, event.position())

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.zoom_by(0 if self.zoom > 1 else 4, event.position())
        self.mousePressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, inside = self._theme.colours, QRectF(self.rect()).adjusted(SPACE, SPACE, -SPACE, -SPACE)
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(colours.raised))
            if self.frame is None:
                painter.setPen(QColor(colours.muted))
                layout = QTextOption(Qt.AlignmentFlag.AlignCenter)
                layout.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
                painter.drawText(inside, self.message, layout)
                return
            # Thin lines would vanish from a picture that is shrunk without smoothing.
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, self._scale * self.devicePixelRatioF() < 1)
            painter.drawImage(self.picture_rect(), self._image)
            if self.zoom > 1:
                text = f" {self._scale:.0%} "
                badge = painter.boundingRect(inside, Qt.AlignmentFlag.AlignRight, text)
                painter.fillRect(badge, faded(colours.surface, 0.85))
                painter.drawText(badge, text)

    @property
    def _scale(self) -> float:
        width, height = max(self._image.width(), 1), max(self._image.height(), 1)
        return self.zoom * min(self.width() / width, self.height() / height)

    def _pixel_at(self, point: QPointF) -> QPointF:
        return (point - self.picture_rect().topLeft()) / self._scale

    def _bring(self, pixel: QPointF, to: QPointF) -> None:
        self._centre = pixel + (QRectF(self.rect()).center() - to) / self._scale
        self.update()


def _placed(start: float, length: float, room: float) -> float:
    """Centred where it fits, and otherwise leaving no gap at either end."""
    return (room - length) / 2 if length <= room else min(max(start, room - length), 0)
