"""Where a table shows that training was resumed. A new process appends to it without saying so."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...runs import Floats
from ...runs.restarts import SAMPLE, has_like_spacing, retraces, step_spacing
from ...runs.series import unwrapped

MOST_RESUMES = 1000
_LEAP = 10
"""A rise of so many times the usual is another writer's row."""


class Resume(NamedTuple):
    place: int
    """How many steps were written before it."""
    step: float


def resumes_in(written: Floats, after_headers: Sequence[int]) -> tuple[Resume, ...]:
    """Steps that go back and carry on from there are a resume if the header was written again.

    Without that they must go back to the middle of the run and keep its pace, in a table whose steps go back in no
    other way: that would show several writers, or a counter of something else.
    """
    places = _without_strays(unwrapped(written))
    steps = unwrapped(written)[places]
    falls = (np.flatnonzero(steps[1:] < steps[:-1]) + 1).tolist()
    if not falls or len(falls) > MOST_RESUMES:
        return ()
    second_step = steps[(steps > steps[0]).argmax()]
    announced, inferred, only_resumes = [], [], True
    for (start, fall), (_, end) in pairwise(pairwise([0, *falls, len(steps)])):
        old, new = steps[start:fall], steps[fall:end]
        resume = Resume(int(places[fall]), float(new[0]))
        if new[0] == new[-1] and end == len(steps):  # too early to tell
            break
        if _leaps_back(new, old[-1]):
            only_resumes = False
        elif any(places[fall - 1] < place <= places[fall] for place in after_headers) and retraces(old, new):
            announced.append(resume)
        elif new[0] >= second_step and has_like_spacing(old, new):
            inferred.append(resume)
        else:
            only_resumes = False
    return tuple(sorted(announced + inferred if only_resumes else announced))


def _without_strays(steps: Floats) -> np.ndarray:
    """The places of all but single steps that lie outside the course which their neighbours keep."""
    before, step, after = steps[:-2], steps[1:-1], steps[2:]
    stray = np.zeros(len(steps), np.bool_)
    stray[1:-1] = (step < before) & ((after > before) | (step <= 0) & (after == before))
    stray[1:-1] |= (step > after) & (after > before)
    return np.flatnonzero(~stray)


def _leaps_back(new: Floats, reached: float) -> bool:
    """Whether the rows return to where the table had got, so that the earlier writer is still at work."""
    place = int(new.searchsorted(reached))
    earlier = np.unique(new[max(place - SAMPLE, 0) : place]).tolist()
    return place < len(new) and len(earlier) > 1 and new[place] - earlier[-1] > _LEAP * step_spacing(earlier)
