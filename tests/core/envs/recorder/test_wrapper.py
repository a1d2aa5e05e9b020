import copy
import errno
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.vector import AutoresetMode

import rollscope as rs
from rollscope.core.formats.episode_log.writing import EpisodeLogWriter
from support.recorded import all_repeat, listed, play


def test_a_folder_opens_as_a_run_whose_episodes_replay(tmp_path):
    played = play(rs.EpisodeRecorder(gym.make("CartPole-v1"), tmp_path), 5)  # and is never closed
    (run,) = rs.load(tmp_path)
    assert listed(run) == played
    assert list(run.series["episode/return"].steps) == [step for step, _, _ in played]
    assert not run.problems
    assert not run.unread_files
    with rs.episodes(run)[3].open() as episode:
        assert len(episode.frames) == played[3][1] + 1


def vector_episodes(envs, mode, steps=70):
    envs.action_space.seed(0)
    seen, played, lengths = [envs.reset(seed=0)[0]], [], np.zeros(envs.num_envs, int)
    over = np.zeros(envs.num_envs, bool)
    for step in range(1, steps):
        lengths += ~over if mode is AutoresetMode.NEXT_STEP else 1
        observations, _, terminated, truncated, _ = envs.step(envs.action_space.sample())
        seen.append(observations)
        over = terminated | truncated
        played += [(step * envs.num_envs, length, length) for length in lengths[over]]
        lengths[over] = 0
        if mode is AutoresetMode.DISABLED and over.any():
            envs.reset(options={"reset_mask": over})
    envs.close()
    return np.array(seen), played


@pytest.mark.parametrize(
    ("kind", "mode"),
    [*((kind, mode) for kind in ("sync", "async") for mode in AutoresetMode), (None, AutoresetMode.NEXT_STEP)],
)
def test_a_vector_in_any_mode_is_recorded_and_unchanged(tmp_path, kind, mode):
    def make():
        envs = gym.make_vec("CartPole-v1", 3, kind, kind and {"autoreset_mode": mode}, max_episode_steps=20)
        return wrappers.vector.TransformReward(envs, np.negative)

    seen, played = vector_episodes(make(), mode)
    assert np.array_equal(vector_episodes(rs.EpisodeRecorder(make(), tmp_path), mode)[0], seen)
    (run,) = rs.load(tmp_path)
    assert listed(run) == played
    assert all_repeat(run)


def stacked(env, layers, place, folder):
    for layer in [*layers[:place], lambda env: rs.EpisodeRecorder(env, folder), *layers[place:]]:
        env = layer(env)
    return env


@pytest.mark.parametrize("place", [0, 2, 4, 7])
def test_anywhere_in_cleanrls_continuous_stack_it_keeps_true_returns(tmp_path, place):
    layers = [
        wrappers.FlattenObservation,
        wrappers.RecordEpisodeStatistics,
        wrappers.ClipAction,
        wrappers.NormalizeObservation,
        lambda env: wrappers.TransformObservation(env, lambda seen: np.clip(seen, -10, 10), env.observation_space),
        wrappers.NormalizeReward,
        lambda env: wrappers.TransformReward(env, lambda reward: np.clip(reward, -10, 10)),
    ]
    env = stacked(gym.make("Pendulum-v1", max_episode_steps=30, g=3.0), layers, place, tmp_path)
    play(env, 3)
    (run,) = rs.load(tmp_path)
    assert [each[2] for each in listed(run)] == pytest.approx(list(env.get_wrapper_attr("return_queue")))
    assert all_repeat(run)


@pytest.mark.slow
def test_around_the_atari_stack_it_keeps_whole_games(tmp_path):
    import ale_py  # noqa: F401
    from stable_baselines3.common import atari_wrappers as atari
    from stable_baselines3.common.monitor import Monitor

    layers = [Monitor, atari.NoopResetEnv, atari.MaxAndSkipEnv, atari.EpisodicLifeEnv, atari.FireResetEnv]
    env = stacked(gym.make("BreakoutNoFrameskip-v4"), [*layers, atari.ClipRewardEnv], 6, tmp_path)
    play(env, 10)  # lives
    (run,) = rs.load(tmp_path)
    games = list(zip(env.get_wrapper_attr("episode_lengths"), env.get_wrapper_attr("episode_returns"), strict=True))
    assert len(games) == 2
    assert [each[1:] for each in listed(run)] == games
    assert all_repeat(run)


