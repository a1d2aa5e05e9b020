"""A fork learns only from the steps of the environment that it has."""

import random
from functools import partial
from types import FunctionType

import gymnasium as gym
import numpy as np
import pytest

import rollscope as rs
from rollscope.core.formats.rollscope.run_file import read_run_file
from rollscope.core.training.checkpoints.replay_files import SavedBuffer
from support.trainables import final_weights

QUICK = {"hidden": [4], "learning_starts": 20, "train_every": 10, "batch_size": 4, "eval_every": 0, "eval_episodes": 1}


class Paying(gym.Env):
    """Its episodes end just as a checkpoint is saved, so none is under way."""

    observation_space = gym.spaces.Box(0, 10, (1,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self, pay=lambda: 1.0):
        self.pay = pay

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.time += 1
        return np.full(1, self.time, np.float32), self.pay(), self.time == 10, False, {}


def plain():
    return Paying()


def generous():
    return Paying(lambda: 5.0)


def namesake(function):
    """As if another module had a `plain` of its own."""
    copy = FunctionType(function.__code__, function.__globals__)
    copy.__qualname__, copy.__module__ = "plain", "elsewhere"
    return copy


def paying(reward):
    return lambda: Paying(lambda: reward)


def lake(end):
    """Its end makes no difference within a few steps."""
    return partial(gym.make, "FrozenLake-v1", desc=["SFFFFFFFFFFFFFFFFFFFFFFF" + end], max_episode_steps=5)


@pytest.mark.parametrize(
    ("first", "second", "held"),
    [
        (plain, generous, 40),
        (paying(1.0), paying(5.0), 40),
        (lake(end="G"), lake(end="H"), 40),
        (plain, namesake(generous), 40),
        (plain, namesake(plain), 80),
        (plain, plain, 80),
        (paying(1.0), paying(1.0), 80),
        (partial(Paying, random.random), partial(Paying, random.random), 80),
    ],
    ids=[
        "other function",
        "other closure",
        "other arguments",
        "namesake",
        "moved",
        "same function",
        "same closure",
        "does not repeat",
    ],
)
def test_a_fork_keeps_the_transitions_of_the_same_environment_only(tmp_path, first, second, held):
    parent = rs.train(first, "dqn", 40, out=tmp_path / "parent", checkpoint_every=0, **QUICK)
    fork = rs.fork(parent.checkpoints[-1], tmp_path / "fork", 80, env=second)
    assert SavedBuffer.read(fork.checkpoints[-1].file).held == held
    assert any("another environment" in note for note in read_run_file(fork.path).notes) == (held == 40)


def test_closures_are_told_apart_under_another_time_limit_too(tmp_path):
    parent = rs.train(paying(1.0), "dqn", 40, out=tmp_path / "parent", checkpoint_every=0, **QUICK)
    for reward, held in (1.0, 80), (5.0, 40):
        fork = rs.fork(parent.checkpoints[-1], None, 80, env=paying(reward), max_episode_steps=3)
        assert SavedBuffer.read(fork.checkpoints[-1].file).held == held


def test_a_fork_is_stored_and_resumed_with_its_own_function(tmp_path):
    parent = rs.train(plain, "dqn", 40, out=tmp_path / "parent", checkpoint_every=0, **QUICK)
    fork = rs.resume(rs.fork(parent.checkpoints[-1], tmp_path / "fork", 80, env=generous), 120, trust=True)
    assert fork.hparams["env"] == "generous"
    assert set(fork.series["episode/return"].values) == {50}
    assert SavedBuffer.read(fork.checkpoints[-1].file).held == 80


def test_telling_closures_apart_leaves_a_fork_exact(tmp_path):
    def make():
        return gym.wrappers.NormalizeObservation(gym.make("CartPole-v1"))

    parent = rs.train(make, "dqn", 80, out=tmp_path / "parent", checkpoint_every=40, **QUICK)
    assert final_weights(rs.fork(parent.checkpoints[0], tmp_path / "fork", env=make).path) == final_weights(parent.path)
