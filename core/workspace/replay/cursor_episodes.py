"""Which episode the training cursor leads to: a video, or a kept episode that can be replayed."""

import math
from collections.abc import Container
from dataclasses import dataclass

from psygnal import Signal

from ...analysis.curves.axes import axis_steps, step_axis_unit
from ...base.numbers import number_text
from ...episodes.alignment import Mark, Moment, place
from ...episodes.kinds import EpisodeKind, Playable, StoredEpisode, kind_of, kind_text
from ...episodes.points import has_point_per_episode, row_of_point
from ...episodes.table import RETURN, Episodes
from ...runs import KeptEpisode, Run, Video
from ...runs.dataset import EpisodeDataset
from ...runs.kept import DOES_NOT_REPEAT
from ...runs.tags import is_return_like, return_tag
from ...runs.text_episode import TextEpisode, has_text_episodes
from ..cursor import CurvePoint, TrainingCursor, item_key
from .episode_tables import MOST_RUNS, EpisodeTables
from .text_at_cursor import chosen_text, text_beside, text_near

_OTHER_KIND = {EpisodeKind.TRAINING: EpisodeKind.EVALUATION, EpisodeKind.EVALUATION: EpisodeKind.TRAINING}


@dataclass(frozen=True)
class FoundEpisode:
    mark: Mark[Playable] | None = None
    remark: str = ""
    """Why it is this one, where that is not plain."""
    is_stand_in: bool = False
    """Whether the user asked for another, which cannot be played."""
    is_pending: bool = False
    """Whether there is none yet because the run's episodes are still being read."""


