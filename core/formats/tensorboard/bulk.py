"""The events of a chunk: its repeating rounds as rows, and all between them by a search for records."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from ...base.progress import Progress
from ...runs import Ints
from .points import Points, TagNumbers, joined
from .rounds import Round
from .scalars import ScalarDecoder
from .scanning import scan
from .stretches import RepeatedRounds, stretches_in


class Events(NamedTuple):
    """The sound ones, in the order of the file."""

    starts: Ints
    lengths: Ints
    points: Points
    """One for each event. That of an event which is no plain scalar has `NO_TAG`."""
    taken: int
    """What follows is the beginning of a record."""
    first_damage: int | None = None

    def apart(self, spans: Sequence[range]) -> Iterator["Events"]:
        """For bytes that were decoded end to end: the events of each span, counted from where it really lies."""
        borders = list(accumulate(map(len, spans), initial=0))
        places = pairwise(self.starts.searchsorted(borders).tolist())
        for span, border, (first, last) in zip(spans, borders, places, strict=False):
            own = slice(first, last)
            points = Points._make(np.asarray(column)[own] for column in self.points)
            yield Events(self.starts[own] + (span.start - border), self.lengths[own], points, span.stop)


class BulkDecoder:
    def __init__(self, numbers: TagNumbers) -> None:
        self._scalars = ScalarDecoder(numbers.of)
        self._numbers = numbers

    def decode(self, chunk: bytes, progress: Progress) -> Events:
        stretches = list(stretches_in(chunk, progress))
        return (self._decode_around(stretches, chunk, progress) if stretches else None) or self._search(chunk, progress)

    def _search(self, chunk: bytes, progress: Progress) -> Events:
        records = scan(chunk, progress)
        points = self._scalars.decode(records, progress)
        return Events(records.starts, records.lengths, points, records.taken, records.first_damage)

    def _decode_around(self, stretches: Sequence[RepeatedRounds], chunk: bytes, progress: Progress) -> Events | None:
        """None where there is damage, which only a search of the whole chunk gets around."""
        ends, starts = [stretch.span.stop for stretch in stretches], [stretch.span.start for stretch in stretches]
        gaps = list(map(range, [0, *ends], [*starts, len(chunk)]))
        between = b"".join(chunk[gap.start : gap.stop] for gap in gaps)
        if (rest := self._search(between, progress)).first_damage is not None:
            return None
        parts = list(rest.apart(gaps))
        by_round: dict[Round, list[RepeatedRounds]] = defaultdict(list)
        for stretch in stretches:
            by_round[stretch.round].append(stretch)
        for alike in by_round.values():
            if (events := self._decode_alike(alike)) is None:
                return None
            parts += events.apart([stretch.span for stretch in alike])
        parts.sort(key=lambda part: part.taken)
        event_starts, lengths, *points = joined([(part.starts, part.lengths, *part.points) for part in parts])
        return Events(event_starts, lengths, Points._make(points), len(chunk) - (len(between) - rest.taken))

    def _decode_alike(self, stretches: Sequence[RepeatedRounds]) -> Events | None:
        """Stretches of one round, end to end. None if a checksum fails."""
        round_, rows = stretches[0].round, np.concatenate([stretch.rows for stretch in stretches])
        starts = np.add.outer(np.arange(0, rows.size, round_.size), round_.starts).ravel()
        points = round_.decode(rows, self._numbers.of)
        return points and Events(starts, np.tile(round_.lengths, len(rows)), points, rows.size)
