import numpy as np
import pytest
from scipy import stats

from rollscope.core.analysis.curves.downsampling import Pyramid
from rollscope.core.analysis.seeds.bands import aggregate
from rollscope.core.analysis.seeds.estimates import Centre, confidence_interval, estimate
from rollscope.core.workspace.grouping import Grouping


def coverage(low, high):
    return np.mean((low <= 0) & (high >= 0))


@pytest.mark.parametrize("centre", Centre)
def test_the_interval_covers_the_truth_from_three_seeds_up(centre):
    rng = np.random.default_rng(0)
    found = {count: coverage(*confidence_interval(rng.normal(size=(count, 40_000)), centre)) for count in range(3, 21)}
    assert min(found.values()) >= 0.93, found
    assert max(found.values()) < (0.995 if centre is Centre.MEDIAN else 0.97), found


@pytest.mark.parametrize("count", [3, 4, 5, 9])
def test_the_default_is_students_for_the_mean_and_yuens_for_the_iqm(count):
    values = np.random.default_rng(count).normal(size=count)
    yuen = stats.ttest_ind(values, np.zeros(count), equal_var=False, trim=0.25)
    assert estimate(values, Centre.IQM).interval == pytest.approx(yuen.confidence_interval())
    assert estimate(values, Centre.MEAN).interval == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())


@pytest.mark.parametrize("centre", Centre)
@pytest.mark.parametrize(("seeds", "points"), [(3, 500), (5, 500), (5, 5000)])
def test_the_default_band_covers_the_truth_whether_binned_or_not(centre, seeds, points):
    rng, steps = np.random.default_rng(1), np.arange(float(points))
    groups = ([Pyramid().line(steps, y) for y in rng.normal(size=(seeds, points))] for _ in range(40))
    bands = [aggregate(lines, centre, Grouping().band) for lines in groups]
    assert np.mean([coverage(band.low, band.high) for band in bands]) >= 0.93
