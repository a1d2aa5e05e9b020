import json
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from stable_baselines3.common.atari_wrappers import ClipRewardEnv, EpisodicLifeEnv, FireResetEnv
from stable_baselines3.common.monitor import Monitor

import rollscope as rs
from rollscope.core.envs.tracked import TrackedEnv
from rollscope.core.envs.true_episodes import with_true_rewards
from rollscope.core.training.algorithms.policies import load_policy
from support.points import only_run

QUICK = {"n_envs": 1, "n_steps": 32, "n_epochs": 1, "eval_every": 0, "eval_episodes": 2, "hidden": [4]}


class Game(gym.Env):
    """Three lives of four steps, at five points a step."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (2,))

    def __init__(self, action_space=None):
        self.action_space, self.actions = action_space or gym.spaces.Discrete(2), []
        self.ale = SimpleNamespace(lives=lambda: 3 - self.steps // 4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self._observation(), {}

    def step(self, action):
        self.steps += 1
        self.actions.append(action)
        info = {"reward_alive": 1.0, "reward_so_far": 5.0 * self.steps}
        return self._observation(), 5.0, self.steps == 12, False, info

    def _observation(self):
        return np.array([self.steps, self.np_random.random()], np.float32)


class Bonus(gym.RewardWrapper):
    def reward(self, reward):
        return reward + 1


class OwnSkip(gym.Wrapper):
    def step(self, action):
        first = self.env.step(action)[1]
        observation, second, *rest = self.env.step(action)
        return observation, first + second, *rest


def tenth(env):
    return wrappers.TransformReward(env, lambda reward: reward / 10)


def with_lives(recorder=wrappers.RecordEpisodeStatistics):
    return ClipRewardEnv(EpisodicLifeEnv(recorder(Game())))


def logged(folder, tag):
    return set(only_run(folder).series[tag].values.tolist())


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (with_lives, 60),
        (lambda: with_lives(Monitor), 60),
        (lambda: with_lives(lambda env: env), 60),
        (lambda: tenth(Game()), 60),
        (lambda: Bonus(Monitor(Game())), 60),
        (lambda: Bonus(Game()), 72),
        (lambda: tenth(Bonus(Game())), 72),
        (lambda: Bonus(tenth(Game())), 18),
        (lambda: Monitor(tenth(Game())), 6),
        (lambda: wrappers.TransformReward(Game(), lambda reward: -reward), -60),
        (lambda: wrappers.TimeLimit(tenth(Monitor(Game())), 3), 15),
    ],
)
def test_training_and_evaluation_give_the_tasks_return(tmp_path, make, expected):
    rs.train(make, steps=32, out=tmp_path, **QUICK)
    assert logged(tmp_path, "episode/return") == logged(tmp_path, "eval/return") == {expected}


def test_a_game_repeats_though_the_one_before_ended_while_a_life_was_started():
    def make():
        game = Game(gym.spaces.Discrete(3))
        game.get_action_meanings = lambda: ["NOOP", "FIRE", "UP"]
        return FireResetEnv(EpisodicLifeEnv(wrappers.TimeLimit(game, 6)))

    ended, other = [], TrackedEnv(make())
    env = TrackedEnv(make(), on_end=ended.append)
    env.reset()
    while len(ended) < 3:
        env.step_on(0)
    for episode in ended:
        assert sum(frame.reward for frame in other.play(episode.trace)) == episode.outcome.episode_return
        assert other.digest.value == episode.trace.digest


def test_a_run_resumes_exactly_in_a_later_life(tmp_path):
    def outcome(folder):
        rows = [json.loads(line) for line in (folder / "episodes.jsonl").read_text().splitlines()]
        weights = (max(folder.glob("checkpoint_*")) / "model.safetensors").read_bytes()
        return [(row["step"], row["return"], row["length"], row["counters"]) for row in rows], weights

    settings = QUICK | {"n_steps": 18}
    rs.train(with_lives, steps=36, out=tmp_path / "whole", **settings)
    rs.train(with_lives, steps=18, out=tmp_path / "parts", **settings)
    rs.resume(tmp_path / "parts", steps=36, env=with_lives)
    assert outcome(tmp_path / "parts") == outcome(tmp_path / "whole")


def test_a_wrapper_that_really_ends_the_episode_keeps_its_last_observation():
    class EndsEarly(gym.Wrapper):
        def step(self, action):
            observation, reward, _, truncated, info = self.env.step(action)
            return observation, reward, True, truncated, info

    env = with_true_rewards(EndsEarly(Monitor(Game())))
    env.reset(seed=0)
    observation, reward, terminated, *_ = env.step(0)
    assert (observation[0], reward, terminated) == (1, 5, True)


@pytest.mark.parametrize("skip", [lambda env: wrappers.MaxAndSkipObservation(env, 4), OwnSkip])
def test_reward_terms_are_whole_under_a_frame_skip(tmp_path, skip):
    rs.train(lambda: skip(Game()), steps=32, out=tmp_path, **QUICK)
    assert (logged(tmp_path, "counters/reward_alive"), logged(tmp_path, "counters/reward_so_far")) == ({12}, {60})


def test_clip_action_changes_neither_what_ppo_does_nor_what_it_plays(tmp_path):
    def actions(wrap, folder):
        games = []

        def make():
            games.append(Game(gym.spaces.Box(10, 20, (1,))))
            return wrap(games[-1])

        rs.train(make, steps=64, out=folder, normalize_obs=False, normalize_reward=False, log_std_init=0, **QUICK)
        env = make()
        played = load_policy(max(folder.glob("checkpoint_*")), env).decide(env.reset(seed=0)[0]).action
        return np.ravel([*next(game.actions for game in games if game.actions), played]).tolist()

    plain = actions(lambda env: env, tmp_path / "plain")
    assert 13 < np.mean(plain) < 17
    assert (
        actions(lambda env: wrappers.NormalizeReward(wrappers.ClipAction(env), epsilon=1), tmp_path / "a")[:32]
        == plain[:32]
    )
    assert actions(wrappers.ClipAction, tmp_path / "clipped") == plain
