"""The bytes that a scalar's summary repeats for every point of its tag, and where its number stands among them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..fileio.protobuf import DecodeError
from .schema import messages
from .summaries import scalar_of

TAG_AT = 6
"""A summary begins with three keys, each with a length: its own, its value's, and the tag's."""
_MOST_REMEMBERED = 20_000
_PROBE = 1234.5677490234375


class Template(NamedTuple):
    tag: str
    summary: bytes
    """With zeros for its numbers."""
    mask: bytes
    """Zeros for the numbers, and ones for all else."""
    value_at: int
    is_double: bool

    def fits(self, summary: bytes) -> bool:
        return int.from_bytes(summary) & int.from_bytes(self.mask) == int.from_bytes(self.summary)


_remembered: dict[bytes, Template] = {}
"""By the summary up to the end of its tag. All files share them, as the runs of a sweep share their tags."""


def template_of(summary: bytes) -> Template | None:
    """None unless it begins with its tag, and holds one number of fixed width."""
    prefix = summary[: TAG_AT + summary[TAG_AT - 1]]
    if (known := _remembered.get(prefix)) and known.fits(summary):
        return known
    if template := _learn(summary, prefix[TAG_AT:]):
        if len(_remembered) >= _MOST_REMEMBERED:
            _remembered.clear()
        _remembered[prefix] = template
    return template


def _learn(summary: bytes, tag: bytes) -> Template | None:
    value = _only_value(summary)
    if value is None or value.tag.encode() != tag or scalar_of(value) is None:
        return None
    found = [_find_number(summary, value, scalar_of)]
    if value.HasField("exact_value") and value.HasField("simple_value"):
        found.append(_find_number(summary, value, lambda value: value.simple_value))
    if None in found:
        return None
    numbers = list(filter(None, found))
    blank, mask = bytearray(summary), bytearray(b"\xff" * len(summary))
    for start, size in numbers:
        blank[start : start + size] = mask[start : start + size] = bytes(size)
    value_at, size = numbers[0]
    return Template(value.tag, bytes(blank), bytes(mask), value_at, size == 8)


def _find_number(summary: bytes, value: object, read: Callable[[Any], float | None]) -> tuple[int, int] | None:
    """The start and size of the bytes that, when overwritten with another number, make the summary say that number."""
    for dtype in "<f8", "<f4":
        with np.errstate(over="ignore"):
            number, probe = np.array(read(value), dtype).tobytes(), np.array(_PROBE, dtype).tobytes()
        end = len(summary)
        while (start := summary.rfind(number, 0, end)) >= 0:
            end = start + len(number)
            changed = _only_value(summary[:start] + probe + summary[end:])
            if changed is not None and read(changed) == _PROBE:
                return start, len(number)
            end -= 1
    return None


def _only_value(summary: bytes) -> Any:
    try:
        values = messages.Event.FromString(summary).summary.value
    except DecodeError:
        return None
    return values[0] if len(values) == 1 else None
