"""Environments under Gymnasium's own time limits and normalisers."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import ClipReward, NormalizeObservation, NormalizeReward, TimeLimit, TransformReward

import rollscope as rs
from rollscope.core.base.errors import InputError
from rollscope.core.envs import limits
from rollscope.core.envs.making import make_env
from rollscope.core.formats.rollscope.signals_file import read_signals, write_signals
from rollscope.core.training.algorithms.episodes import observation_spool
from rollscope.core.training.algorithms.episodes.playing import LiveEpisode
from rollscope.core.training.algorithms.policies import load_policy
from rollscope.core.training.algorithms.state_files import POLICY_FILE, read_state, write_state
from rollscope.core.training.checkpoints.replay_files import TRAINER_FILE
from support.learners import learner, saved, train_to, weights
from support.releases import printed_json
from support.toy_envs import Guess, Ladder


class Endless(Guess):
    def step(self, action):
        return self.shown, 1.0, False, False, {}


class Distant(gym.Env):
    """Shows numbers around 100, and pays 3 for each of its 7 steps."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (2,))
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self._show(), {}

    def step(self, action):
        self.steps += 1
        return self._show(), 3.0, self.steps == 7, False, {}

    def _show(self):
        self.shown = self.np_random.normal(100, 5, 2).astype(np.float32)
        return self.shown


def normalized(unused=0):
    """As CleanRL wraps MuJoCo."""
    return TransformReward(NormalizeReward(NormalizeObservation(Distant())), lambda reward: np.clip(reward, -10, 10))


def test_evaluation_runs_to_the_limit_of_a_wrapper(monkeypatch):
    monkeypatch.setattr(limits, "LONGEST_EPISODE", 20)
    with learner("dqn", lambda: TimeLimit(Endless(), 33), eval_episodes=2) as dqn:
        dqn.finish()
        assert dqn.reporter.scalars["eval/length"] == [(0, 33)]


@pytest.mark.parametrize(("name", "steps"), [("ALE/Pong-v5", 27_000), ("PongNoFrameskip-v4", 108_000)])
def test_ataris_limit_is_its_frames(name, steps):
    pytest.importorskip("ale_py")
    with make_env(name) as env:
        assert limits.step_limit(env) == steps


def test_an_environment_that_counts_its_own_steps_is_not_cut_short():
    env = Endless()
    for env.max_steps, limit in ((9000, 9000), (10, 5000)):
        assert limits.step_limit(gym.Wrapper(env)) == limit


