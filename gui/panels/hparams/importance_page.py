"""Hparams ranked by how much of the metric's variance each explains."""

from collections.abc import Callable

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from ....core.analysis.hparams.importance import FEWEST_RUNS, HparamImportance, hparam_importances
from ....core.base.numbers import counted
from ....core.base.progress import Progress
from ...shell.context import Shell
from ...shell.theme import SPACE, Theme
from ...widgets.table import Table, TableColumn
from .page import HparamsPage, PageData

SHARE_COLUMN = 1


def _significance(importance: HparamImportance) -> str:
    return (
        "significant"
        if importance.significant
        else "too few runs"
        if importance.runs < FEWEST_RUNS
        else "not significant"
    )


COLUMNS = [
    TableColumn[HparamImportance]("Hparam", lambda importance: importance.key),
    TableColumn[HparamImportance]("Variance explained", lambda importance: importance.share, "{:.0%}".format),
    TableColumn[HparamImportance]("Significance", _significance),
    TableColumn[HparamImportance]("Highest at", lambda importance: importance.highest_at),
    TableColumn[HparamImportance]("Lowest at", lambda importance: importance.lowest_at),
    TableColumn[HparamImportance]("Runs", lambda importance: importance.runs),
]
CONFOUNDED = TableColumn[HparamImportance](
    "Confounded with", lambda importance: ", ".join(importance.confounded[:5]) or None
)


_Ranked = tuple[PageData, list[HparamImportance]]


class ImportancePage(HparamsPage[_Ranked]):
    name, title, command_title = "importance", "Importance", "Hparam importance"
    stored_as = "bearing"

    opened = Signal(str)
    """The user wants to see the runs behind this hparam's row."""

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self.table = Table[HparamImportance]("Hparam importance", key=lambda importance: importance.key)
        self.table.setItemDelegateForColumn(SHARE_COLUMN, ShareBar(self.table, shell.theme))
        self.table.activated.connect(lambda index: self.opened.emit(self.table.rows[index.row()].key))
        self.lay_out(self.table)

    def work(self) -> Callable[[PageData, Progress], _Ranked]:
        return lambda data, progress: (data, hparam_importances(data.varying, data.scores, progress))

    def show_result(self, result: _Ranked) -> None:
        data, ranked = result
        self.table.show_rows(ranked, COLUMNS + [CONFOUNDED] * any(importance.confounded for importance in ranked))
        self.explain_emptiness(
            "" if ranked else "This needs a metric, and an hparam with values that several runs share."
        )
        if data.metric:
            unranked = len(data.varying) - len(ranked)
            self.caption.setText(
                f"The variance in the runs' ranks by {data.metric.title} that each hparam explains alone. This is"
                " association, not cause: hparams that were changed together, or that act together, mislead it."
                + f" Not ranked, for want of runs that share a value: {counted(unranked, 'hparam')}." * bool(unranked)
                + " Double-click a row, or press Enter, to see its runs."
            )


class ShareBar(QStyledItemDelegate):
    def __init__(self, table: Table[HparamImportance], theme: Theme) -> None:
        super().__init__(table)
        self._table, self._theme = table, theme

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        super().paint(painter, option, index)
        importance, colours, cell = self._table.rows[index.row()], self._theme.colours, QRectF(option.rect)
        room = cell.width() - option.fontMetrics.horizontalAdvance("100%") - 3 * SPACE
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        for share, ink in (
            (1, colours.grid),
            (importance.share, colours.accent if importance.significant else colours.faint),
        ):
            painter.setBrush(QColor(ink))
            painter.drawRoundedRect(QRectF(cell.left() + SPACE, cell.center().y() - 4, room * share, 8), 3, 3)
        painter.restore()
