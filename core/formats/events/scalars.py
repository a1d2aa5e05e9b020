"""Decodes scalar events in bulk.

Nearly every event is a wall time, a step, and a summary whose bytes repeat for each point of a tag, but for the number.
So protobuf reads one summary of each kind, and numpy compares the others with it and lifts their numbers out.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...base.gate import paint_gate
from ...runs import Floats, Ints
from ..protobuf import DecodeError
from .scanning import Bytes, Scan, at_every_byte
from .schema import messages
from .summaries import scalar_of

_WALL_TIME_KEY, _STEP_KEY, _SUMMARY_KEY = 0x09, 0x10, 0x2A
_TAG_AT = 6
"""A summary begins with three keys, each with a length: its own, its value's, and the tag's."""
_LONGEST_PREFIX = 136
_PREFIX_MASKS = (np.tri(_LONGEST_PREFIX + 1, _LONGEST_PREFIX, -1, np.uint8) * np.uint8(0xFF)).view("<u8")
_HASH_WEIGHTS = np.cumprod(np.full(_LONGEST_PREFIX // 8, 0x9E3779B97F4A7C15, np.uint64))
_TEMPLATES_PER_HASH = 4
_PROBE = 1234.5677490234375


class Points(NamedTuple):
    places: Ints
    """Which events they come from."""
    steps: Ints
    values: Floats
    wall_times: Floats


@dataclass(frozen=True)
class _Template:
    tag: str
    summary: bytes
    """With zeros for its numbers."""
    numbers: tuple[tuple[slice, str], ...]
    """Where they stand, and their types. The first is the value."""

    def lift(self, data: Bytes, starts: Ints) -> tuple[Floats, NDArray[np.bool_] | None]:
        """The values of the summaries at `starts`, and which of those are like this one: None if all are."""
        size = len(self.summary)
        summaries = at_every_byte(data, f"V{size}")[starts].view(np.uint8).reshape(-1, size)
        columns = [summaries[:, span].view(dtype)[:, 0] for span, dtype in self.numbers]
        values = columns[0].astype(np.float64)
        for column in columns:
            column[:] = 0
        if summaries.tobytes() == self.summary * len(starts):
            return values, None
        return values, (summaries == np.frombuffer(self.summary, np.uint8)).all(axis=1)


class ScalarDecoder:
    def __init__(self) -> None:
        self._templates: dict[bytes, _Template] = {}

    def decode(self, scan: Scan) -> tuple[list[tuple[str, Points]], Ints]:
        """The points of the plain scalar events, and the places of all other events."""
        steps, summary_starts, plain = _steps_and_summaries(scan)
        wall_times = at_every_byte(scan.data[1:], "<f8")[scan.starts]
        found = []
        with np.errstate(invalid="ignore"):  # a signalling NaN is a NaN like any other
            for group in _grouped_by_tag(scan.data, summary_starts, np.flatnonzero(plain)):
                paint_gate.wait()
                for _ in range(_TEMPLATES_PER_HASH):
                    if not len(group) or not (template := self._template_at(scan.data, int(summary_starts[group[0]]))):
                        break
                    values, alike = template.lift(scan.data, summary_starts[group])
                    places, group = (group, group[:0]) if alike is None else (group[alike], group[~alike])
                    if len(places):
                        values = values if alike is None else values[alike]
                        found.append((template.tag, Points(places, steps[places], values, wall_times[places])))
                plain[group] = False
        return found, np.flatnonzero(~plain)

    def _template_at(self, data: Bytes, start: int) -> _Template | None:
        summary = data[start : start + 2 + int(data[start + 1])].tobytes()
        prefix = summary[: _TAG_AT + summary[_TAG_AT - 1]]
        if prefix not in self._templates and (template := _learn(summary)):
            self._templates[prefix] = template
        return self._templates.get(prefix)


def _steps_and_summaries(scan: Scan) -> tuple[Ints, Ints, NDArray[np.bool_]]:
    """Each event's step, where its summary begins, and whether it is laid out so that these are right."""
    data, starts = scan.data, scan.starts
    has_step = data[9:][starts] == _STEP_KEY
    varints = at_every_byte(data[10:], "<u8")[starts]
    last_bytes = ~varints & np.uint64(0x8080808080808080)
    masks = (last_bytes ^ (last_bytes - 1)) * has_step
    steps = varints & masks
    steps = steps & 0x007F007F007F007F | (steps & 0x7F007F007F007F00) >> 1
    steps = steps & 0x00003FFF00003FFF | (steps & 0x3FFF00003FFF0000) >> 2
    steps = steps & 0x000000000FFFFFFF | (steps & 0x0FFFFFFF00000000) >> 4
    summary_at = (np.bitwise_count(masks) >> 3) + has_step.view(np.uint8) + np.uint8(9)
    summary_starts = starts + summary_at
    summary_sizes = scan.lengths - summary_at
    plain = (data[starts] == _WALL_TIME_KEY) & ((last_bytes != 0) | ~has_step)
    plain &= at_every_byte(data, "<u2")[summary_starts] == (summary_sizes - 2 << 8 | _SUMMARY_KEY)
    plain &= (summary_sizes > _TAG_AT) & (summary_sizes < 130)
    return steps.view(np.int64), summary_starts, plain


