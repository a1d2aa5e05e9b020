"""A row for each run, with its metrics and hparams."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from msgspec import Struct
from PySide6.QtCore import QItemSelection, QPoint, Qt

from ....core.analysis.hparams.table import MISSING, READABLE_DIGITS, value_text
from ....core.base.matching import matcher
from ....core.base.numbers import counted
from ....core.base.progress import Progress
from ....core.runs import Run
from ...shell.commands import MenuTarget
from ...shell.context import Shell
from ...widgets.controls import filter_field
from ...widgets.table import Table, TableColumn
from .page import HparamsPage, PageData

Row = tuple[int, Run]
"""With the run's place in the sheet."""


def cell_value(value: object) -> Any:
    """A plain value as a table sorts and copies it."""
    return None if value is MISSING else value if isinstance(value, int | float) else value_text(value, 12)


class RunTable(Table[Row]):
    """Its selection is the highlight."""

    def __init__(self, on_select: Callable[[list[Row]], object]) -> None:
        super().__init__("Hparams", key=lambda row: row[1].id)
        self._on_select = on_select

    def selectionChanged(self, selected: QItemSelection, deselected: QItemSelection) -> None:
        super().selectionChanged(selected, deselected)
        if not self._showing and (selected.count() or deselected.count()):
            self._on_select(self.selected_rows)


class TablePageState(Struct):
    filter: str = ""


class TablePage(HparamsPage[PageData]):
    name, title, command_title = "table", "Table", "Table of hparams"

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self.filter = filter_field(shell.theme, "Find columns", lambda _: self.changed.emit())
        self.table = RunTable(self._highlight)
        self.table.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.table.customContextMenuRequested.connect(self._show_menu)
        self.controls = [self.filter]
        self.lay_out(self.table)

    def work(self) -> Callable[[PageData, Progress], PageData]:
        return lambda data, _: data

    def show_result(self, result: PageData) -> None:
        hparam_table, keys = result.hparam_table, list(filter(matcher(self.filter.text()), result.keys))
        columns = [
            TableColumn[Row](
                "Run",
                lambda row: self.shell.workspace.names.of(row[1]),
                swatch=lambda row: self.shell.colour_of(row[1].id),
                whole=lambda row: row[1].name,
            ),
            *(
                TableColumn[Row](metric.title, partial(_cell, values))
                for metric, values in hparam_table.metrics.items()
            ),
            *(TableColumn[Row](key, partial(_cell, hparam_table.hparams[key]), _text) for key in keys),
        ]
        self.table.show_rows(list(enumerate(hparam_table.runs)), columns)
        varying = "1 varies" if len(hparam_table.differing) == 1 else f"{len(hparam_table.differing):,} vary"
        shown = f"{len(keys):,} of {counted(len(hparam_table.hparams), 'hparam')} shown · {varying}"
        self.caption.setText(
            f"{counted(len(hparam_table.runs), 'run')} · {shown if hparam_table.hparams else 'no hparams logged'}"
        )
        self.explain_emptiness("")

    def show_selection(self) -> None:
        self.table.select_keys(list(self.selection.highlighted), scroll=False)
        self.table.viewport().update()

    def state(self) -> TablePageState:
        return TablePageState(self.filter.text())

    def restore(self, state: TablePageState) -> None:
        self.filter.setText(state.filter)

    def _highlight(self, rows: list[Row]) -> None:
        run_ids, place = [run.id for _, run in rows], self.table.currentIndex().row()
        candidates = [self.table.rows[place][1].id] if place >= 0 else []
        self.selection.highlight(run_ids, next((key for key in [*candidates, *run_ids] if key in run_ids), None))

    def _show_menu(self, point: QPoint) -> None:
        menu = self.shell.commands.menu_for(MenuTarget.RUN, self)
        menu.addSeparator()
        self.table.add_copy_actions(menu)
        menu.popup(self.table.viewport().mapToGlobal(point))


def _cell(values: Sequence[object], row: Row) -> Any:
    return cell_value(values[row[0]])


def _text(value: object) -> str:
    return value_text(value, READABLE_DIGITS)
