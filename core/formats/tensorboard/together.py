"""Decodes many short files as one chunk. Alone, each would cost more in calls to numpy than in work."""

from collections.abc import Iterator, Sequence

from ...base.progress import Progress
from .bulk import BulkDecoder, Events
from .points import TagNumbers
from .records import FOOTER, FRAME_BYTES, HEADER


def decode_together(files: Sequence[bytes], numbers: TagNumbers, progress: Progress) -> Iterator[Events | None]:
    """None for a file that is not made of whole, valid records. It is to be read alone."""
    together = BulkDecoder(numbers).decode(b"".join(files), progress)
    for file, events in zip(files, together.apart([range(len(file)) for file in files]), strict=True):
        yield events if _fill(events, len(file)) else None


def _fill(events: Events, size: int) -> bool:
    starts, lengths = events.starts, events.lengths
    spans_it = len(starts) > 0 and starts[0] == HEADER.size and starts[-1] + lengths[-1] + FOOTER.size == size
    return spans_it and lengths.sum() + FRAME_BYTES * len(lengths) == size
