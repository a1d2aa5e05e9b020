"""Weighs the evidence for each of a run's videos and checkpoints: its name, then the log, then the clock."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from ...analysis.curves.axes import UNIT_NAMES
from ...base.numbers import counted
from ...runs import Checkpoint, Run, Series, StepUnit, Video
from ...runs.meanings import setting
from ...runs.placement import PlacedBy, Placement
from ...runs.stacks import STACKS
from ...runs.tags import is_evaluation
from .filmed_episodes import Findings, find_filmed
from .log_clock import LogClock
from .main_axis import SLACK_SHARE, MainAxis

Item = TypeVar("Item", Video, Checkpoint)
Filed = Video | Checkpoint

CLOCK_AGREEMENT = 0.25
"""By what share the clock may differ from a name and still confirm it. Two environments make it differ by half."""
FEWEST_IN_A_ROW = 3
ITS_EPISODE = "its episode in the log"
"""The reason of a placement that shows a video to be of training."""

_ENVIRONMENT_COUNTS = ("n_envs", "num_envs", "env.scene.num_envs")
_ROLLOUT_LENGTHS = ("n_steps", "num_steps")
_RECORDERS_STEP = re.compile(r"(?P<prefix>.*?)-step-(?P<step>[0-9]+)(?P<last>-to-step-[0-9]+)?")
_ZOO_VIDEO = re.compile(r"(?:(?P<model>best|final)-model|checkpoint-(?P<step>[0-9]{1,18}))-.*-step-0-to-step-[0-9]+")
_SAVED_LAST = re.compile(r"(?<![a-z])final(?![a-z])|\.cleanrl_model$", re.IGNORECASE)
_NAMED_STEP = re.compile(r"(?<![a-z])steps?[-_= ]?([0-9]{1,18})", re.IGNORECASE)
_DIGITS = re.compile(r"[0-9]+")


def films_evaluation(run: Run, video: Video) -> bool:
    """By the names of its file and its folder."""
    folder = video.file.parent
    # CleanRL puts the environment's id and the script's name in the folder's.
    return is_evaluation(video.file.stem) or (folder.name != run.path.name and is_evaluation(folder.name))


class Placer:
    """Places one run again and again. The log's episodes are searched only while that can change the answer."""

    def __init__(self) -> None:
        self._findings: dict[Hashable, Findings] = {}

    def placed(self, run: Run, log_times_s: Iterable[float]) -> Run:
        """Takes the times of the files that hold its curves."""
        if not (run.videos or run.checkpoints or run.superseded_videos):
            return run
        if run.series:
            evidence = _Evidence(run, max(log_times_s, default=0.0), self._findings)
            place, self._findings = evidence.place, evidence.findings
        else:
            place = _without_curves
        return replace(
            run,
            videos=_all_placed(run.videos, place),
            superseded_videos=_all_placed(run.superseded_videos, place),
            checkpoints=_all_placed(run.checkpoints, place),
        )


def in_order(items: Iterable[Item]) -> tuple[Item, ...]:
    """As they lie on the curves, where an unaligned one stands at its own number. Equals keep their order."""

    def position(item: Item) -> tuple[bool, float]:
        step = item.step if item.env_step is None else item.env_step
        return step is None, step or 0

    return tuple(sorted(items, key=position))


def _all_placed(items: Sequence[Item], place: Callable[[Sequence[Filed]], list[Placement]]) -> tuple[Item, ...]:
    """Files of one recorder are judged together. They come in the order of their steps."""
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for position, item in enumerate(items):
        name = item.tag if isinstance(item, Video) else _DIGITS.sub("", item.file.name)
        groups[item.file.parts[:-1], name, item.step_unit, item.step is None].append(position)
    placed = list(items)
    for positions in groups.values():
        for position, placement in zip(positions, place([items[each] for each in positions]), strict=True):
            placed[position] = replace(items[position], placement=placement)
    return in_order(placed)


def _without_curves(items: Sequence[Filed]) -> list[Placement]:
    nowhere = Placement(None, None, None, "")
    return [_as_written(item, item.step_unit) if item.step_unit is StepUnit.ENV_STEP else nowhere for item in items]


