"""Labels on which users' text stays text."""

import html
from typing import Literal

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QVBoxLayout, QWidget

from ..shell.context import Tone
from ..shell.theme import SPACE


def tooltip(text: str) -> str:
    """Qt guesses whether a tooltip is HTML, so make it so."""
    return f"<p style='white-space: pre-wrap'>{html.escape(text)}</p>" if text else ""


def restyle(widget: QWidget, name: str, value: str | bool) -> None:
    """Sets a property that the style sheet selects by, which Qt does not notice by itself."""
    if (widget.property(name) or None) != (value or None):  # unset looks like False
        widget.setProperty(name, value)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


class Label(QLabel):
    def __init__(
        self, text: str = "", tone: Tone = "", kind: Literal["", "title", "headline"] = "", wrap: bool = False
    ) -> None:
        super().__init__(text, wordWrap=wrap, textFormat=Qt.TextFormat.PlainText)
        if wrap:
            self.setMinimumWidth(1)  # or one long name would widen its panel for good
        self.setProperty("kind", kind)
        self.setProperty("tone", tone)

    def set_tone(self, tone: Tone) -> None:
        restyle(self, "tone", tone)


class ElidedLabel(Label):
    """Gives way in the middle where there is no room, and has the whole text as its tooltip."""

    gives_way = Qt.TextElideMode.ElideMiddle

    def setText(self, text: str) -> None:
        if text != self.text():
            super().setText(text)
            self.setToolTip(tooltip(text))

    def minimumSizeHint(self) -> QSize:
        margins = self.contentsMargins()
        return QSize(0, margins.top() + self.fontMetrics().height() + margins.bottom())

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        text = self.fontMetrics().elidedText(" ".join(self.text().splitlines()), self.gives_way, area.width())
        with QPainter(self) as painter:
            painter.drawText(area, self.alignment(), text)


class LiveLabel(ElidedLabel):
    """For text that keeps changing. It asks for no width: QLabel's `setText` has the whole window laid out anew."""

    _text = ""

    def text(self) -> str:
        return self._text

    def setText(self, text: str) -> None:
        if text != self._text:
            self._text = text
            self.setAccessibleDescription(text)
            self.setToolTip(tooltip(text))
            self.update()


class Placeholder(QWidget):
    """Stands where there is nothing to show, and says why. Buttons may be added to `column`."""

    def __init__(self, text: str = "") -> None:
        super().__init__()
        self.label = Label(text, tone="muted", wrap=True)
        self.label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.column = QVBoxLayout()
        self.column.setSpacing(SPACE)
        self.column.addWidget(self.label)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(*[2 * SPACE] * 4)
        layout.addStretch()
        layout.addLayout(self.column)
        layout.addStretch()

    def set_message(self, text: str) -> None:
        """With no text, it hides."""
        self.label.setText(text)
        self.setVisible(bool(text))
