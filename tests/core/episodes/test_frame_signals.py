from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from rollscope.core.analysis.curves.histograms import evenly_binned, quantiles
from rollscope.core.analysis.curves.returns import values_at
from rollscope.core.episodes.frame_signals import action_at, counters_at, observation_at, observed_pictures
from rollscope.core.runs import Histogram, Restart, Run, Series, StepMap, StepUnit
from support.episodes import numbered_signals


def pairs(readings):
    return [(reading.name, reading.text) for reading in readings]


def test_continuous_and_nested_actions_are_listed_by_element():
    actions = {"arm": np.array([[0.5, -1.0], [0.25, 2.0]]), "grip": np.array([1, 0])}
    signals = replace(numbered_signals(2), actions=actions, action_probabilities=None)
    assert pairs(action_at(signals, 1)) == [("arm[0]", "0.25"), ("arm[1]", "2"), ("grip", "0")]


def test_among_very_many_actions_the_one_taken_is_still_listed():
    probabilities = np.linspace(0, 0.002, 1000)[None]
    signals = replace(numbered_signals(1), action_probabilities=probabilities, action_names=())
    readings = action_at(signals, 0)
    assert [reading.name for reading in readings if reading.stands_out] == ["0"]
    assert (len(readings), readings[-1].name) == (65, "999")


def test_observed_images_are_pictures_and_long_vectors_are_cut_short():
    observations = {
        "rgb": np.full((2, 3, 10, 12), 200, np.uint8),
        "stack": np.ones((2, 10, 12, 2)),
        "lidar": np.zeros((2, 100)),
    }
    signals = replace(numbered_signals(1), observations=observations)
    assert [picture.shape for picture in observed_pictures(signals, 1)] == [(10, 12, 3)] * 3
    assert pairs(observation_at(signals, 1))[-2:] == [("lidar[63]", "0"), ("and 36 more", "")]


def test_a_counter_stands_out_in_the_frame_where_it_changed():
    signals = replace(numbered_signals(3), counters={"dirt": np.array([np.nan, 1, 1, 2])})
    readings = [counters_at(signals, frame)[0] for frame in range(4)]
    assert [(each.text, each.stands_out) for each in readings] == [("–", False), ("1", True), ("1", False), ("2", True)]


def test_the_return_at_a_step_is_the_last_that_no_restart_took_back():
    series = Series.of(
        "r", [10, 20, 30, 20, 40], [1, 2, 3, 4, 5], step_unit=StepUnit.ENV_STEP, restarts=[Restart(20, 3)]
    )
    iterations = {StepUnit.ITERATION: StepMap(np.array([0, 4]), np.array([0, 40]))}
    run = Run("id", "run", Path(), Path(), series={"r": series}, step_maps=iterations)
    assert values_at(run, "r", [5, 10, 35, 99, None], StepUnit.ENV_STEP) == [None, 1, 4, 5, None]
    assert values_at(run, "r", [1, 4], StepUnit.ITERATION) == [1, 5]
    assert values_at(run, "r", [20], StepUnit.EPISODE) == [None]


def test_a_restart_takes_points_back_after_a_32_bit_counter_has_wrapped():
    steps = np.array([2**31 - 10, 2**31 + 10, 2**31 + 30, 2**31 + 20]).astype(np.int32)
    series = Series.of("r", steps, [1, 2, 3, 4], step_unit=StepUnit.ENV_STEP, restarts=[Restart(2**31 + 20, 3)])
    run = Run("id", "run", Path(), Path(), series={"r": series})
    assert values_at(run, "r", [2**31 + 15, 2**31 + 35], StepUnit.ENV_STEP) == [2, 4]


def test_quantiles_of_a_histogram_are_close_to_those_of_its_values():
    values, shares = np.random.default_rng(0).normal(size=20_000), [0.05, 0.5, 0.75]
    counts, edges = np.histogram(values, 200)
    table = quantiles([Histogram("w", 0, edges, counts), Histogram("w", 1, edges, counts * 0)], shares)
    assert table[:, 0] == pytest.approx(np.quantile(values, shares), abs=0.01)
    assert np.isnan(table[:, 1]).all()


def test_bins_that_grow_with_the_value_are_drawn_as_even_ones():
    edges, counts = evenly_binned(np.array([0, 1, 2, 4, 8.0]), np.array([5, 5, 10, 20.0]), bins=4)
    assert (edges.tolist(), counts.tolist()) == ([0, 2, 4, 6, 8], [10] * 4)
    edges, counts = evenly_binned(np.array([3.0, 3.0]), np.array([7.0]))
    assert edges[0] < 3 < edges[1]
    assert counts.tolist() == [7]
