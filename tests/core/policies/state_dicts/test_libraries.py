"""Checkpoints that rsl_rl, skrl and RLlib wrote, against what those libraries made of the same observations."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import rollscope
from rollscope.core.base.errors import InputError
from rollscope.core.formats.rollscope.signals_file import read_signals
from rollscope.core.policies.probing import predict_on_episode, saliency
from rollscope.core.policies.registry import playable_checkpoints, saved_policy
from rollscope.core.policies.rollouts import roll_out
from rollscope.core.policies.what_if import what_if

FIXTURES = Path(__file__).parents[3] / "fixtures/policies"
MADE = sorted(file.parent.relative_to(FIXTURES).as_posix() for file in FIXTURES.glob("*/*/inference.npz"))


def policy_in(folder):
    size = np.load(folder / "inference.npz")["observations"].shape[1]
    return saved_policy(next(folder.rglob("*.pt"), folder), env={3: "Pendulum-v1", 4: "CartPole-v1"}[size])


def assert_same_as_the_library(policy, folder, with_values=True):
    policy.check_can_run()
    agent, expected = policy.agent([]), np.load(folder / "inference.npz")
    actions, values, *_ = zip(*map(agent.decide, expected["observations"]), strict=True)
    np.testing.assert_allclose(actions, expected["actions"], atol=1e-5)
    if with_values and "values" in expected:
        np.testing.assert_allclose(values, expected["values"], atol=1e-5, rtol=1e-5)


def copy_of(name, tmp_path):
    return shutil.copytree(FIXTURES / name, tmp_path / "a/b/run")


@pytest.mark.slow
@pytest.mark.parametrize("name", MADE)
def test_actions_and_values_are_the_librarys_own_and_need_no_trust(name):
    policy = policy_in(FIXTURES / name)
    assert (policy.outside_code(), policy.mismatches, policy.questions) == ([], [], ())
    assert_same_as_the_library(policy, FIXTURES / name)


@pytest.mark.parametrize(
    ("name", "answers"),
    [("rsl_rl/v2", {"activation": "tanh"}), ("skrl/v1-shared", {"activation": "elu", "outputs": "actions"})],
)
def test_without_its_config_the_activation_is_asked_for(tmp_path, name, answers):
    shutil.rmtree((folder := copy_of(name, tmp_path)) / "params")
    policy = policy_in(folder)
    with pytest.raises(InputError, match=r"does not say its activation \(--activation"):
        roll_out(policy)
    assert_same_as_the_library(policy.with_answers(answers), folder, with_values=False)


def test_genesis_keeps_the_activation_in_a_pickle(tmp_path):
    shutil.rmtree((folder := copy_of("rsl_rl/v2", tmp_path)) / "params")
    (folder / "cfgs.pkl").write_bytes(pickle.dumps([{}, {}, {}, {}, {"policy": {"activation": "tanh"}}]))
    assert_same_as_the_library(policy_in(folder), folder)


def test_rsl_rl_is_refused_where_it_is_recurrent_or_its_distribution_is_unknown(tmp_path):
    shutil.rmtree((folder := copy_of("rsl_rl/v6-heteroscedastic", tmp_path)) / "params")
    with pytest.raises(InputError, match=r"no config names its actions' distribution.*--policy"):
        policy_in(folder)
    saved = torch.load(file := folder / "model_1.pt")
    saved["actor_state_dict"]["rnn.rnn.weight_ih_l0"] = torch.zeros(4, 3)
    torch.save(saved, file)
    with pytest.raises(InputError, match="is recurrent"):
        policy_in(folder)


def test_rllib_names_its_environment_and_is_refused_without_its_filter(tmp_path):
    shutil.rmtree((folder := copy_of("rllib/ppo-filtered", tmp_path)) / "env_runner")
    policy = saved_policy(folder)
    assert policy.env == "CartPole-v1"
    with pytest.raises(InputError, match=r"its own env_to_module_connector.*--inexact"):
        roll_out(policy)


@pytest.mark.slow
def test_an_environment_that_does_not_fit_is_refused():
    with pytest.raises(InputError, match="takes 3 numbers, and CartPole-v1 gives 4"):
        roll_out(saved_policy(FIXTURES / "rsl_rl/v6/model_1.pt", env="CartPole-v1"))


def test_the_window_is_offered_them():
    (run,) = rollscope.load(FIXTURES.parent / "rsl_rl/logs/v6/first")
    (checkpoint,) = playable_checkpoints(run)
    assert saved_policy(checkpoint.file, run).summary == "rsl_rl's policy: 1 → 4 → 1, ELU"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["rsl_rl/v6", "skrl/v2-discrete", "rllib/ppo-continuous"])
def test_every_question_is_answered(name):
    policy = policy_in(FIXTURES / name).with_wrappers(["TimeLimit(5)"], typed=True)
    greedy, sampled, again = (
        read_signals(roll_out(policy, seed=1, greedy=each).videos[0].signals_file) for each in (True, False, False)
    )
    assert np.array_equal(sampled.actions[""], again.actions[""])
    assert not np.array_equal(sampled.actions[""], greedy.actions[""])
    assert np.array_equal(predict_on_episode(policy, greedy).actions[""], greedy.actions[""])
    assert all(each.vectors[""].any() for each in map(saliency(policy, greedy).get, ("action", "value")))
    branch = read_signals(what_if(policy, greedy, 2, {"": 1}).videos[0].signals_file)
    assert branch.actions[""][2] == 1
