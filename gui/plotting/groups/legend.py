"""Which colour is which group."""

from collections.abc import Sequence

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from ...shell.theme import SPACE
from ...widgets.labels import tooltip

MOST_ROWS = 2
"""On a laptop. A taller window has one more for each `PIXELS_A_ROW`."""
PIXELS_A_ROW = 300
WIDEST_ENTRY = 340


class Legend(QListWidget):
    """As high as its rows need, up to a few; beyond that it scrolls."""

    picked = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Groups")
        self.setFlow(QListWidget.Flow.LeftToRight)
        self.setWrapping(True)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setIconSize(QSize(10, 10))
        self.setStyleSheet("QListWidget { background: transparent; border: none; }")
        self.entries: Sequence[tuple[str, QColor]] = ()
        self._is_held = False
        self.itemClicked.connect(lambda item: self.picked.emit(self.row(item)))

    def show_entries(self, entries: Sequence[tuple[str, QColor]], tooltips: Sequence[str], hold: bool = False) -> None:
        """With `hold` it keeps its height."""
        was_held, self._is_held = self._is_held, hold
        if not hold:
            self.setVisible(bool(entries))
        if entries == self.entries and hold == was_held:
            return
        self.entries, current = entries, self.currentRow()
        self.clear()
        for (text, colour), whole in zip(entries, tooltips, strict=False):
            item = QListWidgetItem(text, self)
            item.setData(Qt.ItemDataRole.DecorationRole, colour)
            item.setToolTip(tooltip(whole))
            width = min(self.fontMetrics().horizontalAdvance(text) + 5 * SPACE, WIDEST_ENTRY)
            item.setSizeHint(QSize(width, self.fontMetrics().height() + SPACE // 2))
        self.setCurrentRow(current)
        self._fit_height()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Space, Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.currentRow() >= 0:
            self.picked.emit(self.currentRow())
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_height()

    def _fit_height(self) -> None:
        if self.count() and not self._is_held:
            rows = max(MOST_ROWS, self.window().height() // PIXELS_A_ROW)
            self.doItemsLayout()
            first, last = (self.visualItemRect(self.item(row)) for row in (0, self.count() - 1))
            self.setFixedHeight(min(last.bottom() + 1 - first.top(), rows * first.height()))
