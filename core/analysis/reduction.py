"""Thinning a line for drawing without losing a spike."""

from dataclasses import dataclass

import numpy as np

from ..runs import Floats
from ..runs.series import Column

FAN = 8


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
        low, high = np.inf, -np.inf
        for lows, highs in self.levels:
            inner_start, inner_stop = -(-start // FAN), stop // FAN
            whole = stop - start < 4096
            for part in (
                [slice(start, stop)] if whole else [slice(start, inner_start * FAN), slice(inner_stop * FAN, stop)]
            ):
                low, high = lows[part].min(initial=low), highs[part].max(initial=high)
            if whole:
                break
            start, stop = inner_start, inner_stop
        return float(low), float(high)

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
