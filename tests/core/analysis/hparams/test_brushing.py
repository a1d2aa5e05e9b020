import numpy as np
import pytest

from rollscope.core.analysis.hparams.brushing import MOST_STEPS, slid, stretched
from rollscope.core.analysis.hparams.scales import brushed


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("count", [1, 2, 19, 20, 1000])
def test_each_step_takes_in_more_runs_and_the_way_back_ends_with_no_brush(count, direction):
    positions = np.append(np.random.default_rng(count).random(count).repeat(2), np.nan)
    brush, sizes = None, [0]
    while brush != (brush := stretched(brush, positions, direction)):
        sizes.append(int(brushed([(positions, *brush)], len(positions)).sum()))
    assert np.diff(sizes).min() > 0
    assert sizes[-1] == 2 * count
    assert len(sizes) <= MOST_STEPS + 1
    assert slid(brush, positions, direction) == brush
    for _ in sizes[1:]:
        brush = stretched(brush, positions, -direction)
    assert brush is None
