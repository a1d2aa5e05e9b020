"""Finds the valid records in a chunk of an event file, a whole span of them at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from ...base.progress import Progress
from ...runs import Ints
from ..fileio.byte_views import Bytes, at_every_byte
from .checksums import BRIDGE, ends_clear, registers_of
from .records import FOOTER, FRAME_BYTES, HEADER, header_of, masked_crc

LARGEST_EVENT_BYTES = 256 << 20
SLACK_BYTES = 160
"""Zeros after a chunk, so that a read of fixed width may run past its last record."""

_SHORT_HEADER_ENDS = np.array([int.from_bytes(header_of(length)[4:], "little") for length in range(256)], np.uint64)
_END_OF_A_LENGTH = re.compile(rb"[^\0]\0{4}")
_FEW_RECORDS = 16


@dataclass(frozen=True)
class Scan:
    data: Bytes
    """A copy of the chunk in which only the events are intact."""
    starts: Ints
    """Where each valid event begins."""
    lengths: Ints
    taken: int
    """What follows is the beginning of a record."""
    first_damage: int | None


def first_record_bytes(chunk: bytes, head: int = 0) -> int:
    """The size of the record that begins at `head`, or 0 if no readable one does."""
    length = _length_within_limit(chunk, head) if head + HEADER.size <= len(chunk) else None
    return 0 if length is None else length + FRAME_BYTES


def is_too_long(chunk: bytes, head: int) -> bool:
    return (_length_at(chunk, head) or 0) > LARGEST_EVENT_BYTES


def scan(chunk: bytes, progress: Progress) -> Scan:
    _raise_mmap_threshold()
    data = np.empty((len(chunk) + SLACK_BYTES) // 4 * 4, np.uint8)
    data[: len(chunk)], data[len(chunk) :] = np.frombuffer(chunk, np.uint8), 0
    searched = 0 if first_record_bytes(chunk) >= len(chunk) else len(chunk)
    heads, lengths, taken, damaged = _walk(chunk, *_short_records(data, searched), progress)
    if failed := list(_failing_checksums(chunk, data, heads, lengths)):
        damaged.append(int(heads[failed[0]]))
        heads, lengths = np.delete(heads, failed), np.delete(lengths, failed)
    return Scan(data, heads + HEADER.size, lengths, taken, min(damaged, default=None))


@cache
def _raise_mmap_threshold() -> None:
    """Until glibc has seen so large a block freed, it returns each chunk's temporary arrays to the system.

    Faulting them in again makes a log in no regular order take half as long again. Other allocators are unaffected.
    """
    np.empty(8 << 20, np.uint8)


def _short_records(data: Bytes, size: int) -> tuple[Ints, Ints]:
    """Every header of a whole record under 256 bytes. Its length is one byte and seven zeros, so it has a zero word."""
    words = data[: (size + 3) // 4 * 4].view("<u4")
    places = np.flatnonzero(words[1:] == 0)
    before = words.take(places)
    shift = (before > 0xFF).view(np.uint8) + (before > 0xFFFF).view(np.uint8) + (before > 0xFFFFFF).view(np.uint8)
    heads, lengths = places * 4 + shift, (before >> (shift << 3)).astype(np.int64)
    valid = (at_every_byte(data[4:], "<u8")[heads] == _SHORT_HEADER_ENDS.take(lengths)) & (lengths > 0)
    valid &= heads + lengths <= size - FRAME_BYTES
    return (heads, lengths) if valid.all() else (heads[valid], lengths[valid])


def _walk(chunk: bytes, heads: Ints, lengths: Ints, progress: Progress) -> tuple[Ints, Ints, int, list[int]]:
    """Goes from record to record: over each span of short ones in one stride, and around damage."""
    ends = heads + lengths + FRAME_BYTES
    span_ends = np.append(np.flatnonzero(ends[:-1] != heads[1:]) + 1, len(heads))
    found_heads, found_lengths, damaged = [heads[:0]], [lengths[:0]], []
    position = 0
    while position + HEADER.size <= len(chunk):
        progress.check()
        first = int(heads.searchsorted(position))
        if first < len(heads) and heads[first] == position:
            last = int(span_ends[span_ends.searchsorted(first, "right")]) - 1
            found_heads.append(heads[first:last])
            found_lengths.append(lengths[first:last])
            position = int(heads[last])
        length = _length_within_limit(chunk, position)
        if length is not None and position + length + FRAME_BYTES > len(chunk):
            break
        # Bytes may be missing from this record, so its length is trusted only if its checksum holds.
        if length is not None and _is_valid(chunk, position, length):
            found_heads.append(np.array([position]))
            found_lengths.append(np.array([length]))
            position += length + FRAME_BYTES
        else:
            damaged.append(position)
            position = _next_header(chunk, position + 1)
    return np.concatenate(found_heads), np.concatenate(found_lengths), position, damaged


def _length_at(chunk: bytes, head: int) -> int | None:
    length, checksum = HEADER.unpack_from(chunk, head)
    return length if checksum == masked_crc(chunk[head : head + 8]) else None


def _length_within_limit(chunk: bytes, head: int) -> int | None:
    length = _length_at(chunk, head)
    return None if length is None or length > LARGEST_EVENT_BYTES else length


def _is_valid(chunk: bytes, head: int, length: int) -> bool:
    start = head + HEADER.size
    return bool(FOOTER.unpack_from(chunk, start + length)[0] == masked_crc(chunk[start : start + length]))


def _next_header(chunk: bytes, start: int) -> int:
    """The next valid header, or else the first place where one may yet turn out to begin."""
    limit = len(chunk) - HEADER.size + 1
    for match in _END_OF_A_LENGTH.finditer(chunk, start):
        for head in range(max(match.start() - 3, start), min(match.start() + 1, limit)):
            if _length_at(chunk, head) is not None:
                return head
    return max(limit, start)


def _failing_checksums(chunk: bytes, data: Bytes, heads: Ints, lengths: Ints) -> Iterator[int]:
    """Checks all records at once, and halves only a span that fails. Their frames in `data` are overwritten."""
    words = at_every_byte(data, "<u4")
    footers = heads + lengths + HEADER.size
    words[footers] = registers_of(words[footers])
    at_every_byte(data, f"V{HEADER.size}")[heads] = np.void(BRIDGE)
    spans = [(0, len(heads))]
    while spans:
        first, end = spans.pop()
        if end - first <= _FEW_RECORDS:
            yield from (place for place in range(first, end) if not _is_valid(chunk, heads[place], lengths[place]))
        elif not ends_clear(data[heads[first] : footers[end - 1] + FOOTER.size]):
            spans += [((first + end) // 2, end), (first, (first + end) // 2)]
