"""Puts a recorder's own count on the steps of a log that has only means, from when each point was logged."""

from typing import NamedTuple

import numpy as np

from ...runs import Floats, Ints
from .launches import VectorLaunch


class LoggedSteps(NamedTuple):
    """The steps that a trainer had reached whenever it logged, in order of time."""

    times: Floats
    steps: Floats


class StepFit(NamedTuple):
    steps: Floats
    agrees: bool | None
    """Whether the recorder counts as the log does. None where nothing was logged between two of its episodes."""


def fitted_steps(launch: VectorLaunch, logged: LoggedSteps, other_starts_s: Floats) -> StepFit:
    """Between two resets from outside, the two counts differ by a constant. Each point bounds it from both sides."""
    steps, verdicts = launch.counts.astype(np.float64), set()
    borders = np.append(launch.counts.searchsorted(launch.starts, "right"), len(launch))
    ends_s = np.append(np.sort(np.append(launch.start_times, other_starts_s)), np.inf)
    shift: float | None = None
    for number in np.flatnonzero(np.diff(borders)):
        part, start = slice(borders[number], borders[number + 1]), int(launch.starts[number])
        counts = np.append(start, launch.counts[part])
        times = np.maximum.accumulate(np.append(launch.start_times[number], launch.times[part]))
        during = slice(*logged.times.searchsorted([times[0], ends_s[ends_s.searchsorted(times[-1], "right")]]))
        at, reached = times.searchsorted(logged.times[during]).clip(1), logged.steps[during]
        between = at < len(counts)
        least = (reached[between] - counts[at[between]]).max(initial=-np.inf)
        most = (reached - counts[at - 1]).min(initial=np.inf)
        if between.any():
            verdicts.add(bool(least <= most))
        if least > most:
            steps[part] = _by_clock(counts, times, LoggedSteps(logged.times[during], reached))[1:]
            shift = steps[part][-1] - counts[-1]
            continue
        # The learner counts on, or from 0, or from a step that is logged or lies one interval before the first.
        resumed = np.concatenate([2 * reached[:1] - reached[1:2], logged.steps[: during.start][::-1]])
        if between.any() or shift is None:
            likely = np.concatenate([[] if shift is None else [shift], [-start, 0], resumed - start])
            fitting = likely[(least <= likely) & (likely <= most)]
            shift = float(fitting[0] if len(fitting) else (max(least, -start) + most) // 2)
        steps[part] += shift
    return StepFit(steps, all(verdicts) if verdicts else None)


def extended(counts: Ints | Floats, known_counts: Ints | Floats, known_steps: Floats) -> Floats:
    """Between known places along a line, and beyond them at their mean rate."""
    across, gained = known_counts[-1] - known_counts[0], known_steps[-1] - known_steps[0]
    rate = gained / across if across > 0 and gained > 0 else 1.0
    beyond = counts - np.clip(counts, known_counts[0], known_counts[-1])
    steps: Floats = np.maximum(np.interp(counts, known_counts, known_steps) + rate * beyond, 0)
    return steps


def _by_clock(counts: Ints, times: Floats, logged: LoggedSteps) -> Floats:
    inside = logged.times <= times[-1]
    return extended(counts, np.interp(logged.times[inside], times, counts), logged.steps[inside])
