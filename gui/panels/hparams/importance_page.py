"""Hparams ranked by how far they go together with the metric."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from ....core.analysis.hparams.importance import FEWEST_RUNS, HparamImportance, bearings
from ....core.base.numbers import counted
from ....core.base.progress import Progress
from ...shell.context import Shell
from ...shell.theme import SPACE, Theme
from ...widgets.table import Table, TableColumn
from .page import HparamsPage, PageData

SHARE_COLUMN = 1


def _evidence(bearing: HparamImportance) -> str:
    return (
        "beyond chance" if bearing.beyond_chance else "too few runs" if bearing.runs < FEWEST_RUNS else "may be chance"
    )


COLUMNS = [
    TableColumn[HparamImportance]("Hparam", lambda bearing: bearing.key),
    TableColumn[HparamImportance]("Goes with the metric", lambda bearing: bearing.share, "{:.0%}".format),
    TableColumn[HparamImportance]("Evidence", _evidence),
    TableColumn[HparamImportance]("Highest at", lambda bearing: bearing.highest_at),
    TableColumn[HparamImportance]("Lowest at", lambda bearing: bearing.lowest_at),
    TableColumn[HparamImportance]("Runs", lambda bearing: bearing.runs),
]
TWINS = TableColumn[HparamImportance]("Varies just like", lambda bearing: ", ".join(bearing.twins[:5]) or None)


class ImportancePage(HparamsPage):
    name, title, command_title = "bearing", "Bearing", "Hparams by their bearing"

    opened = Signal(str)
    """The user wants to see the runs behind this hparam's row."""

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self.table = Table("Hparams by their bearing", key=lambda bearing: bearing.key)
        self.table.setItemDelegateForColumn(SHARE_COLUMN, ShareBar(self.table, shell.theme))
        self.table.activated.connect(lambda index: self.opened.emit(self.table.rows[index.row()].key))
        self.lay_out(self.table)

    def work(self) -> Callable[[PageData, Progress], Any]:
        return lambda material, progress: (material, bearings(material.varying, material.scores, progress))

    def show_result(self, result: tuple[PageData, list[HparamImportance]]) -> None:
        material, ranked = result
        self.table.show_rows(ranked, COLUMNS + [TWINS] * any(bearing.twins for bearing in ranked))
        self.explain_emptiness(
            "" if ranked else "This needs a metric, and an hparam with values that several runs share."
        )
        if material.metric:
            unranked = len(material.varying) - len(ranked)
            self.caption.setText(
                f"How much of the runs' order by {material.metric.title} goes with each hparam, taken alone. This is"
                " association, not cause: hparams that were changed together, or that act together, mislead it."
                + f" Not ranked, for want of runs that share a value: {counted(unranked, 'hparam')}." * bool(unranked)
                + " Double-click a row, or press Enter, to see its runs."
            )


class ShareBar(QStyledItemDelegate):
    def __init__(self, table: Table, theme: Theme) -> None:
        super().__init__(table)
        self._table, self._theme = table, theme

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        super().paint(painter, option, index)
        bearing, colours, cell = self._table.rows[index.row()], self._theme.colours, QRectF(option.rect)
        room = cell.width() - option.fontMetrics.horizontalAdvance("100%") - 3 * SPACE
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        for share, ink in (
            (1, colours.grid),
            (bearing.share, colours.accent if bearing.beyond_chance else colours.faint),
        ):
            painter.setBrush(QColor(ink))
            painter.drawRoundedRect(QRectF(cell.left() + SPACE, cell.center().y() - 4, room * share, 8), 3, 3)
        painter.restore()
