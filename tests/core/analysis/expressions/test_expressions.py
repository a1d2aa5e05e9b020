import math
import operator
import random
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rollscope.core.analysis.expressions.conditions import Condition
from rollscope.core.analysis.expressions.formulas import Formula, derived_series
from rollscope.core.analysis.expressions.syntax import ExpressionError, NodeKind, parse, spelled
from rollscope.core.runs import Restart, Run, Series, Status, StepMap, StepUnit


def run_with(hparams=None, *series, **rest):
    return Run("id", "ppo/1", Path(), Path(), hparams=hparams or {}, series={s.tag: s for s in series}, **rest)


RUN = run_with(
    {
        "lr": 3e-4,
        "algo": "ppo",
        "model.hidden": [64, 64],
        "env/id": "CartPole-v1",
        "odd key`s": 1,
        "as_text": "1e-3",
        "list_as_text": "[64, 64]",
        "flag": "True",
        "narrow": float(np.float32(0.1)),
        "clip": None,
        "bad": math.nan,
        "huge": 10**400,
    },
    Series.of("eval/return", range(20), range(20)),
    status=Status.FAILED,
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('lr < 1e-3 and algo == "ppo"', True),
        ("lr > 1e-3 OR algo = 'sac'", False),
        ("1e-4 < lr <= 3e-4", True),
        ("1e-4 < lr < 2e-4", False),
        ("lr == 3 * 1e-4", True),
        ("model.hidden == [64, 64] and list_as_text == model.hidden and 64 in model.hidden", True),
        ('"cartpole" in env/id and algo not in ("sac", "dqn")', True),
        ("`odd key``s` == 1", True),
        ('as_text == 0.001 and as_text > lr and lr == "0.0003"', True),
        ("flag and flag == true and narrow == 0.1 and narrow <= 0.1", True),
        ("clip == none and has(clip) and not has(absent) and bad == nan", True),
        ("absent != 1", False),
        ("not absent < 1", False),
        ("absent < 1 or lr < 1", True),
        ("not (absent < 1 and lr > 1)", True),
        ("algo < 1 or algo >= 1 or clip < 1 or bad < 1 or huge * 2 > 1", False),
        ("algo != 1 and huge > 1", True),
        ("-2 ** 2 == -4 and 2 ^ 3 ^ 2 == 512 and 1 / 0 == inf", True),
        ("last(eval/return) == 19 and tail(eval/return) == 18.5 and lowest(eval/return) == 0", True),
        ("mean(absent) < 1", False),
        ('run.status == "failed" and "best" in run.tags and "FIG" in run.note and "ppo" in run.name', True),
        (" or ".join(f"lr == {n}" for n in range(100)), False),
    ],
)
def test_conditions(text, expected):
    assert Condition.parsed(text).holds(RUN, ("best",), "figure 2") is expected


@pytest.mark.parametrize(
    ("text", "pointed_at", "cause"),
    [
        ("lr < ", "", "Expected a name or a value at the end"),
        ("lr < 1 algo", "algo", "Expected an operator"),
        ('algo == "ppo', '"ppo', "never closed"),
        ("(lr < 1", "(", "never closed"),
        ("a:b > 1", ":", "backticks"),
        ("__import__('os')", "__import__", "no function"),
        ("max(eval/return) > 1", "max", "highest"),
        ("last(1)", "last", "one name"),
        ("algo == sac", "sac", "quotes"),
        ("hidden == 1", "hidden", "Did you mean model.hidden?"),
        ("lr/2 > 1", "lr/2", "spaces around the slash"),
        ("eval/return > 1", "eval/return", "last(eval/return)"),
        ("last(eval/retrun) > 1", "eval/retrun", "Did you mean eval/return?"),
        ("(" * 500 + "1" + ")" * 500, "(", "levels deep"),
        ("-" * 1500 + "1", "-", "levels deep"),
        ("1" + "+1" * 900, "+", "levels deep"),
        ("1 < (1 < 2 < 3) < 3", "<", "in its middle"),
        ("1" * 2001, "1", "characters at most"),
    ],
    ids=lambda value: value[:24],
)
def test_a_mistake_is_pointed_at(text, pointed_at, cause):
    with pytest.raises(ExpressionError) as caught:
        Condition.parsed(text).check_names([RUN])
    assert text[caught.value.start : caught.value.end] == pointed_at
    assert cause in caught.value.cause


@pytest.mark.slow
@given(st.text(max_size=20) | st.sampled_from(["and", "None", "a/b.c", "1a", "a/"]))
def test_any_name_can_be_spelled(name):
    tree = parse(spelled(name))
    assert (tree.kind, tree.value) == (NodeKind.NAME, name)


def _written(parts):
    (left, a, strength_a), (sign, apply, strength), (right, b, strength_b) = parts
    left, right = f"({left})" if strength_a < strength else left, f"({right})" if strength_b <= strength else right
    with np.errstate(all="ignore"):
        return f"{left} {sign} {right}", apply(a, b), strength


SIGNS = [("+", operator.add, 1), ("-", operator.sub, 1), ("*", operator.mul, 2), ("/", operator.truediv, 2)]
A, B = np.array([1.5, -2.0, 0.0]), np.array([4.0, 0.25, 0.0])
LEAVES = st.sampled_from([("a", A, 3), ("x/b", B, 3), ("-a", -A, 3), ("3", np.float64(3), 3)])


