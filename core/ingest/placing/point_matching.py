"""Finds each recorded episode in a curve that has a point for each episode."""

from collections.abc import Sequence

import numpy as np

from ...runs import Floats, Ints

TOLERANCE = 1e-5
"""Logs add up in float32, or round to six places."""
MOST_ROUNDS = 1024


def matched_points(
    values: Sequence[Floats],
    places: Floats,
    their_values: Sequence[Floats],
    their_places: Floats,
    reach: float,
    follow: bool,
) -> Ints:
    """For each episode, the position of the nearest point that has its values, or -1. A place is a time or a step.

    With `follow`, points are logged after their episodes, as far as that leaves none over.
    """
    count, kinds = len(places), np.zeros(len(places) + len(their_places), np.int64)
    for own, theirs in zip(values, their_values, strict=True):
        classes = _classes(np.concatenate([own, theirs]))
        kinds = kinds * (classes.max(initial=0) + 1) + classes
    every = np.concatenate([places, their_places])
    order = np.lexsort((every, kinds))
    left, is_paired = order, np.zeros(len(every), bool)
    for _ in range(MOST_ROUNDS):
        may_pair = (np.diff(kinds[left]) == 0) & np.diff(left < count)
        may_pair &= (left[:-1] < count) | (not follow)
        gaps = np.pad(np.where(may_pair, np.diff(every[left]), np.inf), 1, constant_values=np.inf)
        nearest = np.flatnonzero((gaps[1:-1] <= reach) & (gaps[1:-1] < gaps[:-2]) & (gaps[1:-1] <= gaps[2:]))
        if not (len(nearest) or follow):
            break
        follow = follow and bool(len(nearest))
        is_paired[left[nearest]] = is_paired[left[nearest + 1]] = True
        left = left[~is_paired[left]]
    # Nearness only says which take part. Among equals, both logs have the same order.
    order = order[is_paired[order]]
    points = np.full(count, -1, np.int64)
    points[order[order < count]] = order[order >= count] - count
    return points


def _classes(values: Floats) -> Ints:
    """A number for each, which those share that a log cannot tell apart."""
    distinct, inverse = np.unique(values, return_inverse=True)
    differs = ~np.isclose(distinct[1:], distinct[:-1], rtol=TOLERANCE, atol=TOLERANCE)
    return np.append(0, np.cumsum(differs))[inverse]
