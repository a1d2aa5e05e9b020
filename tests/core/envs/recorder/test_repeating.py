import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

import rollscope as rs
from rollscope.core.runs.kept import DOES_NOT_REPEAT
from support.recorded import Dice, play


def test_global_randomness_is_found_out_and_real_frames_are_kept(tmp_path, caplog):
    np.random.seed(0)
    alone = play(Dice(), 9)
    np.random.seed(0)
    assert play(rs.EpisodeRecorder(Dice(), tmp_path), 9) == alone
    assert [DOES_NOT_REPEAT in message for message in caplog.messages] == [True]

    (run,) = rs.load(tmp_path)
    episodes = rs.episodes(run)
    assert [DOES_NOT_REPEAT in problem.message for problem in run.problems] == [True]
    assert len(episodes) == 9
    assert [each.index for each in episodes if each.playable] == [1, 3, 7]
    with episodes[3].open() as episode:
        assert sum(int(frame[0, 0, 0]) for frame in list(episode.frames)[1:]) == episodes[3].episode_return
    assert not run.unread_files


def test_workers_keep_real_frames_where_the_recorder_is_told_to(tmp_path):
    envs = rs.EpisodeRecorder(gym.vector.AsyncVectorEnv([Dice, Dice]), tmp_path, repeats=False)
    envs.reset()
    for _ in range(12):
        envs.step(envs.action_space.sample())
    envs.close()
    assert [each.playable for each in rs.episodes(rs.load(tmp_path)[0])] == [False, False, True, False]


def test_a_wrapper_that_changes_the_physics_is_found_out(tmp_path, caplog):
    class Windy(gym.Wrapper):
        def reset(self, *, seed=None, options=None):
            self.unwrapped.gravity = 9.8 if seed is not None else 5.0
            return self.env.reset(seed=seed, options=options)

    env = gym.make("CartPole-v1")
    env.unwrapped.metadata = {"render_modes": []}
    play(rs.EpisodeRecorder(Windy(env), tmp_path), 4)
    assert ['render_mode="rgb_array"' in message for message in caplog.messages] == [True]
    assert not any(each.playable for each in rs.episodes(rs.load(tmp_path)[0]))


OWN_CODE = """
import gymnasium as gym

class Walk(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(9), gym.spaces.Discrete(2)

    def __init__(self, pay=1):
        self.pay = pay

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        place = int(self.np_random.integers(9))
        return place, place + self.pay * action, place > 6, False, {}
"""


def test_the_users_own_environment_replays_once_it_is_allowed(tmp_path, monkeypatch, caplog):
    (tmp_path / "recorded_walk.py").write_text(OWN_CODE)
    monkeypatch.syspath_prepend(tmp_path)
    played = play(rs.EpisodeRecorder(__import__("recorded_walk").Walk(pay=3), tmp_path / "run"), 2)
    assert not caplog.messages
    second = rs.episodes(rs.load(tmp_path / "run")[0])[1]
    with pytest.raises(rs.InputError, match="--trust"):
        second.open()
    with second.open(plugins=[tmp_path / "recorded_walk.py"]) as episode:
        assert len(episode.frames) == played[1][1] + 1


IN_SPAWNED_WORKERS = """
import rollscope as rs
gym.register("Walk-v0", Walk)
if __name__ == "__main__":
    envs = rs.EpisodeRecorder(gym.make_vec("Walk-v0", 1, "async", {"context": "spawn"}), "run")
    envs.reset(seed=0)
    while not envs.step([1])[2].any():
        pass
    envs.close()
"""


@pytest.mark.slow
def test_a_scripts_own_environment_repeats_from_spawned_workers(tmp_path):
    (tmp_path / "train.py").write_text(OWN_CODE + IN_SPAWNED_WORKERS)
    done = subprocess.run([sys.executable, "train.py"], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    (only,) = rs.episodes(rs.load(tmp_path / "run")[0])
    with only.open(trust=True) as episode:
        assert len(episode.frames) == only.length + 1


class Uneven(Dice):
    def __init__(self, sides=6):
        self._sides = sides

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return self._sides, 0.0, True, False, {}

    def render(self):
        return np.zeros((8, 8, 3), np.uint8)


@pytest.mark.slow
def test_arguments_that_nothing_keeps_are_named_and_can_be_given_later(tmp_path, caplog):
    play(rs.EpisodeRecorder(Uneven(4), tmp_path), 1)
    assert ["its sides could not be stored" in message for message in caplog.messages] == [True]
    with rs.episodes(rs.load(tmp_path)[0])[0].open(env=lambda: Uneven(4)) as episode:
        assert len(episode.frames) == 2
