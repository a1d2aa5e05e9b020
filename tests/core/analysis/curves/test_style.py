import pytest

from rollscope.core.analysis.curves.axes import XAxis
from rollscope.core.analysis.curves.ranges import limited, limited_x, panned, zoomed
from rollscope.core.analysis.curves.style import limit_text, parse_limits
from rollscope.core.base.errors import InputError


@pytest.mark.parametrize(
    ("texts", "axis", "limits"),
    [
        (("", " "), None, (None, None)),
        (("-3e-4", "1,200.5"), None, (-3e-4, 1200.5)),
        (("250k", "1.5 M"), XAxis.STEP, (250_000, 1_500_000)),
        (("90 min", "2h"), XAxis.ELAPSED, (5400, 7200)),
        (("2025-03-31 14:00+00:00", ""), XAxis.WALL_TIME, (1_743_429_600, None)),
    ],
)
def test_limits_are_read_as_people_type_them_and_shown_so_that_they_read_back(texts, axis, limits):
    assert parse_limits(*texts, axis, log=False) == limits
    assert parse_limits(*(limit_text(limit, axis) for limit in limits), axis, log=False) == limits


@pytest.mark.parametrize(
    "texts", [("1,5", ""), ("0,500", ""), ("nan", ""), ("", "1e999"), ("k", ""), ("2", "2"), ("0", "")]
)
def test_a_limit_that_is_ambiguous_or_impossible_is_refused(texts):
    with pytest.raises(InputError):
        parse_limits(*texts, None, log=True)


def test_a_limit_replaces_its_own_end_only():
    assert limited((0, 10), (2, None)) == (2, 10)
    assert limited((0, 10), (None, -5)) == (-15, -5)
    assert limited((0, 3), (0, 100), log=True) == (0, 2)
    assert limited_x((1, 1000), (10, None), log=True) == pytest.approx((10, 1000))


def test_a_log_axis_pans_and_zooms_by_ratios():
    assert panned((1, 100), 0.5, log=True) == pytest.approx((10, 1000))
    assert zoomed((1, 10_000), 100, 0.5, log=True) == pytest.approx((10, 1000))
