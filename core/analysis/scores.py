"""A curve as a few numbers, and a group as a row of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .curves import Curve
from .estimates import Centre, Estimate, estimate
from .smoothing import RollingMean


@dataclass(frozen=True)
class Score:
    final: float
    best: float
    area: float
    """Under the curve, over the steps that it spans: its mean height."""
    steps_to_threshold: float
    """Infinite if it never got there."""


@dataclass(frozen=True)
class Summary:
    name: str
    n: int
    mean: float
    median: float
    iqm: Estimate
    best: float
    area: float
    reached: int
    steps_to_threshold: float | None
    """The median over all runs. None unless more than half got there."""
    note: str


def score_of(curve: Curve, last: int | None, threshold: float | None) -> Score:
    """All but the area go by the mean of `last` points in a row: a tenth of the curve unless told."""
    x, y = curve.raw.x, curve.raw.y
    window = min(last or math.ceil(len(y) / 10), len(y))
    means = RollingMean(window).feed(y)[window - 1 :] if window > 1 else y
    # Sums of fractions may fall a hair short of a threshold that every point meets.
    reached = np.flatnonzero(means >= (math.inf if threshold is None else threshold - abs(threshold) * 1e-12))
    return Score(
        float(y[-window:].mean()),
        float(means.max()),
        float(np.trapezoid(y, x) / (x[-1] - x[0]) if x[-1] > x[0] else y.mean()),
        float(x[reached[0] + window - 1]) if len(reached) else math.inf,
    )


def summarise(name: str, scores: Sequence[Score], note: str, seed: int) -> Summary:
    finals = np.array([score.final for score in scores])
    steps = np.array([score.steps_to_threshold for score in scores])
    typical_steps = float(np.median(steps))
    return Summary(
        name,
        len(scores),
        float(finals.mean()),
        float(np.median(finals)),
        estimate(finals, Centre.IQM, seed),
        float(np.mean([score.best for score in scores])),
        float(np.mean([score.area for score in scores])),
        int(np.isfinite(steps).sum()),
        typical_steps if math.isfinite(typical_steps) else None,
        note,
    )
