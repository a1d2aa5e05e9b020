"""Each term's value and share at the cursor. It is the chart's legend too."""

import math
from collections.abc import Mapping, Sequence
from functools import partial

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView

from ....core.analysis.rewards.breakdown import RewardBreakdown
from ....core.analysis.rewards.charts import ENDED_BY, RETURN, curves_of
from ....core.base.numbers import percent_text, rough_text
from ...widgets.table import Table, TableColumn

RUN_LETTERS = "AB"


class _Share(float):
    """Shown as a percentage, in a column that also has rewards."""


class TermTable(Table[str]):
    """Its rows are the chart's labels."""

    def __init__(self) -> None:
        super().__init__("Reward terms at the cursor", key=str)
        self.verticalHeader().setMinimumSectionSize(1)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 3)
        self.horizontalHeader().setMinimumSectionSize(40)

    def show_terms(
        self,
        labels: Sequence[str],
        colours: Mapping[str, QColor],
        readings: Sequence[tuple[RewardBreakdown, float | None]],
        same_scale: bool,
    ) -> None:
        """`readings` has the step at which to read each run."""
        values = [_values_at(*reading) for reading in readings]
        columns = [TableColumn[str]("Term", str, swatch=colours.__getitem__)]
        if len(readings) == 1:
            shares = readings[0][0].shares(readings[0][1])
            shares = {label: _Share(share) for label, share in shares.items() if math.isfinite(share)}
            columns += [TableColumn("Value", values[0].get, _text), TableColumn("Share", shares.get, _text)]
        else:
            columns += [TableColumn(title, each.get, _text) for title, each in zip(RUN_LETTERS, values, strict=True)]
            first, second = (
                _absent_as_zero(run, labels) | each for (run, _), each in zip(readings, values, strict=True)
            )
            columns += [TableColumn("B \N{MINUS SIGN} A", partial(_difference, first, second), _text)] * same_scale
        self.show_rows(labels, columns)
        header, width = self.horizontalHeader(), self.fontMetrics().horizontalAdvance("-0.0008") + 20
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for place in range(1, len(columns)):
            header.resizeSection(place, width)


def _values_at(breakdown: RewardBreakdown, step: float | None) -> dict[str, float]:
    index = breakdown.bins.index_at(step)
    return {
        label: (_Share if label.startswith(ENDED_BY) else float)(values[index])
        for label, values in curves_of(breakdown).items()
        if math.isfinite(values[index])
    }


def _absent_as_zero(breakdown: RewardBreakdown, labels: Sequence[str]) -> dict[str, float]:
    """A run earns nothing of a term that it does not have, so the differences add up to that of the returns."""
    own = curves_of(breakdown)
    return {label: 0.0 for label in labels if label not in own and label != RETURN and not label.startswith(ENDED_BY)}


def _difference(first: Mapping[str, float], second: Mapping[str, float], label: str) -> float | None:
    return type(first[label])(second[label] - first[label]) if label in first and label in second else None


def _text(value: float) -> str:
    if isinstance(value, _Share):
        return percent_text(value, 1)
    return rough_text(value, 1 + (abs(value) >= 0.01) + (abs(value) >= 0.1))
