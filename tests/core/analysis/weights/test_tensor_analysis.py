import math

import numpy as np
import pytest

from rollscope.core.analysis.weights import statistics as tensors
from rollscope.core.analysis.weights.statistics import chunks, heat_map, histogram, statistics


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(tensors, "CHUNK_ELEMENTS", 50)


@pytest.mark.parametrize("shape", [(), (7,), (333,), (1, 333), (40, 9), (3, 4, 70)])
def test_pieces_are_small_and_in_order(shape):
    array = np.arange(math.prod(shape)).reshape(shape[::-1]).T
    assert np.array_equal(np.concatenate(list(chunks(array))), array.ravel())
    assert max(map(len, chunks(array))) <= 50


@pytest.mark.parametrize("centre", [0, 1e9])
def test_statistics_and_histogram_are_numpys_over_the_finite_values(centre):
    array = np.random.default_rng(0).normal(centre, 1, (30, 20))
    array[3, :4] = np.nan, np.inf, -np.inf, np.nan
    finite, summary = array[np.isfinite(array)], statistics(array)
    assert (summary.count, summary.nan_count, summary.inf_count, summary.zero_count) == (600, 2, 2, 0)
    expected = finite.min(), finite.max(), finite.mean(), finite.std(), np.linalg.norm(finite)
    assert (summary.min, summary.max, summary.mean, summary.std, summary.norm) == pytest.approx(expected)
    np.testing.assert_equal(histogram(array, 10)[::-1], np.histogram(finite, 10))


@pytest.mark.parametrize(
    "array",
    [
        np.zeros(5),
        np.full(5, 1e-4, np.float16),
        np.full(5, 1e300),
        np.array([-1.7e308, 1.7e308]),
        np.array([1.0, np.nextafter(1, 2)]),
        np.array([np.nan, np.inf]),
        np.array([True, False]),
        np.array([-128, 127], np.int8),
        np.array(3 + 4j),
        np.empty((0, 3)),
    ],
    ids=repr,
)
def test_awkward_tensors_can_be_drawn(array):
    edges, counts = histogram(array)
    assert (np.diff(edges) > 0).all()
    assert counts.sum() == np.isfinite(array).sum()
    assert heat_map(array).size == array.size


def test_a_small_matrix_is_its_own_heat_map():
    kernel = np.random.default_rng(0).normal(size=(4, 3, 2, 2)).astype(np.float32)
    assert np.array_equal(heat_map(kernel), kernel.reshape(4, 12))


def test_a_reduced_heat_map_loses_no_outlier():
    array = np.ones((100, 1000))
    array[0, 0], array[55, 550], array[99, 999] = -9, np.nan, 5
    expected = np.ones((10, 10))
    expected[0, 0], expected[5, 5], expected[9, 9] = -9, np.nan, 5
    np.testing.assert_equal(heat_map(array, 10, 10), expected)
