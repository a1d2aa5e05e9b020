"""A table that sorts numbers as numbers, aligns them right, and copies as text."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Generic, TypeVar

import numpy as np
from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QModelIndex,
    QPersistentModelIndex,
    QSignalBlocker,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QContextMenuEvent, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QAbstractItemView, QApplication, QHeaderView, QMenu, QTableView

from ...core.analysis.figures.markup import as_latex, as_markdown, rows_as_text
from ...core.analysis.seeds.bands import true_spans
from ...core.base.numbers import number_text
from ...core.runs.tags import natural_key
from ..shell.focus import ARROWS
from ..shell.menus import temporary_menu
from .labels import tooltip

Row = TypeVar("Row")
Index = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
WIDEST_COLUMN = 280


def cell_text(value: Any) -> str:
    return number_text(value) if _is_number(value) else str(value)


@dataclass(frozen=True)
class TableColumn(Generic[Row]):
    title: str
    value: Callable[[Row], Any]
    """What it sorts and copies by. None is an empty cell, which sorts last."""
    text: Callable[[Any], str] = cell_text
    swatch: Callable[[Row], QColor] | None = None
    whole: Callable[[Row], str] | None = None
    """Where the value is a short name: the whole one, for the tooltip and for CSV."""


class RowsModel(Generic[Row], QAbstractTableModel):  # Generic first: Qt's classes would skip its `__init_subclass__`
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.columns: Sequence[TableColumn[Row]] = ()
        self.rows: Sequence[Row] = ()

    def rowCount(self, parent: Index | None = None) -> int:
        return 0 if parent and parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index | None = None) -> int:
        return 0 if parent and parent.isValid() else len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal or not 0 <= section < len(self.columns):
            return None
        column = self.columns[section]
        if role == _Role.TextAlignmentRole:
            # A title on the right, as numbers are, would lie under the sorting arrow.
            has_numbers = any(_is_number(column.value(row)) for row in _sample(self.rows))
            return Qt.AlignmentFlag.AlignCenter if has_numbers else _LEFT
        if role == _Role.ToolTipRole:
            return tooltip(column.title)
        return column.title if role == _Role.DisplayRole else None

    def data(self, index: Index, role: int = _Role.DisplayRole) -> Any:
        if not index.isValid():
            return None
        column, row = self.columns[index.column()], self.rows[index.row()]
        if role == _Role.DecorationRole:
            return column.swatch and column.swatch(row)
        if role not in (_Role.DisplayRole, _Role.ToolTipRole, _Role.TextAlignmentRole):
            return None
        if (value := column.value(row)) is None:
            return None
        if role == _Role.TextAlignmentRole:
            return _RIGHT if _is_number(value) else _LEFT
        if role == _Role.ToolTipRole:
            return tooltip((column.whole(row) if column.whole else column.text(value))[:2000])
        return column.text(value)


class Table(Generic[Row], QTableView):
    """Rows are any objects, told apart by `key`. Sorting, selection and scrolling survive new rows."""

    picked = Signal(object)
    """The user moved to this row."""

    def __init__(self, name: str, key: Callable[[Row], Hashable]) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.setAccessibleName(name)
        self.setAlternatingRowColors(True)
        self._key = key
        self._unsorted: Sequence[Row] = ()
        self._showing = False
        self._column = 0
        """Where the keys are. Qt forgets its current cell whenever the rows change."""
        self.rows_model = RowsModel[Row](self)
        self.setModel(self.rows_model)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setIconSize(QSize(10, 10))
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 10)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorShown(True)
        header.setSortIndicatorClearable(True)
        header.sortIndicatorChanged.connect(self._sort_again)
        self.rows_model.modelReset.connect(self._return_to_column)

    @property
    def current_column(self) -> int:
        """Without the focus, the first in view, so that selecting a row does not scroll sideways."""
        column = self._column if self.window().focusWidget() is self else self.columnAt(0)
        return max(min(column, self.rows_model.columnCount() - 1), 0)

    @property
    def rows(self) -> Sequence[Row]:
        """In the order shown."""
        return self.rows_model.rows

    @property
    def selected_rows(self) -> list[Row]:
        spans = self.selectionModel().selection().toList()
        return [
            self.rows[row] for row in sorted({row for span in spans for row in range(span.top(), span.bottom() + 1)})
        ]

    def show_rows(self, rows: Sequence[Row], columns: Sequence[TableColumn[Row]]) -> None:
        model, header = self.rows_model, self.horizontalHeader()
        old_titles, titles = ([column.title for column in each] for each in (model.columns, columns))
        section = header.sortIndicatorSection()
        sorted_by = old_titles[section] if 0 <= section < len(old_titles) else None
        section = titles.index(sorted_by) if sorted_by in titles else -1
        self._unsorted = rows
        if section >= 0:
            rows = _sorted(rows, columns[section], header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder)
        if titles == old_titles and list(map(self._key, rows)) == list(map(self._key, model.rows)):
            model.rows, model.columns = rows, columns
            if rows and columns:
                model.dataChanged.emit(model.index(0, 0), model.index(len(rows) - 1, len(columns) - 1))
            return
        selected, had_rows = [self._key(row) for row in self.selected_rows], bool(model.rows)
        scrolled = self.horizontalScrollBar().value(), self.verticalScrollBar().value()
        widths = {title: self.columnWidth(position) for position, title in enumerate(old_titles) if had_rows}
        model.beginResetModel()
        model.rows, model.columns = rows, columns
        model.endResetModel()
        with QSignalBlocker(header):
            header.setSortIndicator(section, header.sortIndicatorOrder())
        for position, column in enumerate(columns):
            self.setColumnWidth(position, max(widths.get(column.title, 0), self._fitting_width(column)))
        self.select_keys(selected, scroll=False)
        self.updateGeometries()
        self.horizontalScrollBar().setValue(scrolled[0])
        self.verticalScrollBar().setValue(scrolled[1])

    def select_keys(self, keys: Sequence[Hashable], scroll: bool = True) -> None:
        """Selects without `picked`."""
        wanted, selection = set(keys), self.selectionModel()
        if wanted == {self._key(row) for row in self.selected_rows}:
            return
        self._showing = True
        self.setAutoScroll(scroll)
        selection.clear()
        model, ranges = self.rows_model, QItemSelection()
        parts = true_spans(np.array([self._key(row) in wanted for row in self.rows], bool))
        for part in parts:
            ranges.select(model.index(part.start, 0), model.index(part.stop - 1, model.columnCount() - 1))
        selection.select(ranges, selection.SelectionFlag.Select)
        if parts:
            last = model.index(parts[-1].stop - 1, self.current_column)
            selection.setCurrentIndex(last, selection.SelectionFlag.NoUpdate)
        self.setAutoScroll(True)
        self._showing = False

    def toggle_sorting(self, order: Qt.SortOrder) -> None:
        """By the current column. Asked for again, it goes back to the table's own order."""
        header, column = self.horizontalHeader(), self.current_column
        again = (header.sortIndicatorSection(), header.sortIndicatorOrder()) == (column, order)
        header.setSortIndicator(-1 if again else column, order)

    def fit_column(self) -> None:
        self.resizeColumnToContents(self.current_column)

    def cells(self, rows: Sequence[Row]) -> list[list[object]]:
        """The titles, then the values of these rows."""
        columns = self.rows_model.columns
        values = [column.whole or column.value for column in columns]
        return [[column.title for column in columns], *([value(row) for value in values] for row in rows)]

    def add_copy_actions(self, menu: QMenu) -> None:
        """They copy the selected rows where there are several, else the whole table."""
        rows = self.selected_rows if len(self.selected_rows) > 1 else self.rows
        writers: dict[str, Callable[[], str]] = {
            "CSV": lambda: rows_as_text(self.cells(rows)),
            "Markdown": lambda: as_markdown(*self._as_shown(rows)),
            "LaTeX": lambda: as_latex(*self._as_shown(rows)),
        }
        for name, write in writers.items():
            action = menu.addAction(f"Copy {'the table' if rows is self.rows else 'these rows'} as {name}")
            action.triggered.connect(lambda _=False, write=write: QApplication.clipboard().setText(write()))

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = temporary_menu(self)
        self.add_copy_actions(menu)
        menu.popup(event.globalPos())

    def currentChanged(self, current: Index, previous: Index) -> None:
        super().currentChanged(current, previous)
        if current.isValid():
            self._column = current.column()

    def selectionChanged(self, selected: QItemSelection, deselected: QItemSelection) -> None:
        super().selectionChanged(selected, deselected)
        if not self._showing and selected.count():
            self.picked.emit(self.rows[selected.last().bottom()])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            QApplication.clipboard().setText(rows_as_text(self.cells(self.selected_rows or self.rows), "\t"))
        elif right := ARROWS.get(event.key(), (0, 0))[0]:
            self._go_to_column(self.current_column + right)  # Qt would select the row as well
        else:
            super().keyPressEvent(event)

    def _go_to_column(self, column: int) -> None:
        index, selection = self.rows_model.index(max(self.currentIndex().row(), 0), column), self.selectionModel()
        if index.isValid():
            selection.setCurrentIndex(index, selection.SelectionFlag.NoUpdate)

    def _return_to_column(self) -> None:
        if self.hasFocus():
            self.setAutoScroll(False)
            self._go_to_column(self.current_column)
            self.setAutoScroll(True)

    def _as_shown(self, rows: Sequence[Row]) -> tuple[list[list[str]], list[bool]]:
        """The text of the cells, and which columns hold numbers."""
        columns = self.rows_model.columns
        values = [[column.value(row) for column in columns] for row in rows]
        texts = [
            ["" if value is None else column.text(value) for column, value in zip(columns, row, strict=True)]
            for row in values
        ]
        titles = [column.title for column in columns]
        return [titles, *texts], [any(_is_number(row[place]) for row in values) for place in range(len(columns))]

    def _sort_again(self) -> None:
        self.show_rows(self._unsorted, self.rows_model.columns)

    def _fitting_width(self, column: TableColumn[Row]) -> int:
        texts = [column.text(value)[:80] for row in _sample(self.rows) if (value := column.value(row)) is not None]
        measure = self.fontMetrics().horizontalAdvance
        cells = measure(max(texts, key=len, default="")) + (44 if column.swatch else 24)
        return min(max(cells, measure(column.title) + 36), WIDEST_COLUMN)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _sample(rows: Sequence[Row]) -> Sequence[Row]:
    return rows[:: len(rows) // 30 + 1]


def _sorted(rows: Sequence[Row], column: TableColumn[Row], descending: bool) -> list[Row]:
    filled, empty = [], []
    for row in rows:
        value = column.value(row)
        if value is None or (isinstance(value, float) and math.isnan(value)):
            empty.append(row)
        else:
            filled.append(((0, value, []) if _is_number(value) else (1, 0, natural_key(str(value))), row))
    return [row for _, row in sorted(filled, key=lambda pair: pair[0], reverse=descending)] + empty
