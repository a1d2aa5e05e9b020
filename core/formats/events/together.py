"""Decodes many short files as one chunk. Alone, each would cost more in calls to numpy than in work."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np

from .bulk import BulkDecoder, Events
from .points import Points, TagNumbers
from .records import FOOTER, FRAME_BYTES


def decode_together(files: Sequence[bytes], numbers: TagNumbers) -> Iterator[Events | None]:
    """None for a file that is not made of whole, sound records. It is to be read alone."""
    starts, lengths, points, *_ = BulkDecoder(numbers).decode(b"".join(files))
    borders = [0, *accumulate(map(len, files))]
    for (begin, end), (first, last) in zip(
        pairwise(borders), pairwise(starts.searchsorted(borders).tolist()), strict=True
    ):
        own = slice(first, last)
        is_covered = last > first and lengths[own].sum() + FRAME_BYTES * (last - first) == end - begin
        if is_covered and starts[last - 1] + lengths[last - 1] + FOOTER.size == end:
            own_points = Points._make(np.asarray(column)[own] for column in points)
            yield Events(starts[own] - begin, lengths[own], own_points, end - begin)
        else:
            yield None