@given(st.recursive(LEAVES, lambda inner: st.tuples(inner, st.sampled_from(SIGNS), inner).map(_written), max_leaves=12))
def test_arithmetic_with_the_fewest_brackets_agrees_with_numpy(written):
    text, expected, _ = written
    run = run_with({}, Series.of("a", range(3), A), Series.of("x/b", range(3), B))
    np.testing.assert_array_equal(Formula.parsed(f"{text} + 0 * a").series(run, "d").values, expected + 0 * A)


@pytest.mark.slow
def test_fuzz_gives_a_verdict_or_a_mistake_within_the_text():
    chance, verdicts, curves = random.Random(0), set(), 0
    values = [*map(spelled, RUN.hparams), "eval/return", "step", "absent", "0", "9e999", "'x'", "none", "run.tags"]
    signs = ["and", "or", "in", "not in", "<", "==", "!=", "+", "-", "*", "/", "**"]
    noise = [*"()[],`'\"\\\0é.", "not", "abs(", "min(", "last(", "has(", "eval("]

    def phrase(depth):
        if not depth or chance.random() < 0.3:
            return chance.choice(noise if chance.random() < 0.08 else values)
        shape = chance.choice(["{} {} {}"] * 4 + ["({} {} {})", "[{0}, {2}]", "not {0}", "log({0})", "max({0}, {2})"])
        return shape.format(phrase(depth - 1), chance.choice(signs), phrase(depth - 1))

    for text in (phrase(3) for _ in range(2500)):
        try:
            verdicts.add(Condition.parsed(text).holds(RUN))
            curves += Formula.parsed(text).series(RUN, "d") is not None
        except ExpressionError as mistake:
            verdicts.add("pointed" if 0 <= mistake.start <= mistake.end <= len(text) else text)
    assert verdicts == {True, False, "pointed"}
    assert curves > 20


def points(text, *series, **rest):
    found = Formula.parsed(text).series(run_with({"scale": "2"}, *series, **rest), "d")
    return found and list(zip(found.steps.tolist(), found.values.tolist(), strict=True))


def test_curves_logged_together_pair_off_even_on_one_step():
    a, b = Series.of("a", [1, 1, 2, 3], [2, 9, 8, 5]), Series.of("b", [1, 1, 2], [1, 3, 2])
    assert points("a / b", a, b) == [(1, 2), (1, 3), (2, 4)]


def test_differing_grids_are_interpolated_and_never_extrapolated():
    a, b = Series.of("a", [0, 10, 10, 30], [0, 5, 15, 30]), Series.of("b", [5, 25, 45], [1, 5, 9])
    assert points("a + b", a, b) == [(5, 6), (10, 12), (25, 30), (30, 36)]
    assert points("a + b", a, Series.of("b", [31, 32], [1, 1])) is None


def test_what_a_restart_took_back_is_left_out():
    a = Series.of("a", [1, 2, 3, 2, 3], [1, 99, 99, 2, 4], restarts=[Restart(2, 3)])
    assert points("a * scale / highest(a) + step", a) == [(1, 1.5), (2, 3), (3, 5)]


def test_steps_of_other_units_meet_only_where_the_run_converts_them():
    a = Series.of("a", [100, 200], [1, 2], step_unit=StepUnit.ENV_STEP)
    b = Series.of("b", [1, 2], [10, 20], step_unit=StepUnit.ITERATION)
    assert points("a + b", a, b) is None
    step_maps = {StepUnit.ITERATION: StepMap(np.array([1, 2]), np.array([100, 200]))}
    assert points("a + b", a, b, step_maps=step_maps) == [(100, 11), (200, 22)]


def test_a_formula_may_use_the_one_before_it():
    formulas = {
        "twice": Formula.parsed("2 * a"),
        "more": Formula.parsed("derived/twice + 1"),
        "no": Formula.parsed("b"),
    }
    derived = derived_series(run_with({}, Series.of("a", [0], [3])), formulas)
    assert {tag: series.values.tolist() for tag, series in derived.items()} == {
        "derived/twice": [6],
        "derived/more": [7],
    }


@pytest.mark.parametrize("text", ["eval/return > 1", "'eval/return'", "[1]", "lr * 2", "has(lr)"])
def test_a_formula_must_give_a_curve(text):
    with pytest.raises(ExpressionError):
        Formula.parsed(text).check_names([RUN])


COMPARED = st.lists(st.sampled_from(["a", "b", "-a", "a + b", "2", "a * b ** 2"]), min_size=2, max_size=3).flatmap(
    lambda sides: st.sampled_from([" < ", " <= ", " == ", " != ", " > ", " >= "]).map(lambda sign: sign.join(sides))
) | st.sampled_from(["a", "a in [1, b]", "b not in (0, 2)"])
PHRASES = ["{} and {}", "{} or {}", "not {} and {}", "{} or not {}", "({}) and ({})", "not ({} or {})"]


@given(
    st.recursive(COMPARED, lambda inner: st.builds(str.format, st.sampled_from(PHRASES), inner, inner), max_leaves=6)
)
def test_a_filter_on_known_numbers_means_what_it_does_in_python(text):
    for hparams in ({"a": a, "b": b} for a in (-1, 0, 2) for b in (0, 1, 2)):
        assert Condition.parsed(text).holds(run_with(hparams)) == bool(eval(text, {}, hparams))
