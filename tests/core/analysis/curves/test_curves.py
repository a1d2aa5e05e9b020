from itertools import pairwise
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rollscope.core.analysis.curves.axes import XAxis
from rollscope.core.analysis.curves.builder import CurveBuilder, inherited
from rollscope.core.analysis.curves.downsampling import Pyramid
from rollscope.core.analysis.curves.plots import EPISODE_RETURN, Plot, curve_sections
from rollscope.core.analysis.curves.ranges import lines_of, x_range, y_range
from rollscope.core.analysis.curves.smoothing import Smoothing, SmoothingKind
from rollscope.core.runs import Restart, Run, Series, SeriesBuffer, StepMap, StepUnit
from rollscope.core.runs.run import Parent

SMOOTHING = Smoothing(SmoothingKind.EMA, 0.6)


def run_of(series, **fields):
    return Run("id", "run", Path(), Path(), series={series.tag: series}, **fields)


def curve_of(steps, values, axis=XAxis.STEP, step_maps=None, **fields):
    series = Series.of("tag", steps, values, **fields)
    return CurveBuilder(axis, SMOOTHING).curve(run_of(series, step_maps=step_maps or {}), series)


@pytest.mark.slow
@given(st.integers(0, 1000), st.integers(1, 30_000), st.floats(0, 0.9), st.floats(0.01, 1), st.booleans())
def test_reduction_keeps_every_spike_within_a_column_or_two(seed, count, left, share, clustered):
    random = np.random.default_rng(seed)
    x = np.sort(random.random(count) ** (8 if clustered else 1)).round(4)
    y = random.standard_cauchy(count)
    pyramid = Pyramid()
    pyramid.line(x[: count // 3], y[: count // 3])
    line, right, columns = pyramid.line(x, y), left + share, 50
    reduced_x, reduced_y = line.reduced(left, right, columns)
    assert len(reduced_x) <= 4 * (columns + 3)
    assert (np.diff(reduced_x) >= 0).all()
    edges = np.linspace(left, right, columns + 1)
    for start, end in pairwise(edges):
        inside = y[(x >= start) & (x <= end)]
        near = reduced_y[abs(reduced_x - (start + end) / 2) <= 2.01 * (end - start)]
        assert not len(inside) or (near.min() <= inside.min() and near.max() >= inside.max())
    start, stop = line.span(left, right)
    assert line.extent(start, stop) == (y[start:stop].min(), y[start:stop].max())


@given(st.integers(0, 1000), st.integers(1, 60_000), st.floats(-0.5, 0.9), st.floats(0.01, 2), st.sampled_from([1, 2]))
def test_bars_keep_every_spike_within_a_column_and_invent_none(seed, count, left, share, power):
    x, y = np.linspace(0, 1, count) ** power, np.random.default_rng(seed).standard_cauchy(count)
    edges = left + np.arange(51) * (share / 50)
    bars = Pyramid().line(x, y).bars(left, left + share, 50)
    if power == 1 and count > 5000 and min(left + share, 1) - max(left, 0) > share / 10:
        assert bars
    if not bars:
        return
    columns = edges.searchsorted(x, "right") - 1
    (lows, highs), spanned = bars.ends, range(bars.first, bars.first + bars.ends.shape[1])
    inside = (columns >= 0) & (columns < 50)
    for number, column in enumerate(spanned):
        own, around = y[columns == column], y[inside & (abs(columns - column) <= 2)]
        assert lows[number : number + 2].min() <= own.min()
        assert highs[number : number + 2].max() >= own.max()
        assert around.min() <= lows[number] <= highs[number] <= around.max()
    assert set(columns[inside]) == set(spanned)
    assert (np.maximum(lows[1:], lows[:-1]) <= np.minimum(highs[1:], highs[:-1])).all()


@given(
    st.lists(st.tuples(st.integers(-3, 9), st.sampled_from([1.0, 2.5, -4.0, np.nan, np.inf])), min_size=1, max_size=40),
    st.lists(st.integers(1, 40), max_size=4),
    st.lists(st.builds(Restart, st.integers(0, 100)), max_size=1),
    st.sampled_from(XAxis),
)
def test_a_curve_that_grew_equals_one_built_at_once(points, cuts, restarts, axis):
    steps, values = np.cumsum([gap for gap, _ in points]), np.array([value for _, value in points])
    first, *rest = (
        Series.of("tag", steps[part], values[part], 1e9 + part, restarts=restarts)
        for part in np.split(np.arange(len(steps)), sorted(cuts))
    )
    buffer, builder = SeriesBuffer(first), CurveBuilder(axis, SMOOTHING)
    grown = builder.curve(run_of(buffer.series), buffer.series)
    for more in rest:
        buffer.extend(more)
        grown = builder.curve(run_of(buffer.series), buffer.series)
    whole = CurveBuilder(axis, SMOOTHING).curve(run_of(buffer.series), buffer.series)
    for part in "raw.x", "raw.y", "smooth.y", "steps", "non_finite_x":
        np.testing.assert_allclose(attrgetter(part)(grown), attrgetter(part)(whole), atol=1e-12)
    assert [values[grown.position(index)] for index in range(len(grown.raw))] == grown.raw.y.tolist()


def test_a_restart_sets_the_superseded_tail_aside():
    curve = curve_of([0, 1, 2, 3, 2, 3, 4], [0, 1, 2, 3, 20, 30, 40], restarts=[Restart(2, 4)])
    assert curve.raw.y.tolist() == [0, 1, 20, 30, 40]
    assert [tail.y.tolist() for tail in curve.superseded] == [[2, 3]]


def test_steps_that_wrapped_in_32_bits_carry_on():
    curve = curve_of([2**31 - 10, -(2**31) + 10], [1, 2])
    assert curve.raw.x.tolist() == [2**31 - 10, 2**31 + 10]


def test_equal_and_unordered_steps_all_stay():
    assert curve_of([5, 5, 5], [1, 2, 3]).raw.y.tolist() == [1, 2, 3]
    assert curve_of([3, 1, 2], [30, 10, 20]).raw.y.tolist() == [10, 20, 30]


def test_the_smoothed_line_has_one_height_a_step():
    curve = curve_of([1, 1, 1, 2, 2], [0, 9, 3, 4, 4])
    assert len(set(curve.smooth.y[:3])) == len(set(curve.smooth.y[3:])) == 1
    assert curve.raw.y.tolist() == [0, 9, 3, 4, 4]


def test_iterations_become_environment_steps_where_the_run_can_say():
    maps = {StepUnit.ITERATION: StepMap(np.array([1, 2]), np.array([4000, 3_000_000_000]))}
    curve = curve_of([1, 2], [0, 1], step_maps=maps, step_unit=StepUnit.ITERATION)
    assert (curve.unit, curve.raw.x.tolist()) == (StepUnit.ENV_STEP, [4000, 3_000_000_000])
    assert curve_of([1, 3], [0, 1], step_maps=maps, step_unit=StepUnit.ITERATION).unit == StepUnit.ITERATION


def test_time_axes():
    assert curve_of([0, 9], [1, 2], XAxis.ELAPSED, wall_times=[100, 160]).raw.x.tolist() == [0, 60]
    assert curve_of([0, 9], [1, 2], XAxis.WALL_TIME, wall_times=[100, 160]).x_at_step(3) == 120
    assert curve_of([0, 9], [1, 2], XAxis.WALL_TIME).x_extent is None


def test_ranges():
    spiky = [curve_of(range(200), [*np.linspace(1, 2, 199), 1e6])]
    assert y_range(lines_of(spiky), (0, 200))[1] > 1e6
    assert y_range(lines_of(spiky), (0, 200), ignore_outliers=True) == pytest.approx((1, 2), abs=0.1)
    assert y_range(lines_of(spiky), (0, 100))[1] < 2
    assert y_range(lines_of([curve_of([0, 1, 2], [-5, 10, 1000])]), (0, 2), log=True) == pytest.approx((1, 3), abs=0.2)
    assert y_range(lines_of([curve_of([0, 1], [1e-4, 1e-4])]), (0, 1)) == pytest.approx((0.9e-4, 1.1e-4))
    assert x_range([curve_of([7], [1])]) == (6, 8)


def test_sections_put_returns_first_and_join_their_names():
    tags = frozenset({"train/loss", "fps", "rollout/ep_rew_mean", "charts/episodic_return", "eval/mean_reward"})
    sections = curve_sections(tags, pinned=[Plot.of_tag("fps"), Plot.of_tag("absent")])
    assert [section.title for section in sections] == ["Pinned", "Returns", "charts", "rollout", "train", "Other"]
    assert sections[0].plots == (Plot.of_tag("fps"),)
    assert sections[1].plots == (EPISODE_RETURN, Plot.of_tag("eval/mean_reward"))
    assert [section.title for section in curve_sections(tags, "LOSS")] == ["train"]


@pytest.mark.parametrize("smoothing", [SMOOTHING, Smoothing(SmoothingKind.ROLLING, 8)])
def test_a_fork_that_repeats_its_parent_has_the_same_smoothed_line(smoothing):
    steps, values, curves = np.arange(1, 21), np.random.default_rng(0).random(20), {}
    for name, parent in [("a", None), ("b", Parent("a", 10)), ("c", Parent("b", 13))]:
        start = parent.step if parent else 0
        series = Series.of("tag", steps[start:], values[start:])
        run, builder = run_of(series, parent=parent), CurveBuilder(XAxis.STEP, smoothing)
        builder.curve(run, series)  # before the parent has loaded
        curves[name, "tag"] = curve = builder.curve(run, series, inherited(run, "tag", curves))
        np.testing.assert_allclose(curve.smooth.y, smoothing.apply(values)[start:])


def test_spreads_and_fractions_are_no_returns():
    tags = {"train/reward", "train/reward_std", "train/frac_reward_zero_std", "train/epoch", "StdEpRet", "MaxEpRet"}
    returns = next(section for section in curve_sections(frozenset(tags)) if section.title == "Returns")
    assert [plot.title for plot in returns.plots] == ["train/reward", "MaxEpRet"]


def test_reduction_for_a_log_axis_keeps_the_early_points_apart():
    x, y = np.arange(100_000.0), np.zeros(100_000)
    y[[3, 7, 54_321]] = 1
    reduced_x, reduced_y = Pyramid().line(x, y).reduced(0.5, 1e5, 200, log_x=True)
    assert len(reduced_x) <= 4 * 203
    assert reduced_x[0] == 1
    assert np.unique(reduced_x[reduced_y == 1]) == pytest.approx([3, 7, 54_321], rel=0.06)


@given(st.integers(0, 1000), st.floats(0, 0.9), st.floats(0.001, 1))
def test_the_range_of_many_lines_is_that_of_their_points_in_view(seed, left, share):
    random, view = np.random.default_rng(seed), (left, left + share)
    counts = random.integers(2, 6000, 8)
    lines = [Pyramid().line(np.linspace(0, 1, count), random.standard_cauchy(count)) for count in counts]
    values = np.concatenate([line.y[slice(*line.span(*view))] for line in lines])
    margin = np.ptp(values) * 0.07
    assert y_range(lines, view) == pytest.approx((values.min() - margin, values.max() + margin))