def test_a_run_says_so_when_an_evaluation_was_cut_off(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LONGEST_EPISODE", 3)
    (problem,) = rs.train(Endless, "dqn", 4, out=tmp_path, eval_every=0, eval_episodes=1).problems
    assert "cut off after 3 steps" in problem.message


def test_observations_too_many_for_memory_are_all_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(observation_spool, "MOST_BYTES_IN_MEMORY", 10)
    with learner("dqn", Ladder) as dqn:
        signals = LiveEpisode(Ladder(), dqn.policy, 0).play()
    assert isinstance(signals.observations[""], np.memmap)
    write_signals(tmp_path / "episode.npz", signals)
    assert read_signals(tmp_path / "episode.npz").observations[""].tolist() == [[0], [1], [2], [3], [4], [5]]


@pytest.mark.parametrize("env", [normalized, lambda: ClipReward(Distant(), -1, 1)], ids=["normalized", "clipped"])
def test_returns_are_the_true_ones_and_the_learner_gets_the_scaled_rewards(env):
    with learner("dqn", env, eval_episodes=2) as dqn:
        dqn.reporter.keeps_videos = True
        train_to(dqn, 100)
        dqn.finish()
        assert {row[1] for row in dqn.reporter.episodes} == {21}
        assert dqn.reporter.scalars["eval/return"] == [(100, 21)]
        signals = dqn.reporter.videos[0][3]
        assert (signals.rewards.tolist(), signals.details["values_are_scaled"]) == ([3] * 7, True)
        assert 3 not in dqn._buffer.sample(50, np.random.default_rng(0))["rewards"]


def raw_observations(seed):
    env = Distant()
    return np.array([env.reset(seed=seed)[0], *(env.step(0)[0] for _ in range(7))])


def test_evaluation_and_rollouts_see_through_the_trainings_frozen_statistics(tmp_path):
    seen = []

    class Watched(Distant):
        def _show(self):
            seen.append(super()._show())
            return seen[-1]

    with learner("ppo", lambda: NormalizeObservation(Watched()), keep_episodes=False) as ppo:
        ppo.reporter.keeps_videos = True
        train_to(ppo, 200)
        mean, spread = np.mean(seen, axis=0), np.std(seen, axis=0)
        ppo.finish()
        evaluated = ppo.reporter.videos[0][3]
        policy = load_policy(saved(ppo, tmp_path / "c"))
    expected = (raw_observations(evaluated.seed) - mean) / spread
    np.testing.assert_allclose(evaluated.observations[""], expected, atol=2e-3)
    env = policy.playing_env(normalized())
    for _ in range(2):
        played = LiveEpisode(env, policy, evaluated.seed).play()
        assert played.observations[""].tolist() == evaluated.observations[""].tolist()
    with pytest.raises(InputError, match=r"trained under a NormalizeObservation .* has no NormalizeObservation"):
        policy.playing_env(Distant())


def test_a_rollout_repeats_the_evaluation_under_normalisers(tmp_path):
    run = rs.train(normalized, "dqn", 30, out=tmp_path / "run", eval_every=0, eval_episodes=1)
    evaluated = read_signals(run.videos[-1].signals_file)
    printed_json("rollout", run.checkpoints[-1].file, "--trust", "--seed", evaluated.seed, "--out", tmp_path / "out")
    played = read_signals(tmp_path / "out/episode-000.npz")
    assert played.observations[""].tolist() == evaluated.observations[""].tolist()
    assert played.returns[-1] == 21


@pytest.fixture
def parent(tmp_path):
    """A checkpoint at step 100, and the weights and episodes that followed."""
    with learner("ppo", normalized) as ppo:
        train_to(ppo, 100)
        checkpoint = saved(ppo, tmp_path / "c")
        ppo.reporter.episodes.clear()
        train_to(ppo, 200)
        return checkpoint, weights(ppo), ppo.reporter.episodes


def test_training_under_normalisers_goes_on_bit_for_bit(parent):
    checkpoint, *expected = parent
    with learner("ppo", normalized, restore=checkpoint) as ppo:
        train_to(ppo, 200)
        assert [weights(ppo), ppo.reporter.episodes] == expected
        assert not ppo.reporter.inexact


@pytest.mark.parametrize("change", [{"n_envs": 5}, {"env_kwargs": {"unused": 1}}], ids=str)
def test_new_episodes_of_a_fork_begin_with_the_parents_statistics(parent, change):
    with learner("ppo", normalized, restore=parent[0], **change) as ppo:
        for env in ppo.envs._envs:
            assert env.get_wrapper_attr("obs_rms").count > 50
            np.testing.assert_allclose(env.observation, (env.unwrapped.shown - 100) / 5, atol=0.8)


def test_a_stored_checkpoint_that_lacks_the_statistics_says_so(parent):
    checkpoint = parent[0]
    policy, trainer = read_state(checkpoint / POLICY_FILE), read_state(checkpoint / TRAINER_FILE)
    del policy["env_statistics"]
    for episode in trainer["envs"]["episodes"]:
        del episode["statistics"], episode["first_statistics"]
    write_state(checkpoint / POLICY_FILE, policy)
    write_state(checkpoint / TRAINER_FILE, trainer)
    assert [len(load_policy(checkpoint).env_warnings(env)) for env in (normalized(), Distant())] == [1, 0]
    with learner("ppo", normalized, restore=checkpoint) as ppo:
        assert "does not hold the statistics" in ppo.reporter.inexact[-1]
