"""How the cursor's checkpoint differs from another, tensor by tensor."""

import math
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import (
    QAbstractItemView,
    QComboBox,
    QSizePolicy,
    QSplitter,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QVBoxLayout,
    QWidget,
)

from ....core.analysis.weights.changes import TensorChange, compare_weights, difference_map, summary_text
from ....core.base.numbers import rough_text
from ....core.base.progress import Progress
from ....core.episodes.step_labels import place_text
from ....core.formats.checkpoints.opening import open_weights
from ....core.remote.fetching import fetch_files
from ....core.runs import Checkpoint, Run
from ....core.runs.tags import natural_key
from ....core.workspace.checkpoint_pairs import FIRST, PREVIOUS
from ...shell.context import Shell
from ...shell.jobs import LatestJobRunner
from ...shell.theme import SPACE, Theme, faded
from ...widgets.bar import Bar
from ...widgets.controls import Choice
from ...widgets.labels import ElidedLabel, Label, Placeholder
from ...widgets.stack import stack
from ...widgets.table import Index, Table, TableColumn
from .contents import SLOW_TO_READ
from .heat_map import HeatMap
from .tree import shape_text


def _shapes(change: TensorChange) -> str:
    return " → ".join(dict.fromkeys(shape_text(tensor.shape) for tensor in (change.before, change.after) if tensor))


_COLUMNS: list[TableColumn[TensorChange]] = [
    TableColumn("Tensor", lambda row: row.name),
    TableColumn(
        "Relative change",
        lambda row: row.sums.relative_change if row.sums else row.status.value,
        lambda value: value if isinstance(value, str) else rough_text(value),
    ),
    TableColumn("Cosine", lambda row: row.sums and row.sums.cosine, "{:.4f}".format),
    TableColumn("Norm", lambda row: row.sums and row.sums.norm, rough_text),
    TableColumn("Shape", _shapes),
]


