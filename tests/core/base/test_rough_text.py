import pytest

from rollscope.core.base.numbers import rough_text


@pytest.mark.parametrize(("value", "text"), [(0.01234, "0.012"), (10_321, "10,000"), (-1.43e10, "-1.4e+10")])
def test_an_estimate_stays_short(value, text):
    assert rough_text(value, 2) == text