class CursorEpisodes:
    """Nothing here waits: what needs a run's table of episodes is pending until `changed`."""

    changed = Signal()

    def __init__(self, cursor: TrainingCursor, tables: EpisodeTables) -> None:
        self._cursor, self.tables = cursor, tables
        self._found: dict[str, tuple[object, FoundEpisode]] = {}
        self._latest: dict[str, Playable] = {}
        """At a live run's end, episodes come faster than they can be replayed, so each stays until `move_on`."""
        self._of_datasets: dict[str, int] = {}
        cursor.changed.connect(self._forget)
        tables.changed.connect(self.changed)

    def mark(self, run: Run) -> Mark[Playable] | None:
        return self.find(run).mark

    def find(self, run: Run) -> FoundEpisode:
        if run.dataset:
            return self._in_dataset(run.id, run.dataset)
        needs_table = self._needs_table(run)
        if needs_table:
            self.tables.request(run, self._cursor.factor(run, "videos"))
        table = self.tables.last_read(run) if needs_table else None
        known = self._found.get(run.id)
        if known and known[0] == (run, table):
            return known[1]
        if needs_table and table is None:
            return FoundEpisode(is_pending=True)
        found = self._find(run, table.episodes, table.run is run) if table else self._nearest_video(run)
        if len(self._found) >= MOST_RUNS:
            self._found.clear()
        self._found[run.id] = (run, table), found
        return found

    def read_ahead(self, run: Run) -> None:
        """So that the first click on a curve need not wait for the table."""
        if may_keep_episodes(run) and not run.dataset and not self.tables.last_read(run):
            self.tables.request(run, self._cursor.factor(run, "videos"))

    def neighbour(self, run: Run, direction: int) -> Playable | None:
        """Of a kept episode, the one of its kind that ended before or after it. Of a video, the next video."""
        mark, table = self.mark(run), self.tables.last_read(run)
        if mark is None:
            return None
        if run.dataset:
            at, numbers = (run.dataset.position_of(mark.item) or 0) + direction, run.dataset.numbers
            return run.dataset.video(numbers[at]) if 0 <= at < len(numbers) else None
        if isinstance(mark.item, Video):
            videos = run.superseded_videos if mark.item.superseded else run.videos
            at = videos.index(mark.item) + direction if mark.item in videos else -1
            return videos[at] if 0 <= at < len(videos) else None
        if isinstance(mark.item, TextEpisode):
            return text_beside(table.episodes.texts, mark.item, direction) if table and table.episodes.texts else None
        if table is None or (row := table.episodes.row_of(mark.item)) is None:
            return None
        timeline = table.episodes.evaluated if mark.item.evaluation else table.episodes.trained
        row = timeline.beside(row, mark.item.step, direction)
        return None if row is None else table.episodes.item(row)

    def has_later(self, run: Run) -> bool:
        """Whether episodes have ended since the one that stands for the latest."""
        table = self.tables.last_read(run)
        if table is None or run.id not in self._latest:
            return False
        return _latest_of(table.episodes) not in (None, self._latest[run.id])

    def move_on(self, run: Run) -> None:
        del self._latest[run.id]
        self._found.pop(run.id, None)
        self.changed.emit()

    def keep_only(self, run_ids: Container[str]) -> None:
        """Lets go of runs that were closed."""
        self._found = {run_id: found for run_id, found in self._found.items() if run_id in run_ids}
        self._latest = {run_id: latest for run_id, latest in self._latest.items() if run_id in run_ids}
        self.tables.keep_only(run_ids)

    def _in_dataset(self, run_id: str, dataset: EpisodeDataset) -> FoundEpisode:
        """The one that was last chosen of it, and until then the first."""
        file, _, number = self._cursor.chosen_episode.rpartition("#")
        if file == str(dataset.path) and number.isdecimal():
            self._of_datasets[run_id] = int(number[:18])
        at = dataset.position_of(dataset.video(self._of_datasets.get(run_id, 0))) or 0
        return FoundEpisode(Mark(dataset.video(dataset.numbers[at]), None, False) if dataset.numbers else None)

    def _forget(self) -> None:
        self._found, self._latest = {}, {}

    def _point_on(self, run: Run) -> CurvePoint | None:
        point = self._cursor.point
        return point if point and point.is_on(run) else None

    def _needs_table(self, run: Run) -> bool:
        cursor, point = self._cursor, self._point_on(run)
        if cursor.chosen_video(run):
            return False
        if cursor.chosen_episode and has_text_episodes(run):
            return True
        if point and run.videos and has_point_per_episode(point.tag):
            return True
        if cursor.kind is EpisodeKind.EVALUATION and any(batch.evaluation for batch in run.kept_episodes):
            return True
        return may_keep_episodes(run) and (cursor.kind is EpisodeKind.TRAINING or not run.videos)

    def _find(self, run: Run, episodes: Episodes, is_fresh: bool) -> FoundEpisode:
        cursor, point, why_not = self._cursor, self._point_on(run), ""
        if kept := self._chosen_in(episodes):
            return FoundEpisode(self._mark_of(run, kept))
        if found := self._find_text(run, episodes):
            return found
        if point and has_point_per_episode(point.tag):
            row = row_of_point(run, episodes, point.tag, point.position)
            if row is None and not is_fresh:
                return FoundEpisode(is_pending=True)
            if row is not None and (item := episodes.item(row)):
                return FoundEpisode(self._mark_of(run, item))
            why_not = _why_not_shown(run, episodes, row)
        step = _step_in(run, episodes, cursor.moment)
        if not episodes.is_kept.any() or (cursor.moment and step is None):
            return self._nearest_video(run, why_not)
        latest = _latest_of(episodes)
        is_past_end = latest and step is not None and step > (latest.step or 0) and not point
        if step is not None and (cursor.kind is EpisodeKind.EVALUATION or not (is_past_end or run.id in self._latest)):
            return self._nearest_kept(run, episodes, step, why_not)
        return FoundEpisode(self._mark_of(run, self._latest.setdefault(run.id, latest)) if latest else None)

    def _find_text(self, run: Run, episodes: Episodes) -> FoundEpisode | None:
        """In a run that has pictures too, only one that the user chose."""
        cursor, texts = self._cursor, episodes.texts
        if texts and (chosen := chosen_text(texts, cursor.chosen_episode)):
            return FoundEpisode(self._mark_of(run, chosen))
        if not texts or run.videos or episodes.is_kept.any():
            return None
        episode, remark = text_near(texts, _step_in(run, episodes, cursor.moment), cursor.kind)
        return FoundEpisode(
            self._mark_of(run, episode if cursor.moment else self._latest.setdefault(run.id, episode)), remark
        )

    def _nearest_kept(self, run: Run, episodes: Episodes, step: float, why_not: str) -> FoundEpisode:
        """For a point that sums up returns it is their median: one picked by its step alone might belie it."""
        wanted, point = self._cursor.kind, self._point_on(run)
        is_evaluation = bool(episodes.evaluated) and (wanted is EpisodeKind.EVALUATION or not episodes.trained)
        kind = EpisodeKind.EVALUATION if is_evaluation else EpisodeKind.TRAINING
        rows, remark = (episodes.evaluated if is_evaluation else episodes.trained).nearest(step), ""
        if not len(rows):
            return self._nearest_video(run, why_not)
        if wanted and wanted is not kind:
            why_not = why_not or f"No {kind_text(wanted)} was recorded in this run."
        if why_not:
            remark = f"{why_not} This is the nearest {kind_text(kind)} that can be played."
        elif point and (is_return_like(point.tag) or point.tag == return_tag(run)):
            which = f"the median of the {len(rows):,} of that evaluation"
            if not is_evaluation:
                since = episodes.trained.between(_step_before(run, episodes, point), step)
                rows = since if len(since) > 1 else rows[:1]
                which = f"the median of the {len(rows):,} that ended since the point before"
            remark = f"This point is no single episode. Shown is {which if len(rows) > 1 else 'the nearest'}."
        row = episodes.pick(rows, "median")
        item = episodes.item(int(rows[0]) if row is None else row)
        return FoundEpisode(self._mark_of(run, item) if item else None, remark, bool(why_not))

    def _chosen_in(self, episodes: Episodes) -> KeptEpisode | None:
        file, _, offset = self._cursor.chosen_episode.rpartition("@")
        log = next((log for log in episodes.logs if str(log) == file), None)
        row = episodes.row_of_record(log, int(offset[:18])) if log and offset.isdecimal() else None
        return None if row is None else episodes.kept(row)

    def _nearest_video(self, run: Run, remark: str = "") -> FoundEpisode:
        """Of the cursor's kind if the run has such. `remark` says why the episode that was meant is not shown."""
        cursor, wanted = self._cursor, self._cursor.kind
        if wanted is None or cursor.chosen_video(run):
            return FoundEpisode(cursor.episode(run))
        kinds = [kind_of(run, video) for video in run.videos]
        has_own = wanted in kinds or None in kinds
        fitting = [video for video, kind in zip(run.videos, kinds, strict=True) if kind != _OTHER_KIND.get(wanted)]
        mark = cursor.nearest(run, fitting, cursor.factor(run, "videos")) if has_own else cursor.episode(run)
        if mark is None:
            return FoundEpisode()
        kind = kind_of(run, mark.item)
        if not remark and kind not in (wanted, None):
            remark = f"No {kind_text(wanted)} was recorded {'this near' if has_own else 'in this run'}."
        if remark:
            remark += f" This is the nearest {kind_text(kind)}{' that was' * (kind is wanted)}."
        return FoundEpisode(mark, remark, bool(remark))

    def _mark_of(self, run: Run, item: Playable) -> Mark[Playable]:
        unit = self._cursor.unit_for(run)
        if isinstance(item, StoredEpisode):
            marks: list[Mark[Playable]] = place(run, [item], unit)
            return Mark(item, item.step, item.step is not None) if unit is None else marks[0]
        # A table may be older than the run, whose videos have been placed anew.
        video = next((each for each in run.videos if item_key(each) == item_key(item)), item)
        marks = place(run, [video], unit, self._cursor.factor(run, "videos"))
        return marks[0]


