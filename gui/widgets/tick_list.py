"""A list of values to tick."""

from collections.abc import Iterable, Mapping
from typing import Generic, TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem

Value = TypeVar("Value")


class TickList(Generic[Value], QListWidget):
    """Ticks outlast a change of what is on offer."""

    def __init__(self, name: str, ticked: Iterable[Value]) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setUniformItemSizes(True)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.ticked = dict.fromkeys(ticked)
        self._offered: list[Value] = []
        self.itemChanged.connect(self._note)

    def offer(self, titles: Mapping[Value, str]) -> None:
        self.clear()
        self._offered = list(titles)
        for value, title in titles.items():
            item = QListWidgetItem(title)
            item.setCheckState(Qt.CheckState.Checked if value in self.ticked else Qt.CheckState.Unchecked)
            self.addItem(item)

    def tick_all(self, ticked: bool) -> None:
        for row in range(self.count()):
            self.item(row).setCheckState(Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked)

    def _note(self, item: QListWidgetItem) -> None:
        if item.checkState() == Qt.CheckState.Checked:
            self.ticked[self._offered[self.row(item)]] = None
        else:
            self.ticked.pop(self._offered[self.row(item)], None)
