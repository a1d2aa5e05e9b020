"""The search tree, which stays open where the user opened it while its numbers change."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from ....core.index_search.expressions.notation import token_text
from ....core.index_search.expressions.tree import Tokens
from ....core.index_search.search.tree import Branch
from ...widgets.labels import tooltip

_TOKENS = Qt.ItemDataRole.UserRole
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class SearchTreeView(QTreeWidget):
    """Only open branches have items, the most visited first."""

    chosen = Signal(str)
    """The beginning of an expression was chosen, with a double click or Enter."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Search tree")
        self.setHeaderLabels(["Tree", "Visits", "Mean"])
        self.headerItem().setToolTip(2, "The mean score of the simulations that came this way. Repeats earn nothing.")
        self.setUniformRowHeights(True)
        self.setIndentation(12)
        self.setExpandsOnDoubleClick(False)
        self.setTextElideMode(Qt.TextElideMode.ElideLeft)
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for column, widest in (1, "8,888,888"), (2, "Mean"):
            self.setColumnWidth(column, self.fontMetrics().horizontalAdvance(widest) + 18)
            self.headerItem().setTextAlignment(column, _RIGHT)
        self._below: dict[Tokens, list[tuple[Tokens, int, float]]] = {}
        self._names: Sequence[str] = ()
        self._open: set[Tokens] = set()
        self.itemExpanded.connect(self._take_opening)
        self.itemCollapsed.connect(lambda item: self._open.discard(_tokens_of(item)))
        self.itemActivated.connect(lambda item: self.chosen.emit(item.text(0)))

    def show_branches(self, branches: Sequence[Branch], names: Sequence[str]) -> None:
        paths: list[Tokens] = []
        self._below, self._names = {}, names
        for parent, token, visits, mean in branches:
            paths.append((*paths[parent], token) if parent >= 0 else (token,))
            self._below.setdefault(paths[-1][:-1], []).append((paths[-1], visits, mean))
        current = self.currentItem()
        self._fill(self.invisibleRootItem(), (), _tokens_of(current) if current else None)

    def _take_opening(self, item: QTreeWidgetItem) -> None:
        if (path := _tokens_of(item)) not in self._open:
            self._open.add(path)
            self._fill(item, path, None)

    def _fill(self, parent: QTreeWidgetItem, path: Tokens, current: Tokens | None) -> None:
        """Items keep their places and change their contents, so that the view does not scroll."""
        branches = sorted(self._below.get(path, ()), key=lambda branch: -branch[1])
        while parent.childCount() > len(branches):
            parent.takeChild(parent.childCount() - 1)
        policies = QTreeWidgetItem.ChildIndicatorPolicy
        for place, (tokens, visits, mean) in enumerate(branches):
            item = parent.child(place) or QTreeWidgetItem(parent)
            text = " ".join(token_text(token, self._names) for token in tokens)
            for column, cell in enumerate((text, f"{visits:,}", f"{mean:.3f}")):
                item.setText(column, cell)
                if column:
                    item.setTextAlignment(column, _RIGHT)
            item.setData(0, _TOKENS, " ".join(map(str, tokens)))
            item.setToolTip(0, tooltip(text))
            item.setChildIndicatorPolicy(
                policies.ShowIndicator if tokens in self._below else policies.DontShowIndicator
            )
            if tokens in self._open:
                self._fill(item, tokens, current)
            item.setExpanded(tokens in self._open)
            if tokens == current and item is not self.currentItem():
                self.setAutoScroll(False)
                self.setCurrentItem(item)
                self.setAutoScroll(True)


def _tokens_of(item: QTreeWidgetItem) -> Tokens:
    return tuple(map(int, item.data(0, _TOKENS).split()))
