"""A series made ready to draw: ordered, smoothed and indexed, and kept so at the cost of its new points only."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...runs import Floats, Ints, Run, Series, StepUnit
from ...runs.series import GrowingArray, unwrapped
from ...runs.system import training_series
from ...runs.tags import return_tag
from .axes import (
    AnyAxis,
    TagAxis,
    XAxis,
    axis_source,
    axis_steps,
    is_looked_up,
    looked_up_x,
    start_time,
    step_axis_unit,
)
from .downsampling import Line, Pyramid
from .smoothing import Smoothing

_NO_PAST = np.empty(0)
BUNCHED_SHARE = 0.25
"""Where so many points have the x of the one before, a line through them would be a row of vertical strokes."""


@dataclass(frozen=True, eq=False)
class Curve:
    series: Series
    unit: StepUnit | None
    """What `steps` count."""
    raw: Line
    smooth: Line
    """The same as `raw` when there is no smoothing."""
    steps: Floats
    """Of each point of `raw`, whatever the x axis."""
    positions: Ints | None
    """Where in the series each point of `raw` is. None when they are one to one."""
    non_finite_x: Floats
    non_finite_values: Floats
    superseded: tuple[Line, ...]
    """What restarts have taken back."""
    past: Floats
    """A fork's values from before it branched off, which its smoothing carries on from."""
    bunched: bool = False
    """Whether many points share their x, as the episodes of parallel environments do."""
    scattered: bool = False
    """Whether x is a tag that both rises and falls, so that neighbours in x are not neighbours in time."""

    @cached_property
    def line(self) -> Line:
        """What is drawn as a line: `smooth`, with one point at each x where they are bunched."""
        if not self.bunched:
            return self.smooth
        starts, _, means = _means_by_x(self.smooth.x, self.smooth.y)
        return Pyramid().line(self.smooth.x[starts], means)

    def position(self, index: int) -> int:
        return index if self.positions is None else int(self.positions[index])

    @cached_property
    def x_extent(self) -> tuple[float, float] | None:
        parts = [x for x in (self.raw.x, self.non_finite_x, *(tail.x for tail in self.superseded)) if len(x)]
        return (min(x[0] for x in parts), max(x[-1] for x in parts)) if parts else None

    def x_at_step(self, step: float) -> float | None:
        """On any axis but steps, None for a step outside the curve."""
        if self.steps is self.raw.x:
            return step
        steps, x = self._by_step
        if not len(x) or not steps[0] <= step <= steps[-1]:
            return None
        after = int(steps.searchsorted(step))
        near = slice(max(after - 1, 0), after + 1)
        return float(np.interp(step, steps[near], x[near]))

    def x_at_position(self, position: int) -> float | None:
        """None for a point of the series that is not drawn."""
        found = (
            self.raw.x[position : position + 1] if self.positions is None else self.raw.x[self.positions == position]
        )
        return float(found[0]) if len(found) else None

    @cached_property
    def _by_step(self) -> tuple[Floats, Floats]:
        """Steps and x."""
        order = slice(None) if _ascends(self.steps) else np.argsort(self.steps, kind="stable")
        return self.steps[order], self.raw.x[order]


