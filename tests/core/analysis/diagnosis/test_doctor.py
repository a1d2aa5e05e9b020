from dataclasses import replace

import numpy as np
import pytest

import rollscope as rs
from rollscope.core.analysis.diagnosis.fix_result import find_trial, judge_fix
from rollscope.core.runs import Parent, Series, Status
from rollscope.core.runs.stack import Quantity
from rollscope.core.runs.stacks import STACKS
from support.troubled import FLAT, NOISE, POINTS, RETURN, RISING, SETTINGS, SOUND, TIME, from_half, run_of

HIGH_KL = {"train/approx_kl": 0.3 + 0.01 * NOISE}
NO_ENTROPY = {"train/entropy_loss": -0.69 * np.exp(-10 * TIME)}
NO_CRITIC = {"train/explained_variance": 0.001 * NOISE}
TERMS = {"Episode_Reward/reach": from_half(5, 0.1) + 0.01 * NOISE, "Episode_Reward/near": from_half(2, 8)}


def names(curves, hparams=SETTINGS, **fields):
    return [finding.name for finding in rs.diagnose(run_of(curves, hparams, **fields))]


@pytest.mark.parametrize(
    ("changed", "name", "step"),
    [
        (HIGH_KL, "updates_too_large", 100),
        (
            {RETURN: FLAT, "train/approx_kl": np.where(np.arange(POINTS) == 0, 4, 0)} | NO_ENTROPY,
            "updates_too_large",
            100,
        ),
        ({RETURN: FLAT} | NO_ENTROPY, "entropy_collapse", 600),
        ({RETURN: FLAT, "train/std": np.exp(-5 * TIME)}, "entropy_collapse", 1000),
        ({"train/value_loss": from_half(50, 1e8)}, "critic_diverged", 3100),
        ({"train/actor_loss": from_half(-50, -1e6)}, "q_diverged", 3100),
        ({"train/value_loss": from_half(50, np.nan)}, "non_finite", 3100),
        ({"rollout/success_rate": from_half(0.8, 0.1)}, "success_falls", 3100),
        (TERMS, "reward_term_takeover", 3100),
    ],
)
def test_each_fault_is_named_first_with_its_step(changed, name, step):
    first = rs.diagnose(run_of(SOUND | changed, SETTINGS))[0]
    assert (first.name, first.step) == (name, pytest.approx(step, abs=200))
    assert first.tags[0] in changed


@pytest.mark.parametrize(
    "changed",
    [
        {},
        NO_ENTROPY,
        NO_CRITIC,
        {RETURN: FLAT} | NO_CRITIC,
        {"train/approx_kl": 0.15 * TIME**2},
        {"train/value_loss": from_half(1e-3, 100)},
        {"train/actor_loss": np.where(abs(TIME - 0.2) < 0.05, -1e6, -50)},
        {RETURN: np.full(POINTS, -200.0)} | NO_CRITIC,
        {RETURN: from_half(400, 20), "rollout/success_rate": from_half(0.8, 0.1)},
        {"Episode_Reward/alive": TERMS["Episode_Reward/reach"], "Episode_Reward/goal": from_half(2, 8)},
        {"Episode_Reward/torque": from_half(-5, -1), "Episode_Reward/goal": from_half(2, 8)},
    ],
)
def test_signs_that_sound_runs_show_give_no_finding(changed):
    assert names(SOUND | changed) == []


def test_a_critic_that_explains_nothing_counts_once_it_has_had_time():
    curves = {RETURN: np.tile(FLAT, 20), "train/explained_variance": np.tile(0.001 * NOISE, 20)}
    assert names(curves) == ["critic_not_learning"]
    assert names({tag: values[:900] for tag, values in curves.items()}) == []


@pytest.mark.parametrize(("loss", "weight"), [(0.3, 0.5), (125, 0.004)])
def test_the_value_weight_suits_the_size_of_the_loss(loss, weight):
    curves = SOUND | NO_CRITIC | {"train/value_loss": np.full(POINTS, loss)}
    assert rs.diagnose(run_of(curves, SETTINGS | {"vf_coef": 0}))[0].changes == {"vf_coef": weight}


def test_a_fork_of_a_converged_run_need_not_improve():
    converged = SOUND | NO_ENTROPY | NO_CRITIC | {RETURN: 490 + NOISE}
    assert names(converged, parent=Parent("other", 100)) == []


def test_dormant_units_count_only_in_a_run_that_does_not_learn():
    dormant = {"train/dormant_share": np.ones(POINTS)}
    assert names(dormant | {"episode/return": FLAT}, formats=("rollscope",)) == ["dormant_units"]
    assert names(dormant | {"episode/return": RISING}, formats=("rollscope",)) == []


