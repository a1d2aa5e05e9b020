"""A checkpoint's tensors, nested by the parts of their names."""

import math
import re
from collections.abc import Mapping

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QColor, QIcon
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from ....core.analysis.weights.statistics import TensorStatistics
from ....core.base.numbers import number_text
from ....core.formats.checkpoints.tensor import StoredTensor
from ...shell.theme import SPACE, Theme
from ...widgets.labels import tooltip

TITLES = "Tensor", "Shape", "Type", "Mean", "Std", "Min", "Max"
NARROWEST_COLUMN = 56
_FIRST_NUMBER = TITLES.index("Mean")
_NAME, _LABEL = Qt.ItemDataRole.UserRole, Qt.ItemDataRole.UserRole + 1
_PART = re.compile(r"[^./]*[./]|[^./]+")


def shape_text(shape: tuple[int, ...]) -> str:
    return " × ".join(map(str, shape)) or "scalar"


class TensorTree(QTreeWidget):
    """What is unfolded and selected stays as it is between checkpoints of one model."""

    picked = Signal(str)

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.setAccessibleName("Tensors")
        self.setHeaderLabels(TITLES)
        self.setUniformRowHeights(True)
        self.setIndentation(14)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.header().setStretchLastSection(False)
        self.header().setDefaultSectionSize(self.fontMetrics().horizontalAdvance("-0.000123") + 2 * SPACE)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self._theme = theme
        self.rows: dict[str, QTreeWidgetItem] = {}
        self._faults: dict[QTreeWidgetItem, set[str]] = {}
        _align_numbers(self.headerItem())
        self.currentItemChanged.connect(self._pick)
        theme.changed.connect(self._show_faults)

    def clear_values(self) -> None:
        """The names stay, and with them what is folded."""
        for faults in self._faults.values():
            faults.clear()
        self._show_faults()
        self._faults = {}
        for row in self.rows.values():
            for column in range(1, len(TITLES)):
                row.setText(column, "")

    def show_tensors(self, tensors: Mapping[str, StoredTensor], selected: str) -> None:
        self.clear_values()
        is_new = list(tensors) != list(self.rows)
        with QSignalBlocker(self):
            if is_new:
                self._grow(list(tensors))
            for name, tensor in tensors.items():
                for column, text in enumerate((shape_text(tensor.shape), tensor.dtype), 1):
                    self.rows[name].setText(column, text)
            if selected in self.rows and is_new:
                self.setCurrentItem(self.rows[selected])
        if is_new:
            for column in range(1, _FIRST_NUMBER):
                self.setColumnWidth(column, max(self.sizeHintForColumn(column) + 2 * SPACE, NARROWEST_COLUMN))

    def show_statistics(self, name: str, summary: TensorStatistics) -> None:
        for column, value in enumerate((summary.mean, summary.std, summary.min, summary.max), _FIRST_NUMBER):
            self.rows[name].setText(column, "–" if math.isnan(value) else number_text(value, 3))
        for fault, count in ("NaN", summary.nan_count), ("inf", summary.inf_count):
            if count:
                self.flag(name, fault)

    def flag(self, name: str, fault: str) -> None:
        """Also on the rows above it, where a fold would hide it."""
        row: QTreeWidgetItem | None = self.rows[name]
        while row is not None:
            self._faults.setdefault(row, set()).add(fault)
            self._show_fault(row)
            row = row.parent()

    def _grow(self, names: list[str]) -> None:
        self.clear()
        self.rows = {}
        branches = {"": self.invisibleRootItem()}
        for name in names:
            *parts, last = _PART.findall(name) or [""]
            path = ""
            for part in parts:
                if path + part not in branches:
                    branches[path + part] = _row(branches[path], part[:-1])
                path += part
            self.rows[name] = row = _row(branches[path], last)
            row.setData(0, _NAME, name)
            row.setToolTip(0, tooltip(name))
            _align_numbers(row)
        self.expandAll()

    def _show_faults(self) -> None:
        for row in self._faults:
            self._show_fault(row)

    def _show_fault(self, row: QTreeWidgetItem) -> None:
        faults, label, bad = sorted(self._faults[row]), row.data(0, _LABEL), self._theme.colours.bad
        row.setText(0, f"{label}  ({', '.join(faults)})" if faults else label)
        row.setIcon(0, self._theme.icon("warning", bad) if faults else QIcon())
        row.setData(0, Qt.ItemDataRole.ForegroundRole, QColor(bad) if faults else None)

    def _pick(self, row: QTreeWidgetItem | None) -> None:
        if row is not None and (name := row.data(0, _NAME)) is not None:
            self.picked.emit(name)


def _row(parent: QTreeWidgetItem, label: str) -> QTreeWidgetItem:
    row = QTreeWidgetItem(parent, [label])
    row.setData(0, _LABEL, label)
    return row


def _align_numbers(row: QTreeWidgetItem) -> None:
    for column in range(_FIRST_NUMBER, len(TITLES)):
        row.setTextAlignment(column, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
