import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rollscope.core.analysis.curves.smoothing import Smoothing, SmoothingKind

EMA, ROLLING = SmoothingKind.EMA, SmoothingKind.ROLLING
NOISE = np.random.default_rng(0).normal(5, 3, 12_000)
SMOOTHINGS = [Smoothing(EMA, 0.2), Smoothing(EMA, 0.999), Smoothing(ROLLING, 2), Smoothing(ROLLING, 50)]


@pytest.mark.parametrize("weight", [0.2, 0.6, 0.999])
def test_ema_is_debiased_as_in_pandas(weight):
    expected = pd.Series(NOISE).ewm(alpha=1 - weight, adjust=True).mean()
    np.testing.assert_allclose(Smoothing(EMA, weight).apply(NOISE), expected, atol=1e-9)


@pytest.mark.parametrize("window", [2, 50, 20_000])
def test_rolling_mean_is_as_in_pandas(window):
    expected = pd.Series(NOISE).rolling(window, min_periods=1).mean()
    np.testing.assert_allclose(Smoothing(ROLLING, window).apply(NOISE), expected, atol=1e-9)


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
def test_runs_that_share_their_start_share_its_smoothed_curve(smoothing):
    np.testing.assert_allclose(smoothing.apply(NOISE)[:10_000], smoothing.apply(NOISE[:10_000]), atol=1e-12)


@pytest.mark.slow
@given(st.sampled_from(SMOOTHINGS), st.lists(st.integers(0, 400), max_size=5))
def test_feeding_in_chunks_changes_nothing(smoothing, cuts):
    smoother = smoothing.smoother()
    pieces = [smoother.feed(piece) for piece in np.split(NOISE[:400], sorted(cuts))]
    np.testing.assert_allclose(np.concatenate(pieces), smoothing.apply(NOISE[:400]), atol=1e-10)


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
def test_a_constant_stays_constant_around_a_nan(smoothing):
    values = np.array([1e-4] * 70 + [np.nan] + [1e-4] * 70)
    np.testing.assert_allclose(smoothing.apply(values), values, rtol=1e-13)


@pytest.mark.parametrize("smoothing", [Smoothing(EMA, 0.2), Smoothing(ROLLING, 3)])
@pytest.mark.parametrize("spike_at", [0, 1])
def test_a_huge_spike_does_not_spoil_what_follows(smoothing, spike_at):
    values = np.ones(200)
    values[spike_at] = 1e30
    assert smoothing.apply(values)[-1] == pytest.approx(1)
