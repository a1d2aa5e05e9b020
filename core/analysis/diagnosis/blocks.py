"""A curve cut into spans of training, so that a thousand short episodes weigh no more than ten long ones."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...runs import Floats, Ints

LARGEST = 1e100
"""Values are held within this, so that their squares can be summed."""


@dataclass(frozen=True, eq=False)
class Blocks:
    edges: Ints
    """Block i holds the points from edges[i] up to edges[i + 1]."""
    steps: Floats
    """Of each block's first point."""
    means: Floats

    @classmethod
    def of(cls, steps: Floats, values: Floats, most: int) -> "Blocks":
        """Of points in order of step. With no more than `most`, each step is a block."""
        cuts = np.unique(steps) if len(steps) <= most else np.linspace(steps[0], steps[-1], most, endpoint=False)
        edges = np.unique(np.append(steps.searchsorted(cuts), len(steps)))
        return cls(edges, steps[edges[:-1]], np.add.reduceat(values, edges[:-1]) / np.diff(edges))

    def __len__(self) -> int:
        return len(self.means)

    def points(self, first: int, last: int) -> slice:
        return slice(self.edges[max(first, 0)], self.edges[min(last + 1, len(self))])

    def extremes(self, values: Floats) -> Ints:
        """Where each block is first at its lowest and at its highest, in order."""
        starts, places = self.edges[:-1], []
        for extreme in np.minimum, np.maximum:
            reached = np.flatnonzero(values == np.repeat(extreme.reduceat(values, starts), np.diff(self.edges)))
            places.append(reached[reached.searchsorted(starts)])
        return np.union1d(*places)


def bounded(values: Floats) -> Floats:
    return np.clip(values, -LARGEST, LARGEST) if max(values.max(), -values.min()) > LARGEST else values


def windows(values: Floats, width: int) -> Floats:
    """A row for each value, centred on it. `width` is odd."""
    return sliding_window_view(np.pad(values, width // 2, mode="reflect"), width)


def scatter(values: Floats, lag: int = 1, quantile: float = 0.5) -> float:
    """The standard deviation about a smooth course, unmoved by a few jumps. A longer lag also sees slow wandering.

    A lower quantile withstands more jumps, and is less precise.
    """
    bends = values[2 * lag :] - 2 * values[lag:-lag] + values[: -2 * lag]
    if_normal = NormalDist(0, 6**0.5).inv_cdf(0.5 + quantile / 2)
    return float(np.quantile(abs(bends), quantile)) / if_normal if len(bends) else 0.0