def test_rsl_rl_tells_of_large_updates_by_its_learning_rate():
    curves = {"Train/mean_reward": FLAT, "Loss/learning_rate": from_half(1e-3, 1e-5)}
    (finding,) = rs.diagnose(run_of(curves, {"agent.algorithm.entropy_coef": 0.005}))
    assert (finding.name, finding.changes) == ("updates_too_large", {"agent.algorithm.entropy_coef": 0.025})


@pytest.mark.parametrize(
    ("curves", "hparams", "remedy"),
    [
        (SOUND | HIGH_KL, SETTINGS, "Lower learning_rate from 0.01 to 0.001 and set target_kl to 0.02."),
        (SOUND | HIGH_KL, SETTINGS | {"learning_rate": "linear", "target_kl": 0.03}, "Lower learning_rate."),
        (SOUND | HIGH_KL, {}, "Lower learning_rate, set target_kl and lower clip_range."),
        (
            {"charts/episodic_return": RISING, "losses/approx_kl": np.ones(POINTS)},
            {"learning_rate": "0.1", "clip_coef": "5", "gamma": "0.99", "ent_coef": "0"},
            "Lower learning_rate from 0.1 to 0.001 and lower clip_coef from 5 to 0.2.",
        ),
    ],
)
def test_the_remedy_has_the_stacks_own_names_and_the_runs_values(curves, hparams, remedy):
    assert rs.diagnose(run_of(curves, hparams))[0].remedy == remedy


@pytest.mark.parametrize("stack", [stack for stack in STACKS if stack.quantities], ids=lambda stack: stack.name)
def test_a_blow_up_is_found_in_every_stack_that_logs_a_value_loss(stack):
    tag = next(tag for tag, quantity in stack.quantities.items() if quantity is Quantity.VALUE_LOSS).replace("*", "")
    sign = stack.signs[0] if stack.signs else ()
    curves = dict.fromkeys([sign] if isinstance(sign, str) else sign, RISING) | {tag: from_half(1, 1e9)}
    assert names(curves, {}, formats=stack.formats) == ["critic_diverged"]
    assert stack.hparams


@pytest.mark.parametrize("values", [[1.0], [0.0] * 9, [1e308, -1e308] * 20, [np.nan] * 3])
def test_odd_curves_break_no_rule(values):
    tags = [*SOUND, *TERMS, "train/std", "train/actor_loss", "rollout/success_rate"]
    findings = rs.diagnose(run_of(dict.fromkeys(tags, values), {"gamma": "high", "ent_coef": [1]}))
    assert all(np.isfinite(finding.step) and finding.remedy for finding in findings)


def test_an_error_is_a_finding_and_one_about_nan_is_named_so():
    assert names(SOUND, status=Status.FAILED, error="OSError: disk full") == ["failed"]
    error = "loss/value became NaN at step 6,400"
    (finding,) = rs.diagnose(run_of(SOUND, status=Status.FAILED, error=error, formats=("rollscope",)))
    assert (finding.name, finding.step) == ("non_finite", 6400)


@pytest.mark.parametrize(
    ("fixed", "status", "verdict"),
    [
        (RISING, Status.FINISHED, "helped"),
        (FLAT + 1, Status.FINISHED, "unclear"),
        (FLAT - 15, Status.FINISHED, "worse"),
        (RISING, Status.FAILED, "worse"),
        (RISING, Status.RUNNING, "pending"),
    ],
)
def test_a_fix_is_judged_against_the_fork_that_differs_in_nothing_else(fixed, status, verdict):
    finding, parent = rs.diagnose(run_of(SOUND | HIGH_KL, SETTINGS))[0], Parent("run", 100)
    fix = run_of(SOUND | {RETURN: fixed}, SETTINGS | finding.changes, status=status, parent=parent)
    control = run_of(SOUND | HIGH_KL | {RETURN: FLAT}, SETTINGS, status=Status.FINISHED, parent=parent)
    others = run_of({}, SETTINGS | {"gamma": 0.5}, parent=parent), run_of({}, SETTINGS, parent=Parent("run", 200))
    assert find_trial(finding, [*others, fix]) is None
    assert find_trial(finding, [*others, control, fix]) == (fix, control)
    assert judge_fix(finding, fix, control).verdict == verdict


@pytest.mark.parametrize(("status", "verdict"), [(Status.FINISHED, "helped"), (Status.STOPPED, "unclear")])
def test_a_control_whose_episodes_all_end_at_once_is_compared_by_its_last_ones(status, verdict):
    finding, fix = rs.diagnose(run_of(SOUND | HIGH_KL, SETTINGS))[0], run_of(SOUND, status=Status.FINISHED)
    at_the_limit = Series.of(RETURN, np.repeat([3000, 6000], 8), np.full(16, -500.0), None, rs.StepUnit.ENV_STEP)
    assert judge_fix(finding, fix, replace(fix, series={RETURN: at_the_limit}, status=status)).verdict == verdict
