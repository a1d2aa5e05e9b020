"""The points of one tag."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from typing import Any, Generic, NamedTuple, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .steps import StepUnit

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Steps = NDArray[Any]
"""Of int64, or of float64 where an axis has fractions, as epochs may."""
ScalarT = TypeVar("ScalarT", bound=np.generic)


class Restart(NamedTuple):
    """Evidence that training went back to `step`. It supersedes the points in `[start:end]` from that step on."""

    step: float
    end: int = 0
    """How many points of the series were written before it."""
    start: int | None = None
    """None reaches back to the first point, also of the pieces that this one is appended to."""

    def shifted(self, count: int) -> "Restart":
        return Restart(self.step, self.end + count, None if self.start is None else self.start + count)


def unwrapped(steps: Steps) -> Steps:
    """A 32-bit counter that passes 2**31 goes on from -2**31. No writer means such a step to be negative."""
    if not len(steps) or steps[steps.argmin()] >= -(2**20):  # indexing takes half as long as `min` for a few
        return steps
    return cast(Steps, steps + ((steps < -(2**20)) & (steps >= -(2**31))) * 2**32)


@dataclass(frozen=True, eq=False)
class Series:
    """Every point of a tag, in the order written. Make one with `Series.of`.

    :param tag: The curve's name, such as "episode/return".
    :param steps: Each point's step.
    :param values: Each point's value.
    :param wall_times: Each point's time in Unix seconds, or NaN where the log has no clock.
    :param step_unit: What the steps count. None where the log does not say.
    :param restarts: Only these supersede points. A step that goes back without one is just out of order.
    :param lineage: Of two series with the same, the shorter is a prefix of the longer, with the same restarts.
    """

    tag: str
    steps: Steps
    values: Floats
    wall_times: Floats
    step_unit: StepUnit | None = None
    restarts: tuple[Restart, ...] = field(default=(), kw_only=True)
    lineage: object = field(default_factory=object, repr=False)

    @classmethod
    def of(
        cls,
        tag: str,
        steps: ArrayLike,
        values: ArrayLike,
        wall_times: ArrayLike | None = None,
        step_unit: StepUnit | None = None,
        restarts: Iterable[Restart] = (),
    ) -> Self:
        """From lists or arrays of equal length. Arrays are not copied.

        :param tag: The curve's name, such as "episode/return".
        :param steps: Each point's step.
        :param values: Each point's value.
        :param wall_times: Each point's time in Unix seconds, where the log has a clock.
        :param step_unit: What the steps count, where that is known.
        :param restarts: Where the log shows that training went back to an earlier step.
        """
        numbers = np.asarray(values, np.float64)
        times = np.full(len(numbers), np.nan) if wall_times is None else np.asarray(wall_times, np.float64)
        axis = np.asarray(steps)
        has_fractions = axis.dtype.kind == "f" and bool((axis != np.floor(axis)).any())
        axis = axis.astype(np.float64 if has_fractions else np.int64, copy=False)
        return cls(tag, axis, numbers, times, step_unit, restarts=tuple(restarts))

    def __len__(self) -> int:
        return len(self.steps)

    @property
    def superseded(self) -> NDArray[np.bool_]:
        """For each point, whether a restart took it back. Such points count in no score."""
        lost = np.zeros(len(self), np.bool_)
        by_start = sorted(self.restarts, key=lambda restart: (restart.start or 0, -restart.end))
        for start, restarts in groupby(by_start, key=lambda restart: restart.start or 0):
            # From the last back, so that each point is compared once however many restarts follow it.
            lowest = math.inf
            for restart, earlier in pairwise([*restarts, Restart(0, start)]):
                lowest, part = min(lowest, restart.step), slice(earlier.end, restart.end)
                lost[part] |= unwrapped(self.steps[part]) >= lowest
        return lost

    def current_positions(self) -> Ints:
        """The positions of the points that are not superseded, in order of step. There may be none."""
        kept = np.flatnonzero(~self.superseded)
        return kept[np.argsort(unwrapped(self.steps)[kept], kind="stable")]

    def in_unit(self, unit: StepUnit) -> Self:
        """The same points, known to count that unit.

        :param unit: What the steps count.
        """
        return type(self)(
            self.tag, self.steps, self.values, self.wall_times, unit, self.lineage, restarts=self.restarts
        )

    def after(self, count: int) -> Self:
        """The later points, without the restarts.

        :param count: How many points to leave out.
        """
        return type(self)(self.tag, self.steps[count:], self.values[count:], self.wall_times[count:], self.step_unit)


class GrowingArray(Generic[ScalarT]):
    """An array that grows in amortised constant time. Views handed out earlier never change."""

    GROWTH = 1.25

    def __init__(self, first: NDArray[ScalarT]) -> None:
        self._store = first
        self._length = len(first)

    def __len__(self) -> int:
        return self._length

    def __reduce__(self) -> tuple[Any, ...]:
        return GrowingArray, (self.array,)

    @property
    def array(self) -> NDArray[ScalarT]:
        return self._store[: self._length]

    def extend(self, more: NDArray[ScalarT]) -> None:
        if not len(more):
            return
        end = self._length + len(more)
        if not self._length and more.dtype == self._store.dtype:  # most never grow again
            self._store, self._length = more.copy(), end
            return
        dtype = np.result_type(self._store, more)
        if end > len(self._store) or dtype != self._store.dtype:
            grown = np.empty(int(end * self.GROWTH) + 16, dtype)
            grown[: self._length] = self.array
            self._store = grown
        self._store[self._length : end] = more
        self._length = end


class SeriesBuffer:
    """Collects the points of a growing series. `series` is a snapshot that later points leave alone."""

    def __init__(self, first: Series) -> None:
        self._columns: tuple[GrowingArray[Any], ...] = ()
        """Made when it first grows, which that of a finished run never does."""
        self.series = Series(
            first.tag, first.steps, first.values, first.wall_times, first.step_unit, restarts=first.restarts
        )

    def extend(self, more: Series) -> None:
        held = self.series
        self._columns = self._columns or (
            GrowingArray(held.steps),
            GrowingArray(held.values),
            GrowingArray(held.wall_times),
        )
        for column, added in zip(self._columns, (more.steps, more.values, more.wall_times), strict=True):
            column.extend(added)
        steps, values, wall_times = (column.array for column in self._columns)
        unit = more.step_unit or held.step_unit
        self.series = replace(held, steps=steps, values=values, wall_times=wall_times, step_unit=unit)
        self.add_restarts(restart.shifted(len(held)) for restart in more.restarts)

    def add_restarts(self, restarts: Iterable[Restart]) -> None:
        if added := tuple(restarts):
            self.series = replace(self.series, restarts=self.series.restarts + added, lineage=object())

    def __reduce__(self) -> tuple[Any, ...]:
        return SeriesBuffer, (self.series,)
