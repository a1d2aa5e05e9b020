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
_EVENT_HEAD = np.dtype([("time_key", "u1"), ("wall_time", "<f8"), ("step_key", "u1"), ("step", "<u8")])
_TAG_AT = 6
"""A summary begins with three keys, each with a length: its own, its value's, and the tag's."""
_LONGEST_PREFIX = 136
_PREFIX_MASKS = (np.tri(_LONGEST_PREFIX + 1, _LONGEST_PREFIX, -1, np.uint8) * np.uint8(0xFF)).view("<u8")
_HASH_WEIGHTS = np.cumprod(np.full(_LONGEST_PREFIX // 8, 0x9E3779B97F4A7C15, np.uint64))
_TEMPLATES_PER_HASH = 8
_MOST_TEMPLATES = 20_000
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


_templates: dict[bytes, _Template] = {}
"""By the summary up to the end of its tag. All files share them, as the runs of a sweep share their tags."""


def decode_scalars(scan: Scan) -> tuple[list[tuple[str, Points]], Ints]:
    """The points of the plain scalar events, and the places of all other events."""
    data = scan.data
    heads = at_every_byte(data, f"V{_EVENT_HEAD.itemsize}")[scan.starts].view(_EVENT_HEAD)
    steps, summary_at, plain = _steps(heads)
    summary_starts, wall_times = scan.starts + summary_at, heads["wall_time"].copy()
    sizes = data[1:].take(summary_starts)
    plain &= data.take(summary_starts) == _SUMMARY_KEY
    plain &= (sizes < 0x80) & (sizes > _TAG_AT) & (sizes + summary_at + np.uint8(2) == scan.lengths)
    found = []
    with np.errstate(invalid="ignore"):  # a signalling NaN is a NaN like any other
        for group in _grouped_by_tag(data, summary_starts, plain):
            paint_gate.wait()
            for attempt in range(_TEMPLATES_PER_HASH):
                if not (template := _template_at(data, int(summary_starts[group[0]]), learn_anew=attempt > 0)):
                    break
                values, alike = template.lift(data, summary_starts.take(group))
                places, group = (group, group[:0]) if alike is None else (group[alike], group[~alike])
                if len(places):
                    values = values if alike is None else values[alike]
                    found.append((template.tag, Points(places, steps.take(places), values, wall_times.take(places))))
                if not len(group):
                    break
            if len(group):
                plain[group] = False
    return found, np.flatnonzero(~plain)


def _steps(heads: NDArray[np.void]) -> tuple[Ints, Bytes, NDArray[np.bool_]]:
    """Each event's step, where its summary begins, and whether it is laid out so that these are right."""
    has_step = heads["step_key"] == _STEP_KEY
    steps = heads["step"].copy()
    last_bytes = ~steps & 0x8080808080808080
    masks = last_bytes ^ (last_bytes - 1)
    masks[~has_step] = 0
    steps &= masks
    # Closes the gaps that the continuation bits leave: within pairs of bytes, then of those, then of those.
    steps = steps & 0x007F007F007F007F | (steps & 0x7F007F007F007F00) >> 1
    steps = steps & 0x00003FFF00003FFF | (steps & 0x3FFF00003FFF0000) >> 2
    steps = steps & 0x000000000FFFFFFF | (steps & 0x0FFFFFFF00000000) >> 4
    summary_at = (np.bitwise_count(masks) >> 3) + has_step.view(np.uint8) + np.uint8(9)
    return steps.view(np.int64), summary_at, (heads["time_key"] == _WALL_TIME_KEY) & ((last_bytes != 0) | ~has_step)


def _grouped_by_tag(data: Bytes, summary_starts: Ints, chosen: NDArray[np.bool_]) -> Iterator[Ints]:
    """By a short hash of each summary up to the end of its tag, so a group may now and then hold several tags."""
    if not chosen.any():
        return
    prefix_sizes = ((data[_TAG_AT - 1 :].take(summary_starts) & 0x7F) + np.uint8(_TAG_AT)) * chosen
    words = (int(prefix_sizes.max()) + 7) // 8
    prefixes = at_every_byte(data, f"V{words * 8}")[summary_starts].view("<u8").reshape(-1, words)
    prefixes &= _PREFIX_MASKS[:, :words].take(prefix_sizes, axis=0)
    hashes = (prefixes @ _HASH_WEIGHTS[:words] >> 48).astype(np.uint16) | chosen
    order = np.argsort(hashes, kind="stable")
    hashes = hashes.take(order)
    bounds = [0, *(np.flatnonzero(hashes[1:] != hashes[:-1]) + 1).tolist(), len(order)]
    for first, end in pairwise(bounds):
        if hashes[first]:  # only those not chosen have the hash 0
            yield order[first:end]


def _template_at(data: Bytes, start: int, learn_anew: bool) -> _Template | None:
    summary = data[start : start + 2 + int(data[start + 1])].tobytes()
    prefix = summary[: _TAG_AT + summary[_TAG_AT - 1]]
    template = None if learn_anew else _templates.get(prefix)
    if template is None and (template := _learn(summary)):
        if len(_templates) >= _MOST_TEMPLATES:
            _templates.clear()
        _templates[prefix] = template
    return template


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
