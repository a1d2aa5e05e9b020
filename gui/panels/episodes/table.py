"""The table of episodes. Its rows are numbers into `Episodes`, put in order by a worker."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QAbstractItemView

from ....core.base.numbers import counted
from ....core.episodes.step_labels import step_text
from ....core.episodes.table import ENDED, ENDINGS, EPISODE, LENGTH, RETURN, STEP, SUPERSEDED, Episodes
from ....core.runs import Floats, Ints
from ...widgets.table import Table, TableColumn

Columns = dict[str, tuple[TableColumn[int], Floats]]
RECORDING = "Recording"
_SHOWN_AS: dict[str, Callable[[float], object]] = {
    ENDED: ENDINGS.get,
    EPISODE: round,
    STEP: round,
    SUPERSEDED: "by resume {:.0f}".format,
}


class EpisodeTable(Table[int]):
    order_changed = Signal()

    def __init__(self) -> None:
        super().__init__("Episodes", key=int)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.episodes = Episodes.blank(0)
        self.order = np.empty(0, np.int64)
        self.horizontalHeader().sortIndicatorChanged.disconnect()
        self.horizontalHeader().sortIndicatorChanged.connect(self.order_changed)

    @property
    def sorted_by(self) -> tuple[str, bool]:
        """A column's title, and whether from high to low."""
        header, columns = self.horizontalHeader(), self.rows_model.columns
        if not 0 <= header.sortIndicatorSection() < len(columns):
            return STEP.title(), False
        return columns[header.sortIndicatorSection()].title, header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder

    def show_episodes(self, episodes: Episodes, order: Ints, columns: Sequence[TableColumn[int]]) -> None:
        model, header = self.rows_model, self.horizontalHeader()
        titles, (title, _) = [column.title for column in columns], self.sorted_by
        is_new = titles != [column.title for column in model.columns] or not len(self.order)
        was_sorted = header.sortIndicatorSection() >= 0
        widths = [self.columnWidth(position) for position in range(len(columns))]
        scrolled = self.horizontalScrollBar().value(), self.verticalScrollBar().value()
        model.beginResetModel()
        self.episodes, self.order = episodes, order
        # A view, since making a list of a million takes a while.
        model.rows, model.columns = np.ascontiguousarray(order).data, columns
        model.endResetModel()
        with QSignalBlocker(header):
            section = titles.index(title) if was_sorted and title in titles else -1
            header.setSortIndicator(section, header.sortIndicatorOrder())
        for position, column in enumerate(columns):
            self.setColumnWidth(position, self._fitting_width(column) if is_new else widths[position])
        header.setStretchLastSection(
            titles[-1:] in ([RECORDING], ["Task"], ["Flags"])
        )  # numbers would drift to the far edge
        self.updateGeometries()
        self.horizontalScrollBar().setValue(scrolled[0])
        self.verticalScrollBar().setValue(scrolled[1])

    def select_row(self, row: int | None, scroll: bool) -> None:
        """Without `picked`."""
        positions = np.flatnonzero(self.order == row)
        index = self.rows_model.index(int(positions[0]) if len(positions) else -1, self.current_column)
        selection = self.selectionModel()
        self.setAutoScroll(False)
        with QSignalBlocker(self):
            selection.setCurrentIndex(index, selection.SelectionFlag.ClearAndSelect | selection.SelectionFlag.Rows)
        self.setAutoScroll(True)
        if not index.isValid():
            self._return_to_column()
        if scroll and not self.viewport().rect().contains(self.visualRect(index).center()):
            self.scrollTo(index, QAbstractItemView.ScrollHint.PositionAtCenter)


def columns_of(episodes: Episodes) -> Columns:
    """By title, each with the numbers that it sorts by. What the log never says has no column."""
    columns = {}
    for name, values in episodes.columns.items():
        if not np.isnan(values).all():
            cell = (
                partial(episodes.label, name) if name in episodes.labels else _cell(values, _SHOWN_AS.get(name, float))
            )
            columns[name.title()] = TableColumn(name.title(), cell), values

    def recording(row: int) -> str | None:
        video = episodes.videos.get(row)
        if video is None:
            kind = "training" if row < episodes.logged else "evaluation"
            return f"{kind}, replayed on demand" if episodes.is_kept[row] else None
        unaligned = video.step is not None and math.isnan(episodes.columns[STEP][row])
        written = [f"{step_text(video).lower()} (unaligned)"] if unaligned else []
        return ", ".join([video.tag or video.file.name, *written, counted(video.frames, "frame")])

    if episodes.playable.any() and not (episodes.dataset or episodes.is_text.all()):
        order = np.select([episodes.recorded, episodes.is_kept], [1, 2], np.nan)
        columns[RECORDING] = TableColumn(RECORDING, recording), order
    for name, values in sorted(episodes.counters.items()):
        title = f"{name} (counter)" if name in columns else name
        columns[title] = TableColumn(title, _cell(values, float)), values
    return _with_previews(columns, episodes) if episodes.texts else columns


def _with_previews(columns: Columns, episodes: Episodes) -> Columns:
    """The words come early, since they are what is read."""
    texts = episodes.texts
    assert texts

    def preview(part: int, row: int) -> str | None:
        return texts.preview(row - texts.first_row)[part] if episodes.is_text[row] else None

    previews = {
        title: (TableColumn(title, partial(preview, part)), episodes.columns[order])
        for title, part, order in (("Answer", 1, "characters"), ("Prompt", 0, "prompt id"))
    }
    titles = STEP.title(), RETURN.title(), "Advantage", "Flags", SUPERSEDED.title()
    first = {title: columns[title] for title in titles if title in columns}
    needless = [ENDED.title()] + [LENGTH.title()] * bool((episodes.columns[LENGTH] == 1).all())
    return first | previews | {title: each for title, each in columns.items() if title not in [*needless, *previews]}


def _cell(values: Floats, convert: Callable[[float], object]) -> Callable[[int], object]:
    def cell(row: int) -> object:
        value = float(values[row])
        return convert(value) if math.isfinite(value) else None if math.isnan(value) else value

    return cell
