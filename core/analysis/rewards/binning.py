"""Curves that were logged at different steps, averaged over the same spans of training."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ...runs import Floats, Run
from ..curves.axes import axis_steps


class TermPoints(NamedTuple):
    steps: Floats
    values: Floats

    @classmethod
    def of(cls, run: Run, tag: str) -> Self:
        """In order of step, without those that a restart superseded."""
        series = run.series[tag]
        order = series.current_positions()
        return cls(axis_steps(run, series)[order], series.values[order])


@dataclass(frozen=True, eq=False)
class Bins:
    """Each holds about as many logged steps as any other. With few steps, each has its own."""

    first_steps: Floats
    last_steps: Floats

    @classmethod
    def over(cls, curves: Iterable[TermPoints], most: int) -> Self:
        steps = np.empty(0)
        for curve in curves:
            steps = steps if np.array_equal(steps, curve.steps) else np.union1d(steps, curve.steps)
        edges = np.linspace(0, len(steps), min(len(steps), most) + 1).round().astype(int)
        return cls(steps[edges[:-1]], steps[edges[1:] - 1])

    @property
    def steps(self) -> Floats:
        """About the middle of each, and whole where its ends are."""
        return self.first_steps + (self.last_steps - self.first_steps) // 2

    def index_at(self, step: float | None) -> int:
        """Of the nearest bin. Without a step, of the last."""
        if step is None:
            return len(self.last_steps) - 1
        return int(np.maximum(self.first_steps - step, step - self.last_steps).argmin())

    def totals(self, curve: TermPoints) -> tuple[Floats, Floats]:
        """The sum and the count of the finite values in each bin."""
        counts = np.isfinite(curve.values) & (curve.steps >= self.first_steps[0]) & (curve.steps <= self.last_steps[-1])
        places, size = self.last_steps.searchsorted(curve.steps[counts]), len(self.last_steps)
        sums = np.bincount(places, curve.values[counts], size)
        return sums.astype(np.float64), np.bincount(places, None, size).astype(np.float64)

    def means(self, curve: TermPoints) -> Floats:
        """A curve that is logged less often is interpolated, but neither past its ends nor over what is not finite."""
        sums, counts = self.totals(curve)
        if not len(curve.steps):
            return np.full(len(sums), np.nan)
        finite = np.where(np.isfinite(curve.values), curve.values, np.nan)
        between = np.interp(self.steps, curve.steps, finite, np.nan, np.nan)
        return np.where(counts > 0, sums / np.maximum(counts, 1), between)