def _grouped_by_tag(data: Bytes, summary_starts: Ints, places: Ints) -> Iterator[Ints]:
    """By a short hash of each summary up to the end of its tag, so a group may now and then hold several tags."""
    if not len(places):
        return
    starts = summary_starts[places]
    prefix_sizes = (data[_TAG_AT - 1 :][starts] & 0x7F) + np.uint8(_TAG_AT)
    words = (int(prefix_sizes.max()) + 7) // 8
    prefixes = at_every_byte(data, f"V{words * 8}")[starts].view("<u8").reshape(-1, words)
    prefixes &= _PREFIX_MASKS[:, :words].take(prefix_sizes, axis=0)
    prefixes ^= prefixes >> 29
    hashes = (prefixes @ _HASH_WEIGHTS[:words] >> 48).astype(np.uint16)
    order = np.argsort(hashes, kind="stable")
    hashes, places = hashes[order], places[order]
    bounds = [0, *(np.flatnonzero(hashes[1:] != hashes[:-1]) + 1).tolist(), len(places)]
    for first, end in pairwise(bounds):
        yield places[first:end]


def _learn(summary: bytes) -> _Template | None:
    value = _only_value(summary)
    if value is None or scalar_of(value) is None:
        return None
    numbers = [_find_number(summary, value, scalar_of)]
    if value.HasField("exact_value") and value.HasField("simple_value"):
        numbers.append(_find_number(summary, value, lambda value: value.simple_value))
    if None in numbers:
        return None
    blank = bytearray(summary)
    for span, _ in filter(None, numbers):
        blank[span] = bytes(span.stop - span.start)
    return _Template(value.tag, bytes(blank), tuple(filter(None, numbers)))


def _find_number(summary: bytes, value: Any, read: Callable[[Any], float | None]) -> tuple[slice, str] | None:
    """The bytes that, when overwritten with another number, make the summary say that number."""
    for dtype in "<f8", "<f4":
        with np.errstate(over="ignore"):
            number, probe = np.array(read(value), dtype).tobytes(), np.array(_PROBE, dtype).tobytes()
        end = len(summary)
        while (start := summary.rfind(number, 0, end)) >= 0:
            end = start + len(number)
            changed = _only_value(summary[:start] + probe + summary[end:])
            if changed is not None and read(changed) == _PROBE:
                return slice(start, end), dtype
            end -= 1
    return None


def _only_value(summary: bytes) -> Any:
    try:
        values = messages.Event.FromString(summary).summary.value
    except DecodeError:
        return None
    return values[0] if len(values) == 1 else None
