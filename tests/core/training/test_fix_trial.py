from dataclasses import replace

import pytest

import rollscope as rs
from rollscope.core.analysis.diagnosis.findings import Fault, Finding
from rollscope.core.analysis.diagnosis.fix_result import find_trial
from rollscope.core.training.fix_trial import can_try, plan_fix
from support.training_settings import QUICK
from support.troubled import run_of

pytestmark = pytest.mark.slow


def finding_at(run, step, **changes):
    return Finding(run, Fault.UPDATES_TOO_LARGE, step, rs.StepUnit.ENV_STEP, "", (), "Lower it.", changes)


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    env, settings = QUICK["ppo"]
    out = tmp_path_factory.mktemp("runs") / "parent"
    return rs.train(env, steps=384, out=out, checkpoint_every=128, eval_every=0, **settings)


@pytest.mark.parametrize(
    ("step", "changes", "start"),
    [(256, {"lr": 1e-5}, 128), (64, {"lr": 1e-5}, 0), (300, {"normalize_obs": False}, 0)],
)
def test_both_begin_before_the_trouble_and_the_control_repeats_its_parent(parent, tmp_path, step, changes, start):
    finding = finding_at(parent, step, **changes)
    result = rs.try_fix(finding, tmp_path)
    assert (result.fix.parent.step, result.control.parent.step) == (start, start)
    assert result.fix.hparams == parent.hparams | changes
    last = [run.series["loss/value"].values[-1] for run in (parent, result.control, result.fix)]
    assert last[0] == last[1] != last[2]
    assert find_trial(finding, [parent, result.control, result.fix]) == (result.fix, result.control)


def test_the_trainer_logs_what_the_rules_need(parent, tmp_path):
    env, settings = QUICK["dqn"]
    settings = settings | {"batch_size": 32, "normalize_reward": False}
    dqn = rs.train(env, "dqn", 200, out=tmp_path / "dqn", eval_every=0, **settings)
    assert set(dqn.series["train/largest_reward"].values) == {1}
    assert all(0 <= run.series["train/dormant_share"].values[-1] < 1 for run in (parent, dqn))


def test_a_zip_is_forked_with_its_own_names_and_a_late_start_is_said(tmp_path):
    from stable_baselines3 import PPO

    from support.sb3_models import small

    small(PPO, "CartPole-v1", n_steps=32, batch_size=32, n_epochs=1).learn(64).save(tmp_path / "sb3/model")
    finding = finding_at(rs.load(tmp_path / "sb3")[0], 32, learning_rate=1e-5, target_kl=0.02)
    with pytest.raises(rs.InputError, match="names its environment"):
        plan_fix(finding, steps=128)
    with pytest.warns(UserWarning, match="the trouble had begun"):
        result = rs.try_fix(finding, tmp_path, 128, env="CartPole-v1", trust=True)
    assert find_trial(finding, [result.control, result.fix]) == (result.fix, result.control)
    assert result.verdict == "unclear"


def test_what_cannot_be_tried_is_refused(parent):
    for finding in finding_at(run_of({}), 1, lr=1), replace(finding_at(parent, 1), changes={}):
        assert not can_try(finding)
        with pytest.raises(rs.InputError):
            rs.try_fix(finding)
