"""How far each hparam, taken alone, goes together with a metric. That is association, and says nothing of cause.

Runs are grouped by the hparam's value, and the metric's ranks are compared between the groups (Kruskal and Wallis,
1952). So a best value in the middle of a range counts, and one diverged run cannot decide the order.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...base.numbers import number_text
from ...base.progress import Progress
from ...runs import Floats, Ints
from .scales import categories_of, finite_numbers, is_numeric
from .table import MISSING, value_text

FEWEST_RUNS = 8
MOST_BINS = 6
LEVEL = 0.05


@dataclass(frozen=True)
class HparamImportance:
    key: str
    runs: int
    """Those that have both the hparam and the metric."""
    share: float
    """Of the variance of the metric's ranks, less what so many groups would explain by chance. From 0 to 1."""
    p_value: float
    highest_at: str
    lowest_at: str
    significant: bool = False
    """At `LEVEL`, allowing for how many hparams were tried (Holm, 1979)."""
    confounded: tuple[str, ...] = ()
    """Hparams that split the runs in the very same way, so that nothing tells their effects apart."""


def hparam_importances(
    hparams: Mapping[str, Sequence[Any]], metric: Sequence[object], progress: Progress | None = None
) -> list[HparamImportance]:
    """The strongest first. Hparams with one value, or with another in nearly every run, such as names, are left out."""
    scores = finite_numbers(metric)
    scored = np.flatnonzero(~np.isnan(scores)).tolist()
    splits: dict[bytes, list[HparamImportance]] = defaultdict(list)
    for key, column in (progress or Progress()).over(hparams.items()):
        rows = [row for row in scored if column[row] is not MISSING]
        groups, names = _grouped([column[row] for row in rows])
        if 1 < len(names) <= len(rows) / 1.5 and np.ptp(scores[rows]):
            firsts = np.unique(groups, return_index=True)[1]
            splits[np.array([rows, firsts[groups]]).tobytes()].append(_importance(key, groups, names, scores[rows]))
    found, still_significant = [], True
    for place, confounded in enumerate(sorted(splits.values(), key=lambda confounded: confounded[0].p_value)):
        still_significant &= confounded[0].p_value * (len(splits) - place) <= LEVEL
        for member in confounded:
            others = tuple(other.key for other in confounded if other is not member)
            found.append(
                replace(member, significant=still_significant and member.runs >= FEWEST_RUNS, confounded=others)
            )
    return sorted(found, key=lambda importance: (not importance.significant, -importance.share, importance.p_value))


def most_important(
    hparams: Mapping[str, Sequence[Any]], metric: Sequence[object], count: int, progress: Progress | None = None
) -> list[str]:
    """The most important keys, and of confounded ones one first. In their given order, which new points leave be."""
    if len(hparams) <= count:
        return list(hparams)
    ranked = hparam_importances(hparams, metric, progress)
    places = {importance.key: place for place, importance in enumerate(ranked)}
    firsts = [it.key for it in ranked if all(places[it.key] < places[member] for member in it.confounded)]
    fullest = sorted(hparams, key=lambda key: hparams[key].count(MISSING))
    chosen = list(dict.fromkeys([*firsts, *places, *fullest]))[:count]
    return [key for key in hparams if key in chosen]


def _grouped(values: Sequence[object]) -> tuple[Ints, list[str]]:
    """A number for each value's group, and the groups' names. Numbers that are many are cut into equal shares."""
    labels, groups = categories_of(values)
    numbers = finite_numbers(labels)
    is_number = ~np.isnan(numbers)
    finite = np.sort(numbers[groups][is_number[groups]])
    bins = min(max(math.isqrt(len(finite) // 2), 2), MOST_BINS)
    if is_number.sum() <= min(2 * MOST_BINS, max(len(finite) // 2, bins)) or not is_numeric(labels, numbers):
        return groups, list(map(value_text, labels))
    cuts = np.searchsorted(finite[np.arange(1, bins) * len(finite) // bins - 1], numbers)
    codes, firsts, merged = np.unique(
        np.where(is_number, cuts, bins + np.arange(len(labels))), return_index=True, return_inverse=True
    )
    names = [
        _range_text(numbers[is_number & (cuts == code)]) if code < bins else value_text(labels[first])
        for code, first in zip(codes, firsts, strict=True)
    ]
    return merged[groups], names


def _range_text(numbers: Floats) -> str:
    return " to ".join(dict.fromkeys(number_text(end, 3) for end in (numbers.min(), numbers.max())))


def _importance(key: str, groups: Ints, names: Sequence[str], scores: Floats) -> HparamImportance:
    from scipy.special import chdtrc

    _, tie, ties = np.unique(scores, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(ties) - (ties + len(scores)) / 2)[tie]
    sizes = np.bincount(groups)
    means = np.bincount(groups, ranks) / sizes
    statistic = (len(scores) - 1) * float(sizes @ means**2 / (ranks @ ranks))
    share = (statistic - len(names) + 1) / (len(scores) - len(names))
    p_value = float(chdtrc(len(names) - 1, statistic))
    return HparamImportance(
        key, len(scores), max(share, 0.0), p_value, names[int(means.argmax())], names[int(means.argmin())]
    )
