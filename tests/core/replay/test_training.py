"""Our trainer keeps every episode."""

import random
import shutil

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from safetensors.numpy import load_file
from stable_baselines3.common.atari_wrappers import ClipRewardEnv, EpisodicLifeEnv, FireResetEnv, NoopResetEnv

import rollscope as rs
from rollscope.core.base.progress import Progress
from rollscope.core.envs.tracked import TrackedEnv
from rollscope.core.envs.vector import TrainingEnvs
from rollscope.core.episodes.points import row_of_point
from rollscope.core.episodes.sources import EpisodeFinder
from rollscope.core.formats.episode_log.records import read_trace
from rollscope.core.formats.rollscope.signals_file import read_signals
from rollscope.core.policies.registry import saved_policy
from rollscope.core.policies.what_if import what_if
from rollscope.core.replay.replaying import replay_episode
from support.kept import keep_random_play, made
from support.releases import printed_json

FACTORY = "Rollscope/Factory-v0"
SMALL = {"hidden": [4], "n_envs": 3, "n_steps": 8, "n_epochs": 1, "batch_size": 24, "max_episode_steps": 5}
SMALL |= {"eval_every": 0, "eval_episodes": 1, "checkpoint_every": 24}


class Windy(gym.Wrapper):
    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation, reward + random.random(), *rest


def normalised():
    return wrappers.NormalizeReward(wrappers.NormalizeObservation(gym.make(FACTORY)))


def check_each_point_is_its_episode(run):
    table, series = EpisodeFinder().episodes(run, None, Progress()), run.series["episode/return"]
    rows = [row_of_point(run, table, "episode/return", position) for position in range(len(series))]
    assert sorted(rows) == list(range(table.logged))
    for row, step, value, superseded in zip(rows, series.steps, series.values, series.superseded, strict=True):
        kept = table.kept(row)
        trace, env = read_trace(kept.file, kept.offset), TrackedEnv(gym.make(FACTORY))
        assert (kept.step, kept.superseded) == (step, superseded)
        assert sum(frame.reward for frame in env.play(trace)) == pytest.approx(value)
        assert env.digest.value == trace.digest
    return table


@pytest.mark.slow
def test_each_point_is_its_episode_across_a_resume_and_in_a_fork(tmp_path):
    run = rs.train(FACTORY, "ppo", 48, 1, tmp_path / "run", **SMALL)
    before = printed_json("episodes", run.path)["episodes"]
    assert [each["index"] for each in before] == list(range(10))
    assert [(each["tag"], each["step"], each["length"], each["playable"]) for each in before[2:4]] == [
        ("train", 15, 5, True),
        ("train", 30, 5, True),
    ]
    fork = rs.fork(run.checkpoints[0], tmp_path / "fork", lr=0.1)
    assert check_each_point_is_its_episode(fork).logged == 6

    shutil.rmtree(run.checkpoints[-1].file)
    resumed = rs.resume(run.path)
    table = check_each_point_is_its_episode(resumed)
    assert (table.is_kept & table.superseded).sum() == 6
    assert printed_json("episodes", run.path)["episodes"] == before
    assert len(rs.episodes(resumed, superseded=True)) == 17


@pytest.mark.slow
def test_keeping_changes_nothing_that_is_learnt(tmp_path):
    runs = [rs.train(FACTORY, "ppo", 48, 1, tmp_path / str(on), keep_episodes=on, **SMALL) for on in (True, False)]
    kept, plain = ((run.checkpoints[-1].file / "model.safetensors") for run in runs)
    np.testing.assert_equal(load_file(kept), load_file(plain))
    assert [rs.episodes(run).table().playable.sum() for run in runs] == [10, 1]
    assert not runs[0].problems
    assert not runs[0].unread_files
    with pytest.raises(rs.InputError, match="kept neither"):
        rs.episodes(runs[1])[0].open()


@pytest.mark.slow
def test_a_replay_has_counters_and_the_nearest_checkpoints_values(tmp_path):
    run = rs.train(normalised, "ppo", 48, 1, tmp_path / "run", **SMALL)
    listed, table = rs.episodes(run)[4], rs.episodes(run).table()
    with pytest.raises(rs.InputError, match="environment function normalised"):
        listed.open()
    with listed.open(trust=True) as episode:
        signals = episode.signals
    assert signals.returns[-1] == pytest.approx(listed.episode_return)
    assert signals.details["counters"]
    assert signals.details["counters"] == {name: table[f"counters/{name}"][4] for name in signals.details["counters"]}
    assert signals.details["values_label"] == "from the checkpoint at step 24"
    assert (signals.values.shape, len(signals.action_probabilities)) == ((6,), 5)


@pytest.mark.slow
def test_a_what_if_branches_off_an_episode_that_had_no_seed(tmp_path):
    trained = rs.train(lambda: gym.make(FACTORY), "ppo", 24, 1, tmp_path / "run", **SMALL)
    rs.episodes(trained)[0].open(values=False).close()  # a lambda around a plain id needs no trust
    run, played = keep_random_play(made(FACTORY, 5), tmp_path / "log")
    table = EpisodeFinder().episodes(run, None, Progress())
    signals = read_signals(replay_episode(run, table.kept(2), values=False).signals_file)
    policy = saved_policy(trained.checkpoints[0].file, env=FACTORY)
    branch = read_signals(what_if(policy, signals, 3, {"": 0}).videos[0].signals_file)
    np.testing.assert_array_equal(branch.observations[""][:4], played[2][0][:4])


@pytest.mark.slow
def test_an_environment_that_does_not_repeat_says_so_and_is_filmed(tmp_path):
    run = rs.train(lambda: Windy(gym.make(FACTORY)), "ppo", 48, 1, tmp_path / "run", **SMALL)
    assert "does not repeat" in run.problems[0].message
    training = [each for each in rs.episodes(run) if each.tag == "train"]
    filmed = [each for each in training if each.playable]
    assert (len(training), len(filmed)) == (9, 2)
    evaluation = next(video for video in run.videos if video.tag == "eval")
    with filmed[0].open() as episode:
        assert episode.signals.returns[-1] == pytest.approx(filmed[0].episode_return)
        assert episode.frames[0].shape == (evaluation.height, evaluation.width, 3)
    with pytest.raises(rs.InputError, match="does not repeat"):
        training[0].open()


@pytest.mark.slow
def test_a_game_of_atari_is_kept_with_all_its_lives():
    def make():
        return ClipRewardEnv(
            FireResetEnv(EpisodicLifeEnv(NoopResetEnv(made("ALE/Breakout-v5", 10_000, obs_type="ram"))))
        )

    envs, ended = TrainingEnvs(make, 1, np.random.SeedSequence(0), traces=True), []
    while not (ended and ended[-1].outcome):
        ended += envs.step(np.array([1])).ended
    trace, again = ended[-1].trace, TrackedEnv(make())
    rewards = [frame.reward for frame in again.play(trace)][1:]
    assert len(ended) == 5
    assert (sum(rewards), len(rewards), again.digest.value) == (*ended[-1].outcome[:2], trace.digest)
