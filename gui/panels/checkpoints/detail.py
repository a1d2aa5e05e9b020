"""One tensor's statistics, histogram and heat map."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QGridLayout, QSizePolicy, QWidget

from ....core.analysis.weights.statistics import TensorStatistics, heat_map, histogram, statistics
from ....core.base.numbers import counted, number_text
from ....core.base.progress import Progress
from ....core.formats.checkpoints.tensor import StoredTensor
from ....core.runs import Floats, Ints
from ...plotting.histogram import HistogramPlot
from ...shell.theme import SPACE, Theme
from ...widgets.labels import ElidedLabel, Label
from .heat_map import HeatMap


@dataclass(frozen=True, eq=False)
class TensorSummary:
    """All that is shown of a tensor, which is then let go."""

    summary: TensorStatistics
    bins: tuple[Floats, Ints]
    cells: NDArray[np.float32]
    rows: int

    @classmethod
    def of(cls, tensor: StoredTensor, progress: Progress) -> Self:
        array = tensor.load()
        progress.report(1, 5)
        summary = statistics(array, progress)
        progress.report(2, 5)
        bins = histogram(array, min(max(2 * math.isqrt(array.size), 8), 64), progress)
        progress.report(4, 5)
        return cls(summary, bins, heat_map(array, progress=progress), len(array) if array.ndim > 1 else 1)


class TensorDetail(QWidget):
    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.name = ElidedLabel(kind="title")
        self.facts, self.faults = Label(tone="muted", wrap=True), Label(tone="bad", wrap=True)
        self.histogram, self.heat_map = HistogramPlot(theme), HeatMap(theme)
        self.legend = ElidedLabel(tone="muted")
        self._theme = theme
        self._tensor_summary: TensorSummary | None = None
        self._colour = QColor()
        grid = QGridLayout(self)
        grid.setContentsMargins(*[SPACE] * 4)
        grid.setSpacing(SPACE // 2)
        for row, label in enumerate((self.name, self.facts, self.faults)):
            grid.addWidget(label, row, 0, 1, 2)
        for column, plot in enumerate((self.histogram, self.heat_map)):
            plot.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
            plot.setMinimumHeight(70)
            grid.addWidget(plot, 3, column)
            grid.setColumnStretch(column, 1)
        grid.addWidget(self.legend, 4, 0, 1, 2)
        grid.setRowStretch(3, 1)
        theme.changed.connect(self._draw)

    def show_message(self, name: str, message: str) -> None:
        self._tensor_summary = None
        self._show_texts(name, "", message, "")

    def show_summary(self, name: str, tensor_summary: TensorSummary) -> None:
        self._tensor_summary, summary = tensor_summary, tensor_summary.summary
        measures = [f"{key} {number_text(getattr(summary, key), 4)}" for key in ("mean", "std", "min", "max", "norm")]
        facts = counted(summary.count, "value"), *measures, counted(summary.zero_count, "zero")
        odd = (summary.nan_count, "NaN"), (summary.inf_count, "infinite")
        faults = " and ".join(f"{count:,} {what}" for count, what in odd if count)
        reach = number_text(max(abs(summary.min), abs(summary.max)), 3)
        self._show_texts(
            name,
            " · ".join(fact.replace(" ", "\N{NO-BREAK SPACE}") for fact in facts),
            faults and f"{faults}, left out of the statistics and red in the heat map",
            f"Heat map: blue -{reach} to amber {reach}, first axis down" if summary.norm > 0 else "",
        )

    def set_colour(self, colour: QColor) -> None:
        if colour != self._colour:
            self._colour = colour
            self._draw()

    def _show_texts(self, *texts: str) -> None:
        for label, text in zip((self.name, self.facts, self.faults, self.legend), texts, strict=True):
            label.setText(text)
            label.setVisible(bool(text))
        self._draw()

    def _draw(self) -> None:
        tensor_summary = self._tensor_summary
        for plot in self.histogram, self.heat_map:
            plot.setVisible(bool(tensor_summary and tensor_summary.summary.count))
        if tensor_summary and tensor_summary.summary.count:
            self.histogram.show_bins(*tensor_summary.bins, self._colour)
            self.heat_map.show_cells(
                tensor_summary.cells, tensor_summary.rows, tensor_summary.summary.count // tensor_summary.rows
            )
