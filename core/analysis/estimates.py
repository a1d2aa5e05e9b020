"""The centre of a few seeds, and how sure it is."""

from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

import numpy as np

from ..runs import Floats

FEWEST_SEEDS = 3
"""With fewer, no interval is given."""
ENOUGH_SEEDS = 5
"""With fewer, a bootstrap interval is much too narrow, and comes with a warning."""
RESAMPLES = 10_000
CONFIDENCE = 0.95
_MOST_REMEMBERED = 32


class Centre(StrEnum):
    MEAN = "mean"
    MEDIAN = "median"
    IQM = "iqm"


CENTRE_TITLES = {Centre.MEAN: "Mean", Centre.MEDIAN: "Median", Centre.IQM: "IQM"}


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: tuple[float, float] | None
    """None with too few seeds."""


def centre_of(values: Floats, centre: Centre) -> Floats:
    """Along the first axis."""
    return np.sort(values, axis=0)[_kept_ranks(len(values), centre)].mean(axis=0)


def resampled_centres(values: Floats, centre: Centre, resamples: int, seed: int = 0) -> Floats:
    """The centre of each bootstrap resample of the first axis."""
    weights = _remembered_weights if len(values) <= _MOST_REMEMBERED else _resampling_weights
    return weights(len(values), centre, resamples, seed) @ np.sort(values, axis=0)


def interval_of(resampled: Floats) -> Floats:
    """The percentile interval, low then high."""
    return np.quantile(resampled, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2], axis=0)


def estimate(values: Floats, centre: Centre, seed: int = 0) -> Estimate:
    enough = len(values) >= FEWEST_SEEDS
    interval = tuple(interval_of(resampled_centres(values, centre, RESAMPLES, seed)).tolist()) if enough else None
    return Estimate(float(centre_of(values, centre)), interval)


def seeds_caveat(count: int) -> str:
    if count < FEWEST_SEEDS:
        return "too few seeds for an interval"
    return "few seeds: the interval is too narrow" if count < ENOUGH_SEEDS else ""


def _kept_ranks(count: int, centre: Centre) -> slice:
    """Each centre is the mean of what is left when so many are cut from both ends."""
    cut = {Centre.MEAN: 0, Centre.IQM: count // 4, Centre.MEDIAN: (count - 1) // 2}[centre]
    return slice(cut, count - cut)


def _resampling_weights(count: int, centre: Centre, resamples: int, seed: int) -> Floats:
    """How much each rank weighs in each resample, so that a whole curve is resampled by one product."""
    ranks = np.sort(np.random.default_rng(seed).integers(count, size=(resamples, count)))[:, _kept_ranks(count, centre)]
    cells = (ranks + count * np.arange(resamples)[:, None]).ravel()
    return np.bincount(cells, minlength=resamples * count).reshape(resamples, count) / ranks.shape[1]


_remembered_weights = lru_cache(maxsize=32)(_resampling_weights)
