"""The training cursor, and the episode and checkpoint that it leads to."""

import sys
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from psygnal import Signal

from ..analysis.curves.axes import step_axis_unit
from ..base.saved_state import Finite
from ..episodes.alignment import Item, Mark, Moment, nearest, place
from ..episodes.kinds import EpisodeKind, Playable, StoredEpisode, kind_of, kind_of_curve
from ..ingest.placing.factors import unplaced
from ..runs import Checkpoint, Run, StepUnit, Video
from ..runs.system import training_series
from ..runs.tags import return_tag

MarkKind = Literal["videos", "checkpoints"]
Factor = Annotated[float, Meta(gt=0, le=sys.float_info.max)]


class CurvePoint(Struct, frozen=True):
    run_id: str
    tag: str
    position: Annotated[int, Meta(ge=0)]
    """In the run's series, since several points may share a step."""

    def is_on(self, run: Run) -> bool:
        return self.run_id == run.id and self.position < len(run.series.get(self.tag, ()))


class CursorState(Struct):
    moment: tuple[Finite, StepUnit | None] | None = None
    chosen: dict[str, str] = {}
    factors: dict[str, dict[str, Factor]] = {}
    kind: EpisodeKind | None = None
    point: CurvePoint | None = None


class TrainingCursor:
    """Without a moment it follows the end of the run."""

    changed = Signal()
    moved = Signal()
    """Comes before `changed`, but not where a saved state is restored or a factor is set."""
    replay_requested = Signal()
    """The user wants to watch the episode at the cursor."""
    list_requested = Signal()
    """The user wants to see the episodes around it listed."""

    def __init__(self) -> None:
        self.moment: Moment | None = None
        self.kind: EpisodeKind | None = None
        """Of the episodes that the moment should lead to. With None, any video will do."""
        self.point: CurvePoint | None = None
        """The one that the user went to."""
        self._chosen: dict[str, str] = {}
        """What the user picked by name, since several items may share a step or have none."""
        self._factors: dict[str, dict[str, float]] = {}

    def move(self, moment: Moment | None) -> None:
        self.moment, self._chosen = moment, {}
        self.kind, self.point = EpisodeKind.TRAINING if moment else None, None
        self._tell_of_move()

    def move_to_point(self, run: Run, tag: str, position: int, moment: Moment) -> None:
        """Goes to `run.series[tag]` at `position`, which lies at `moment`."""
        self.moment, self._chosen = moment, {}
        self.kind, self.point = kind_of_curve(run, tag), CurvePoint(run.id, tag, position)
        self._tell_of_move()

    def choose(self, run: Run, item: Playable | Checkpoint) -> None:
        """Goes to this very episode or checkpoint."""
        if isinstance(item, Video) and item.dataset_format:  # it has no place in any training
            self._chosen["videos"] = item_key(item)
            self._tell_of_move()
            return
        kind: MarkKind = "checkpoints" if isinstance(item, Checkpoint) else "videos"
        unit, is_kept = self.unit_for(run), isinstance(item, StoredEpisode)
        (mark,) = place(run, [item], unit, None if is_kept else self.factor(run, kind))
        if mark.step is not None and (mark.aligned or is_kept):
            self.moment, self._chosen = Moment(mark.step, item.step_unit if unit and not mark.aligned else unit), {}
            self.kind, self.point = kind_of(run, item) if isinstance(item, StoredEpisode) else None, None
        self._chosen[kind] = item_key(item)
        self._tell_of_move()

    def unit_for(self, run: Run) -> StepUnit | None:
        """What the cursor's steps count: without a moment, the same as the run's main curve."""
        if self.moment:
            return self.moment.unit
        tag = return_tag(run) or next(iter(training_series(run)), None)
        if tag:
            return step_axis_unit(run, run.series[tag])
        units = [video.step_unit for video in run.videos] + [checkpoint.step_unit for checkpoint in run.checkpoints]
        return next(filter(None, units), None)

    @property
    def chosen_episode(self) -> str:
        """The `item_key` of the one that the user picked, if any."""
        return self._chosen.get("videos", "")

    def chosen_video(self, run: Run) -> Video | None:
        videos = run.videos + run.superseded_videos if self.chosen_episode else ()
        return next((video for video in videos if item_key(video) == self.chosen_episode), None)

    def episode(self, run: Run) -> Mark[Video] | None:
        """The nearest video of any kind. `CursorEpisodes` knows which episode is shown."""
        return self._pick(run, "videos", run.videos, run.superseded_videos)

    def checkpoint(self, run: Run) -> Mark[Checkpoint] | None:
        return self._pick(run, "checkpoints", run.checkpoints)

    def nearest(self, run: Run, items: Iterable[Item], factor: float | None = None) -> Mark[Item] | None:
        return nearest(place(run, items, self.unit_for(run), factor), self.moment.step if self.moment else None)

    def factor(self, run: Run, kind: MarkKind) -> float | None:
        stored = (self._factors.get(key, {}) for key in (run.id, *run.aliases))
        return next((factors[kind] for factors in stored if kind in factors), None)

    def in_need_of_factor(self, runs: Iterable[Run], kind: MarkKind) -> list[Run]:
        """Those with numbered files that no evidence places, or with a factor already."""
        return [run for run in runs if (run.series and unplaced(getattr(run, kind))) or self.factor(run, kind)]

    def set_factor(self, run: Run, kind: MarkKind, factor: float | None) -> None:
        for alias in run.aliases:
            self._factors.get(alias, {}).pop(kind, None)
        factors = self._factors.setdefault(run.id, {})
        if factor is None:
            factors.pop(kind, None)
        else:
            factors[kind] = factor
        self.changed.emit()

    def state(self) -> CursorState:
        moment = (self.moment.step, self.moment.unit) if self.moment else None
        factors = {run_id: dict(factors) for run_id, factors in self._factors.items() if factors}
        return CursorState(moment, dict(self._chosen), factors, self.kind, self.point)

    def restore(self, state: CursorState) -> None:
        self.moment = Moment(*state.moment) if state.moment else None
        self._chosen, self.kind, self.point = state.chosen, state.kind, state.point
        self._factors |= state.factors
        self.changed.emit()

    def _tell_of_move(self) -> None:
        self.moved.emit()
        self.changed.emit()

    def _pick(self, run: Run, kind: MarkKind, items: Any, superseded: Any = ()) -> Mark[Any] | None:
        """A superseded one only if it was chosen, or is all there is."""
        wanted = self._chosen.get(kind)
        chosen = [item for item in (*items, *superseded) if item_key(item) == wanted] if wanted else []
        return self.nearest(run, chosen or items or superseded, self.factor(run, kind))


def item_key(item: Playable | Checkpoint) -> str:
    if isinstance(item, StoredEpisode):
        return f"{item.file}@{item.offset}"
    if isinstance(item, Video) and item.dataset_format:
        return f"{item.file}#{item.step}"
    byte_range = item.byte_range if isinstance(item, Video) else None
    return f"{item.file}@{byte_range[0]}" if byte_range else str(item.file)
