import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import get_args

import numpy as np
from msgspec.structs import asdict
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QCheckBox, QSizePolicy, QSplitter, QWidget

from ....core.analysis.curves.plots import Section
from ....core.analysis.curves.smoothing import Smoothing, SmoothingKind
from ....core.base.errors import InputError
from ....core.base.numbers import counted
from ....core.base.progress import Progress
from ....core.episodes.alignment import Mark, Moment
from ....core.episodes.datasets.marks import MARK, Qualities, with_marks
from ....core.episodes.kinds import Playable, StoredEpisode
from ....core.episodes.points import row_of_point
from ....core.episodes.table import EPISODE, PLAYABLE, RETURN, STEP, Episodes, Rank
from ....core.episodes.text.blocks import Searched
from ....core.episodes.text.labels import flag_counts
from ....core.runs import Ints, Run, Video
from ....core.runs.text_episode import has_text_episodes
from ....core.workspace.plots.view import PlotView
from ...plotting.board import Board, BoardState
from ...shell.commands import Command, Menu, Need
from ...shell.context import Shell
from ...shell.jobs import LatestJobRunner
from ...shell.theme import SPACE
from ...widgets.bar import Bar
from ...widgets.controls import menu_button
from ...widgets.labels import ElidedLabel, tooltip
from ...widgets.stack import stack
from ...widgets.table import TableColumn
from .dataset_commands import DatasetCommands
from .filmstrip import Filmstrip
from .overview import DatasetOverview
from .search import SHARE_TAG, SearchBar, TextQuery, plots_of, searched
from .table import EpisodeTable, columns_of

FILTER_HELP = (
    "Words and comparisons, all of which must hold:\n"
    "return < 50   length >= 200   terminated   truncated   superseded   training   eval\n"
    "In a dataset: good   bad   unmarked   flagged   jerky   succeeded   failed   or words of the task\n"
    "Of text: flagged   no spread   cut off   advantage > 1   group = 12   prompt_id = 3"
)


@dataclass(frozen=True)
class Request:
    run: Run
    video_factor: float | None
    query: str
    sorted_by: tuple[str, bool]
    surveyed: Episodes | None
    """Of a dataset, as far as it has been read."""
    marks: Qualities
    search: TextQuery


@dataclass(frozen=True, eq=False)
class Listing:
    request: Request
    episodes: Episodes
    order: Ints
    columns: list[TableColumn[int]]
    complaint: str
    """About the query."""
    summary: str
    has_returns: bool
    plotted: Run
    """With the curves that its text episodes give."""


class EpisodesState(BoardState):
    only_recorded: bool = False
    search: str = ""
    search_within: Searched = "answers"


