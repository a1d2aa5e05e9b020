from collections.abc import Iterator, Mapping
from typing import Any

from PySide6.QtWidgets import QCheckBox

from ...core.analysis.hparams import hparam_keys
from ...core.base.matching import matcher
from ...core.runs import Run
from ..shell.commands import Command, Menu
from ..shell.panel import Panel
from ..widgets.controls import Bar, filter_field
from ..widgets.labels import Placeholder
from ..widgets.table import Table, TableColumn


class HparamsPanel(Panel):
    name, title, order = "hparams", "Hparams", 30

    def commands(self) -> Iterator[Command]:
        yield Command(
            "hparams.only_differing",
            "Only the hparams that differ",
            lambda: self.only_differing.toggle(),
            Menu.ANALYSE,
            checked=lambda: self.only_differing.isChecked(),
        )

    def build(self) -> None:
        self.filter = filter_field(self.shell.theme, "Filter hparams", lambda _: self.invalidate())
        self.only_differing = QCheckBox("Only what differs")
        self.only_differing.setChecked(True)
        self.only_differing.toggled.connect(self.invalidate)
        self.table = Table("Hparams", key=lambda run: run.id)
        self.table.picked.connect(lambda run: self.workspace.selection.make_current(run.id))
        self.placeholder = Placeholder()
        self.column.addWidget(Bar(self.filter, self.only_differing))
        self.column.addWidget(self.table, 1)
        self.column.addWidget(self.placeholder, 1)
        self.setFocusProxy(self.table)

    def refresh(self) -> None:
        runs = [run for run in self.workspace.compared if run.hparams]
        keys = hparam_keys(runs, self.only_differing.isChecked())
        name = TableColumn[Run]("Run", lambda run: run.name, swatch=lambda run: self.shell.colour_of(run.id))
        self.table.show_rows(runs, [name, *map(_column, filter(matcher(self.filter.text()), keys))])
        self.placeholder.say(
            "" if keys else "These runs have the same hparams." if runs else "No shown run has hparams."
        )
        self.table.setVisible(bool(keys))

    def state(self) -> dict[str, Any]:
        return {"filter": self.filter.text(), "only_differing": self.only_differing.isChecked()}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.filter.setText(state.get("filter", ""))
        self.only_differing.setChecked(state.get("only_differing", True))


def _column(key: str) -> TableColumn[Run]:
    def value(run: Run) -> Any:
        return "None" if run.hparams.get(key, "") is None else run.hparams.get(key)

    return TableColumn(key, value, str)
