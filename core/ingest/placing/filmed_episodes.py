"""Which logged episodes a recorder filmed.

A recorder numbers the episodes of its own environment, as a rule the first, while the log holds those of all the
environments in one curve. An episode began where another of the same environment ended, so the lengths link each
environment's episodes into a chain. Chains cross where two end at once; the videos' lengths then tell them apart.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple, TypeVar

import numpy as np

from ...runs import Floats

LENGTH_TOLERANCE = 1
"""Some recorders add a frame of the next episode."""
SEARCH_DEVIATIONS = 4

Length = TypeVar("Length", float, Floats)


class Filmed(NamedTuple):
    """The steps at which a filmed episode may have ended, the likeliest first."""

    steps: tuple[float, ...]
    exact: bool


class Findings(NamedTuple):
    by_number: dict[int, Filmed]
    settled: bool
    """Whether episodes that are logged later can no longer change it."""


def find_filmed(steps: Floats, lengths: Floats | None, environments: int | None, frames: Mapping[int, int]) -> Findings:
    """Takes the log's episodes in the order of their steps, and each video's frames by its episode number.

    It finds nothing where the videos' lengths show that they are of other episodes, such as those of an evaluation.
    """
    if lengths is None:
        return _by_count(steps, environments, frames) if environments else Findings({}, settled=False)
    whole = _whole_lengths(frames, lengths)
    if (chained := _Chains(steps, lengths, environments).follow(frames, whole)) is not None:
        return chained
    return _by_length(steps, lengths, environments or 1, frames, whole)


def _whole_lengths(frames: Mapping[int, int], lengths: Floats) -> dict[int, int]:
    """The steps in each video, without those videos that the recorder cut at its limit."""
    longest = max(frames.values())
    is_limit = Counter(frames.values())[longest] > 1 and longest + LENGTH_TOLERANCE < lengths.max()
    is_limit |= len(frames) > 1 and min(frames.values()) == longest and longest - 1 < lengths.max()
    return {number: count - 1 for number, count in frames.items() if not (is_limit and count == longest)}


def _error(logged: Length, filmed: int) -> Length:
    """MoviePy rounds the last frame away for many lengths, so an episode may be a step longer than it seems."""
    return abs(logged - filmed - 0.5) - 0.5


def _expected_row(number: int, environments: int) -> float:
    return environments * number + (environments - 1) / 2


def _by_count(steps: Floats, environments: int, frames: Mapping[int, int]) -> Findings:
    rows = {number: int(_expected_row(number, environments)) for number in frames}
    found = {number: Filmed((steps[row],), environments == 1) for number, row in rows.items() if row < len(steps)}
    return Findings(found, len(found) == len(frames))


def _by_length(
    steps: Floats, lengths: Floats, environments: int, frames: Mapping[int, int], whole: Mapping[int, int]
) -> Findings:
    """For lengths that are not in the curve's steps, as Atari's frames are not, and for steps that sum the lengths."""
    found, settled = _by_count(steps, environments, frames)
    agreeing = differing = 0
    for number, length in whole.items():
        expected = _expected_row(number, environments)
        reach = (environments - 1) * (1 + SEARCH_DEVIATIONS * math.sqrt(number + 1) / 2)
        first, last = max(math.floor(expected - reach), number), math.ceil(expected + reach)
        settled &= last < len(steps)
        errors = _error(lengths[first : last + 1], length)
        if len(errors) and errors.min() <= LENGTH_TOLERANCE:
            rows = first + np.flatnonzero(errors == errors.min())
            rows = rows[np.abs(rows - expected).argsort(kind="stable")]
            found[number] = Filmed(tuple(steps[rows].tolist()), len(rows) == 1)
            agreeing += 1
        else:
            differing += number in found
    return Findings(found if agreeing >= differing else {}, settled)


class _Chains:
    def __init__(self, steps: Floats, lengths: Floats, environments: int | None) -> None:
        self._steps, self._lengths = steps, lengths
        self._stride = self._offset = 0
        # The first episode began with training. Scripts count from 0 or from 1, and some count vector steps.
        for offset in 0, 1:
            stride = (steps[0] + offset) / lengths[0] if lengths[0] > 0 else 0
            if stride >= 1 and stride == int(stride) and (stride in (1, environments) or environments is None):
                self._stride, self._offset = int(stride), offset
                break
        self._environments = environments or self._stride

    def follow(self, frames: Mapping[int, int], whole: Mapping[int, int]) -> Findings | None:
        """None where the log's episodes form no chains, or none that has the videos' lengths."""
        if not self._stride:
            return None
        ends = (self._steps + self._offset) / self._stride
        begins = ends - self._lengths
        if self._environments > 1 and np.array_equal(begins[1:], ends[:-1]):  # a monitor's steps, which sum the lengths
            return None
        # Since gymnasium 1.0, a vector of environments may spend a step on each reset.
        pause = int(np.isin(begins - 1, ends).sum() > np.isin(begins, ends).sum())
        # Of episodes that end at once, the first environment's is logged first.
        rows = np.flatnonzero(np.diff(ends, prepend=-1) > 0)
        successors: dict[float, list[float]] = defaultdict(list)
        for begin, end in zip(begins[rows].tolist(), ends[rows].tolist(), strict=True):
            successors[begin - pause].append(end)

        links: list[list[tuple[float, float]]] = []
        """For each episode number, where the episode before it may have ended, and where it then ended itself."""
        reached, furthest, differing = {-float(pause)}, 0.0, 0
        found: dict[int, Filmed] = {}
        for number in range(min(max(frames), len(ends)) + 1):
            options = [(before, end) for before in reached for end in successors.get(before, ())]
            furthest = max([furthest, *(end for _, end in options)])
            if number in whole:
                errors = [_error(end - before - pause, whole[number]) for before, end in options]
                if (least := min(errors, default=math.inf)) <= LENGTH_TOLERANCE:
                    options = [option for option, error in zip(options, errors, strict=True) if error == least]
                elif unlogged := [end for before in reached if (end := before + pause + whole[number]) >= ends[-1]]:
                    # Training ended in the middle of it, or its row is not yet on the disk.
                    found[number], options = self._filmed(unlogged, number), []
                    reached = {end - pause - whole[number] for end in unlogged}
                else:
                    differing += 1
            if not options:
                break
            links.append(options)
            reached = {end for _, end in options}
        longest = self._lengths.max()
        is_broken = len(links) <= max(frames) and max(reached) + longest < ends[-1] and not found
        if is_broken or 2 * differing > sum(number < len(links) for number in whole):
            return None
        for number in reversed(range(len(links))):
            kept = [(before, end) for before, end in links[number] if end in reached]
            if number in frames:
                found[number] = self._filmed([end for _, end in kept], number)
            reached = {before for before, _ in kept}
        return Findings(found, len(links) > max(frames) and furthest + longest < ends[-1]) if links else None

    def _filmed(self, ends: list[float], number: int) -> Filmed:
        expected = self._steps[min(int(_expected_row(number, self._environments)), len(self._steps) - 1)]
        steps = sorted({end * self._stride - self._offset for end in ends}, key=lambda step: abs(step - expected))
        return Filmed(tuple(steps), len(steps) == 1)
