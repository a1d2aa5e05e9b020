"""The scalars of an event file on their way from the order of the file into a series for each tag."""

from collections import defaultdict
from collections.abc import KeysView, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...base.gate import paint_gate
from ...runs import Floats, Ints, Series

NO_TAG = 0
_POINTS_A_PIECE = 250
"""Sorting by tag waits until the tags have this many each, since every piece has its price however short it is."""


class Points(NamedTuple):
    tags: NDArray[np.uint32]
    """As `HeldPoints` numbers them."""
    steps: Ints
    values: Floats
    wall_times: Floats


class HeldPoints:
    """Held back until `take_series`, so that many chunks make few, long arrays."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._names = [""]
        self._unsorted: list[Points] = []
        self._unsorted_count = 0
        self._pieces: dict[str, list[Sequence[np.ndarray]]] = defaultdict(list)

    @property
    def tags(self) -> KeysView[str]:
        return self._numbers.keys()

    def number_of(self, tag: str) -> int:
        if tag not in self._numbers:
            self._numbers[tag] = len(self._names)
            self._names.append(tag)
        return self._numbers[tag]

    def add(self, points: Points) -> None:
        self._unsorted.append(points)
        self._unsorted_count += len(points.tags)
        if self._unsorted_count >= _POINTS_A_PIECE * len(self._numbers):
            self._sort()

    def take_series(self, suffix: str) -> list[Series]:
        if self._unsorted:
            self._sort()
        series = []
        while self._pieces:
            tag, pieces = self._pieces.popitem()
            steps, values, wall_times = _joined(pieces)
            series.append(Series(tag + suffix, steps, values, wall_times, rewinds=True))
        return series

    def _sort(self) -> None:
        tags, steps, values, wall_times = _joined(self._unsorted)
        self._unsorted, self._unsorted_count = [], 0
        # The narrowest type that fits is sorted by radix.
        order = tags.astype(np.min_scalar_type(len(self._names))).argsort(kind="stable")
        ends = tags.take(order).searchsorted(np.arange(len(self._names), dtype=tags.dtype), "right")
        for number in np.flatnonzero(ends[1:] > ends[:-1]).tolist():
            paint_gate.wait()
            places = order[ends[number] : ends[number + 1]]
            piece = steps.take(places), values.take(places), wall_times.take(places)
            self._pieces[self._names[number + 1]].append(piece)


def _joined(pieces: Sequence[Sequence[np.ndarray]]) -> Sequence[np.ndarray]:
    return pieces[0] if len(pieces) == 1 else [np.concatenate(columns) for columns in zip(*pieces, strict=True)]
