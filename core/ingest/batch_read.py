"""Lets a reader begin many small files at once, as those of a sweep."""

import logging
from collections.abc import Iterable
from itertools import islice

from ..base.progress import Progress
from .cache import SMALLEST_SOURCE_BYTES
from .source import Source

MOST_BYTES = 4 << 20
MOST_LOOKED_AT = 200

log = logging.getLogger(__name__)


def give_head_start(first: Source, waiting: Iterable[Source], live: bool, progress: Progress) -> None:
    """To `first`, and to those of its kind that are read soon after it."""
    if not _wants_one(first):
        return
    batch, size = [first], first.size
    for source in islice(waiting, MOST_LOOKED_AT):
        if source.reader_class is first.reader_class and _wants_one(source):
            batch.append(source)
            if (size := size + source.size) >= MOST_BYTES:
                break
    readers = first.reader_class.begun_together([source.files_to_read(live, progress)[0] for source in batch])
    try:
        for source, reader in zip(batch, readers, strict=True):
            source.reader = reader
    except Exception as error:  # the rest are read singly, where the error finds its file
        log.info("Reading %s with others failed", min(first.files), exc_info=error)


def _wants_one(source: Source) -> bool:
    """A larger one may be in the cache."""
    return source.reader_class.begins_together and not source.reader and source.size < SMALLEST_SOURCE_BYTES
