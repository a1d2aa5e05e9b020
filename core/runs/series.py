"""The points of one tag."""

from dataclasses import dataclass, field, replace
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .steps import StepUnit

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
ScalarT = TypeVar("ScalarT", bound=np.generic)


@dataclass(frozen=True, eq=False)
class Series:
    """Every point of a tag, in the order written. A wall time is Unix seconds, or NaN where the log has no clock."""

    tag: str
    steps: Ints
    values: Floats
    wall_times: Floats
    step_unit: StepUnit | None = None
    rewinds: bool = False
    """Whether a step that goes back marks a restart, which supersedes earlier points. If not, steps are unordered."""
    lineage: object = field(default_factory=object, repr=False)
    """Of two series with the same lineage, the shorter is a prefix of the longer: work done on it still holds."""

    @classmethod
    def of(
        cls,
        tag: str,
        steps: ArrayLike,
        values: ArrayLike,
        wall_times: ArrayLike | None = None,
        step_unit: StepUnit | None = None,
        rewinds: bool = False,
    ) -> Self:
        numbers = np.asarray(values, np.float64)
        times = np.full(len(numbers), np.nan) if wall_times is None else np.asarray(wall_times, np.float64)
        return cls(tag, np.asarray(steps, np.int64), numbers, times, step_unit, rewinds)

    def __len__(self) -> int:
        return len(self.steps)

    def in_unit(self, unit: StepUnit) -> Self:
        """The same points, known to count that unit."""
        return type(self)(self.tag, self.steps, self.values, self.wall_times, unit, self.rewinds, self.lineage)

    def after(self, count: int) -> Self:
        """What follows the first `count` points."""
        rest = slice(count, None)
        return replace(
            self, steps=self.steps[rest], values=self.values[rest], wall_times=self.wall_times[rest], lineage=object()
        )


class Column(Generic[ScalarT]):
    """An array that grows in amortised constant time. Views handed out earlier never change."""

    GROWTH = 1.25

    def __init__(self, first: NDArray[ScalarT]) -> None:
        self._store = first
        self._length = len(first)

    def __len__(self) -> int:
        return self._length

    def __reduce__(self) -> tuple[Any, ...]:
        return Column, (self.array,)

    @property
    def array(self) -> NDArray[ScalarT]:
        return self._store[: self._length]

    def extend(self, more: NDArray[ScalarT]) -> None:
        if not len(more):
            return
        end = self._length + len(more)
        if end > len(self._store):
            grown = np.empty(int(end * self.GROWTH) + 16, self._store.dtype)
            grown[: self._length] = self.array
            self._store = grown
        self._store[self._length : end] = more
        self._length = end


class SeriesBuffer:
    """Collects the points of a growing series. `series` is a snapshot that later points leave alone."""

    def __init__(self, first: Series) -> None:
        self._columns: tuple[Column[Any], ...] = ()
        """Made when it first grows, which that of a finished run never does."""
        self.series = Series(first.tag, first.steps, first.values, first.wall_times, first.step_unit, first.rewinds)

    def extend(self, more: Series) -> None:
        held = self.series
        self._columns = self._columns or (Column(held.steps), Column(held.values), Column(held.wall_times))
        for column, news in zip(self._columns, (more.steps, more.values, more.wall_times), strict=True):
            column.extend(news)
        steps, values, wall_times = (column.array for column in self._columns)
        unit = more.step_unit or held.step_unit
        self.series = replace(held, steps=steps, values=values, wall_times=wall_times, step_unit=unit)

    def __reduce__(self) -> tuple[Any, ...]:
        return SeriesBuffer, (self.series,)
