"""The fragments in which a `.wandb` file holds its records, and checking thousands of them at once."""

import struct
from itertools import pairwise
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from ...runs import Ints
from ..fileio.byte_views import at_every_byte
from .schema import batch_of

BLOCK_BYTES = 32768
SMALLEST_CHUNK_BYTES = 4 * BLOCK_BYTES
"""Less than this is gone through sooner fragment by fragment."""
WHOLE, FIRST, MIDDLE, LAST = 1, 2, 3, 4
HEADER = struct.Struct("<IHB")
"""Checksum, length and kind. The checksum covers the kind and the data."""

_HEADER_FIELDS = np.dtype([("checksum", "<u4"), ("length", "<u2"), ("kind", "u1")])
_RESTARTS_A_CRC = 0x50B362E9
"""A CRC that goes on over its own value XOR this, and then two zeros, is back at its start."""


def valid_spans(chunk: bytes, start: int, block_end: int) -> dict[int, memoryview]:
    """By where it begins, each unbroken span of valid, whole records, as a `Batch` of equal length."""
    if len(chunk) < SMALLEST_CHUNK_BYTES:
        return {}
    headers = at_every_byte(np.frombuffer(chunk, np.uint8), _HEADER_FIELDS)
    heads = _heads(headers["length"], len(chunk), start, block_end)
    heads = heads[headers["kind"][heads] == WHOLE]
    if not len(heads):
        return {}
    checksums, lengths = headers["checksum"][heads], headers["length"][heads]
    ends = heads + HEADER.size + lengths
    copy = memoryview(bytearray(memoryview(chunk)[: ends[-1]]))
    headers = at_every_byte(np.frombuffer(copy, np.uint8), _HEADER_FIELDS)

    # With these in place, one CRC over a span comes to its last record's, unless any record is damaged.
    headers["checksum"][heads[1:]] = checksums[:-1] ^ _RESTARTS_A_CRC
    headers["length"][heads] = 0
    breaks = np.flatnonzero(ends[:-1] != heads[1:]) + 1
    spans = {}
    for first, stop in pairwise([0, *breaks.tolist(), len(heads)]):
        span = copy[heads[first] : ends[stop - 1]]
        if crc32(span[HEADER.size - 1 :]) == checksums[stop - 1]:
            spans[int(heads[first])] = span

    # Protobuf's framing fits in the same seven bytes: four of tag, and three of length with seven bits in each.
    headers["checksum"][heads] = int.from_bytes(batch_of(b"")[:4], "little")
    headers["length"][heads] = lengths & 0x7F | lengths << 1 & 0x7F00 | 0x8080
    headers["kind"][heads] = lengths >> 14
    return spans


def _heads(lengths: NDArray[np.uint16], size: int, start: int, block_end: int) -> Ints:
    """Where fragments begin, if their lengths can be trusted. Each block begins with one, so all are walked in step."""
    heads = np.append(start, np.arange(block_end, size, BLOCK_BYTES))
    limits = np.append(heads[1:], size)
    found = []
    while len(heads):
        ends = heads + HEADER.size + lengths[np.minimum(heads, len(lengths) - 1)]
        fits = ends <= limits
        found.append(heads[fits])
        heads, limits = ends[fits], limits[fits]
    return np.sort(np.concatenate(found))
