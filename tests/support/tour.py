"""The README's recording: the window at some moments, each with a caption, and a pointer that glides to clicks."""

import io

import numpy as np
from PIL import Image
from PySide6.QtCore import QBuffer, QPointF, QRect, Qt
from PySide6.QtGui import QColor, QFont, QImage, QPainter, QPen, QPolygonF
from PySide6.QtWidgets import QDialog

WIDTH, CAPTION_HEIGHT = 1120, 52
GLIDE_FRAMES, GLIDE_S = 8, 0.04
ARROW = QPolygonF([QPointF(*it) for it in [(0, 0), (0, 22), (5.5, 17), (9, 25), (13, 23), (9.5, 15.5), (16, 15.5)]])


class Tour:
    """Without a `path` it does nothing."""

    def __init__(self, window, path):
        self._window, self._path, self._frames = window, path, []
        self._caption, self._pointer = "", QPointF(window.rect().center())

    def show(self, caption=None, seconds=2.5):
        self._caption = caption or self._caption
        if self._path:
            self._frames.append((self._picture(), round(1000 * seconds)))

    def point_at(self, widget, point=None):
        """Of a click that is to follow."""
        start = self._pointer
        end = QPointF(self._window.mapFromGlobal(widget.mapToGlobal(point or widget.rect().center())))
        for share in np.sin(np.linspace(0, np.pi / 2, GLIDE_FRAMES + 1)[1:]) ** 2:
            self._pointer = start + (end - start) * share
            self.show(seconds=GLIDE_S)
        self.show(seconds=0.4)

    def save(self):
        pictures, durations = zip(*self._frames, strict=True)
        # One palette for all, or what stands still would flicker and be stored again.
        stills = [picture for picture, duration in self._frames if duration > 1000]
        palette = Image.fromarray(np.vstack(stills)).quantize(255, Image.Quantize.FASTOCTREE)
        first, *rest = (picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in pictures)
        first.save(self._path, save_all=True, append_images=rest, duration=durations, loop=0, optimize=True)

    def _picture(self):
        window, colours = self._window, self._window.shell.theme.colours
        image = QImage(window.width(), window.height() + CAPTION_HEIGHT, QImage.Format.Format_RGB32)
        image.fill(QColor(colours.raised))
        with QPainter(image) as painter:
            painter.drawPixmap(0, 0, window.grab())
            for dialog in filter(QDialog.isVisible, window.findChildren(QDialog)):
                corner = window.mapFromGlobal(dialog.mapToGlobal(dialog.rect().topLeft()))
                painter.fillRect(window.rect(), QColor(0, 0, 0, 110))
                painter.drawPixmap(corner, dialog.grab())
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(QFont(window.font().family(), 16, QFont.Weight.DemiBold))
            painter.setPen(QColor(colours.text))
            strip = QRect(0, window.height(), window.width(), CAPTION_HEIGHT)
            painter.drawText(strip, Qt.AlignmentFlag.AlignCenter, self._caption)
            painter.setPen(QPen(QColor("black"), 1.5))
            painter.setBrush(QColor("white"))
            painter.drawPolygon(ARROW.translated(self._pointer))
        image.scaledToWidth(WIDTH, Qt.TransformationMode.SmoothTransformation).save(buffer := QBuffer(), "BMP")
        return Image.open(io.BytesIO(buffer.data().data())).convert("RGB")
