"""The centre of a few seeds, and how sure it is."""

from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import cast

import numpy as np

from ...runs import Floats

FEWEST_SEEDS = 3
"""With fewer, no interval is given."""
ENOUGH_TO_RESAMPLE = 20
"""With fewer seeds, a 95 % percentile bootstrap interval covers under 93 %, and comes with a warning."""
RESAMPLES = 10_000
CONFIDENCE = 0.95
_MOST_REMEMBERED = 32


class Centre(StrEnum):
    MEAN = "mean"
    MEDIAN = "median"
    IQM = "iqm"


CENTRE_TITLES = {Centre.MEAN: "Mean", Centre.MEDIAN: "Median", Centre.IQM: "IQM"}


class Interval(StrEnum):
    T = "t"
    """Student's for the mean, and Yuen's for the IQM."""
    BOOTSTRAP = "bootstrap"
    """By the percentile method, as in rliable."""


INTERVAL_TITLES = {Interval.T: "t interval", Interval.BOOTSTRAP: "Bootstrap"}


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: tuple[float, float] | None
    """None with too few seeds."""


def centre_of(values: Floats, centre: Centre) -> Floats:
    """Along the first axis."""
    return cast(Floats, np.sort(values, axis=0)[_kept_ranks(len(values), centre)].mean(axis=0))


def resampled_centres(values: Floats, centre: Centre, resamples: int, seed: int = 0) -> Floats:
    """The centre of each bootstrap resample of the first axis."""
    weights = _remembered_weights if len(values) <= _MOST_REMEMBERED else _resampling_weights
    return weights(len(values), centre, resamples, seed) @ np.sort(values, axis=0)


def interval_of(resampled: Floats) -> Floats:
    """The percentile interval, low then high."""
    return np.quantile(resampled, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2], axis=0)


def confidence_interval(values: Floats, centre: Centre) -> Floats:
    """Low then high, along the first axis, which has three seeds or more.

    Yuen's (1974) takes the spread of a trimmed mean from the winsorised values. With nothing trimmed, it is Student's.
    The median's lies between two of the values. Up to five have no such pair at 95 %, and get the mean's interval.
    """
    from scipy.special import bdtr, stdtrit

    count, ordered, tail = len(values), np.sort(values, axis=0), (1 - CONFIDENCE) / 2
    if centre is Centre.MEDIAN:
        if rank := int((bdtr(np.arange(count), count, 0.5) <= tail).sum()):
            return ordered[[rank - 1, -rank]]
        centre = Centre.MEAN
    kept = ordered[_kept_ranks(count, centre)]
    squares = np.clip(ordered, kept[0], kept[-1]).var(axis=0) * count
    reach = stdtrit(len(kept) - 1, 1 - tail) * np.sqrt(squares / (len(kept) * (len(kept) - 1)))
    return np.array([kept.mean(axis=0) - reach, kept.mean(axis=0) + reach])


def estimate(values: Floats, centre: Centre, interval: Interval = Interval.T, seed: int = 0) -> Estimate:
    middle = float(centre_of(values, centre))
    if len(values) < FEWEST_SEEDS:
        return Estimate(middle, None)
    if interval is Interval.BOOTSTRAP:
        low, high = interval_of(resampled_centres(values, centre, RESAMPLES, seed))
    else:
        low, high = confidence_interval(values, centre)
    return Estimate(middle, (float(low), float(high)))


def seeds_caveat(count: int, interval: Interval) -> str:
    if count < FEWEST_SEEDS:
        return "too few seeds for an interval"
    narrow = interval is Interval.BOOTSTRAP and count < ENOUGH_TO_RESAMPLE
    return "few seeds: a bootstrap interval is too narrow" if narrow else ""


def _kept_ranks(count: int, centre: Centre) -> slice:
    """Each centre is the mean of what is left when so many are cut from both ends."""
    cut = {Centre.MEAN: 0, Centre.IQM: count // 4, Centre.MEDIAN: (count - 1) // 2}[centre]
    return slice(cut, count - cut)


def _resampling_weights(count: int, centre: Centre, resamples: int, seed: int) -> Floats:
    """How much each rank weighs in each resample, so that a whole curve is resampled by one product."""
    ranks = np.sort(np.random.default_rng(seed).integers(count, size=(resamples, count)))[:, _kept_ranks(count, centre)]
    cells = (ranks + count * np.arange(resamples)[:, None]).ravel()
    return cast(Floats, np.bincount(cells, minlength=resamples * count).reshape(resamples, count) / ranks.shape[1])


_remembered_weights = lru_cache(maxsize=32)(_resampling_weights)