class Changes(QWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._runner, self._map_runner = LatestJobRunner(shell.jobs), LatestJobRunner(shell.jobs)
        self._comparison = shell.workspace.checkpoint_comparison
        self._comparison.baseline_changed.connect(self._forget_pair)
        self.pair: tuple[Path, Path] | None = None
        self._shown: tuple[Run, Checkpoint] | None = None
        self._selected = ""
        self._map: tuple[TensorChange, NDArray[np.float32]] | None = None
        self.chooser = Choice[Path | str]("Compare with", {}, self._choose)
        self.chooser.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.chooser.setMinimumContentsLength(18)
        self.summary = ElidedLabel(tone="muted")
        self.summary.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.summary.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.table = Table[TensorChange]("Changes", key=lambda row: row.name)
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.table.horizontalHeader().setStretchLastSection(True)
        self._bars = _Bars(self.table, shell.theme)
        self.table.setItemDelegateForColumn(1, self._bars)
        self.table.picked.connect(self._pick)
        self.legend, self.heat_map = ElidedLabel(tone="muted"), HeatMap(shell.theme)
        self.heat_map.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.heat_map.setMinimumHeight(70)
        below = QWidget()
        column = QVBoxLayout(below)
        column.setContentsMargins(*[SPACE] * 4)
        column.addWidget(self.legend, 0, Qt.AlignmentFlag.AlignTop)
        column.addWidget(self.heat_map, 1)
        self._splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        self._splitter.addWidget(self.table)
        self._splitter.addWidget(below)
        self._splitter.setSizes([6000, 4000])
        self.placeholder = Placeholder()
        since = Label(" Since ", tone="muted")
        bar = Bar(since, self.chooser, shell.commands.action("weights.file"), self.summary)
        stack(self, bar, self._splitter, self.placeholder, stretched=[self._splitter, self.placeholder])
        shell.theme.changed.connect(self._draw_map)

    def show_checkpoint(self, run: Run, checkpoint: Checkpoint) -> None:
        self._shown = run, checkpoint
        titles: dict[Path | str, str] = {PREVIOUS: PREVIOUS, FIRST: FIRST}
        titles |= {each.file: place_text(each, "sentence") for each in run.checkpoints}
        titles.setdefault(self._comparison.baseline, self._comparison.baseline_title)
        self.chooser.offer(titles)
        self.chooser.show_value(self._comparison.baseline)
        before, _ = pair = self._comparison.files(run, checkpoint)
        if pair == self.pair:
            return
        self.pair = pair
        self._runner.cancel()
        self._map_runner.cancel()
        if before == checkpoint.file:
            self._set_message("Pick another checkpoint above to see how it differs from this one.")
        else:
            self._set_message("Not compared yet." if (checkpoint.parameters or 0) > SLOW_TO_READ else "")
            self.table.show_rows([], _COLUMNS)
            self._explain("")
            work = partial(_compare, pair)
            self._runner.run(
                work, self._list, self._set_message, f"Comparing {before.name} with {checkpoint.file.name}"
            )

    def _forget_pair(self) -> None:
        self.pair = None

    def _choose(self, baseline: Path | str) -> None:
        if self._shown:
            elsewhere = f"{self._shown[0].name}, {self.chooser.currentText()}"
            comparison = self._comparison
            comparison.set_baseline(
                baseline, comparison.baseline_title if baseline == comparison.baseline else elsewhere
            )
            self.show_checkpoint(*self._shown)

    def _set_message(self, text: str) -> None:
        self.placeholder.set_message(text)
        self.summary.setText("")
        self._splitter.setVisible(not text)

    def _list(self, changes: list[TensorChange]) -> None:
        self._set_message("" if changes else "These checkpoints hold no tensors that can be read.")
        sizes = [change.sums.relative_change for change in changes if change.sums]
        self._bars.longest = max(filter(math.isfinite, sizes), default=0.0)
        self.table.show_rows(changes, _COLUMNS)
        if changes:
            self.summary.setText(summary_text(changes))
            matrices = (change for change in changes if change.sums and len(change.shape) > 1)
            shown = next((change for change in changes if change.name == self._selected), next(matrices, changes[0]))
            self.table.select_keys([shown.name])
            self._show_tensor(shown)

    def _pick(self, change: TensorChange) -> None:
        self._selected = change.name
        self._show_tensor(change)

    def _show_tensor(self, change: TensorChange) -> None:
        self._map_runner.cancel()
        if change.before and change.after and change.sums and change.after.size:
            work = partial(difference_map, change.before, change.after)
            self._map_runner.run(work, partial(self._take_map, change), self._explain, f"Reading {change.name}")
        else:
            self._explain(change.problem or f"{change.name} is {'empty' if change.sums else change.status}")

    def _explain(self, text: str) -> None:
        self._map = None
        self.legend.setText(text)
        self.heat_map.hide()

    def _take_map(self, change: TensorChange, cells: NDArray[np.float32]) -> None:
        self._map = change, cells
        self._draw_map()

    def _draw_map(self) -> None:
        if self._map:
            change, cells = self._map
            reach = rough_text(float(abs(cells[np.isfinite(cells)]).max(initial=0)))
            scale = f"-{reach} (blue) to +{reach} (amber)" if cells.any() else "no change"
            self.legend.setText(f"{change.name}: {scale}")
            rows = change.shape[0] if len(change.shape) > 1 else 1
            self.heat_map.show()
            self.heat_map.show_cells(cells, rows, math.prod(change.shape) // rows)


class _Bars(QStyledItemDelegate):
    def __init__(self, table: Table[TensorChange], theme: Theme) -> None:
        super().__init__(table)
        self._table, self._theme = table, theme
        self.longest = 0.0

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        sums, colours = self._table.rows[index.row()].sums, self._theme.colours
        if sums and (change := sums.relative_change):
            bar = QRectF(option.rect).adjusted(2, 4, -2, -4)
            bar.setWidth(bar.width() * (change / self.longest if math.isfinite(change) else 1))
            painter.fillRect(bar, faded(colours.bad if math.isnan(change) else colours.accent, 0.3))


def _compare(pair: tuple[Path, Path], progress: Progress) -> list[TensorChange]:
    fetch_files(pair, progress)
    before, after = (open_weights(path, progress) for path in pair)
    return sorted(compare_weights(before, after, progress), key=_rank)


def _rank(change: TensorChange) -> tuple[float, list[str | float]]:
    """What is missing or broken comes first, then the largest change."""
    size = change.sums.relative_change if change.sums else math.nan
    return -math.inf if math.isnan(size) else -size, natural_key(change.name)