def may_keep_episodes(run: Run) -> bool:
    """Whether our trainer did shows only in the run's table."""
    return bool(run.kept_episodes or run.dataset or has_text_episodes(run)) or "rollscope" in run.formats


def _latest_of(episodes: Episodes) -> Playable | None:
    rows = (episodes.trained or episodes.evaluated).rows
    if episodes.texts and not len(rows):
        return text_near(episodes.texts, None, None)[0]
    return episodes.item(int(rows[-1])) if len(rows) else None


def _why_not_shown(run: Run, episodes: Episodes, row: int | None) -> str:
    """Of the episode of a point, which is in this row."""
    if row is None:
        return "The log does not say for sure which episode this point is." * bool(episodes.trained)
    episode_return = number_text(episodes.columns[RETURN][row], 4)
    cause = f": {DOES_NOT_REPEAT}" * any(DOES_NOT_REPEAT in problem.message for problem in run.problems)
    return f"This point's episode, with a return of {episode_return}, was not recorded{cause}."


def _step_before(run: Run, episodes: Episodes, point: CurvePoint) -> float:
    series = run.series[point.tag]
    steps = axis_steps(run, series)
    earlier = steps[(steps < steps[point.position]) & ~series.superseded]
    step = _step_in(run, episodes, Moment(float(earlier.max()), step_axis_unit(run, series))) if len(earlier) else None
    return -math.inf if step is None else step


def _step_in(run: Run, episodes: Episodes, moment: Moment | None) -> float | None:
    if moment is None:
        return None
    is_alike = moment.unit in (None, episodes.unit)
    return moment.step if is_alike else run.convert_step(moment.step, moment.unit, episodes.unit)
