"""The events of a chunk: its repeating rows, and all between them by a search for records."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from ...base.progress import Progress
from ...runs import Ints
from .points import Points, TagNumbers, joined
from .repeated_rows import RepeatedRows, repeated_rows_in
from .row_layout import RowLayout
from .scalars import ScalarDecoder
from .scanning import scan


class Events(NamedTuple):
    """The valid ones, in the order of the file."""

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
        blocks = list(repeated_rows_in(chunk, progress))
        return (self._decode_around(blocks, chunk, progress) if blocks else None) or self._search(chunk, progress)

    def _search(self, chunk: bytes, progress: Progress) -> Events:
        records = scan(chunk, progress)
        points = self._scalars.decode(records, progress)
        return Events(records.starts, records.lengths, points, records.taken, records.first_damage)

    def _decode_around(self, blocks: Sequence[RepeatedRows], chunk: bytes, progress: Progress) -> Events | None:
        """None where there is damage, which only a search of the whole chunk gets around."""
        ends, starts = [block.span.stop for block in blocks], [block.span.start for block in blocks]
        gaps = list(map(range, [0, *ends], [*starts, len(chunk)]))
        between = b"".join(chunk[gap.start : gap.stop] for gap in gaps)
        if (rest := self._search(between, progress)).first_damage is not None:
            return None
        parts = list(rest.apart(gaps))
        by_layout: dict[RowLayout, list[RepeatedRows]] = defaultdict(list)
        for block in blocks:
            by_layout[block.layout].append(block)
        for alike in by_layout.values():
            if (events := self._decode_alike(alike)) is None:
                return None
            parts += events.apart([block.span for block in alike])
        parts.sort(key=lambda part: part.taken)
        event_starts, lengths, *points = joined([(part.starts, part.lengths, *part.points) for part in parts])
        return Events(event_starts, lengths, Points._make(points), len(chunk) - (len(between) - rest.taken))

    def _decode_alike(self, blocks: Sequence[RepeatedRows]) -> Events | None:
        """Blocks of one layout, end to end. None if a checksum fails."""
        layout, rows = blocks[0].layout, np.concatenate([block.rows for block in blocks])
        starts = np.add.outer(np.arange(0, rows.size, layout.size), layout.starts).ravel()
        points = layout.decode(rows, self._numbers.of)
        return points and Events(starts, np.tile(layout.lengths, len(rows)), points, rows.size)
