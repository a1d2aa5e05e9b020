from pathlib import Path

import numpy as np
import pytest

from rollscope.core.analysis.curves.axes import TagAxis, XAxis
from rollscope.core.analysis.curves.builder import CurveBuilder
from rollscope.core.analysis.curves.smoothing import Smoothing
from rollscope.core.runs import Restart, Run, Series, SeriesBuffer, StepMap, StepUnit

RETURN = "charts/episodic_return"


def series(tag, steps, values, unit=StepUnit.ENV_STEP, **fields):
    return Series.of(tag, steps, values, step_unit=unit, **fields)


def run_of(*every, **fields):
    return Run("id", "run", Path(), Path(), series={each.tag: each for each in every}, **fields)


def curve(run, tag, axis):
    return CurveBuilder(axis, Smoothing()).curve(run, run.series[tag])


def test_episodes_are_numbered_and_other_curves_stand_at_the_count_so_far():
    run = run_of(series(RETURN, [10, 10, 30], [5, 6, 7]), series("loss", [5, 10, 40], [1, 2, 3]))
    assert curve(run, RETURN, XAxis.EPISODE).raw.x.tolist() == [1, 2, 3]
    assert curve(run, "loss", XAxis.EPISODE).raw.x.tolist() == [0, 2, 3]


def test_episodes_that_a_restart_took_back_are_not_counted():
    run = run_of(series(RETURN, [10, 20, 30, 20, 35], range(5), restarts=[Restart(20, 3)]))
    assert curve(run, RETURN, XAxis.EPISODE).raw.x.tolist() == [1, 2, 3]


def test_iterations_come_from_the_steps_a_map_or_the_settings_of_ppo():
    logged = series(RETURN, [512, 2048], [1, 2])
    mapped = {StepUnit.ITERATION: StepMap.uniform(256)}
    for run, expected in [
        (run_of(series(RETURN, [3, 4], [1, 2], StepUnit.ITERATION), step_maps=mapped), [3, 4]),
        (run_of(logged, step_maps=mapped), [2, 8]),
        (run_of(logged, hparams={"num_envs": 4, "num_steps": 128, "clip_coef": 0.2}), [1, 4]),
        (run_of(logged, hparams={"n_envs": 4, "n_steps": 3}, formats=("rollscope",)), []),
        (run_of(logged), []),
    ]:
        assert curve(run, RETURN, XAxis.ITERATION).raw.x.tolist() == pytest.approx(expected)


def test_a_tag_as_x_is_interpolated_but_never_extended():
    run = run_of(series("lr", [10, 30], [0.4, 0.2]), series("loss", [0, 10, 20, 30, 40], range(5)))
    found = curve(run, "loss", TagAxis("lr"))
    assert (found.raw.x.tolist(), found.raw.y.tolist()) == (pytest.approx([0.2, 0.3, 0.4]), [3, 2, 1])
    assert (found.x_at_step(15), found.x_at_position(3), found.scattered) == (pytest.approx(0.35), 0.2, False)


def test_a_tag_that_counts_other_steps_gives_no_x():
    run = run_of(series("lr", [0, 40], [1, 2], StepUnit.EPISODE), series("loss", [0, 40], [1, 2]))
    assert curve(run, "loss", TagAxis("lr")).x_extent is None


def test_values_of_one_episode_pair_up_and_scatter():
    run = run_of(series(RETURN, [10, 10, 10], [5, 6, 7]), series("length", [10, 10, 10], [2, 9, 4]))
    found = curve(run, RETURN, TagAxis("length"))
    assert (found.raw.x.tolist(), found.raw.y.tolist(), found.scattered) == ([2, 4, 9], [5, 7, 6], True)


def test_points_appear_when_the_tag_on_x_catches_up():
    loss, updates = series("loss", [10, 20], [1, 2]), SeriesBuffer(series("updates", [0, 10], [0, 1]))
    builder = CurveBuilder(TagAxis("updates"), Smoothing())
    assert builder.curve(run_of(loss, updates.series), loss).raw.x.tolist() == [1]
    updates.extend(series("updates", [30], [5]))
    assert builder.curve(run_of(loss, updates.series), loss).raw.x.tolist() == [1, 3]


def test_the_line_of_bunched_points_goes_through_their_means():
    run = run_of(
        series(RETURN, [10, 10, 20, 20], [0, 4, 5, 7]), series("loss", np.arange(9) - (np.arange(9) > 7), range(9))
    )
    line = curve(run, RETURN, XAxis.STEP).line
    assert (line.x.tolist(), line.y.tolist()) == ([10, 20], [2, 6])
    assert not curve(run, "loss", XAxis.STEP).bunched
