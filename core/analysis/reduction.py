"""Thinning a line for drawing without losing a spike."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..runs import Floats
from ..runs.series import Column

FAN = 8
MOST_BLOCKS_A_COLUMN = 64


class Bars(NamedTuple):
    """The lowest and highest y in each of some neighbouring columns, of which `first` is the leftmost."""

    first: int
    lows: Floats
    highs: Floats


@dataclass(frozen=True, eq=False)
class Line:
    """Finite points with ascending x. Level k holds the lowest and highest y of each full block of FAN**k points."""

    x: Floats
    y: Floats
    levels: tuple[tuple[Floats, Floats], ...]

    def __len__(self) -> int:
        return len(self.x)

    def span(self, left: float, right: float) -> tuple[int, int]:
        """The points between these, and one more on each side so that the line leaves the view."""
        return max(int(self.x.searchsorted(left)) - 1, 0), min(int(self.x.searchsorted(right, "right")) + 1, len(self))

    def nearest(self, x: float) -> int:
        after = min(int(self.x.searchsorted(x)), len(self) - 1)
        return after - 1 if after and x - self.x[after - 1] < self.x[after] - x else after

    def height_at(self, x: float) -> float:
        """Level beyond either end."""
        start, stop = self.span(x, x)
        return float(np.interp(x, self.x[start:stop], self.y[start:stop]))

    def extent(self, start: int, stop: int) -> tuple[float, float]:
        """The lowest and highest y of these points."""
        level = min(int(math.log(max(stop - start, 1), FAN) / 2), len(self.levels) - 1)
        size, (lows, highs) = FAN**level, self.levels[level]
        whole = slice(-(-start // size), stop // size)
        rest = self.y[start : whole.start * size], self.y[whole.stop * size : stop]
        low, high = np.concatenate([lows[whole], *rest]), np.concatenate([highs[whole], *rest])
        return float(low.min(initial=np.inf)), float(high.max(initial=-np.inf))

    def reduced(self, left: float, right: float, columns: int) -> tuple[Floats, Floats]:
        """A polyline that covers the same pixels as the whole one, give or take a column, in four points a column."""
        start, stop = self.span(left, right)
        if stop - start <= 2 * columns:
            return self.x[start:stop], self.y[start:stop]
        width = (right - left) / columns
        firsts, lows, highs = self._blocks(start, stop, width)
        column = np.floor((self.x[firsts] - left) / width)
        cuts = np.flatnonzero(np.diff(column, prepend=-np.inf))
        first = firsts[cuts]
        last = np.append(first[1:], stop) - 1
        low, high = np.minimum.reduceat(lows, cuts), np.maximum.reduceat(highs, cuts)
        rising = self.y[first] <= self.y[last]
        middle = (self.x[first] + self.x[last]) / 2
        x = np.column_stack([self.x[first], middle, middle, self.x[last]])
        y = np.column_stack([self.y[first], np.where(rising, low, high), np.where(rising, high, low), self.y[last]])
        return x.ravel(), y.ravel()

    def bars(self, left: float, right: float, columns: int) -> Bars | None:
        """The same pixels as `reduced` covers, at a fraction of its cost. Each bar touches the next.

        None unless each column on the line's way has a point, and none has far fewer than the others.
        """
        cuts = self.x.searchsorted(left + np.arange(columns + 1) * ((right - left) / columns))
        counts = cuts[1:] - cuts[:-1]
        (filled,) = counts.nonzero()
        if len(filled) < 3 or filled[-1] - filled[0] >= len(filled):
            return None
        first, last = int(filled[0]), int(filled[-1])
        start, stop = int(cuts[0]), int(cuts[-1])
        if (first > 0 and start > 0) or (last < columns - 1 and stop < len(self)):
            return None
        # No block is longer than a column, so none moves a point by more than one.
        level = min(int(math.log(counts[first + 1 : last].min(), FAN)), len(self.levels) - 1)
        size = FAN**level
        if (stop - start) // size > MOST_BLOCKS_A_COLUMN * columns:
            return None
        blocks = cuts[first + 1 : last + 1] // size
        ends = self.y[start : cuts[first + 1]], self.y[blocks[-1] * size : stop]
        lows, highs = (
            np.concatenate(
                [[pick.reduce(ends[0])], pick.reduceat(values[: blocks[-1]], blocks[:-1]), [pick.reduce(ends[1])]]
            )
            for pick, values in zip((np.minimum, np.maximum), self.levels[level], strict=True)
        )
        lows[1:], highs[1:] = np.minimum(lows[1:], highs[:-1]), np.maximum(highs[1:], lows[:-1])
        return Bars(first, lows, highs)

    def _blocks(self, start: int, stop: int, width: float) -> tuple[np.ndarray, Floats, Floats]:
        """The largest blocks that tile these points and are each no wider than `width`, in order."""
        found = []
        top = min(int(np.log(stop - start) / np.log(FAN)), len(self.levels) - 1)
        blocks = np.arange(start // FAN**top, (stop - 1) // FAN**top + 1)
        for level in range(top, -1, -1):
            size = FAN**level
            blocks = blocks[((blocks + 1) * size > start) & (blocks * size < stop)]
            first, last = blocks * size, (blocks + 1) * size - 1
            fits = (first >= start) & (last < stop) & (self.x[np.minimum(last, stop - 1)] - self.x[first] <= width)
            lows, highs = self.levels[level]
            taken = blocks[fits]
            found.append((first[fits], lows[taken], highs[taken]))
            blocks = (blocks[~fits, None] * FAN + np.arange(FAN)).ravel()
        firsts, lows, highs = (np.concatenate(parts) for parts in zip(*found, strict=True))
        order = np.argsort(firsts, kind="stable")
        return firsts[order], lows[order], highs[order]


class Pyramid:
    """Builds the levels of a growing line, looking only at its new points."""

    def __init__(self) -> None:
        self._levels: list[tuple[Column[np.float64], Column[np.float64]]] = []

    def line(self, x: Floats, y: Floats) -> Line:
        """`y` must begin with what it was at the last call."""
        levels = [(y, y)]
        while (blocks := len(levels[-1][0]) // FAN) >= FAN:
            if len(self._levels) < len(levels):
                self._levels.append((Column(np.empty(0)), Column(np.empty(0))))
            lows, highs = self._levels[len(levels) - 1]
            new = slice(len(lows) * FAN, blocks * FAN)
            lows.extend(_fold(np.minimum, levels[-1][0][new]))
            highs.extend(_fold(np.maximum, levels[-1][1][new]))
            levels.append((lows.array, highs.array))
        return Line(x, y, tuple(levels))


def _fold(pick: np.ufunc, values: Floats) -> Floats:
    """One value a block. Halving thrice is several times faster than reducing along a short axis."""
    for _ in range(FAN.bit_length() - 1):
        values = pick(values[::2], values[1::2])
    return values
