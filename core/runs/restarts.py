"""Whether steps that go back are a training that resumed, where its log does not say so itself."""

import numpy as np

from .series import Steps, unwrapped

SAMPLE = 16
"""So many steps on either side are looked at, which keeps the cost the same however long the log is."""
_SPACING_RATIO = 10
"""Episodes differ in length, but a counter of something else differs by more."""
_NARROW_RATIO = 3
"""For a single distance, which could also be that from a point without a step."""


def step_gone_back_to(old: Steps, new: Steps) -> float | None:
    """Where `new` begins, if `old` had got that far."""
    reached = max(unwrapped(old[-SAMPLE:]).tolist())
    head = _head(new)
    return head[0] if head[0] <= reached else None


def retraces(old: Steps, new: Steps) -> bool:
    """Whether `new` covers steps of `old` again as a resumed training does: with like spacing, or most of the way."""
    head, reached = _head(new), max(unwrapped(old[-SAMPLE:]).tolist())
    most_of_the_way = len(head) > 2 and 2 * max(unwrapped(new[-SAMPLE:]).tolist()) >= head[0] + reached
    return head[0] < reached and (most_of_the_way or has_like_spacing(old, new))


def has_like_spacing(old: Steps, new: Steps) -> bool:
    """Whether `new` begins with steps about as far apart as those of `old` were at that place."""
    if len(head := _head(new)) < 2:
        return False
    place = min(int(old.searchsorted(head[0])), max(len(old) - SAMPLE, 0))
    before = sorted(set(unwrapped(old[place : place + SAMPLE]).tolist()))
    highest = _SPACING_RATIO if len(head) > 2 or head[0] > 0 else _NARROW_RATIO
    return len(before) < 2 or 1 / _SPACING_RATIO < step_spacing(head) / step_spacing(before) < highest


def _head(steps: Steps) -> list[float]:
    """The first steps, sorted. A point logged without a step lies at 0 or below, far from the rest, and is left out."""
    head = sorted(set(unwrapped(steps[:SAMPLE]).tolist()))
    rest = [step for step in head if step > 0]
    return rest if len(rest) > 1 and rest[0] > _NARROW_RATIO * step_spacing(rest) else head


def step_spacing(steps: list[float]) -> float:
    """The usual distance between these sorted steps."""
    return float(np.median(np.diff(np.array(steps, np.float64)))) or 1.0