class EpisodesPanel(Board):
    name, title, order = "episodes", "Episodes", 15
    saved_in_views = True
    purpose = "The current run's episodes are listed here, with a picture of each that was recorded."

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell, PlotView(Smoothing(SmoothingKind.EMA, 0.6)))
        self._runner = LatestJobRunner(shell.jobs)
        self._request: Request | None = None
        self.listing: Listing | None = None
        self._picked: tuple[int, Moment | None] | None = None
        """The row that the user chose, which holds while the cursor stays where that put it."""
        self._followed: object = None
        self.dataset_commands = DatasetCommands(shell, self._listed_numbers, self.invalidate)
        self._has_come_forward = False
        self.workspace.cursor.list_requested.connect(self._come_forward)

    def commands(self) -> Iterator[Command]:
        needs = [
            Need(lambda: self.is_shown, "Show the Episodes panel first"),
            Need(self._has_returns, "Choose a run and a filter that list episodes with a return"),
        ]
        for rank in get_args(Rank):
            title, pick = f"Go to the {rank} episode", partial(self._pick_by_rank, rank)
            yield Command(f"episodes.{rank}", title, pick, Menu.ANALYSE, needs=needs)
        yield from self.dataset_commands.commands()

    def invalidate(self) -> None:
        """Where only datasets are open there are no curves, so it comes forward, but only once."""
        super().invalidate()
        runs = self.workspace.runs.values()
        if not (self._has_come_forward or self.workspace.loading) and runs and all(run.dataset for run in runs):
            self._has_come_forward = True
            self.shell.jobs.post(self._come_forward)

    def _come_forward(self) -> None:
        self.shell.show_panel(self.name)

    def build(self) -> None:
        self.filter.setPlaceholderText("Filter: return < 50")
        self.filter.setToolTip(tooltip(FILTER_HELP))
        self.only_recorded = QCheckBox("Playable")
        self.only_recorded.setToolTip("List only the episodes that can be played")
        self.only_recorded.toggled.connect(self.invalidate)
        ranks = [self.shell.commands.action(f"episodes.{rank}") for rank in get_args(Rank)]
        for rank, action in zip(get_args(Rank), ranks, strict=True):
            action.setIconText(rank.title())
        self.filmstrip = Filmstrip(self.shell)
        self.filmstrip.picked.connect(self._play)
        self.table = EpisodeTable()
        self.table.picked.connect(self._pick)
        self.table.order_changed.connect(self.invalidate)
        self.caption = ElidedLabel(tone="muted")
        self.caption.gives_way = Qt.TextElideMode.ElideRight
        self.caption.setContentsMargins(SPACE, SPACE // 2, SPACE, SPACE // 2)
        self.grid.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.grid.setMinimumHeight(120)
        self.grid.enlarges_section = True
        self.grid.changed.connect(self.invalidate)
        below = QWidget()
        below.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.overview = DatasetOverview(self.shell)
        self.overview.changed.connect(self.invalidate)
        self.overview.filter_requested.connect(self.filter.setText)
        sections = ("good", "bad", "unmark", "mark_listed"), ("export",)
        actions = ([self.shell.commands.action(f"dataset.{name}") for name in names] for names in sections)
        self.mark_button = menu_button(self.shell.theme, "bookmark", "Mark episodes as good or bad", *actions)
        self.mark_button.setText("Mark")
        self.mark_button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        bar = Bar(self.filter, self.only_recorded, *ranks, self.mark_button)
        self.search = SearchBar(self.shell)
        self.search.changed.connect(self.invalidate)
        stack(below, self.filmstrip, self.search, bar, self.table, self.caption, stretched=[self.table])
        self.splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        self.splitter.addWidget(self.grid)
        self.splitter.addWidget(self.overview)
        self.splitter.addWidget(below)
        self.splitter.setSizes([2800, 3600, 7200])
        self.column.addWidget(self.splitter, 1)
        self.column.addWidget(self.placeholder, 1)
        self.setFocusProxy(self.table)

    def refresh(self) -> None:
        run, cursor = self.workspace.current, self.workspace.cursor
        if not (run and self._request and run.id == self._request.run.id):
            self._runner.cancel()
            self._request = self.listing = self._picked = None
            self.table.show_episodes(Episodes.blank(0), np.empty(0, np.int64), [])
            self.caption.setText("Not read yet.")
            self._set_message("" if run else self.why_no_runs(self.purpose))
        self.overview.show_run(run, self.shell.colour_of(run.id) if run else QColor())
        self.dataset_commands.follow(run)
        if run is None:
            return
        self._show_curve(run)
        self.mark_button.setVisible(bool(run.dataset))
        self.search.setVisible(has_text_episodes(run))
        self.only_recorded.setVisible(not (run.dataset or has_text_episodes(run)))
        surveyed = self.overview.survey.episodes if self.overview.survey else None
        if run.dataset and surveyed is None:
            return
        mark = self.workspace.episodes.mark(run)
        videos = run.videos + run.superseded_videos
        self.filmstrip.setVisible(bool(videos))
        chosen = mark.item if mark and isinstance(mark.item, Video) and mark.item in videos else None
        self.filmstrip.show_videos(videos, chosen, self.shell.colour_of(run.id))
        query = f"{PLAYABLE * self.only_recorded.isChecked()} {self.filter.text()}"
        request = Request(
            run,
            cursor.factor(run, "videos"),
            query,
            self.table.sorted_by,
            surveyed,
            self.dataset_commands.marks,
            self.search.query,
        )
        if request != self._request:
            label = "" if self.listing else f"Reading the episodes of {run.name}"
            if self._request and request.search != self._request.search and self.listing:
                self._runner.cancel()
                label = "Searching"
            self._request = request
            self._runner.run(partial(self._list, request), self._show_listing, self._set_message, label)
        self._follow_cursor(scroll=True)

    def state(self) -> EpisodesState:
        return EpisodesState(
            **asdict(super().state()),
            only_recorded=self.only_recorded.isChecked(),
            search=self.search.field.text(),
            search_within=self.search.query.within,
        )

    def restore(self, state: EpisodesState) -> None:  # type: ignore[override]
        super().restore(state)
        self.only_recorded.setChecked(state.only_recorded)
        self.search.restore(TextQuery(state.search, state.search_within))

    def shut_down(self) -> None:
        self.filmstrip.shut_down()

    def _set_message(self, text: str) -> None:
        self.placeholder.set_message(text)
        self.splitter.setVisible(not text)

    def _show_curve(self, run: Run) -> None:
        run = self.listing.plotted if self.listing and self.listing.episodes.texts else run
        plots = plots_of(run)
        self.grid.setVisible(bool(plots))
        self.grid.enlarged = plots[0] if plots else None
        self.grid.show_sections([Section("", plots, "")] if plots else [], [run])
        for card in self.grid.cards.values():
            card.enlargeable = False
            card.show_buttons()

    def _list(self, request: Request, progress: Progress) -> Listing:
        """In a worker."""
        if request.surveyed is None:
            episodes = self.workspace.episodes.tables.read(request.run, request.video_factor, progress)
        else:
            episodes = with_marks(request.surveyed, request.marks)
        complaint, plotted = "", request.run
        try:
            rows, plotted = searched(request.run, episodes, episodes.matching(request.query), request.search, progress)
        except InputError as error:
            rows, complaint = np.empty(0, np.int64), str(error)
        columns, (title, descending) = columns_of(episodes), request.sorted_by
        rows = episodes.ordered(rows, episodes.columns[STEP])
        if title in columns:
            rows = episodes.ordered(rows, columns[title][1], descending)
        shown = [column for column, _ in columns.values()]
        has_returns = not (np.isnan(episodes.columns[RETURN]) | episodes.superseded)[rows].all()
        return Listing(request, episodes, rows, shown, complaint, _summary(episodes, len(rows)), has_returns, plotted)

    def _show_listing(self, listing: Listing) -> None:
        before, self.listing = self.listing, listing
        if before and self._picked and (video := before.episodes.videos.get(self._picked[0])):
            # Recorded episodes come after the logged ones, so their numbers move as a run grows.
            row = listing.episodes.row_of(video)
            self._picked = None if row is None else (row, self._picked[1])
        self.table.show_episodes(listing.episodes, listing.order, listing.columns)
        empty = f"{listing.request.run.name} has no recorded episode, and its log does not tell of single ones."
        self._set_message("" if len(listing.episodes) else listing.episodes.problem or empty)
        if listing.episodes.texts:
            self._show_curve(listing.plotted)
        self._follow_cursor(scroll=before is None)
        if before and before.request.sorted_by != listing.request.sorted_by:
            self.table.scrollToTop()
        self.shell.commands.refresh()

    def _follow_cursor(self, scroll: bool) -> None:
        if self.listing is None:
            return
        listing, cursor = self.listing, self.workspace.cursor
        episodes, run = listing.episodes, listing.request.run
        found = self.workspace.episodes.find(run := self.workspace.runs.get(run.id, run))
        playing = found.mark
        if cursor.point and cursor.point.tag == SHARE_TAG and cursor.moment:
            is_there = (episodes.columns[STEP] == cursor.moment.step) & ~episodes.superseded
            matching = listing.order[is_there[listing.order]]
            if len(matching) and (first := episodes.item(int(matching[0]))):
                cursor.choose(run, first)
                return
        if self._picked:
            row, moment = self._picked
            item = episodes.item(row) if row < len(episodes) else None
            if moment != cursor.moment or cursor.point or (item and playing and item != playing.item):
                self._picked = None
        # With a million rows, finding one takes too long to do at every refresh.
        if (asked := (listing, self._picked, playing, cursor.moment, cursor.point)) != self._followed:
            self._followed = asked
            chosen = self._picked[0] if self._picked else self._row_at_cursor(listing, playing)
            if [chosen] != self.table.selected_rows:
                self.table.select_row(chosen, scroll)
        warning = listing.complaint or episodes.problem
        if self._picked and self.table.selected_rows and not episodes.playable[self.table.selected_rows[0]]:
            warning = "This episode was not recorded." + " The replay shows the nearest one that was." * bool(playing)
        self.caption.setText(warning or f"{listing.summary} · {self.workspace.names.of(run)}")
        self.caption.set_tone("warning" if warning else "muted")

    def _row_at_cursor(self, listing: Listing, mark: Mark[Playable] | None) -> int | None:
        """The episode of the point that was clicked, or the one that plays, or the listed one that ended nearest."""
        episodes, run = listing.episodes, listing.request.run
        moment, point = self.workspace.cursor.moment, self.workspace.cursor.point
        if episodes.dataset:
            return episodes.row_of(mark.item) if mark else None
        if moment is None:
            return None
        if point and point.is_on(run) and (row := row_of_point(run, episodes, point.tag, point.position)) is not None:
            return row
        if mark and (isinstance(mark.item, StoredEpisode) or mark.step == moment.step or not mark.aligned):
            return episodes.row_of(mark.item)
        step = (
            moment.step if moment.unit == episodes.unit else run.convert_step(moment.step, moment.unit, episodes.unit)
        )
        distances = np.nan_to_num(abs(episodes.columns[STEP][listing.order] - (step or 0)), nan=np.inf)
        distances[episodes.superseded[listing.order]] = np.inf
        return int(listing.order[distances.argmin()]) if step is not None and len(distances) else None

    def _listed_numbers(self) -> Ints:
        listing = self.listing if self.is_shown else None
        is_dataset = listing is not None and listing.episodes.dataset is not None
        return (
            listing.episodes.columns[EPISODE][listing.order].astype(int) if listing and is_dataset else np.empty(0, int)
        )

    def _has_returns(self) -> bool:
        return self.listing is not None and self.listing.has_returns

    def _pick_by_rank(self, rank: Rank) -> None:
        if self.listing and (row := self.listing.episodes.pick(self.listing.order, rank)) is not None:
            self._pick(row)

    def _pick(self, row: int) -> None:
        if self.listing is None:
            return
        episodes, cursor = self.listing.episodes, self.workspace.cursor
        self.workspace.selection.make_current(self.listing.request.run.id)
        if item := episodes.item(row):
            self._play(item)
        elif math.isfinite(step := float(episodes.columns[STEP][row])):
            cursor.move(Moment(step, episodes.unit))
        self._picked = row, cursor.moment
        self._follow_cursor(scroll=True)

    def _play(self, episode: Playable) -> None:
        if run := self.workspace.current:
            self.workspace.selection.make_current(run.id)
            self.workspace.cursor.choose(run, episode)
            self.workspace.cursor.replay_requested.emit()


def _summary(episodes: Episodes, listed: int) -> str:
    every, playable, superseded = len(episodes), int(episodes.playable.sum()), int(episodes.superseded.sum())
    parts = [f"{listed:,} of " * (listed != every) + counted(every, "episode")]
    if episodes.dataset:
        marks = np.bincount(episodes.columns[MARK][~np.isnan(episodes.columns[MARK])].astype(int), minlength=2)
        return "; ".join(
            parts + [f"{count:,} {word}" for word, count in zip(episodes.labels[MARK], marks, strict=True) if count]
        )
    if episodes.texts and episodes.is_text.all():
        parts += flag_counts(episodes.texts)
    else:
        parts.append("all can be played" if playable == every else f"{playable:,} can be played")
    return "; ".join(parts + [f"{superseded:,} superseded by a resume"] * bool(superseded))