def test_episodes_that_an_outer_limit_ends_are_listed(tmp_path):
    env = wrappers.TimeLimit(rs.EpisodeRecorder(gym.make("Pendulum-v1"), tmp_path), 10)
    played = play(env, 3)
    env.close()
    # From Python 3.12, `sum` rounds its own floats more exactly than numpy's.
    np.testing.assert_allclose(listed(rs.load(tmp_path)[0]), played, rtol=1e-14)


def test_recorders_that_follow_one_another_count_on(tmp_path):
    first = play(rs.EpisodeRecorder(gym.make("CartPole-v1"), tmp_path), 2)
    second = play(rs.EpisodeRecorder(gym.make("CartPole-v1"), tmp_path), 2, seed=1)
    assert listed(rs.load(tmp_path)[0]) == first + [(step + first[-1][0], *rest) for step, *rest in second]


def test_a_loop_that_resumes_from_an_earlier_step_supersedes(tmp_path):
    for first_step in 0, 20:
        play(rs.EpisodeRecorder(gym.make("Pendulum-v1", max_episode_steps=10), tmp_path, first_step=first_step), 4)
    (run,) = rs.load(tmp_path)
    assert [step for step, _, _ in listed(run)] == [10, 20, 30, 40, 50, 60]
    assert len(rs.episodes(run, superseded=True)) == 8


def test_a_planners_copy_records_nothing_and_the_spec_stays(tmp_path):
    env = pickle.loads(pickle.dumps(rs.EpisodeRecorder(gym.make("CartPole-v1"), tmp_path)))
    assert env.spec == gym.make("CartPole-v1").spec
    played = play(env, 2)
    play(copy.deepcopy(env), 2)
    assert listed(rs.load(tmp_path)[0]) == played


def test_a_full_disk_warns_once_and_keeps_what_was_written(tmp_path, monkeypatch, caplog):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    env = rs.EpisodeRecorder(gym.make("CartPole-v1"), tmp_path)
    played = play(env, 2)
    monkeypatch.setattr(EpisodeLogWriter, "_write", refuse)
    assert play(env, 3) == play(gym.make("CartPole-v1"), 3)
    env.close()
    assert ["No space left" in message for message in caplog.messages] == [True]
    assert listed(rs.load(tmp_path)[0]) == played


def test_a_folder_that_cannot_be_made_only_warns(tmp_path, caplog):
    (tmp_path / "file").touch()
    assert len(play(rs.EpisodeRecorder(gym.make("CartPole-v1"), tmp_path / "file"), 2)) == 2
    assert ["stopped recording" in message for message in caplog.messages] == [True]


def test_a_reward_that_is_no_number_only_warns(tmp_path, caplog):
    env = wrappers.TransformReward(gym.make("CartPole-v1"), lambda reward: np.array([reward, 0]))
    assert len(play(rs.EpisodeRecorder(env, tmp_path), 2)) == 2
    assert ["stopped recording" in message for message in caplog.messages] == [True]


ON_A_CLUSTER = """
import sys
import gymnasium as gym
env = gym.make_vec("CartPole-v1", 2, "sync")
allowed = {*sys.stdlib_module_names, *sys.modules, "rollscope", "cloudpickle"}

class Refusing:
    def find_spec(self, name, path, target=None):
        if name.partition(".")[0] not in allowed:
            raise ImportError(name)

sys.meta_path.insert(0, Refusing())
import rollscope as rs
env = rs.EpisodeRecorder(env, sys.argv[1])
env.reset(seed=0)
for _ in range(100):
    env.step(env.action_space.sample())
"""


def test_it_imports_only_what_gymnasium_does(tmp_path):
    done = subprocess.run([sys.executable, "-c", ON_A_CLUSTER, tmp_path], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    assert all_repeat(rs.load(tmp_path)[0])
