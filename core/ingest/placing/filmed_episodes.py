"""Which logged episodes a recorder filmed.

A recorder numbers the episodes of its own environment, as a rule the first, while the log holds those of all the
environments in one curve. An episode began where another of the same environment ended, so the lengths link each
environment's episodes into a chain. Chains cross where two end at once; the videos' lengths then tell them apart.
"""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple, TypeVar

import numpy as np

from ...runs import Floats

LENGTH_TOLERANCE = 1
"""Some recorders add a frame of the next episode."""
SAMPLED_EPISODES = 256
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
    if stride := _stride_of(steps[0], lengths[0], environments):
        chains = _Chains(steps, lengths, environments or stride[0], *stride)
        if (chained := chains.follow(frames, whole)) is not None:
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


def _stride_of(step: float, length: float, environments: int | None) -> tuple[int, int] | None:
    """From the first episode: by how much the curve's step rises in a vector step, and by how much it lags.

    Scripts count from 0 or from 1, and some count vector steps.
    """
    for lag in (0, 1) if length > 0 else ():
        stride = (step + lag) / length
        if stride >= 1 and stride == int(stride) and (environments is None or stride in (1, environments)):
            return int(stride), lag
    return None


class _Chains:
    """Counts in vector steps."""

    def __init__(self, steps: Floats, lengths: Floats, environments: int, stride: int, lag: int) -> None:
        self._steps, self._environments, self._stride, self._lag = steps, environments, stride, lag
        ends = (steps + lag) / stride
        self._longest, self._last_end = float(lengths.max()), float(ends[-1])
        begins = ends - lengths
        self._is_summed = environments > 1 and np.array_equal(begins[1:], ends[:-1])  # as a monitor's steps are
        # Since gymnasium 1.0, a vector of environments may spend a step on each reset.
        early_begins, early_ends = begins[:SAMPLED_EPISODES].tolist(), set(ends[:SAMPLED_EPISODES].tolist())
        self._pause = int(sum((begin - 1 in early_ends) - (begin in early_ends) for begin in early_begins) > 0)
        # Of episodes that end at once, the first environment's is logged first.
        rows = np.flatnonzero(np.diff(ends, prepend=-1) > 0)
        rows = rows[begins[rows].argsort(kind="stable")]
        self._befores: list[float] = (begins[rows] - self._pause).tolist()
        self._afters: list[float] = ends[rows].tolist()

    def follow(self, frames: Mapping[int, int], whole: Mapping[int, int]) -> Findings | None:
        """None where the log's episodes form no chains, or none that has the videos' lengths."""
        if self._is_summed:
            return None
        pause, last_number = self._pause, max(frames)
        links: list[list[tuple[float, float]]] = []
        """For each episode number, where the episode before it may have ended, and where it then ended itself."""
        reached, furthest, differing = {-float(pause)}, 0.0, 0
        found: dict[int, Filmed] = {}
        for number in range(last_number + 1):
            options = self._links_from(reached)
            if number in whole:
                furthest = max(furthest, *reached)
                errors = [_error(end - before - pause, whole[number]) for before, end in options]
                unlogged = {before for before in reached if before + pause + whole[number] + 1 >= self._last_end}
                if (least := min(errors, default=math.inf)) <= LENGTH_TOLERANCE:
                    options = [option for option, error in zip(options, errors, strict=True) if error == least]
                elif unlogged:  # training ended in the middle of it, or its row is not yet on the disk
                    found[number] = self._filmed([before + pause + whole[number] for before in unlogged], number)
                    reached = unlogged
                    break
                else:
                    differing += 1
            if not options:
                break
            links.append(options)
            reached = {end for _, end in options}
        is_logged_beyond = max(furthest, *reached) + self._longest < self._last_end
        is_broken = len(links) <= last_number and max(reached) + self._longest < self._last_end and not found
        if not links or is_broken or 2 * differing > sum(number < len(links) for number in whole):
            return None
        for number in reversed(range(len(links))):
            kept = [(before, end) for before, end in links[number] if end in reached]
            if number in frames:
                likelier = {end for before, end in kept if end - before - pause == whole.get(number)}
                found[number] = self._filmed([end for _, end in kept], number, likelier)
            reached = {before for before, _ in kept}
        return Findings(found, settled=len(links) > last_number and is_logged_beyond)

    def _links_from(self, reached: Collection[float]) -> list[tuple[float, float]]:
        befores = self._befores
        return [
            (before, end)
            for before in reached
            for end in self._afters[bisect_left(befores, before) : bisect_right(befores, before)]
        ]

    def _filmed(self, ends: list[float], number: int, likelier: Collection[float] = ()) -> Filmed:
        expected = self._steps[min(int(_expected_row(number, self._environments)), len(self._steps) - 1)]
        ranked = sorted(set(ends), key=lambda end: (end not in likelier, abs(end * self._stride - expected), end))
        return Filmed(tuple(end * self._stride - self._lag for end in ranked), len(ranked) == 1)
