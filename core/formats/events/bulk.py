"""The events of a chunk: its repeating rounds as rows, and all between them by a search for records."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from ...runs import Ints
from .points import Points, TagNumbers, joined
from .rounds import Round
from .scalars import ScalarDecoder
from .scanning import scan
from .stretches import Stretch, stretches_in


class Events(NamedTuple):
    """The sound ones, in the order of the file."""

    starts: Ints
    lengths: Ints
    points: Points
    """One for each event. That of an event which is no plain scalar has `NO_TAG`."""
    taken: int
    """What follows is the beginning of a record."""
    first_damage: int | None = None


class BulkDecoder:
    def __init__(self, numbers: TagNumbers) -> None:
        self._scalars = ScalarDecoder(numbers.of)
        self._number_of = numbers.of

    def decode(self, chunk: bytes) -> Events:
        stretches = list(stretches_in(chunk))
        return (self._decode_around(stretches, chunk) if stretches else None) or self._search(chunk)

    def _search(self, chunk: bytes) -> Events:
        records = scan(chunk)
        points = self._scalars.decode(records)
        return Events(records.starts, records.lengths, points, records.taken, records.first_damage)

    def _decode_around(self, stretches: Sequence[Stretch], chunk: bytes) -> Events | None:
        """None where there is damage, which only a search of the whole chunk gets around."""
        borders = [0, *(at for _, start, rows in stretches for at in (start, start + rows.size)), len(chunk)]
        gaps = [chunk[begin:end] for begin, end in zip(borders[::2], borders[1::2], strict=True)]
        rest, in_rounds = self._search(b"".join(gaps)), _decode_rounds(stretches, self._number_of)
        if rest.first_damage is not None or in_rounds is None:
            return None
        gap_starts = [0, *accumulate(map(len, gaps))]
        parts = []
        for number, (first, last) in enumerate(pairwise(rest.starts.searchsorted(gap_starts).tolist())):
            starts, *others = (column[first:last] for column in (rest.starts, rest.lengths, *rest.points))
            parts += [[starts + (borders[2 * number] - gap_starts[number]), *others], *in_rounds[number : number + 1]]
        starts, lengths, *points = joined(parts)
        return Events(starts, lengths, Points._make(points), rest.taken + len(chunk) - gap_starts[-1])


def _decode_rounds(stretches: Sequence[Stretch], number_of: Callable[[str], int]) -> list[list[np.ndarray]] | None:
    """The starts, lengths and points of each stretch. Those of one round are decoded together."""
    by_round: dict[Round, list[Stretch]] = defaultdict(list)
    for stretch in stretches:
        by_round[stretch.round].append(stretch)
    by_start = {}
    for round_, alike in by_round.items():
        if (points := round_.decode(np.concatenate([stretch.rows for stretch in alike]), number_of)) is None:
            return None
        lengths, first = np.tile(round_.lengths, len(points.tags) // len(round_.lengths)), 0
        for _, start, rows in alike:
            starts = np.add.outer(np.arange(start, start + rows.size, round_.size), round_.starts).ravel()
            by_start[start] = [starts, *(column[first : first + len(starts)] for column in (lengths, *points))]
            first += len(starts)
    return [by_start[stretch.start] for stretch in stretches]
