"""A training loop that logs the same tags time after time writes rows of one layout, which need no searching."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import xor
from typing import NamedTuple

import numpy as np

from ..fileio.byte_views import Bytes, at_every_byte
from .checksums import BRIDGE, ends_clear, registers_of
from .points import Points
from .records import FOOTER, FRAME_BYTES, HEADER, header_of
from .scalars import STEP_KEY, WALL_TIME_KEY, varints_of
from .templates import Template

_STEP_KEY_AT = 9
_FIRST_COMPARED_BYTES, _MOST_COMPARED_BYTES = 32 << 10, 256 << 10


class RecordLayout(NamedTuple):
    """Of one scalar record."""

    step_bytes: int
    """With its key. Writers leave out a step of 0."""
    summary: Template


class RowLayout:
    """The records of one row."""

    def __init__(self, layouts: Sequence[RecordLayout]) -> None:
        records, masks, bridges = zip(*map(_bytes_of, layouts), strict=True)
        self._fixed, self._mask, self._bridges = (
            np.frombuffer(b"".join(row), np.uint8) for row in (records, masks, bridges)
        )
        self.size = len(self._fixed)
        self.lengths = np.array([len(record) - FRAME_BYTES for record in records])
        self.starts = (self.lengths + FRAME_BYTES).cumsum() - self.lengths - FOOTER.size
        self._step_masks = np.array([(1 << 8 * max(size - 1, 0)) - 1 for size, _ in layouts], np.uint64)
        self._value_at = self.starts + [_STEP_KEY_AT + size + summary.value_at for size, summary in layouts]
        self._is_double = np.array([summary.is_double for _, summary in layouts])
        self._tags = [summary.tag for _, summary in layouts]

    def rows_in(self, data: Bytes) -> Bytes:
        """As many as `data` begins with."""
        rows = data[: len(data) - len(data) % self.size].reshape(-1, self.size)
        first, at_once = 0, _FIRST_COMPARED_BYTES
        while first < len(rows):
            some = rows[first : first + at_once // self.size + 1]
            wrong = (some & self._mask != self._fixed).ravel()
            if wrong[place := int(wrong.argmax())]:
                return rows[: first + place // self.size]
            first, at_once = first + len(some), min(2 * at_once, _MOST_COMPARED_BYTES)
        return rows

    def decode(self, rows: Bytes, number_of: Callable[[str], int]) -> Points | None:
        """None if a checksum fails. The rows' frames are overwritten."""
        rows ^= self._bridges
        words, footers = at_every_byte(rows, "<u4"), self.starts + self.lengths
        words[:, footers] = registers_of(words[:, footers])
        if not ends_clear(rows.ravel()):
            return None
        tags = np.tile(np.array([number_of(tag) for tag in self._tags], np.uint32), len(rows))
        steps = at_every_byte(rows, "<u8")[:, self.starts + _STEP_KEY_AT + 1] & self._step_masks
        doubles = at_every_byte(rows, "<f8")
        with np.errstate(invalid="ignore"):  # a signalling NaN is a NaN like any other
            values = at_every_byte(rows, "<f4")[:, self._value_at].astype(np.float64, order="C")
        values[:, self._is_double] = doubles[:, self._value_at[self._is_double]]
        return Points(tags, varints_of(steps.ravel()), values.ravel(), doubles[:, self.starts + 1].ravel())


@lru_cache(maxsize=2048)
def _bytes_of(layout: RecordLayout) -> tuple[bytes, bytes, bytes]:
    """The bits that all such records share, a mask for those, and what turns the header into `BRIDGE`."""
    size, summary = layout
    step, step_mask = bytes([STEP_KEY, *[0x80] * (size - 2), 0])[:size], bytes([0xFF, *[0x80] * 8])[:size]
    event = bytes([WALL_TIME_KEY]) + bytes(8) + step + summary.summary
    header, footer = header_of(len(event)), bytes(FOOTER.size)
    mask = b"\xff" * (HEADER.size + 1) + bytes(8) + step_mask + summary.mask + footer
    return header + event + footer, mask, bytes(map(xor, header, BRIDGE)).ljust(len(mask), b"\0")
