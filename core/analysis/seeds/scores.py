"""A curve as a few numbers, and a group as a row of them."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from ...runs import Floats
from ..curves.smoothing import RollingMean
from .estimates import Centre, Estimate, Interval, estimate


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
    """Of the scores of a group's seeds."""

    mean: Estimate
    median: float
    iqm: Estimate
    best: float
    area: float


def score_of(x: Floats, y: Floats, last: int | None, threshold: float | None) -> Score:
    """All but the area go by the mean of `last` points in a row: a tenth of the curve unless told."""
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


def mean_score(scores: Sequence[Score]) -> Score:
    """Of the reruns of one seed."""
    return Score(*np.mean([astuple(score) for score in scores], axis=0).tolist())


def summarise(scores: Sequence[Score], interval: Interval, seed: int) -> Summary:
    finals = np.array([score.final for score in scores])
    return Summary(
        estimate(finals, Centre.MEAN, interval, seed),
        float(np.median(finals)),
        estimate(finals, Centre.IQM, interval, seed),
        float(np.mean([score.best for score in scores])),
        float(np.mean([score.area for score in scores])),
    )
