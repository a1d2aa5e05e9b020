"""The scalars of an event file on their way from the order of the file into a series for each tag."""

from collections import defaultdict
from collections.abc import Iterable, KeysView, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...runs import Floats, Ints, Restart, Series

NO_TAG = 0
_POINTS_A_PIECE = 250
"""Sorting by tag waits until the tags have this many each, since every piece has its price however short it is."""


class Points(NamedTuple):
    tags: NDArray[np.uint32]
    """As `TagNumbers` gives them."""
    steps: Ints
    values: Floats
    wall_times: Floats


class TagNumbers:
    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self.names = [""]
        """By number."""

    @property
    def tags(self) -> KeysView[str]:
        return self._numbers.keys()

    def of(self, tag: str) -> int:
        if tag not in self._numbers:
            self._numbers[tag] = len(self.names)
            self.names.append(tag)
        return self._numbers[tag]

    def adopted(self, points: Points, theirs: "TagNumbers") -> Points:
        """The same points under these numbers."""
        ours = np.bincount(points.tags).astype(np.uint32)
        ours[NO_TAG] = 0
        present = ours.nonzero()[0]
        ours[present] = [self.of(theirs.names[number]) for number in present.tolist()]
        return points._replace(tags=ours.take(points.tags))


class HeldPoints:
    """Held back until `take_series`, so that many chunks make few, long arrays."""

    def __init__(self, numbers: TagNumbers) -> None:
        self._names = numbers.names
        self._unsorted: list[Points] = []
        self._unsorted_count = 0
        self._pieces: dict[str, list[Sequence[np.ndarray]]] = defaultdict(list)
        self._taken: dict[str, int] = defaultdict(int)
        self._restarts: dict[str, list[Restart]] = defaultdict(list)

    def restart(self, step: int) -> None:
        """Supersedes the points added so far, from `step` on."""
        if self._unsorted:
            self._sort()
        for tag in self._taken.keys() | self._pieces.keys():
            held = sum(len(piece[0]) for piece in self._pieces.get(tag, ()))
            self._restarts[tag].append(Restart(step, held, -self._taken.get(tag, 0)))

    def add(self, points: Points) -> None:
        self._unsorted.append(points)
        self._unsorted_count += len(points.tags)
        if self._unsorted_count >= _POINTS_A_PIECE * len(self._names):
            self._sort()

    def take_series(self, suffix: str) -> list[Series]:
        if self._unsorted:
            self._sort()
        by_tag, self._pieces = self._pieces, defaultdict(list)
        whole = [pieces[0] for pieces in by_tag.values()]
        if any(len(pieces) > 1 for pieces in by_tag.values()):
            # The tags share their arrays, as the system provides one large block far sooner than many small ones.
            ends = accumulate((sum(len(piece[0]) for piece in pieces) for pieces in by_tag.values()), initial=0)
            whole = _cut(joined([piece for pieces in by_tag.values() for piece in pieces]), ends)
        restarts, self._restarts = self._restarts, defaultdict(list)
        series = []
        for tag, (steps, values, wall_times) in zip(by_tag, whole, strict=True):
            self._taken[tag] += len(steps)
            series.append(Series(tag + suffix, steps, values, wall_times, restarts=tuple(restarts.pop(tag, ()))))
        return series + [Series.of(tag + suffix, [], [], restarts=own) for tag, own in restarts.items()]

    def _sort(self) -> None:
        tags, *columns = joined(self._unsorted)
        self._unsorted, self._unsorted_count = [], 0
        # The narrowest type that fits is sorted by radix.
        order = tags.astype(np.min_scalar_type(len(self._names))).argsort(kind="stable")
        pieces = _cut([column.take(order) for column in columns], np.bincount(tags).cumsum().tolist())
        for tag, piece in zip(self._names[1:], pieces, strict=False):
            if len(piece[0]):
                self._pieces[tag].append(piece)


def _cut(columns: Sequence[np.ndarray], borders: Iterable[int]) -> list[Sequence[np.ndarray]]:
    steps, values, wall_times = columns
    return [(steps[start:end], values[start:end], wall_times[start:end]) for start, end in pairwise(borders)]


def joined(pieces: Sequence[Sequence[np.ndarray]]) -> Sequence[np.ndarray]:
    return pieces[0] if len(pieces) == 1 else [np.concatenate(columns) for columns in zip(*pieces, strict=True)]
