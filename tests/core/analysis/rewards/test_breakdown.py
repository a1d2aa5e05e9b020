from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_allclose

import rollscope as rs
from rollscope.core.analysis.figures.charts import stacked_areas
from rollscope.core.analysis.rewards.breakdown import REMAINDER, reward_breakdown
from rollscope.core.analysis.rewards.charts import stacked_chart, term_chart
from rollscope.core.runs import Run, Series
from rollscope.core.runs.series import Restart

UP, WAVE = np.array([1.0, 2, 4, 8]), np.array([1.0, 3, 1, 2])


def run_of(curves, hparams=None, **fields):
    series = {
        tag: values if isinstance(values, Series) else Series.of(tag, np.arange(len(values)) * 10, values)
        for tag, values in curves.items()
    }
    return Run("id", "run", Path(), Path(), hparams=hparams or {}, series=series, **fields)


def isaac_lab(hparams):
    terms = {"Episode_Reward/track": UP, "Episode_Reward/torque": -WAVE}
    causes = {"Episode_Termination/time_out": [0, 1, 3, 0], "Episode_Termination/fell": [4, 1, 1, 0]}
    return run_of({"Train/mean_reward": (UP - WAVE) * 20 + 40, **terms, **causes}, hparams)


def test_isaac_labs_terms_are_put_on_the_returns_scale():
    breakdown = reward_breakdown(isaac_lab({"env.episode_length_s": 20.0}))
    assert_allclose(breakdown.table()[["track", "torque", REMAINDER]].T, [UP * 20, WAVE * -20, [40] * 4])
    assert breakdown.shares(11) == pytest.approx({"track": 40 / 140, "torque": -60 / 140, REMAINDER: 40 / 140})
    assert_allclose(breakdown.endings["fell"], [1, 0.5, 0.25, np.nan])


def test_it_says_where_only_the_names_make_them_terms():
    terms = {"reward/mine": UP, "reward/theirs": WAVE}
    assert reward_breakdown(run_of(terms)).notes[0].startswith("Only their names")
    assert reward_breakdown(run_of(terms | {"return": UP + WAVE})).notes == ("The terms add up to return.",)


def test_without_the_episodes_length_no_factor_is_guessed():
    breakdown = reward_breakdown(isaac_lab({}))
    assert_allclose(breakdown.terms["track"], UP)
    assert (breakdown.return_tag, breakdown.remainder) == (None, None)
    assert "episode_length_s" in breakdown.notes[0]


@pytest.mark.parametrize(
    ("total", "hparams", "factors"),
    [
        (UP + WAVE, {}, (1, 1)),
        (UP * 0.25 + WAVE, {"reward_weights": [1, 0.25]}, (0.25, 1)),
        (UP * 2 - WAVE, {"args.reward_weights": "[2.0, -1.0]"}, (2, -1)),
        ((UP + WAVE) * 0.02, {"ctrl_dt": 0.02}, (0.02, 0.02)),
        (UP + WAVE, {"ctrl_dt": 0.02, "reward_weights": "equal"}, (1, 1)),
    ],
)
def test_the_configs_factors_apply_where_the_return_bears_them_out(total, hparams, factors):
    breakdown = reward_breakdown(run_of({"rewards/a/mean": UP, "rewards/b/mean": WAVE, "return": total}, hparams))
    assert_allclose(list(breakdown.terms.values()), [UP * factors[0], WAVE * factors[1]])
    assert (breakdown.return_tag, breakdown.remainder) == ("return", None)


def test_terms_for_one_step_are_not_taken_from_an_episodes_return():
    curves = {"reward/a": UP, "reward/b": WAVE, "episode/return": (UP + WAVE) * 200}
    assert reward_breakdown(run_of(curves)).return_tag is None
    assert reward_breakdown(run_of(curves | {"reward/total": UP + WAVE})).return_tag == "reward/total"


@pytest.mark.parametrize(("total", "sign"), [(UP - WAVE, -1), (UP + WAVE, 1), (UP * 1000, -1)])
def test_a_positive_cost_is_a_penalty_unless_the_return_adds_it(total, sign):
    breakdown = reward_breakdown(run_of({"reward/run": UP, "reward/ctrl_cost": WAVE, "return": total}))
    assert_allclose(breakdown.terms["ctrl_cost"], sign * WAVE)


