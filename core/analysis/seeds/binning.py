"""Common steps for several lines. Each step stands for the bin of points nearest to it, so that every point counts."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...base.progress import Progress
from ...runs import Floats, Ints
from ..curves.downsampling import Line

GRID_POINTS = 500
UNUSUAL_SPREAD = 1.5
"""A bin whose values spread so many times as far as its neighbours' holds a dip or a spike, and is divided."""
NEIGHBOURS = 5
PARTS = 8
MOST_DIVIDED = 48
"""Of the bins of one width: those that stand out most."""
MOST_DIVISIONS = 7


def grid_for(lines: Sequence[Line], focus: tuple[float, float] | None, progress: Progress) -> Floats:
    """The logged steps where they are few, else even ones and more around dips. Every line's ends are on it."""
    ends = np.unique([line.x[[0, -1]] for line in lines])
    parts = [ends]
    for left, right in [(ends[0], ends[-1]), *filter(None, [focus])]:
        inside = [line.x[slice(*line.span(left, right))] for line in lines]
        logged = np.unique(np.concatenate([x[: GRID_POINTS + 1] for x in inside]))
        if max(len(logged), *map(len, inside)) <= GRID_POINTS:
            parts.append(logged)
        elif max(left, ends[0]) < min(right, ends[-1]):
            even = np.linspace(max(left, ends[0]), min(right, ends[-1]), GRID_POINTS)
            parts += [even, *_finer_steps(lines, even, progress)]
    grid = np.unique(np.concatenate(parts))
    return cast(Floats, grid[(grid >= ends[0]) & (grid <= ends[-1])])


def bin_means(line: Line, x: Floats) -> Floats:
    """Interpolated where a bin is empty, and NaN beyond the line's ends, which must be among `x`."""
    if np.array_equal(line.x, x):  # as where all seeds log at the same steps
        return line.y
    heights = np.interp(x, line.x, line.y, left=np.nan, right=np.nan)
    starts, counts = _bins(line, x)
    filled = counts > 0
    heights[filled] = np.add.reduceat(line.y, starts[filled]) / counts[filled]
    return heights


def bin_extremes(line: Line, x: Floats) -> tuple[Floats, Floats]:
    """The lowest and highest value in each bin. NaN where it is empty."""
    starts, counts = _bins(line, x)
    lowest, highest = np.full((2, len(x)), np.nan)
    filled = counts > 0
    lowest[filled], highest[filled] = (pick.reduceat(line.y, starts[filled]) for pick in (np.minimum, np.maximum))
    return lowest, highest


def _bins(line: Line, x: Floats) -> tuple[Ints, Ints]:
    """Where each begins among the line's points, and how many it has."""
    starts = np.append(0, line.x.searchsorted(x[:-1] + np.diff(x) / 2, "right"))
    return starts, np.diff(starts, append=len(line))


def _finer_steps(lines: Sequence[Line], even: Floats, progress: Progress) -> list[Floats]:
    """Divides bins until the edges of a dip have bins of their own, so that a mean does not make it shallower."""
    width = even[1] - even[0]
    lefts = even - width / 2
    spread = _spread(lines, lefts, width, progress)
    neighbours = sliding_window_view(np.pad(spread, NEIGHBOURS, "reflect"), 2 * NEIGHBOURS + 1)
    usual, found = np.median(neighbours, axis=1) * UNUSUAL_SPREAD, []
    for _ in range(MOST_DIVISIONS):
        excess = spread - usual
        chosen = np.sort(np.argsort(-excess, kind="stable")[: min((excess > 0).sum(), MOST_DIVIDED)])
        if not len(chosen):
            break
        width /= PARTS
        # One more on each side, or the bins beside these would reach into them.
        found.append((lefts[chosen, None] + width * (np.arange(-1, PARTS + 1) + 0.5)).ravel())
        lefts, usual = (lefts[chosen, None] + width * np.arange(PARTS)).ravel(), usual[chosen].repeat(PARTS)
        spread = _spread(lines, lefts, width, progress)
    return found


def _spread(lines: Sequence[Line], lefts: Floats, width: float, progress: Progress) -> Floats:
    """From the lowest to the highest value in each bin, as a mean over the lines. Points on one step have none."""
    total = np.zeros(len(lefts))
    for line in lines:
        progress.check()
        starts, stops = line.x.searchsorted(lefts), line.x.searchsorted(lefts + width)
        wide = np.flatnonzero(stops - starts > 1)
        wide = wide[line.x[starts[wide]] < line.x[stops[wide] - 1]]
        if len(wide):
            # Reducing from each bound to the next gives the bins and, between them, what is not wanted.
            bounds = np.column_stack([starts[wide], stops[wide]]).ravel()
            values, bounds = line.y[: bounds[-1]], np.minimum(bounds[:-1], bounds[-1] - 1)
            with np.errstate(over="ignore"):
                total[wide] += (np.maximum.reduceat(values, bounds) - np.minimum.reduceat(values, bounds))[::2]
    return np.nan_to_num(total / len(lines), posinf=1e300)
