"""Picks the metrics and hparams that the views show."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtWidgets import (
    QCheckBox,
    QDialogButtonBox,
    QGridLayout,
    QPushButton,
    QWidget,
)

from ....core.analysis.curves.plots import all_tags
from ....core.analysis.hparams.columns import ColumnChoice
from ....core.analysis.hparams.metrics import SUMMARIES, Metric
from ....core.analysis.hparams.table import HparamTable
from ....core.base.matching import matcher
from ....core.runs.tags import natural_key
from ...shell.context import Shell
from ...widgets.bar import Bar
from ...widgets.controls import Choice, filter_field
from ...widgets.dialogs import Dialog
from ...widgets.labels import Label
from ...widgets.tick_list import TickList


class ColumnDialog(Dialog):
    def __init__(
        self, shell: Shell, hparam_table: HparamTable, choice: ColumnChoice, then: Callable[[ColumnChoice], object]
    ) -> None:
        super().__init__(shell.window)
        self.setWindowTitle("Columns and axes")
        self.resize(720, 520)
        self._hparam_table, self._choice, self._then = hparam_table, choice, then
        self._tags = sorted(all_tags(hparam_table.runs), key=natural_key)
        self.filter = filter_field(shell.theme, "Find hparams and tags", self._offer)
        self.hparams = TickList("Hparams", hparam_table.hparams.keys() - choice.left_out)
        self.metrics = TickList("More metrics", choice.more_metrics)
        self.only_differing = QCheckBox("Only those that vary")
        self.only_differing.setChecked(choice.only_differing)
        self.only_differing.toggled.connect(self._offer)
        self.summary = Choice("What to take from each curve", SUMMARIES, self._offer)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        ticking = self._tick_button("All", True), self._tick_button("None", False)
        grid = QGridLayout(self)
        grid.addWidget(self.filter, 0, 0, 1, 2)
        grid.addWidget(Bar(Label("Hparams", kind="title"), None, self.only_differing, *ticking), 1, 0)
        grid.addWidget(Bar(Label("More metrics", kind="title"), None, self.summary), 1, 1)
        grid.addWidget(self.hparams, 2, 0)
        grid.addWidget(self.metrics, 2, 1)
        grid.addWidget(buttons, 3, 0, 1, 2)
        self._offer()

    def accept(self) -> None:
        left_out = self._choice.left_out.union(self._hparam_table.hparams).difference(self.hparams.ticked)
        metrics, only_differing = tuple(self.metrics.ticked), self.only_differing.isChecked()
        self._then(replace(self._choice, more_metrics=metrics, left_out=left_out, only_differing=only_differing))
        super().accept()

    def _tick_button(self, title: str, ticked: bool) -> QWidget:
        button = QPushButton(title, autoDefault=False)
        button.setObjectName("small")
        button.clicked.connect(lambda: self.hparams.tick_all(ticked))
        return button

    def _offer(self, _: object = None) -> None:
        matches = matcher(self.filter.text())
        keys = ColumnChoice(only_differing=self.only_differing.isChecked()).keys(self._hparam_table)
        self.hparams.offer({key: key for key in keys if matches(key)})
        metrics = [*self.metrics.ticked, *(Metric(tag, self.summary.chosen) for tag in self._tags)]
        self.metrics.offer({metric: metric.title for metric in metrics if matches(metric.title)})
