"""Tells a first-time user, under the first plot that has them, what the dots and triangles are."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QFrame, QHBoxLayout, QPushButton

from ...core.runs import Checkpoint
from ..shell.context import Shell
from ..shell.theme import SPACE
from ..widgets.labels import Label
from .grid import PlotGrid

NAME = "marks"
TEXT = "●  Dots are episodes\n▲  Triangles are checkpoints\nClick one to open it"


class MarksHint(QFrame):
    """It lies over the grid, so that nothing moves when it comes or goes."""

    def __init__(self, shell: Shell, grid: PlotGrid) -> None:
        super().__init__(grid)
        self.setObjectName("palette")
        self.hide()
        self._shell, self._grid = shell, grid
        self._is_begun = False
        self.button = QPushButton("Got it")
        self.button.setObjectName("small")
        self.button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.button.clicked.connect(self.dismiss)
        row = QHBoxLayout(self)
        row.setContentsMargins(*[SPACE] * 4)
        row.addWidget(Label(TEXT))
        row.addWidget(self.button, 0, Qt.AlignmentFlag.AlignTop)
        grid.cards_moved.connect(self.place)

    def place(self) -> None:
        if not (self._is_begun or NAME in self._shell.hints_to_show):
            return
        grid = self._grid
        cards = [card for card in grid.cards.values() if card.graph.marks and card.isVisible()]
        cards.sort(key=lambda card: (card.y(), card.x()))
        # Best where there are dots to point at.
        card = max(
            cards,
            key=lambda it: sum(not isinstance(mark.item, Checkpoint) for mark in it.graph.marks) > 1,
            default=None,
        )
        self.setVisible(card is not None)
        if card:
            self._is_begun = True
            self._shell.hints_to_show.discard(NAME)
            self.adjustSize()
            corner = card.mapTo(grid, QPoint(card.width() - self.width() - SPACE, card.height() - 2))
            self.move(max(corner.x(), 0), max(min(corner.y(), grid.height() - self.height() - 6 * SPACE), 0))
            self.raise_()

    def dismiss(self) -> None:
        self._is_begun = False
        self.hide()
