import pytest
from hypothesis import given
from hypothesis import strategies as st

from rollscope.core.base.numbers import duration_text, number_text, rough_text, size_text, tick_texts


@pytest.mark.parametrize(
    ("values", "spacing", "texts"),
    [
        ([0, 25_000, 50_000], 25_000, ["0", "25k", "50k"]),
        ([1e9, 1e9 + 0.5], 0.5, ["1,000,000,000.0", "1,000,000,000.5"]),
        ([3e9, 3.5e9], 5e8, ["3B", "3.5B"]),
        ([9.5e-5, 1e-4], 5e-6, ["9.50e-5", "1.00e-4"]),
        ([-0.25, 1e-18, 0.25], 0.25, ["-0.25", "0.00", "0.25"]),
    ],
)
def test_tick_texts(values, spacing, texts):
    assert tick_texts(values, spacing) == texts


@given(st.integers(-(10**11), 10**11), st.sampled_from([1, 2, 2.5, 5]), st.integers(-30, 30))
def test_neighbouring_ticks_always_differ(first, step, power):
    spacing = step * 10.0**power
    assert len(set(tick_texts([(first + index) * spacing for index in range(5)], spacing))) == 5


def test_other_texts():
    assert [number_text(value) for value in (3e-4, 25_088, float("nan"))] == ["0.0003", "25,088", "nan"]
    assert [duration_text(seconds) for seconds in (5, 90, 7200, 90_000)] == ["5 s", "1 min 30 s", "2 h", "1 d 1 h"]
    assert [size_text(size) for size in (12, 999_700, 2.5e9)] == ["12 B", "1 MB", "2.5 GB"]


@pytest.mark.parametrize(("value", "text"), [(0.01234, "0.012"), (10_321, "10,000"), (-1.43e10, "-1.4e+10")])
def test_an_estimate_stays_short(value, text):
    assert rough_text(value, 2) == text
