"""The tree of runs: a tick box in the run's colour, its name, last step, age and return, its problems and status."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QItemSelection, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTreeWidget, QTreeWidgetItem

from ....core.analysis.diagnosis.health import HealthState
from ....core.workspace.run_tree import Branch, RunOrder
from ...shell.context import Shell
from ...widgets.controls import ICON_SIZE
from .chips import BOX_WIDTH, ChipDelegate
from .rows import RIGHT, Cells, RunColumn, RunItem, cells_of, run_ids_under

ORDERS = {
    RunColumn.NAME: RunOrder.NAME,
    RunColumn.STEP: RunOrder.STEP,
    RunColumn.AGE: RunOrder.NEWEST,
    RunColumn.RETURN: RunOrder.SCORE,
}
_WIDEST_TEXTS = {RunColumn.RETURN: "-8.88k", RunColumn.STEP: "8.88M", RunColumn.AGE: "888d"}
ICON_WIDTH, CELL_PADDING, INDENT = 24, 11, 12
LEAST_NAME_WIDTH = 130
"""Folders' names need room too, and the runs in them are indented."""
MOST_NAME_LETTERS = 26
"""Longer names are cut before the columns give way."""


class RunTree(QTreeWidget):
    order_picked = Signal(object)

    def __init__(self, shell: Shell) -> None:
        super().__init__(columnCount=len(RunColumn))
        self.setUniformRowHeights(True)
        self.setAccessibleName("Runs")
        self._shell, self._selection = shell, shell.workspace.selection
        self.items: dict[str, RunItem] = {}
        self.folded: set[str] = set()
        self._cells: dict[str, Cells] = {}
        self._shape: list[tuple[str, int]] = []
        self._held: Sequence[Branch] | None = None
        """A new order or shape of the rows, which waits until the pointer has left."""
        self._current_id: str | None = None
        self._name_width, self._order = 0, RunOrder.NAME
        self._names = ChipDelegate(self, shell.theme)
        self.setIconSize(ICON_SIZE)
        self.setIndentation(INDENT)
        self.setItemDelegateForColumn(RunColumn.NAME, self._names)
        self.setExpandsOnDoubleClick(False)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self._set_up_header()
        self.itemSelectionChanged.connect(self._highlight_selected)
        self.itemCollapsed.connect(lambda item: self.folded.add(item.branch.key))
        self.itemExpanded.connect(lambda item: self.folded.discard(item.branch.key))

    @property
    def selected_branches(self) -> list[Branch]:
        return [_branch_of(item) for item in self.selectedItems()]

    def show_branches(self, tops: Sequence[Branch], asked_for: bool) -> None:
        """Unless the user `asked_for` them, rows do not trade places under the pointer."""
        branches = [branch for top in tops for branch in top.walk()]
        shape = [(branch.key, len(branch.children)) for branch in branches]
        self._held = None
        if shape != self._shape and (asked_for or not self.underMouse() or set(shape) != set(self._shape)):
            self._shape = shape
            with QSignalBlocker(self):
                self._rebuild(tops, keep_place=not asked_for)
        else:
            self._held = tops if shape != self._shape else None
            for branch in branches:
                self.items[branch.key].branch = branch
        longest = max(
            (branch.label for branch in branches if not branch.children or not branch.root), key=len, default=""
        )
        name_width = max(self.fontMetrics().horizontalAdvance(longest[:MOST_NAME_LETTERS]), LEAST_NAME_WIDTH)
        if asked_for or not (self._name_width and self.underMouse()):
            self._name_width = name_width
        elif name_width != self._name_width:
            self._held = tops  # rows might change their height
        self.refresh()

    def show_order(self, order: RunOrder, reverse: bool) -> None:
        self._order = order
        for column, each in ORDERS.items():
            rises = (each in (RunOrder.NAME, RunOrder.NEWEST)) != reverse
            title = "Run" if column is RunColumn.NAME else column.name.title()
            self.headerItem().setText(column, title + ("↑" if rises else "↓") * (each is order))

    def refresh(self) -> None:
        self._cells = {}
        self._fit_columns()
        with QSignalBlocker(self):
            self._show_highlight()
        self.viewport().update()
        current = self._shell.workspace.current
        if current and current.id in self.items:
            if current.id != self._current_id and self._selection.current_id:
                self.scrollToItem(self.items[current.id])
            self._current_id = current.id

    def toggle(self, branches: Sequence[Branch]) -> None:
        run_ids = [run_id for branch in branches for run_id in run_ids_under(branch)]
        self._selection.show(run_ids, shown=not self._selection.hidden.isdisjoint(run_ids))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not self._toggle_if_on_box(event):
            super().mousePressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if not self._toggle_if_on_box(event):
            super().mouseDoubleClickEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:
            self.toggle(self.selected_branches)
        elif event.key() == Qt.Key.Key_Escape:
            self.clearSelection()
        else:
            super().keyPressEvent(event)

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        if self._held:
            self.show_branches(self._held, asked_for=False)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def _set_up_header(self) -> None:
        header = self.header()
        header.setObjectName("compact")
        header.setStretchLastSection(False)
        header.setSectionsMovable(False)
        header.setSectionsClickable(True)
        header.setMinimumSectionSize(ICON_WIDTH)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        header.setSectionResizeMode(RunColumn.NAME, QHeaderView.ResizeMode.Stretch)
        header.sectionClicked.connect(self._pick_order)
        self.setHeaderLabels([""] * len(RunColumn))
        for column in _WIDEST_TEXTS:
            self.headerItem().setTextAlignment(column, RIGHT)

    def _pick_order(self, column: int) -> None:
        if order := ORDERS.get(RunColumn(column)):
            self.order_picked.emit(order)

    def _fit_columns(self) -> None:
        """Where the numbers have no room beside the names, they stand below them. What no run has takes none."""
        workspace, advance = self._shell.workspace, self.fontMetrics().horizontalAdvance
        runs = workspace.runs.values()
        icons = {
            RunColumn.PROBLEMS: workspace.problems or workspace.cancelled_roots or any(run.problems for run in runs),
            RunColumn.STATUS: any(run.status for run in runs)
            or any(it.state is not HealthState.IDLE or it.non_finite for it in workspace.diagnoses.health.values()),
        }
        widths = {column: ICON_WIDTH for column, is_used in icons.items() if is_used}
        numbers = {
            column: max(advance(text), advance(self.headerItem().text(column))) + CELL_PADDING
            for column, text in _WIDEST_TEXTS.items()
        }
        needed = sum((widths | numbers).values()) + self._name_width + BOX_WIDTH + 2 * INDENT
        is_narrow = needed > self.width()
        widths |= {it: width for it, width in numbers.items() if not is_narrow or ORDERS[it] is self._order}
        if is_narrow != self._names.has_captions:
            self._names.has_captions = is_narrow
            self.doItemsLayout()
        for column in list(RunColumn)[1:]:
            self.setColumnHidden(column, column not in widths)
            if column in widths:
                self.setColumnWidth(column, widths[column])

    def _toggle_if_on_box(self, event: QMouseEvent) -> bool:
        point = event.position().toPoint()
        item = self.itemAt(point)
        if not item or event.button() != Qt.MouseButton.LeftButton:
            return False
        on_box = 0 <= point.x() - self.visualRect(self.indexFromItem(item)).left() <= ICON_SIZE.width() + 8
        if on_box:
            self.toggle([_branch_of(item)])
        return on_box

    def _rebuild(self, tops: Sequence[Branch], keep_place: bool) -> None:
        """With `keep_place`, a list that is scrolled keeps its first row in sight as runs arrive above it."""
        scrolled = self.verticalScrollBar().value()
        current, first = (item and _branch_of(item).key for item in (self.currentItem(), self.itemAt(0, 0)))
        self.clear()
        self.items, self._cells = {}, {}
        self.addTopLevelItems([self._make_item(top) for top in tops])
        self.expandAll()
        for key in self.folded & self.items.keys():
            self.items[key].setExpanded(False)
        if current in self.items:
            self.setCurrentItem(self.items[current], RunColumn.NAME, self.selectionModel().SelectionFlag.NoUpdate)
        self.doItemsLayout()
        self.verticalScrollBar().setValue(scrolled if keep_place else 0)
        if keep_place and scrolled and first in self.items:
            self.scrollToItem(self.items[first], QAbstractItemView.ScrollHint.PositionAtTop)

    def _make_item(self, branch: Branch) -> RunItem:
        item = self.items[branch.key] = RunItem(branch, self._cells_of)
        if branch.children:
            item.addChildren([self._make_item(child) for child in branch.children])
        return item

    def _cells_of(self, branch: Branch) -> Cells:
        if branch.key not in self._cells:
            self._cells[branch.key] = cells_of(self._shell, branch, self.font())
        return self._cells[branch.key]

    def _selected_run_ids(self) -> set[str]:
        return {run_id for branch in self.selected_branches for run_id in run_ids_under(branch)}

    def _show_highlight(self) -> None:
        highlighted = self._selection.highlighted & self.items.keys()
        if highlighted != self._selected_run_ids():
            rows, flags = QItemSelection(), self.selectionModel().SelectionFlag
            for run_id in highlighted:
                rows.select(*(self.indexFromItem(self.items[run_id], end) for end in (0, len(RunColumn) - 1)))
            self.selectionModel().select(rows, flags.ClearAndSelect)

    def _highlight_selected(self) -> None:
        run_ids, item = self._selected_run_ids(), self.currentItem()
        candidates = [*(_branch_of(item).run_ids if item else ()), self._selection.current_id, *sorted(run_ids)]
        self._selection.highlight(run_ids, next((run_id for run_id in candidates if run_id in run_ids), None))


def _branch_of(item: QTreeWidgetItem) -> Branch:
    assert isinstance(item, RunItem)
    return item.branch