class CurveBuilder:
    """For one series under one choice of axis and smoothing."""

    MOST_TAILS = 50
    """Each is a line to paint, so any further ones are drawn as one."""

    def __init__(self, axis: AnyAxis, smoothing: Smoothing) -> None:
        self._axis, self._smoothing = axis, smoothing
        self._curve: Curve | None = None

    def curve(self, run: Run, series: Series, past: Floats = _NO_PAST) -> Curve:
        unit, known = step_axis_unit(run, series), self._curve
        origin, basis = start_time(run) if self._axis is XAxis.ELAPSED else 0.0, axis_basis(run, self._axis)
        same = known and known.series.lineage is series.lineage and known.unit == unit
        same = same and (origin, basis) == (self._origin, self._basis)
        if known and not np.array_equal(known.past, past):
            same = False
        if known and same and len(known.series) == len(series):
            return known
        self._origin: float = origin
        self._basis: object = basis
        has_grown = known and same and len(known.series) < len(series) and not is_looked_up(self._axis)
        if not (known and has_grown and self._extend(run, series, len(known.series))):
            self._rebuild(run, series, past)
        x, values = self._x.array, self._values.array
        raw = self._raw_pyramid.line(x, values)
        self._curve = Curve(
            series,
            unit,
            raw,
            self._smooth_pyramid.line(x, self._smoothed.array) if self._smoother else raw,
            x if self._axis is XAxis.STEP else self._steps.array,
            None if self._positions is None else self._positions.array,
            self._non_finite_x.array,
            self._non_finite_values.array,
            self._superseded,
            past,
            self._repeats > BUNCHED_SHARE * len(x),
            self._scattered,
        )
        return self._curve

    def _coordinates(self, run: Run, series: Series, start: int) -> tuple[Floats, Floats]:
        steps = axis_steps(run, series, start)
        if is_looked_up(self._axis):
            x = looked_up_x(run, series, self._axis)[start:]
            return steps, np.where(abs(x) < 1e300, x, np.nan)
        return steps, steps if self._axis is XAxis.STEP else series.wall_times[start:] - self._origin

    def _rebuild(self, run: Run, series: Series, past: Floats) -> None:
        self._x, self._steps, self._values, self._smoothed, self._non_finite_x, self._non_finite_values = (
            GrowingArray(np.empty(0)) for _ in range(6)
        )
        self._positions: GrowingArray[np.int64] | None = None
        self._raw_pyramid, self._smooth_pyramid = Pyramid(), Pyramid()
        self._smoother = self._smoothing.smoother()
        if self._smoother and len(past):
            self._smoother.feed(past)
        self._superseded: tuple[Line, ...] = ()
        self._last_x, self._repeats, self._scattered = -np.inf, 0, False
        lost = series.superseded if series.restarts else None
        if (lost is None or not lost.any()) and self._extend(run, series, 0):
            return
        steps, x = self._coordinates(run, series, 0)
        kept = np.isfinite(x)
        if lost is not None:
            self._set_tails_aside(series, np.flatnonzero(lost), x)
            kept &= ~lost
        order = np.flatnonzero(kept)
        self._scattered = isinstance(self._axis, TagAxis) and not (_ascends(x[order]) or _ascends(x[order][::-1]))
        order = order[np.argsort(x[order], kind="stable")]
        self._positions = GrowingArray(np.empty(0, np.int64))
        self._append(x[order], steps[order], series.values[order], order)

    def _set_tails_aside(self, series: Series, lost: Ints, x: Floats) -> None:
        ends = np.flatnonzero((np.diff(lost) > 1) | (np.diff(unwrapped(series.steps[lost])) < 0)) + 1
        for tail in np.split(lost, ends[: self.MOST_TAILS]):
            tail = tail[np.isfinite(x[tail]) & np.isfinite(series.values[tail])]
            tail = tail[np.argsort(x[tail], kind="stable")]
            self._superseded += (Pyramid().line(x[tail], series.values[tail]),) if len(tail) else ()

    def _extend(self, run: Run, series: Series, start: int) -> bool:
        """Takes the points from `start` on, if they simply carry on."""
        steps, x = self._coordinates(run, series, start)
        written = unwrapped(series.steps[max(start - 1, 0) :])
        follows = x[0] > self._last_x or (x[0] == self._last_x and not self._smoother)
        if not (follows and _ascends(x) and _ascends(written)):
            return False
        self._append(x, steps, series.values[start:], range(start, len(series)))
        return True

    def _append(self, x: Floats, steps: Floats, values: Floats, positions: range | Ints) -> None:
        if len(x):
            self._last_x = x[-1]
        finite = np.isfinite(values)
        if self._positions is None and not finite.all():
            self._positions = GrowingArray(np.arange(len(self._x)))
        if self._positions is not None:
            numbers = np.arange(positions.start, positions.stop) if isinstance(positions, range) else positions
            self._positions.extend(numbers[finite])
            self._non_finite_x.extend(x[~finite])
            self._non_finite_values.extend(values[~finite])
            x, steps, values = x[finite], steps[finite], values[finite]
        self._x.extend(x)
        joined = self._x.array[-len(x) - 1 :]
        self._repeats += int(np.count_nonzero(joined[1:] == joined[:-1]))
        self._values.extend(values)
        if self._axis is not XAxis.STEP:
            self._steps.extend(steps)
        if self._smoother:
            self._smoothed.extend(_levelled(x, self._smoother.feed(values)))


def axis_basis(run: Run, axis: AnyAxis) -> object:
    """It changes whenever the x of a point that is already there may have."""
    if not is_looked_up(axis):
        return None
    source = axis_source(run, axis)
    return source and (source.lineage, len(source)), *run.step_maps.values(), len(run.hparams)


def as_logged(run: Run, series: Series) -> Curve:
    """Unsmoothed and in order of step, without what a restart took back."""
    return CurveBuilder(XAxis.STEP, Smoothing()).curve(run, series)


def inherited(run: Run, tag: str, curves: Mapping[tuple[str, str], Curve]) -> Floats:
    """The values that led up to a fork, if its parent's curve is among these, which are keyed by run id and tag."""
    parent = curves.get((run.parent.run_id, tag)) if run.parent else None
    if parent is None or (step := fork_step(run, parent.unit)) is None:
        return _NO_PAST
    return np.concatenate([parent.past, parent.raw.y[parent.steps <= step]])


def fork_step(run: Run, unit: StepUnit | None) -> int | None:
    """Where a fork left its parent. None on a curve that counts something else than its main one, such as seconds."""
    main = (return_tag(run) or next(iter(training_series(run)), None)) if run.parent else None
    is_comparable = main is None or step_axis_unit(run, run.series[main]) == unit
    return run.parent.step if run.parent and is_comparable else None


def _levelled(x: Floats, y: Floats) -> Floats:
    """Points at one x, as from parallel environments, share their mean: their order among themselves means nothing."""
    if (x[1:] > x[:-1]).all():
        return y
    _, counts, means = _means_by_x(x, y)
    return np.repeat(means, counts)


def _means_by_x(x: Floats, y: Floats) -> tuple[Ints, Ints, Floats]:
    """For each distinct x: where its points begin, how many they are, and their mean."""
    starts = np.flatnonzero(np.diff(x, prepend=-np.inf))
    counts = np.diff(starts, append=len(x))
    return starts, counts, np.add.reduceat(y, starts) / counts


def _ascends(values: np.ndarray) -> bool:
    return bool((values[1:] >= values[:-1]).all())