def test_a_term_under_two_names_counts_once_and_a_rare_one_over_all_episodes():
    goal = Series.of("counters/reward_goal", [30], [12])
    counters = {"counters/reward_forward": UP, "counters/forward_reward": UP, goal.tag: goal}
    reductions = {tag.removeprefix("counters/"): ["sum"] for tag in counters}
    run = run_of({"episode/return": UP + np.array([0, 0, 0, 12]), **counters}, counter_reductions=reductions)
    breakdown = reward_breakdown(run, bins=2)
    assert {name: list(values) for name, values in breakdown.terms.items()} == {"forward": [1.5, 6], "goal": [0, 6]}
    assert breakdown.remainder is None


def test_superseded_and_non_finite_points_count_for_nothing():
    again = Series.of("reward/a", [0, 10, 20, 10, 20, 30], [1, 99, 99, 3, 5, 7], restarts=[Restart(10, 3)])
    breakdown = reward_breakdown(run_of({"reward/a": again, "reward/b": [2, np.nan, np.inf, 4]}), bins=2)
    assert_allclose(list(breakdown.terms.values()), [[2, 6], [2, 4]])
    assert "2 values" in breakdown.notes[-1]


def test_a_run_without_terms_is_refused():
    with pytest.raises(rs.InputError, match="logs no reward terms"):
        reward_breakdown(run_of({"return": UP}))


def test_a_term_that_changes_its_sign_is_stacked_on_either_side():
    breakdown = reward_breakdown(run_of({"reward/a": [5, 5], "reward/b": [1, -2], "return": [6, 3]}))
    chart = stacked_chart({"run": breakdown})
    areas = [(area.label, list(area.low), list(area.high)) for area in stacked_areas(chart, chart.panes[0])]
    assert areas == [("a", [0, 0], [5, 5]), ("b", [5, 5], [6, 5]), ("b", [0, -2], [0, 0])]
    panes = term_chart({"one": breakdown, "two": breakdown}).panes
    assert [(pane.title, len(pane.entries)) for pane in panes] == [("Return", 2), ("a", 2), ("b", 2)]


class WithTerms(gym.Wrapper):
    def step(self, action):
        observation, reward, terminated, truncated, _ = self.env.step(action)
        info = {"reward_alive": reward, "push_cost": 0.25 * float(action)}
        return observation, reward - info["push_cost"], terminated, truncated, info


@pytest.mark.slow
def test_our_own_run_adds_up_and_says_how_its_episodes_ended(tmp_path):
    from stable_baselines3 import PPO

    env = WithTerms(gym.make("CartPole-v1", max_episode_steps=18))
    PPO("MlpPolicy", env, n_steps=256, n_epochs=1, seed=0).learn(256, rs.MonitorCallback(tmp_path / "run"))
    (run,) = rs.load(tmp_path)
    breakdown = reward_breakdown(run, bins=1000)
    lengths = run.series["episode/length"].values
    assert_allclose(breakdown.terms["alive"], lengths)
    assert_allclose(breakdown.terms["alive"] + breakdown.terms["push_cost"], run.series["episode/return"].values)
    assert breakdown.endings["terminated"][lengths < 18].all()
    assert breakdown.endings["truncated"].any()


def test_many_weights_are_applied_or_said_not_to_be():
    terms, weights = np.random.default_rng(0).random((9, 40)), [3, 0.5, 1, 1, 2, 0.1, -1, 4, 0.25]
    terms[2], terms[3] = 1, 0
    curves = {f"rewards/f{number}/mean": values for number, values in enumerate(terms)}
    hparams = {"reward_weights": sorted(weights)}
    breakdown = reward_breakdown(run_of(curves | {"return": weights @ terms}, hparams))
    assert_allclose(list(breakdown.terms.values()), terms * np.c_[weights])
    breakdown = reward_breakdown(run_of(curves | {"return": weights @ terms + 0.0123}, hparams))
    assert_allclose(list(breakdown.terms.values()), terms)
    assert any("reward_weights are not applied" in note for note in breakdown.notes)
