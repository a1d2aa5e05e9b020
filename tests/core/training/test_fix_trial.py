from dataclasses import replace

import pytest

import rollscope as rs
from rollscope.core.analysis.diagnosis.findings import Fault, Finding
from rollscope.core.analysis.diagnosis.fix_result import find_trial
from rollscope.core.formats.rollscope.run_file import read_run_file
from rollscope.core.sb3_fork.command_line import repeating_words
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


def test_a_fault_that_builds_up_is_forked_from_half_way(parent):
    finding = finding_at(parent, 300, lr=1e-5)
    assert [plan_fix(it).fix.parent.step for it in (finding, replace(finding, name=Fault.Q_DIVERGED))] == [256, 128]


@pytest.mark.parametrize(
    ("algorithm", "settings"),
    [
        ("PPO", {"n_steps": 32, "batch_size": 32, "n_epochs": 1}),
        ("DQN", {"learning_starts": 16, "buffer_size": 100, "target_update_interval": 16}),
    ],
)
def test_with_only_a_final_zip_both_start_over_and_the_control_repeats_its_parent(tmp_path, algorithm, settings):
    import stable_baselines3
    import torch

    from support.sb3_models import small

    kind = getattr(stable_baselines3, algorithm)
    model = small(kind, "CartPole-v1", **settings).learn(64)
    (tmp_path / "sb3").mkdir()
    model.save(tmp_path / "sb3/model")
    finding = finding_at(rs.load(tmp_path / "sb3")[0], 32, learning_rate=1e-5)
    with pytest.raises(rs.InputError, match="names its environment"):
        plan_fix(finding)
    result = rs.try_fix(finding, tmp_path, env="CartPole-v1", trust=True)
    assert find_trial(finding, [result.control, result.fix]) == (result.fix, result.control)
    assert (result.fix.parent.step, result.verdict) == (0, "unclear")
    with pytest.raises(rs.InputError, match="new weights"):
        repeating_words(result.fix.path, read_run_file(result.fix.path).recipe, tmp_path)
    ends = [kind.load(next(run.path.rglob("*_64_steps.zip"))) for run in (result.control, result.fix)]
    parent, control, fix = (torch.nn.utils.parameters_to_vector(it.policy.parameters()) for it in (model, *ends))
    assert torch.equal(parent, control)
    assert not torch.equal(parent, fix)


def test_what_cannot_be_tried_is_refused(parent):
    for finding in finding_at(run_of({}), 1, lr=1), replace(finding_at(parent, 1), changes={}):
        assert not can_try(finding)
        with pytest.raises(rs.InputError):
            rs.try_fix(finding)
