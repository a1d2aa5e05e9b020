"""The step that training had reached when a file was written, where the file's time can be believed."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from .main_axis import MainAxis

SHORTEST_LOG_S = 1.0
"""A log that was written faster than this was converted from another, and its clock says nothing of training."""
INTACT_S = 0.25
"""A log file whose own time is this near to its last point has not been copied since."""
LONGEST_GRACE_S = 60.0
AFTER_TRAINING_S = 60.0
"""How long after training, or after the video before it, a script may finish one of its trained agent."""
QUICKEST_WRITE_S = 0.02
SLOWEST_COPY_S = 2.0
ALIKE_SHARE = 0.01


def _start_s(axis: MainAxis) -> float:
    """Stable-Baselines3's first point comes after a whole rollout, but its speed tells when that began."""
    speeds = next((series for series in axis.series if series.tag == "time/fps" and len(series) > 1), None)
    if speeds is None or not speeds.values[0] >= 1 or speeds.steps[0] > 2 * (speeds.steps[1] - speeds.steps[0]):
        return math.inf
    return float(speeds.wall_times[0] - speeds.steps[0] / speeds.values[0])


class LogClock:
    def __init__(self, axis: MainAxis, log_modified_s: float, file_times_s: Sequence[float]) -> None:
        """Takes the times of the newest log file, and of all the run's videos and checkpoints."""
        self._axis, self._file_times_s = axis, file_times_s
        timed = [series for series in axis.series if series.wall_times[-1] - series.wall_times[0] >= SHORTEST_LOG_S]
        self._series = max(timed, key=len, default=None)
        self.began_s = self.ended_s = math.nan
        self._grace_s = 0.0
        self.resolution = 0.0
        """The steps between two of the points whose times it knows, on average."""
        self._is_original = False
        self._start_s = math.inf
        if self._series is not None:
            self.began_s = float(self._series.wall_times[0])
            self.ended_s = float(max(series.wall_times[-1] for series in timed))
            self.resolution = (axis.end - axis.start) / (len(self._series) - 1)
            duration_s = self.ended_s - self.began_s
            self._grace_s = max(2 * duration_s / len(self._series), min(duration_s / 4, LONGEST_GRACE_S))
            self._start_s = _start_s(axis)
            # A copy's times all lie after the log's end, and so do those of the files that training wrote last.
            earliest_s = min((time_s for time_s in file_times_s if time_s >= self.began_s), default=math.inf)
            latest_point_s = max(series.wall_times[-1] for series in axis.every_series)
            self._is_original = abs(log_modified_s - latest_point_s) < INTACT_S or earliest_s < self.ended_s - INTACT_S

    @property
    def _earliest_s(self) -> float:
        return min(self.began_s - self._grace_s, self._start_s)

    def believes(self, times_s: Sequence[float]) -> bool:
        """Whether these can be the times at which one recorder wrote its files. They come in the order of writing."""
        times_s = [time_s for time_s in times_s if time_s >= self._earliest_s]
        if not times_s or any(later < earlier for earlier, later in pairwise(times_s)):
            return False
        if gaps := len(times_s) - 1:
            copying_s = min(gaps * SLOWEST_COPY_S, ALIKE_SHARE * (self.ended_s - self.began_s))
            if times_s[-1] - times_s[0] <= max(copying_s, gaps * QUICKEST_WRITE_S):
                return False
        return self._is_original

    def follow_training(self, times_s: Sequence[float]) -> bool:
        """Whether these files were written one after another, from when the log had ended."""
        gaps_s = np.diff([self.ended_s, *times_s])
        # Each video of the script is a sign that it was still at work.
        marks_s = [self.ended_s, *sorted(each for each in self._file_times_s if self.ended_s < each <= times_s[-1])]
        is_unbroken = all(later - earlier <= AFTER_TRAINING_S for earlier, later in pairwise(marks_s))
        return bool((gaps_s > 0).all()) and is_unbroken and self.believes(times_s)

    def step_at(self, time_s: float) -> float | None:
        """None long before the log's first point or after its last."""
        series = self._series
        if series is None or not self._earliest_s <= time_s <= self.ended_s + self._grace_s:
            return None
        times, end = series.wall_times, self._axis.end
        after = int(times.searchsorted(time_s))
        near = slice(max(after - 1, 0), after + 1)
        known_s, steps = times[near].tolist(), [self._axis.of_logged(step) for step in series.steps[near]]
        if after == 0:
            rate = (end - steps[0]) / (self.ended_s - self.began_s)
            if self._start_s < self.began_s:
                rate = steps[0] / (self.began_s - self._start_s)
            return max(steps[0] - rate * (self.began_s - time_s), 0.0)
        if after == len(times):
            known_s, steps = [*known_s, self.ended_s], [*steps, end]
        # Across a restart, the file is from the attempt that was given up.
        step = float(np.interp(time_s, known_s, steps)) if steps[0] <= steps[1] else steps[0]
        return step if math.isfinite(step) else None
