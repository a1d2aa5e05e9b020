"""What the logs of one Stable-Baselines3 training say about the files that it may have written."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property
from typing import Self

import numpy as np

from ...formats.reader import RunKey
from ...formats.sb3.training_start import TrainingStart
from ...runs import Floats, Series
from ..placing.log_clock import INTACT_S
from .joining import Member
from .siblings import is_numbered_log

MEANS, RETURNS, EVALUATIONS = "rollout/ep_rew_mean", "monitor/r", "eval/mean_reward"
_SPEED = "time/fps"
_LONGEST_DUMP_S = 0.5
"""From working out the speed to logging it."""
_SURE_LAG_S = 3.0
_EPISODES_COMPARED = 5


class Training:
    def __init__(self, key: RunKey, logs: list[Member]) -> None:
        self.key, self._logs = key, logs

    @classmethod
    def of(cls, key: RunKey, members: Iterable[Member]) -> Self | None:
        logs = list(filter(_is_training_log, members))
        return cls(key, logs) if logs else None

    @cached_property
    def has_curves(self) -> bool:
        return any(part.buffers for _, part in self._logs)

    @cached_property
    def folder_names(self) -> set[str]:
        return {name for source, _ in self._logs for name in source.first_path.parts[:-1]}

    @cached_property
    def spans_s(self) -> list[tuple[float, float]]:
        """When each of its logs began and ended. A table of progress has no clock."""
        return [span for span in map(span_of, self._logs) if math.isfinite(sum(span))]

    @cached_property
    def began_s(self) -> float:
        return min((began for began, _ in self.spans_s), default=math.nan)

    @cached_property
    def earliest_start_s(self) -> float:
        """Learning begins before the event file does, by as long as the environments take to reset."""
        if not (speeds := self._first_speeds) or not speeds.values[0] >= 1:
            return self.began_s
        return min(self.began_s, float(speeds.wall_times[0] - speeds.steps[0] / speeds.values[0]) - _LONGEST_DUMP_S)

    @cached_property
    def _first_speeds(self) -> Series | None:
        return min(self._series(_SPEED), key=lambda series: series.wall_times[0], default=None)

    @cached_property
    def ended_s(self) -> float:
        return max((ended for _, ended in self.spans_s), default=math.nan)

    @cached_property
    def has_original_times(self) -> bool:
        """Whether its files still have the times at which they were written, which a copy takes from all alike."""
        return any(abs(modified_s(log) - span_of(log)[1]) < INTACT_S for log in self._logs)

    def was_running(self, time_s: float) -> bool:
        return any(began <= time_s <= ended for began, ended in self.spans_s)

    def saved(self, start: TrainingStart) -> bool:
        """Whether the model began to learn when this training did, after the same episodes."""
        monitors = [log for log in self._logs if RETURNS in log[1].buffers and _holds(span_of(log), start.time_s)]
        if not monitors:
            return 0 <= self._lag_s(start) <= _LONGEST_DUMP_S
        latest = np.array(start.returns[-_EPISODES_COMPARED:])
        logged = (part.buffers[RETURNS].series.values for _, part in monitors)
        return any(np.isclose(values, latest[:, None], 1e-5, 1e-6).any(axis=1).all() for values in logged)

    def did_not_save(self, start: TrainingStart, step: int) -> bool:
        """A model that it went on from, or one that went on from it, is not ruled out."""
        if start.time_s > self.ended_s:
            return start.step == 0
        first = self._first_speeds.steps[:2].tolist() if self._first_speeds else []
        went_on = len(first) == 2 and step <= first[0] and first[0] > 1.5 * (first[1] - first[0])
        return start.time_s < self.earliest_start_s - (_SURE_LAG_S if first else 0) and not went_on

    def logged_mean_of(self, start: TrainingStart, step: int) -> bool:
        means = [value for series in self._series(MEANS) for value in series.values[series.steps == step]]
        return bool(means and start.returns and np.isclose(means, np.mean(start.returns), 1e-5, 1e-6).any())

    def logged_evaluations(self, evaluations: Series) -> bool:
        for logged in self._series(EVALUATIONS):
            count = min(len(logged), len(evaluations))
            same_steps = np.array_equal(logged.steps[:count], evaluations.steps[:count])
            if same_steps and np.allclose(logged.values[:count], evaluations.values[:count], 1e-5, 1e-6):
                return True
        return False

    def _series(self, tag: str) -> list[Series]:
        return [part.buffers[tag].series for _, part in self._logs if tag in part.buffers]

    def _lag_s(self, start: TrainingStart) -> float:
        """How long after the model this training began. A logged speed is its steps over the time since then."""
        lags = [math.inf]
        for speeds in self._series(_SPEED):
            place = int(speeds.wall_times.searchsorted(start.time_s))
            if place < len(speeds) and speeds.values[place] >= 1 and speeds.steps[place] > start.step:
                steps, speed = float(speeds.steps[place]) - start.step, float(speeds.values[place])
                elapsed_s = float(speeds.wall_times[place]) - start.time_s
                if elapsed_s >= steps / (speed + 1) - 0.01:  # the speed is rounded down
                    lags.append(max(elapsed_s - steps / speed, 0))
        return min(lags)


class Timeline:
    """Trainings by time, so that a file is compared with only a few of a sweep's."""

    def __init__(self, trainings: Iterable[Training]) -> None:
        self.trainings = list(trainings)

    @cached_property
    def with_curves(self) -> list[Training]:
        return [each for each in self.trainings if each.has_curves]

    @cached_property
    def with_original_times(self) -> "Timeline":
        return Timeline(each for each in self.trainings if each.has_original_times)

    @cached_property
    def _spans_s(self) -> Floats:
        return np.array([(each.earliest_start_s, each.ended_s) for each in self.trainings]).reshape(-1, 2).T

    @cached_property
    def _by_end(self) -> list[Training]:
        return sorted((each for each in self.with_curves if each.spans_s), key=lambda each: each.ended_s)

    def around(self, time_s: float) -> list[Training]:
        began_s, ended_s = self._spans_s
        return [self.trainings[place] for place in np.flatnonzero((began_s <= time_s) & (time_s <= ended_s))]

    def last_before(self, time_s: float) -> Training | None:
        """None where another ran beside it."""
        count = bisect_left(self._by_end, time_s, key=lambda each: each.ended_s)
        if not count or (count > 1 and self._by_end[count - 2].ended_s > self._by_end[count - 1].began_s):
            return None
        return self._by_end[count - 1]


def span_of(log: Member) -> tuple[float, float]:
    part = log[1]
    if session := part.metadata.session:
        return session.began_s, session.ended_s
    times = next((buffer.series.wall_times for buffer in part.buffers.values()), [math.nan])
    return part.metadata.started_s or float(times[0]), float(times[-1])


def modified_s(log: Member) -> float:
    return max((stamp.modified_ns for _, stamp in log[0].files.values()), default=0) / 1e9


def _holds(span_s: tuple[float, float], time_s: float) -> bool:
    return span_s[0] <= time_s <= span_s[1]


def _is_training_log(member: Member) -> bool:
    """An event file is still empty while the first videos are written."""
    source, part = member
    if part.buffers:
        is_sb3s = RETURNS in part.buffers or _SPEED in part.buffers or MEANS in part.buffers
        return is_sb3s and source.reader_class.format in ("sb3", "tensorboard", "table")
    return part.metadata.session is not None and is_numbered_log(source.first_path.parent.name)
