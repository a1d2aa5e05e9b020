"""The step at which runs are compared, and why some of them have no score there."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from statistics import median_high, median_low
from typing import Self

import numpy as np

from ...runs import Floats, Status

FAR_SHORTER = 0.5
"""A run that went less than this share of its fellows' way does not hold them back."""
NEGLIGIBLE = 1 / 16
"""Nor does a whole group that went less than this share of the other groups' way, such as a smoke test."""


class Shortfall(Enum):
    """Each is worded to follow "2 runs"."""

    DIVERGED = "ending in NaN or infinity"
    CRASHED = "that crashed"
    SHORT = "that stopped short"
    RUNNING = "not that far yet"
    LATE = "beginning later"

    @property
    def is_failure(self) -> bool:
        return self in (Shortfall.DIVERGED, Shortfall.CRASHED, Shortfall.SHORT)


@dataclass(frozen=True)
class StepRange:
    """The steps at which a curve has finite values. Without any, `first` is infinite and `last` minus infinity."""

    first: float
    last: float
    points: int
    slack: float
    """How much further the run may have gone without logging."""
    diverged: bool
    status: Status | None

    @classmethod
    def of(cls, steps: Floats, non_finite_steps: Floats, status: Status | None) -> Self:
        """Both in order. NaN at the end is divergence, unless the curve has come back from as many before."""
        if not len(steps):
            return cls(math.inf, -math.inf, 0, 0, len(non_finite_steps) > 0, status)
        # RLlib logs NaN for an iteration in which no episode ended.
        spans = np.bincount(np.minimum(steps.searchsorted(non_finite_steps, "right"), len(steps)), minlength=1)
        diverged = len(spans) > len(steps) and spans[-1] > spans[1:-1].max(initial=0)
        gaps = np.diff(steps[-1000:])
        gaps = gaps[gaps > 0]
        # Episodes end when they will, so the next may take longer than any before.
        gap = 0 if not len(gaps) else gaps.max() * (0.999 if np.ptp(gaps) < gaps.max() * 0.01 else 2)
        last = float(steps[-1])
        slack = max(min(float(gap), abs(last) / 4), abs(last) / 100)
        if not diverged and len(spans) > len(steps):
            slack += non_finite_steps[-1] - last
        return cls(float(steps[0]), last, len(steps), 0 if diverged else slack, bool(diverged), status)

    @property
    def failure(self) -> Shortfall | None:
        return Shortfall.DIVERGED if self.diverged else Shortfall.CRASHED if self.status is Status.FAILED else None

    def reaches(self, step: float) -> bool:
        return self.last + self.slack >= step

    def shortfall(self, step: float) -> Shortfall | None:
        """Why it has no score at this step, if it has none."""
        if self.first > self.last or not self.reaches(step) or (self.diverged and self.last <= step):
            return self.failure or (Shortfall.RUNNING if self._is_under_way else Shortfall.SHORT)
        return Shortfall.LATE if self.first > step else None

    @property
    def _is_under_way(self) -> bool:
        return self.status in (Status.RUNNING, Status.PAUSED)


def common_step(groups: Iterable[Sequence[StepRange]]) -> float:
    """The last step that all runs reached, but for those that failed or are far shorter than their fellows.

    Where they ended together, as far as their logs tell, it is the step of the very last point.
    """
    everyone = [list(group) for group in groups]
    valid = [[span for span in group if not span.failure and span.first <= span.last] for group in everyone]
    if not (valid := [group for group in valid if group]):
        return max(span.last for group in everyone for span in group)
    first, *others = sorted((span for group in valid for span in group), key=lambda span: -span.last)
    # One run that was trained on does not make short the others that ended together.
    longest = others[0].last if len(others) > 1 and others[1].reaches(others[0].last) else first.last
    targets = [min(max(span.last for span in group), longest) for group in valid]
    least_alone, least = (_share(median_low(targets), FAR_SHORTER), _share(median_high(targets), NEGLIGIBLE))
    counted = []
    for group, target in zip(valid, targets, strict=True):
        if target >= least and (target >= least_alone or _has_own_budget(group, target)):
            counted += _whole_runs(group, target)
    furthest = max(span.last for span in counted)
    if not (shorter := [span for span in counted if not span.reaches(furthest)]):
        return furthest
    first_to_end = min(shorter, key=lambda span: span.last + span.slack)
    return max(span.last for span in counted if first_to_end.reaches(span.last))


def steps_text(steps: Mapping[str, float]) -> str:
    """Such as "step 5,000", given by environment."""
    texts = {environment: f"{step:,.10g}" for environment, step in steps.items()}
    if len(set(texts.values())) == 1:
        return f"step {next(iter(texts.values()))}"
    named = [f"{text} in {environment or 'the rest'}" for environment, text in texts.items()]
    return f"step {', '.join(named[:4])}{' and so on' * (len(named) > 4)}"


def _share(step: float, share: float) -> float:
    return min(step * share, step)


def _whole_runs(group: Sequence[StepRange], target: float) -> list[StepRange]:
    """A run may be short by design: it ended once it had solved its task, or after as many episodes as the others."""
    points = max(group, key=lambda span: span.last).points
    by_design = {span for span in group if span.status is Status.FINISHED or span.points == points}
    return [span for span in group if span.reaches(_share(target, NEGLIGIBLE if span in by_design else FAR_SHORTER))]


def _has_own_budget(group: Sequence[StepRange], target: float) -> bool:
    """Whether it was meant to end there, as when SAC gets fewer steps than PPO."""
    ended = [span for span in group if span.reaches(target) and span.status in (None, Status.FINISHED)]
    return len(ended) > 1 or any(span.status is Status.FINISHED for span in ended)
