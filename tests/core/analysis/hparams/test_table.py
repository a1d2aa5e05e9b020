import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kruskal

from rollscope.core.analysis.hparams.importance import hparam_importances, most_important
from rollscope.core.analysis.hparams.metrics import SUMMARIES, Metric
from rollscope.core.analysis.hparams.scales import ScaleKind, scale_of
from rollscope.core.analysis.hparams.table import (
    MISSING,
    HparamTableBuilder,
    config_diff,
    plain_value,
    texts_of_pair,
    value_text,
)
from rollscope.core.runs import Run, Series


def runs_with(*configs):
    return [Run(str(number), str(number), Path(), Path(), hparams=config) for number, config in enumerate(configs)]


def test_a_setting_is_the_same_however_it_was_stored():
    first, second, bare = runs_with(
        {"size": 64, "net": [64, 64], "on": True, "bad": math.nan, "lr": 0.1, "only": None, "algo": "ppo"},
        {"size": "64.0", "net": "(64, 64)", "on": "true", "bad": "nan", "lr": np.float32(0.1), "algo": "PPO"},
        {},
    )
    assert HparamTableBuilder().build([first, second, bare]).differing == {"only", "algo"}
    differences = [(row.key, row.first, row.second) for row in config_diff(first, second) if row.differs]
    assert differences == [("algo", "ppo", "PPO"), ("only", None, MISSING)]


def test_a_builder_notices_a_changed_config():
    builder = HparamTableBuilder()
    builder.build(runs_with({"a": 1}, {"a": 1}))
    assert builder.build(runs_with({"a": 1}, {"a": 2})).hparams == {"a": [1, 2]}


def test_summaries_pass_over_nan_but_do_not_hide_a_run_that_ends_in_it():
    run = Run("", "", Path(), Path(), series={"a": Series.of("a", range(4), [1, 5, 3, math.nan])})
    found = {summary: str(Metric("a", summary).of(run)) for summary in SUMMARIES}
    assert found == {"tail": "nan", "last": "nan", "highest": "5.0", "lowest": "1.0", "mean": "3.0"}


@pytest.mark.parametrize(
    ("values", "kind", "positions"),
    [
        ([1e-4, 1e-3, 1e-2, MISSING], "log", [0, 0.5, 1, math.nan]),
        ([0, 1, 100], "linear", [0, 0.01, 1]),
        ([1, 6, 11], "linear", [0, 0.5, 1]),
        ([10, "auto", 2], "categorical", [0.5, 1, 0]),
        ([True, False], "categorical", [1, 0]),
        ([True, 1, 2, MISSING], "categorical", [0, 0.5, 1, math.nan]),
        ([7, 7], "linear", [0.5, 0.5]),
    ],
)
def test_a_scale_suits_its_values(values, kind, positions):
    scale = scale_of("x", values)
    assert scale.kind == kind
    np.testing.assert_allclose(scale.positions, positions)


VALUES = st.floats() | st.integers() | st.sampled_from([MISSING, None, True, "a", [1], 10**400])


@given(st.lists(VALUES.map(plain_value), max_size=30) | st.lists(st.floats(0), min_size=8), st.sampled_from(ScaleKind))
def test_whatever_the_values_they_stay_on_the_axis(values, kind):
    scale = scale_of("x", values, kind)
    places = np.array([*scale.positions, *(position for position, _ in scale.ticks)])
    assert not (np.abs(places - 0.5) > 0.5 + 1e-6).any()


def test_importance_agrees_with_scipy():
    groups = [[3, 1, 4, 1], [5, 9, 2, 6, 5], [3, 5, 8]]
    names = [name for name, group in zip("abc", groups, strict=True) for _ in group]
    (importance,) = hparam_importances({"algo": names}, [score for group in groups for score in group])
    statistic, p_value = kruskal(*groups)
    assert (importance.share, importance.p_value) == pytest.approx(((statistic - 2) / 9, p_value))
    assert (importance.highest_at, importance.lowest_at, importance.significant) == ("b", "a", False)


def test_a_peak_in_the_middle_is_found_among_many_idle_hparams():
    chance = np.random.default_rng(0)
    lr = 10 ** chance.uniform(-5, -1, 80)
    hparams = {f"idle{n}": chance.integers(3, size=80).tolist() for n in range(100)}
    hparams |= {"lr": lr.tolist(), "lr_again": (lr * 2).tolist(), "name": [f"run {n}" for n in range(80)]}
    scores = (-np.abs(np.log10(lr) + 3) + chance.normal(0, 0.2, 80)).tolist()
    ranked = hparam_importances(hparams, scores)
    assert {it.key: it.confounded for it in ranked if it.significant} == {"lr": ("lr_again",), "lr_again": ("lr",)}
    assert "name" not in [it.key for it in ranked]
    assert [key for key in most_important(hparams, scores, 3) if "lr" in key] == ["lr"]


def test_a_handful_of_runs_proves_nothing():
    (importance,) = hparam_importances({"lr": [1, 1, 1, 2, 2, 2]}, [1, 2, 3, 7, 8, 9])
    assert importance.p_value < 0.05
    assert not importance.significant


def test_values_are_rounded_for_people_but_never_made_to_look_equal():
    values = 0.1 + 0.2, (10**-3.5, 0.7 * 3), 0.9999999, 1_234_567
    assert [value_text(value, 6) for value in values] == ["0.3", "[0.000316228, 2.1]", "0.9999999", "1234567"]
    assert texts_of_pair(1 - 0.07, 0.9) == ("0.93", "0.9")
    assert texts_of_pair(0.1 + 0.2, 0.3) == ("0.30000000000000004", "0.3")
