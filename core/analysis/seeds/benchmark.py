"""Scores across environments, after Agarwal et al. (2021), "Deep RL at the Edge of the Statistical Precipice".

The bootstrap is stratified: runs are drawn again within each environment, and the environments stay as they are.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ...runs import Floats
from .estimates import FEWEST_SEEDS, RESAMPLES, Centre, Estimate, centre_of, interval_of

Strata = Sequence[Floats]
"""For each environment, the scores of one group's runs."""

SLOW_RESAMPLES = 2000
"""For profiles and pairs, which are many numbers each."""


def interquartile_mean(strata: Strata, seed: int = 0) -> Estimate:
    return _estimate(lambda drawn: centre_of(np.concatenate(drawn), Centre.IQM), strata, seed)


def optimality_gap(strata: Strata, seed: int = 0) -> Estimate:
    """How far runs fall short of a score of 1, on average. Doing better than 1 makes up for nothing."""
    return _estimate(
        lambda drawn: 1 - np.mean([np.minimum(scores, 1).mean(axis=0) for scores in drawn], axis=0), strata, seed
    )


def performance_profile(strata: Strata, thresholds: Floats, seed: int = 0) -> tuple[Floats, Floats, Floats]:
    """The share of runs that score above each threshold, and its interval, which is NaN with too few seeds."""
    rng = np.random.default_rng(seed)
    above = [(scores[:, None] > thresholds).astype(float) for scores in strata]
    share = np.mean([each.mean(axis=0) for each in above], axis=0)
    if not _enough(strata):
        return share, np.full_like(share, np.nan), np.full_like(share, np.nan)
    resampled = np.zeros((SLOW_RESAMPLES, len(thresholds)))
    for each in above:
        resampled += _drawn_shares(len(each), rng) @ each / len(strata)
    low, high = interval_of(resampled)
    return share, low, high


def probability_of_improvement(first: Strata, second: Strata, seed: int = 0) -> Estimate:
    """The chance that a run of the first beats one of the second in a random environment. A tie is half."""
    rng = np.random.default_rng(seed)
    wins = [(np.sign(ours[:, None] - theirs) + 1) / 2 for ours, theirs in zip(first, second, strict=True)]
    value = float(np.mean([each.mean() for each in wins]))
    if not _enough([*first, *second]):
        return Estimate(value, None)
    resampled = [(_drawn_shares(len(each), rng) @ each * _drawn_shares(each.shape[1], rng)).sum(1) for each in wins]
    return Estimate(value, tuple(interval_of(np.mean(resampled, axis=0)).tolist()))


def largest_full_table(scores: Mapping[str, Mapping[str, Floats]]) -> tuple[list[str], list[str]]:
    """Groups, and environments in which all of them ran: as large a table without holes as is easily found."""
    covered = [frozenset(by_environment) for by_environment in scores.values()]

    def covering(environments: frozenset[str]) -> list[str]:
        return [name for name, by_environment in scores.items() if environments.issubset(by_environment)]

    def worth(environments: frozenset[str]) -> tuple[bool, bool, int]:
        groups = len(covering(environments))
        return groups > 1 and bool(environments), len(environments) > 1, groups * len(environments)

    best = max(dict.fromkeys([*covered, frozenset.intersection(*covered)]), key=worth)
    return covering(best), sorted(best)


def _estimate(statistic: Callable[[Strata], Floats], strata: Strata, seed: int) -> Estimate:
    value = float(statistic(strata))
    if not _enough(strata):
        return Estimate(value, None)
    rng = np.random.default_rng(seed)
    drawn = [rng.choice(np.sort(scores), (len(scores), RESAMPLES)) for scores in strata]
    return Estimate(value, tuple(interval_of(statistic(drawn)).tolist()))


def _enough(strata: Strata) -> bool:
    return min(map(len, strata)) >= FEWEST_SEEDS


def _drawn_shares(count: int, rng: np.random.Generator) -> Floats:
    """What share of each resample each run makes up."""
    return rng.multinomial(count, np.full(count, 1 / count), SLOW_RESAMPLES) / count
