"""Sorting a log's interleaved entries by what they belong to."""

from collections.abc import Hashable, Iterable
from itertools import count

import numpy as np
from numpy.typing import NDArray

from ..runs import Ints


def places_by_key(keys: Iterable[Hashable]) -> list[Ints]:
    """For each distinct key, in the order of first appearance, the places at which it stands."""
    first_places: dict[Hashable, int] = {}
    firsts = np.fromiter(map(first_places.setdefault, keys, count()), np.int64)
    if not first_places:
        return []
    # The narrowest type that fits is sorted by radix.
    numbers = np.empty(len(firsts), np.min_scalar_type(len(first_places)))
    numbers[list(first_places.values())] = np.arange(len(first_places))
    return places_by_code(numbers[firsts])


def places_by_code(codes: NDArray[np.integer]) -> list[Ints]:
    """For each whole number from zero to the largest, the places at which it stands."""
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
