"""The best expressions and the baselines, beside the search tree."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QSplitter

from ....core.index_search.expressions.notation import as_readable
from ....core.index_search.scoring.full_pass import Scored
from ....core.index_search.scoring.ranking import BASELINE_TITLES, LISTED
from ....core.index_search.search.reports import Report
from ...shell.theme import SPACE
from ...widgets.table import Table, TableColumn
from .tree_view import SearchTreeView

_SCORE = "{:.4f}".format


@dataclass(frozen=True)
class ResultRow:
    title: str
    entry: Scored


class SearchResults(QSplitter):
    picked = Signal(object)
    """An expression, or None for whichever is the best."""

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal, childrenCollapsible=False)
        self.table = Table[ResultRow]("Best expressions", key=lambda row: row.title)
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.table.horizontalHeader().setSortIndicatorShown(False)
        self.table.horizontalHeader().setSectionsClickable(False)
        self.table.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        self.table.picked.connect(lambda row: self.picked.emit(None if row.title == "1" else row.entry.tree))
        self.tree = SearchTreeView()
        for widget, share in (self.table, 500), (self.tree, 270):
            self.addWidget(widget)
            self.setStretchFactor(self.count() - 1, share)
        self.setSizes([500, 270])

    @property
    def fitting_height(self) -> int:
        row = self.table.verticalHeader().defaultSectionSize()
        return (LISTED + len(BASELINE_TITLES) + 1) * row + SPACE

    def show_report(self, report: Report, names: Sequence[str], by_reward: bool) -> None:
        rows = [ResultRow(str(place), entry) for place, entry in enumerate(report.best, 1)]
        rows += [ResultRow(BASELINE_TITLES[kind], entry) for kind, entry in report.baselines.items()]
        columns = [
            TableColumn[ResultRow]("", lambda row: row.title),
            TableColumn[ResultRow]("Expression", lambda row: as_readable(row.entry.tree, names)),
            TableColumn[ResultRow](
                "AUC", lambda row: row.entry.auc or (None if by_reward else f"≈ {row.entry.score:.3f}"), _text
            ),
            TableColumn[ResultRow]("Held out", lambda row: row.entry.auc_set_aside, _SCORE),
        ]
        if by_reward:
            columns.insert(
                2, TableColumn[ResultRow]("Reward", lambda row: row.entry.score if row.entry.auc else None, _SCORE)
            )
        self.table.show_rows(rows, columns)
        header = self.table.horizontalHeader()
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(1, QHeaderView.ResizeMode.Stretch)
        self.tree.show_branches(report.tree, names)

    def mark(self, tokens: object) -> None:
        self.table.select_keys([row.title for row in self.table.rows if row.entry.tokens == tokens][:1])


def _text(auc: float | str) -> str:
    """Text is an estimate from the sample."""
    return auc if isinstance(auc, str) else _SCORE(auc)