def _as_written(item: Filed, unit: StepUnit | None) -> Placement:
    is_embedded = isinstance(item, Video) and item.byte_range
    if not is_embedded and item.step in [int(digits) for digits in _DIGITS.findall(item.file.name)]:
        return Placement(item.step, unit, PlacedBy.NAME, "the step in its name")
    return Placement(item.step, unit, PlacedBy.LOG, "the step that was saved with it")


def _time_s(item: Filed) -> float:
    return item.modified_ns / 1e9 if isinstance(item, Video) else item.saved_at


class _Evidence:
    """What a run with curves says about its files. Each method takes the files of one recorder."""

    def __init__(self, run: Run, log_modified_s: float, known: Mapping[Hashable, Findings]) -> None:
        self._run, self._log_modified_s, self._known = run, log_modified_s, known
        self._axis = MainAxis(run)
        self.findings: dict[Hashable, Findings] = {}

    def place(self, items: Sequence[Filed]) -> list[Placement]:
        placements = self._by_name_or_log(items)
        if all(placement.step is not None for placement in placements):
            return placements
        by_clock = "its file's time against the log's clock, which is only approximate"
        return [
            placement if placement.step is not None or step is None else self._at(step, PlacedBy.CLOCK, by_clock)
            for placement, step in zip(placements, self._clock_steps(items), strict=True)
        ]

    @cached_property
    def _clock(self) -> LogClock:
        times_s = [_time_s(item) for items in (self._run.videos, self._run.checkpoints) for item in items]
        return LogClock(self._axis, self._log_modified_s, times_s)

    @cached_property
    def _environments(self) -> int | None:
        first, second = (self._run.convert_step(step, StepUnit.VECTOR_STEP, StepUnit.ENV_STEP) for step in (1, 2))
        if first is None or second is None:
            return setting(self._run, _ENVIRONMENT_COUNTS)
        return round(second - first)

    @cached_property
    def _episodes(self) -> tuple[Series, Series | None] | None:
        """The returns and lengths of the training episodes, where each one is logged."""
        series = self._run.series
        tags = next((stack.episodes for stack in STACKS if stack.episodes and stack.episodes[0] in series), None)
        if tags is None or series[tags.return_tag].step_unit != self._axis.unit:
            return None
        return series[tags.return_tag], series.get(tags.length_tag)

    def _at(self, step: float | None, by: PlacedBy, reason: str) -> Placement:
        return self._nowhere() if step is None else Placement(step, self._axis.unit, by, reason)

    def _nowhere(self, reason: str = "") -> Placement:
        return Placement(None, self._axis.unit, None, reason)

    def _clock_steps(self, items: Sequence[Filed]) -> list[float | None]:
        times_s = [_time_s(item) for item in items]
        if not self._clock.believes(sorted(times_s) if items[0].step is None else times_s):
            return [None] * len(items)
        return [self._clock.step_at(time_s) for time_s in times_s]

    def _by_name_or_log(self, items: Sequence[Filed]) -> list[Placement]:
        first = items[0]
        videos = [item for item in items if isinstance(item, Video) and not (item.byte_range or item.signals_file)]
        if len(videos) == len(items) and self._were_filmed_afterwards(videos):
            reason = "being filmed just after training, by its file's time"
            return [self._at(self._axis.end, PlacedBy.CLOCK, reason)] * len(items)
        if first.step is None:
            is_last = _SAVED_LAST.search(first.file.name) and len(items) == 1
            return [self._at_end("being saved after training") if is_last else self._nowhere()] * len(items)
        if len(videos) == len(items):
            named = first.step_unit in (None, StepUnit.ENV_STEP) and _RECORDERS_STEP.fullmatch(first.file.stem)
            if named and int(named["step"]) == first.step:
                return self._by_recorders_steps(videos, named)
            if first.step_unit is StepUnit.EPISODE and self._axis.unit is not StepUnit.EPISODE:
                return self._by_episode_numbers(videos)
        if first.step_unit is None:
            is_embedded = isinstance(first, Video) and first.byte_range and self._axis.unit is None
            counts_as_curves = is_embedded or self._span_log(items, 1) or self._clock_confirms(items, 1)
            if counts_as_curves or self._name_the_curves_steps(items):
                return self._scaled(items, 1)
            return [self._nowhere()] * len(items)
        return [self._converted(item) for item in items]

    def _were_filmed_afterwards(self, videos: Sequence[Video]) -> bool:
        """A recorder that wrote its first video after the log had ended was not there during training."""
        first = videos[0]
        is_told = _ZOO_VIDEO.fullmatch(first.file.stem) or _SAVED_LAST.search(first.file.name)
        if first.step or is_told or self._is_cleanrls_evaluation(first):
            return False
        times_s = [_time_s(video) for video in videos]
        return self._clock.follow_training(sorted(times_s) if first.step is None else times_s)

    def _is_cleanrls_evaluation(self, video: Video) -> bool:
        return video.file.parent.name == f"{self._run.path.name}-eval"

    def _name_the_curves_steps(self, items: Sequence[Filed]) -> bool:
        """As `step_1000` does beside a column `step`, unless it may count the steps of several environments at once."""
        numbers = [_NAMED_STEP.search(item.file.name) for item in items]
        is_named = all(found and int(found[1]) == item.step for found, item in zip(numbers, items, strict=True))
        if not is_named or self._axis.unit not in (None, StepUnit.ENV_STEP) or (self._environments or 1) > 1:
            return False
        return self._lie_within_log(items, 1) and all(step is None for step in self._clock_steps(items))

    def _at_end(self, reason: str) -> Placement:
        return self._at(self._axis.end, PlacedBy.LOG, reason)

    def _converted(self, item: Filed) -> Placement:
        stored = item.placement
        if stored and self._axis.unit in (None, stored.unit):
            is_plain = stored.step == item.step
            return _as_written(item, self._axis.unit) if is_plain else stored._replace(unit=self._axis.unit)
        if item.step_unit == self._axis.unit:
            return _as_written(item, self._axis.unit)
        step = self._axis.of(item.step or 0, item.step_unit)
        if step is not None:
            return self._at(step, PlacedBy.LOG, f"its count of {UNIT_NAMES[item.step_unit]}, which the log converts")
        length = setting(self._run, _ROLLOUT_LENGTHS)
        if item.step_unit is StepUnit.ITERATION and length and self._environments:
            size = length * self._environments
            step = self._axis.of((item.step or 0) * size, StepUnit.ENV_STEP)
            if step is not None and self._axis.covers(step):
                return self._at(step, PlacedBy.LOG, f"its iteration, of {size:,} steps each")
        return self._nowhere()

    def _by_recorders_steps(self, videos: Sequence[Video], named: re.Match[str]) -> list[Placement]:
        """A recorder counts the steps of what it wraps: all the environments of training at once, or any other."""
        if zoo := _ZOO_VIDEO.fullmatch(named[0]):
            return [self._of_zoo_model(zoo)] * len(videos)
        of_evaluation = films_evaluation(self._run, videos[0])
        environments = self._environments
        if any(step is not None for step in self._clock_steps(videos)):
            factors = [factor for factor in (environments, 1) if factor and self._clock_confirms(videos, factor)]
        elif of_evaluation or (named["last"] and named["prefix"] != "rl-video" and not videos[-1].step):
            factors = []  # a lone clip under a name of its own is how a trained agent is filmed
        elif environments and self._lie_within_log(videos, environments):
            # Where the agent is also evaluated, the recorder may be there. Its count then falls behind.
            may_fall_behind = len(videos) >= FEWEST_IN_A_ROW and any(map(is_evaluation, self._run.series))
            factors = [environments] if not may_fall_behind or self._span_log(videos, environments) else []
        else:
            is_single = environments is None and not named["last"] and self._axis.unit is not None
            factors = [1] if (is_single and self._lie_within_log(videos, 1)) or self._span_log(videos, 1) else []
        if factors and (placements := self._scaled(videos, factors[0]))[0].step is not None:
            return placements
        whose = "an evaluation environment" if of_evaluation else "its recorder"
        return [self._nowhere(f"its number counts the steps of {whose}, which the log does not tie to training")] * len(
            videos
        )

    def _of_zoo_model(self, named: re.Match[str]) -> Placement:
        if named["model"] == "final":
            return self._at_end("being of the final model")
        best = (item.step for item in self._run.checkpoints if item.file.stem == "best_model")
        step = int(named["step"]) if named["step"] else next(best, None)
        on_axis = None if step is None else self._axis.of(step, StepUnit.ENV_STEP)
        return self._at(on_axis, PlacedBy.NAME, "the checkpoint that its name gives")

    def _step_of(self, item: Filed, factor: int, later: int = 0) -> float | None:
        """Where it lies if each of its own steps is `factor` environment steps, or one step of an unknown unit."""
        step = ((item.step or 0) + later) * factor
        return step if factor == 1 and self._axis.unit is None else self._axis.of(step, StepUnit.ENV_STEP)

    def _scaled(self, items: Sequence[Filed], factor: int) -> list[Placement]:
        if factor == 1 and self._axis.unit in (None, StepUnit.ENV_STEP):
            return [_as_written(item, self._axis.unit) for item in items]
        reason = f"the step in its name, for {counted(factor, 'environment')}"
        return [self._at(self._step_of(item, factor), PlacedBy.LOG, reason) for item in items]

    def _clock_confirms(self, items: Sequence[Filed], factor: int) -> bool:
        votes = []
        for item, by_clock in zip(items, self._clock_steps(items), strict=True):
            # A video is written once its last frame is taken.
            begin = self._step_of(item, factor)
            end = self._step_of(item, factor, item.frames if isinstance(item, Video) else 0)
            if by_clock is not None and begin is not None and end is not None:
                margin = max(CLOCK_AGREEMENT * by_clock, self._clock.resolution)
                is_ahead = _time_s(item) > self._clock.ended_s and self._axis.end <= end <= 2 * self._axis.end
                votes.append(is_ahead or begin - margin <= by_clock <= end + margin)
        return bool(votes) and votes[-1] and 2 * sum(votes) > len(votes)

    def _lie_within_log(self, items: Sequence[Filed], factor: int) -> bool:
        ends = (self._step_of(item, factor) for item in (items[0], items[-1]))
        return all(step is not None and self._axis.covers(step) for step in ends)

    def _span_log(self, items: Sequence[Filed], factor: int) -> bool:
        """Whether a row of numbers runs to the end of training, which it would not if it counted something else."""
        steps = sorted({item.step or 0 for item in items})
        if len(steps) < FEWEST_IN_A_ROW or not self._lie_within_log(items, factor):
            return False
        following = self._step_of(items[-1], factor, steps[-1] - steps[-2])
        return following is not None and following >= (1 - SLACK_SHARE) * self._axis.end

    def _by_episode_numbers(self, videos: Sequence[Video]) -> list[Placement]:
        clock_steps = self._clock_steps(videos)
        if films_evaluation(self._run, videos[0]):
            during_training = any(step is not None and step < self._axis.end for step in clock_steps)
            if self._is_cleanrls_evaluation(videos[0]) and not during_training:
                return [self._at_end("being of the evaluation after training")] * len(videos)
            return [self._nowhere("its number counts the episodes of an evaluation")] * len(videos)
        if self._episodes is None:
            return [self._converted(video) for video in videos]
        found = self._find({video.step or 0: video.frames for video in videos}, *self._episodes).by_number
        placements = []
        for video, by_clock in zip(videos, clock_steps, strict=True):
            filmed = found.get(video.step or 0)
            if filmed is None or (by_clock is not None and not filmed.exact and len(filmed.steps) == 1):
                placements.append(self._nowhere("no episode in the log has both its number and its length"))
            elif filmed.exact:
                placements.append(self._at(filmed.steps[0], PlacedBy.LOG, ITS_EPISODE))
            else:
                distances = np.abs(np.subtract(filmed.steps, filmed.steps[0] if by_clock is None else by_clock))
                reason = "the likeliest episode in the log, which does not say whose each one is"
                placements.append(self._at(filmed.steps[distances.argmin()], PlacedBy.LOG, reason))
        return placements

    def _find(self, frames: Mapping[int, int], returns: Series, lengths: Series | None) -> Findings:
        log = lengths or returns
        key = log.lineage, self._environments, tuple(frames.items())
        found = self._known.get(key)
        if found is None or not found.settled:
            rows = log.current_positions()
            steps, values = log.steps[rows].astype(np.float64), log.values[rows]
            usable = lengths is not None and bool(np.isfinite(values).all())
            found = Findings({}, settled=False)
            if len(rows):
                found = find_filmed(steps, values if usable else None, self._environments, frames)
        self.findings[key] = found
        return found
