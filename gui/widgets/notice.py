"""A line that must not be missed, with the way out beside it."""

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QHBoxLayout, QWidget

from ..shell.theme import SPACE
from .controls import command_button
from .labels import Label


class Notice(QWidget):
    def __init__(self, action: QAction, button_text: str) -> None:
        super().__init__()
        self.label = Label(tone="warning", wrap=True)
        self.button = command_button(action)
        self.button.setText(button_text)
        card = QFrame()
        card.setObjectName("card")
        row = QHBoxLayout(card)
        row.setContentsMargins(SPACE, SPACE // 2, SPACE, SPACE // 2)
        row.addWidget(self.label, 1)
        row.addWidget(self.button)
        frame = QHBoxLayout(self)
        frame.setContentsMargins(SPACE // 2, 0, SPACE // 2, SPACE // 2)
        frame.addWidget(card)
        self.hide()

    def set_message(self, text: str, with_button: bool = True) -> None:
        """With no text, it hides."""
        self.label.setText(text)
        self.button.setVisible(with_button)
        self.setVisible(bool(text))
