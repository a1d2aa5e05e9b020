"""Thinning a line for drawing without losing a spike."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...runs import Floats
from ...runs.series import GrowingArray

FAN = 8
FEWEST_BLOCKS = 64
"""A shorter level would cost more to make than it saves."""
MOST_BLOCKS_A_COLUMN = 64
_NO_EXTENT = np.array([[np.inf], [-np.inf]])


class Bars(NamedTuple):
    """A row of the lowest and a row of the highest y in some neighbouring columns, of which `first` is the leftmost."""

    first: int
    ends: Floats


class Level(NamedTuple):
    """For each full block of so many points, its last x and its lowest and highest y."""

    x: Floats
    lows: Floats
    highs: Floats


@dataclass(frozen=True, eq=False)
class Line:
    """Finite points with ascending x. Level k has blocks of FAN**k points."""

    x: Floats
    y: Floats
    levels: tuple[Level, ...]

    def __len__(self) -> int:
        return len(self.x)

    def span(self, left: float, right: float) -> tuple[int, int]:
        """The points between these, and one more on each side so that the line leaves the view."""
        x = self.x
        if len(x) and left <= x[0] and x[-1] <= right:
            return 0, len(x)
        return max(int(x.searchsorted(left)) - 1, 0), min(int(x.searchsorted(right, "right")) + 1, len(x))

    def nearest(self, x: float) -> int:
        after = min(int(self.x.searchsorted(x)), len(self) - 1)
        return after - 1 if after and x - self.x[after - 1] < self.x[after] - x else after

    def height_at(self, x: float) -> float:
        """Level beyond either end."""
        start, stop = self.span(x, x)
        return float(np.interp(x, self.x[start:stop], self.y[start:stop]))

    def extent(self, start: int, stop: int) -> tuple[float, float]:
        """The lowest and highest y of these points."""
        return self.bounds[2:] if 0 < stop - start == len(self) else self._search_extent(start, stop)

    def is_within(self, start: int, stop: int, low: float, high: float) -> bool:
        """Whether these points surely lie between `low` and `high`. It is several times as quick as `extent`."""
        size, (_, lows, highs) = FAN ** (len(self.levels) - 1), self.levels[-1]
        lows, highs = lows[start // size : -(-stop // size)], highs[start // size : -(-stop // size)]
        if not len(lows) or lows[lows.argmin()] < low or highs[highs.argmax()] > high:
            return False
        rest = self.y[len(self.levels[-1].x) * size : stop]
        return not len(rest) or bool(low <= rest[rest.argmin()] and rest[rest.argmax()] <= high)

    def reduced(self, left: float, right: float, columns: int, log_x: bool = False) -> tuple[Floats, Floats]:
        """A polyline that covers the same pixels as the whole one, give or take a column, in four points a column."""
        start, stop = self.span(left, right)
        if log_x:
            start = max(start, int(self.x.searchsorted(0, "right")))
        if stop - start <= 2 * columns:
            return self.x[start:stop], self.y[start:stop]
        along: Callable[[ArrayLike], Floats] = np.log10 if log_x else np.asarray
        width = float(along(right) - along(left)) / columns
        firsts, lows, highs = self._blocks(start, stop, width, along)
        column = np.floor((along(self.x[firsts]) - along(left)) / width)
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
        start, stop = self.x.searchsorted((left, right)).tolist()
        if stop - start < 3:
            return None
        scale = columns / (right - left)
        first, last = (min(int((self.x[place] - left) * scale), columns - 1) for place in (start, stop - 1))
        count = last + 1 - first
        if not 3 <= count <= stop - start or (first > 0 and start > 0) or (last < columns - 1 and stop < len(self)):
            return None
        for level in range(min(int(math.log((stop - start) / count, FAN)), len(self.levels) - 1), -1, -1):
            size = FAN**level
            if (stop - start) // size > MOST_BLOCKS_A_COLUMN * columns:
                break
            along = self.levels[level].x[start // size : (stop - 1) // size] - (left + first / scale)
            places = np.multiply(along, scale, out=along).astype(np.intp)
            # Where the blocks' ends skip no column, no block moves a point by more than one.
            if places[0] <= 1 and count - 2 <= places[-1] < count and (places[1:] - places[:-1]).max() <= 1:
                return Bars(first, self._gather(level, start, stop, places, count))
        return None

    def _gather(self, level: int, start: int, stop: int, places: np.ndarray, columns: int) -> Floats:
        """Each block goes to its place among the columns, and the points after the last block to the last column."""
        size, ends = FAN**level, _NO_EXTENT.repeat(columns, axis=1)
        whole = slice(start // size + 1, (stop - 1) // size)
        head, tail = self.y[start : whole.start * size], self.y[whole.stop * size : stop]
        (lows, highs), (_, block_lows, block_highs), first = ends, self.levels[level], places[0]
        # Indexing by `argmin` takes half as long as `min` for so few.
        lows[0], lows[-1] = head[0], tail[tail.argmin()]
        highs[0], highs[-1] = head[0], tail[tail.argmax()]
        lows[first], highs[first] = head[head.argmin()], head[head.argmax()]
        np.minimum.at(lows, places[1:], block_lows[whole])
        np.maximum.at(highs, places[1:], block_highs[whole])
        lows[1:], highs[1:] = np.minimum(lows[1:], highs[:-1]), np.maximum(highs[1:], lows[:-1])
        return ends

    @cached_property
    def bounds(self) -> tuple[float, float, float, float]:
        """Left, right, lowest and highest, of a line that has points."""
        if len(self.levels) == 1:  # indexing takes half as long as `min` for so few
            return float(self.x[0]), float(self.x[-1]), float(self.y[self.y.argmin()]), float(self.y[self.y.argmax()])
        return float(self.x[0]), float(self.x[-1]), *self._search_extent(0, len(self))

    def _search_extent(self, start: int, stop: int) -> tuple[float, float]:
        level = min(int(math.log(max(stop - start, 1), FAN) / 2), len(self.levels) - 1)
        size, (_, lows, highs) = FAN**level, self.levels[level]
        whole = slice(-(-start // size), stop // size)
        rest = self.y[start : whole.start * size], self.y[whole.stop * size : stop]
        low, high = np.concatenate([lows[whole], *rest]), np.concatenate([highs[whole], *rest])
        return float(low.min(initial=np.inf)), float(high.max(initial=-np.inf))

    def _blocks(
        self, start: int, stop: int, width: float, along: Callable[[ArrayLike], Floats]
    ) -> tuple[np.ndarray, Floats, Floats]:
        """The largest blocks that tile these points and are each no wider than `width`, in order."""
        found = []
        top = min(int(np.log(stop - start) / np.log(FAN)), len(self.levels) - 1)
        blocks = np.arange(start // FAN**top, (stop - 1) // FAN**top + 1)
        for level in range(top, -1, -1):
            size = FAN**level
            blocks = blocks[((blocks + 1) * size > start) & (blocks * size < stop)]
            first, last = blocks * size, (blocks + 1) * size - 1
            widths = along(self.x[np.minimum(last, stop - 1)]) - along(self.x[np.maximum(first, start)])
            fits = (first >= start) & (last < stop) & (widths <= width)
            _, lows, highs = self.levels[level]
            taken = blocks[fits]
            found.append((first[fits], lows[taken], highs[taken]))
            blocks = (blocks[~fits, None] * FAN + np.arange(FAN)).ravel()
        firsts, lows, highs = (np.concatenate(parts) for parts in zip(*found, strict=True))
        order = np.argsort(firsts, kind="stable")
        return firsts[order], lows[order], highs[order]


class Pyramid:
    """Builds the levels of a growing line, looking only at its new points."""

    def __init__(self) -> None:
        self._levels: list[list[GrowingArray[np.float64]]] = []

    def line(self, x: Floats, y: Floats) -> Line:
        """`x` and `y` must begin with what they were at the last call."""
        levels = [below := Level(x, y, y)]
        while (blocks := len(below.x) // FAN) >= FEWEST_BLOCKS:
            if len(self._levels) < len(levels):
                self._levels.append([GrowingArray(np.empty(0)) for _ in Level._fields])
            lasts, lows, highs = self._levels[len(levels) - 1]
            new = slice(len(lows) * FAN, blocks * FAN)
            lasts.extend(below.x[new][FAN - 1 :: FAN])
            lows.extend(_fold(np.minimum, below.lows[new]))
            highs.extend(_fold(np.maximum, below.highs[new]))
            levels.append(below := Level(lasts.array, lows.array, highs.array))
        return Line(x, y, tuple(levels))


def _fold(pick: np.ufunc, values: Floats) -> Floats:
    """One value a block. Halving thrice is several times faster than reducing along a short axis."""
    for _ in range(FAN.bit_length() - 1):
        values = pick(values[::2], values[1::2])
    return values
