"""What differs between two runs: their configs key by key, then command line, code and packages."""

from collections.abc import Callable
from functools import partial

from msgspec import Struct
from PySide6.QtCore import QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QCheckBox, QHeaderView, QSizePolicy, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from ....core.analysis.hparams.table import MISSING, Difference, config_diff, texts_of_pair
from ....core.analysis.provenance.run_diff import RunDiff, RunDiffer
from ....core.base.numbers import counted, number_text
from ....core.base.progress import Progress
from ....core.runs import Run
from ...shell.context import Shell
from ...shell.theme import SPACE
from ...widgets.bar import Bar
from ...widgets.controls import Choice, icon_button
from ...widgets.labels import Label
from ...widgets.stack import stack
from ...widgets.table import Table, TableColumn
from .diff_text import DiffText, side_colours
from .page import HparamsPage, PageData, narrow_choice

MOST_ROWS_ABOVE_CODE = 6
_UNLIMITED = (1 << 24) - 1


class DiffPageState(Struct):
    picked: list[str] = []
    same_too: bool = False


_Diffed = tuple[PageData, list[Run], list[Difference], RunDiff | None]


class DiffPage(HparamsPage[_Diffed]):
    name, title, command_title = "diff", "Diff", "What changed between two runs"
    shows_all_runs = False

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self._picked: list[str] = []
        self._highlight: frozenset[str] = frozenset()
        self.sides: list[Choice[str]] = [narrow_choice(f"{which} run", self._pick, 8) for which in ("First", "Second")]
        for side in self.sides:
            side.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.same_too = QCheckBox("Also what is the same")
        self.same_too.toggled.connect(self.changed)
        self.table = Table[Difference]("Config diff", key=lambda difference: difference.key)
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.table.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.table.setAlternatingRowColors(False)
        self.table.setItemDelegate(Tint(self.table, shell))
        self.controls = [self.same_too]
        swap = icon_button(shell.theme, "swap", "Swap the two", self._swap)
        self._differ = RunDiffer()
        self.agreement = Label(tone="muted", wrap=True)
        self.agreement.setContentsMargins(*[SPACE] * 4)
        self.text = DiffText(shell)
        body = stack(QWidget(), self.table, self.agreement, self.text, stretched=[self.table, self.text])
        body.setFocusProxy(self.table)
        self.lay_out(body, Bar(self.sides[0], swap, self.sides[1]))

    def follow_selection(self) -> None:
        """Drops the pair that was picked by hand."""
        self._picked = []
        self.changed.emit()

    def inputs(self) -> object:
        """Highlighting two runs picks them."""
        if self.selection.highlighted != self._highlight:
            self._highlight = self.selection.highlighted
            self._picked = [] if len(self._highlight) == 2 else self._picked
        return self._pair(), self.same_too.isChecked()

    def work(self) -> Callable[[PageData, Progress], _Diffed]:
        return partial(_diff, self._differ, self._pair())

    def show_result(self, result: _Diffed) -> None:
        data, pair, differences, diff = result
        name_of = self.shell.workspace.names.of
        for side, run in zip(self.sides, pair, strict=False):
            side.offer({run.id: name_of(run) for run in [*data.hparam_table.runs, *pair]})
            side.show_value(run.id)
        if not diff:
            self.explain_emptiness("This needs two runs.")
            return
        rows = differences if self.same_too.isChecked() else diff.config
        self.table.show_rows(
            rows,
            [
                TableColumn[Difference]("Hparam", lambda row: row.key),
                TableColumn[Difference](name_of(pair[0]), lambda row: _text(row, 0)),
                TableColumn[Difference](name_of(pair[1]), lambda row: _text(row, 1)),
            ],
        )
        hparams = counted(len(differences), "hparam")
        agreement = f"These two runs agree on {hparams}." if differences else "These two runs have logged no hparams."
        unrecorded = "" if diff.is_recorded else f" {diff.lines[0]}"
        self.explain_emptiness("" if rows or diff.is_recorded else agreement + unrecorded)
        self.agreement.setText(agreement)
        self.agreement.setVisible(not rows)
        self.table.setVisible(bool(rows))
        self._fit_table(len(rows) if diff.is_recorded else None)
        self.text.setVisible(diff.is_recorded)
        self.text.show_diff(diff)
        text = f"They differ in {len(diff.config):,} of {hparams}.{unrecorded}" if differences else ""
        if (metric := data.metric) and None not in (scores := [metric.of(run) for run in pair]):
            text += f" {metric.title}: " + " against ".join(number_text(score or 0) for score in scores)
        self.caption.setText(text.strip())

    def show_selection(self) -> None:
        self.text.recolour()

    def state(self) -> DiffPageState:
        return DiffPageState(list(self._picked), self.same_too.isChecked())

    def restore(self, state: DiffPageState) -> None:
        self._picked, self._highlight = state.picked[:2], self.selection.highlighted
        self.same_too.setChecked(state.same_too)

    def _fit_table(self, rows: int | None) -> None:
        """A few rows take only their room, and leave the rest to the code. More share the page with it."""
        height = _UNLIMITED
        if rows is not None and rows <= MOST_ROWS_ABOVE_CODE:
            height = self.table.horizontalHeader().sizeHint().height() + self.table.verticalHeader().length() + SPACE
        self.table.setMaximumHeight(height)

    def _pair(self) -> list[Run]:
        """Those picked, or the highlighted; else the current run after its parent, or before the next in the list."""
        workspace, current = self.shell.workspace, self.shell.workspace.current
        if len(picked := [workspace.runs[key] for key in self._picked if key in workspace.runs]) == 2:
            return picked
        runs = workspace.compared
        if current and len(self._highlight) < 2:
            parent = workspace.runs.get(current.parent.run_id) if current.parent else None
            place = runs.index(current) if current in runs else 0
            runs = [parent, current] if parent else runs[place:] + runs[:place]
        runs = sorted(runs, key=lambda run: not run.hparams) if len(self._highlight) < 2 else runs
        return runs[:2] if len(runs) > 1 else []

    def _pick(self, _: object) -> None:
        self._picked = [side.value or "" for side in self.sides]
        self.changed.emit()

    def _swap(self) -> None:
        self._picked = [run.id for run in reversed(self._pair())]
        self.changed.emit()


class Tint(QStyledItemDelegate):
    """Values that differ stand on their side's colour."""

    def __init__(self, table: Table[Difference], shell: Shell) -> None:
        super().__init__(table)
        self._table, self._shell = table, shell

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        super().paint(painter, option, index)
        row: Difference = self._table.rows[index.row()]
        if index.column() and row.differs and (row.first, row.second)[index.column() - 1] is not MISSING:
            painter.fillRect(option.rect.adjusted(1, 1, -1, -1), side_colours(self._shell)[index.column() - 1])


def _diff(differ: RunDiffer, pair: list[Run], data: PageData, progress: Progress) -> _Diffed:
    if not pair:
        return data, pair, [], None
    first, second = pair
    return data, pair, config_diff(first, second), differ.diff(first, second, progress)


def _text(row: Difference, side: int) -> str:
    values = row.first, row.second
    return "(not set)" if values[side] is MISSING else texts_of_pair(*values)[side]
