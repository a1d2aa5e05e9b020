import numpy as np
import pytest

from rollscope.core.analysis.curves.downsampling import Pyramid
from rollscope.core.analysis.seeds.bands import Band, aggregate
from rollscope.core.analysis.seeds.estimates import Centre


def collapsing(start, length, seeds=5, in_seeds=5):
    """At 500 but for a collapse to 20, with noise of 10."""
    steps, values = np.arange(100_000.0), np.random.default_rng(0).normal(500, 10, (seeds, 100_000))
    values[:in_seeds, start : start + length] -= 480
    return [Pyramid().line(steps, each) for each in values]


@pytest.mark.parametrize("band", Band)
@pytest.mark.parametrize("focus", [None, (10_000, 90_000), (0, 30_000)])
@pytest.mark.parametrize(("start", "length"), [(50_130, 130), (50_135 + 100, 130), (77_777, 1)])
def test_a_collapse_shows_at_its_depth_in_the_line_and_in_every_band(band, focus, start, length):
    found = aggregate(collapsing(start, length), Centre.MEAN, band, focus)
    lowest = found.centre.argmin()
    assert start - 1 <= found.x[lowest] <= start + length
    assert found.centre[lowest] < 35
    assert found.high[lowest] < 80
    assert len(found.x) < 2000


def test_the_range_holds_every_point_and_the_line_averages_the_noise():
    lines = collapsing(12_345, 1, in_seeds=1)
    found = aggregate(lines, Centre.MEAN, Band.RANGE)
    assert (found.low.min(), found.high.max()) == (lines[0].y.min(), max(line.y.max() for line in lines))
    assert np.median(abs(found.centre - 500)) < 0.5


def test_a_sparse_run_among_dense_ones_is_interpolated():
    steps = np.arange(10_001.0)
    found = aggregate([Pyramid().line(x, x) for x in (steps, steps[::5000])], Centre.MEAN, Band.RANGE)
    assert found.centre == pytest.approx(found.x, abs=10)
    assert found.n.min() == 2


def test_reruns_of_a_seed_count_once():
    lines = [Pyramid().line(np.array([0.0, 1]), np.full(2, level)) for level in (0.0, 2.0, 7.0)]
    found = aggregate(lines, Centre.MEAN, Band.INTERVAL, seeds="aab")
    assert (found.centre.tolist(), found.n.tolist()) == ([4, 4], [2, 2])


def test_the_last_few_runs_to_stop_raise_no_spike_in_the_band():
    ends = {0: 10_000, 100: 10_000, 50: 10_000, 49: 9_970, 51: 9_970, 48: 9_970, 52: 9_970}
    lines = [Pyramid().line(np.arange(end + 1.0), np.full(end + 1, float(level))) for level, end in ends.items()]
    found = aggregate(lines, Centre.MEAN, Band.INTERVAL)
    assert (found.n[-1], found.centre[-1]) == (3, 50)
    assert np.nanmax(found.high) == pytest.approx(found.high[0])
    assert aggregate(lines, Centre.MEAN, Band.INTERVAL, (9_980, 10_000)).high[-1] > 150
