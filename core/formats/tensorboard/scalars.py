"""Decodes scalar events in bulk, at a cost that does not depend on the number of tags.

Nearly every event is a wall time, a step, and a summary whose bytes repeat for each point of a tag, but for the number.
So protobuf reads one summary of each kind, and numpy compares the others with it and lifts their numbers out.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ...base.progress import Progress
from ...runs import Floats, Ints
from ..fileio.byte_views import Bytes, at_every_byte
from .points import NO_TAG, Points
from .scanning import Scan
from .templates import TAG_AT, Template, template_of

Words = NDArray[np.uint64]

WALL_TIME_KEY, STEP_KEY, _SUMMARY_KEY = 0x09, 0x10, 0x2A
_EVENT_HEAD = np.dtype([("time_key", "u1"), ("wall_time", "<f8"), ("step_key", "u1"), ("step", "<u8")])
_WIDEST = 136
"""Whole words that hold any summary whose size takes one byte."""
_PREFIX_MASKS = (np.tri(_WIDEST + 1, _WIDEST, -1, np.uint8) * np.uint8(0xFF)).view("<u8")
_HASH_WEIGHTS = np.cumprod(np.full(_WIDEST // 8, 0x9E3779B97F4A7C15, np.uint64))
_LAYOUTS_A_TAG = 3
_NO_TEMPLATE = Template("", b"", b"", 0, False)


class ScalarDecoder:
    def __init__(self, number_of: Callable[[str], int]) -> None:
        self._number_of = number_of
        self._templates: dict[int, tuple[Template, int]] = {0: (_NO_TEMPLATE, NO_TAG)}
        """With their tags' numbers, by a hash of the summary up to the end of its tag."""
        self._table: _Table | None = None

    def decode(self, scan: Scan, progress: Progress) -> Points:
        """A point for each event. That of an event which is no plain scalar has `NO_TAG`."""
        data = scan.data
        heads = at_every_byte(data, f"V{_EVENT_HEAD.itemsize}")[scan.starts].view(_EVENT_HEAD)
        steps, summary_at, plain = _steps(heads)
        starts = scan.starts + summary_at
        summaries, hashes = _summaries(data, starts, (scan.lengths - summary_at) * plain)
        progress.check()
        if self._table is None:
            self._learn(data, starts, hashes, progress)
        tags, values = self._lift(data, starts, summaries, hashes)
        for _ in range(_LAYOUTS_A_TAG):
            missed = np.flatnonzero((tags == NO_TAG) & (hashes != 0))
            if not (len(missed) and self._learn(data, starts[missed], hashes[missed], progress)):
                break
            tags[missed], values[missed] = self._lift(data, starts[missed], summaries[missed], hashes[missed])
        return Points(tags, steps, values, heads["wall_time"].copy())

    def _learn(self, data: Bytes, starts: Ints, hashes: Words, progress: Progress) -> bool:
        """From one summary of each hash but 0. Says whether any gave a template."""
        learnt = False
        order = hashes.argsort()
        in_order = hashes.take(order)
        chosen = order[in_order != np.append(np.uint64(0), in_order[:-1])]
        for key, start in zip(hashes[chosen].tolist(), starts[chosen].tolist(), strict=True):
            progress.check()
            if template := template_of(data[start : start + 2 + data.item(start + 1)].tobytes()):
                self._templates[key], learnt = (template, self._number_of(template.tag)), True
                self._table = None
        return learnt

    def _lift(self, data: Bytes, starts: Ints, summaries: Words, hashes: Words) -> tuple[NDArray[np.uint32], Floats]:
        """The tag and the value of each summary that is like its hash's template."""
        table = self._table = self._table or _Table(self._templates)
        rows, words = table.hashes[:-1].searchsorted(hashes), summaries.shape[1]
        fixed = table.masks[:, :words].take(rows, axis=0)
        fixed &= summaries
        rows[np.flatnonzero(fixed != table.summaries[:, :words].take(rows, axis=0)) // words] = 0
        value_starts = starts + table.value_at.take(rows)
        with np.errstate(invalid="ignore"):  # a signalling NaN is a NaN like any other
            values = at_every_byte(data, "<f4")[value_starts].astype(np.float64)
        if table.is_double.any():
            values = np.where(table.is_double.take(rows), at_every_byte(data, "<f8")[value_starts], values)
        return table.tags.take(rows), values


class _Table:
    """Templates as columns, in the order of their hashes. Row 0 stands for none."""

    def __init__(self, by_hash: dict[int, tuple[Template, int]]) -> None:
        hashes = sorted(by_hash)
        templates, tags = zip(*map(by_hash.__getitem__, hashes), strict=True)
        _, summaries, masks, value_at, is_double = zip(*templates, strict=True)
        self.hashes, self.tags = np.array(hashes, np.uint64), np.array(tags, np.uint32)
        self.summaries, self.masks = (
            np.array(texts, f"S{_WIDEST}").view("<u8").reshape(len(hashes), -1) for texts in (summaries, masks)
        )
        self.value_at, self.is_double = np.array(value_at), np.array(is_double)


def varints_of(words: Words) -> Ints:
    """Each word holds one varint and then zeros. It is overwritten."""
    # Closes the gaps that the continuation bits leave: within pairs of bytes, then of those, then of those.
    words &= 0x7F7F7F7F7F7F7F7F
    for gap, upper_halves in (1, 0x7F007F007F007F00), (2, 0x3FFF00003FFF0000), (4, 0x0FFFFFFF00000000):
        upper = words & upper_halves
        words ^= upper
        upper >>= gap
        words |= upper
    return words.view(np.int64)


def _steps(heads: NDArray[np.void]) -> tuple[Ints, Bytes, NDArray[np.bool_]]:
    """Each event's step, where its summary begins, and whether it is laid out so that these are right."""
    has_step = heads["step_key"] == STEP_KEY
    steps = heads["step"].copy()
    last_bytes = ~steps & 0x8080808080808080
    masks = last_bytes ^ (last_bytes - 1)
    masks[~has_step] = 0
    steps &= masks
    summary_at = (np.bitwise_count(masks) >> 3) + has_step.view(np.uint8) + np.uint8(9)
    return varints_of(steps), summary_at, (heads["time_key"] == WALL_TIME_KEY) & ((last_bytes != 0) | ~has_step)


def _summaries(data: Bytes, starts: Ints, sizes: Ints) -> tuple[Words, Words]:
    """A row of words for each span of bytes. If that is one short summary, a hash up to its tag's end; else 0."""
    short = (sizes > TAG_AT + 2) & (sizes < 0x80 + 2)
    short_sizes = sizes.astype(np.uint8) * short
    words = (int(short_sizes.max(initial=1)) + 7) // 8
    texts = at_every_byte(data, f"V{words * 8}")[starts].view(np.uint8).reshape(-1, words * 8)
    whole = short & (texts[:, 0] == _SUMMARY_KEY) & (texts[:, 1] + np.uint8(2) == short_sizes)
    prefix_sizes = np.minimum((texts[:, TAG_AT - 1] & 0x7F) + np.uint8(TAG_AT), short_sizes * whole)
    summaries, prefixes = texts.view("<u8"), _PREFIX_MASKS[:, :words].take(prefix_sizes, axis=0)
    prefixes &= summaries
    return summaries, prefixes @ _HASH_WEIGHTS[:words]
