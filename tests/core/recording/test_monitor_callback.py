import json
import shutil
import subprocess
import sys

import gymnasium as gym
import pytest
from stable_baselines3 import A2C, DQN
from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import rollscope as rs


class Sweeping(gym.Env):
    """Each step earns 2 and cleans 1. Episodes of an even length are cut off; the others end by themselves."""

    observation_space = gym.spaces.Box(0, 1, (1,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self, length=3):
        self.length = length

    def reset(self, *, seed=None, options=None):
        self.steps, self.monitor = 0, rs.Monitor()
        self.monitor.declare("dirt", reduce="mean")
        return self.observation_space.low.copy(), {"level": self.length}

    def step(self, action):
        self.steps += 1
        self.monitor.add("cleaned")
        self.monitor.set("dirt", self.steps)
        self.monitor.tick()
        ended, cut_off = self.steps == self.length, self.length % 2 == 0
        info = {"monitor": self.monitor, "arm": {"heat": self.steps}}
        return self.observation_space.low.copy(), 2.0, ended and not cut_off, ended and cut_off, info


def model(env=None):
    return A2C("MlpPolicy", env or Sweeping(), n_steps=6, policy_kwargs={"net_arch": []})


def rows(folder):
    return [json.loads(line) for line in (folder / "episodes.jsonl").read_text().splitlines()]


def test_each_episode_of_each_copy_is_a_row_with_its_timestep(tmp_path):
    envs = VecNormalize(DummyVecEnv([lambda: Sweeping(3), lambda: Sweeping(4)]))
    model(envs).learn(12, callback=rs.MonitorCallback(tmp_path))
    short = {"cleaned": 3, "dirt": 2, "arm/heat": 3, "level": 3}
    long = {"cleaned": 4, "dirt": 2.5, "arm/heat": 4, "level": 4}
    fields = ("step", "return", "length", "terminated", "counters")
    assert [tuple(row[field] for field in fields) for row in rows(tmp_path)] == [
        (6, 6, 3, True, short),
        (8, 8, 4, False, long),
        (12, 6, 3, True, short),
    ]
    (run,) = rs.load(tmp_path)
    dirt = run.series["counters/dirt"]
    assert (dirt.steps.tolist(), dirt.values.tolist(), dirt.step_unit) == ([6, 8, 12], [2, 2.5, 2], "env_step")
    assert (run.status, run.hparams["algo"], run.hparams["n_envs"]) == ("finished", "A2C", 2)


def test_an_off_policy_algorithm_and_keys_to_ignore(tmp_path):
    DQN("MlpPolicy", Sweeping(), buffer_size=10).learn(4, callback=rs.MonitorCallback(tmp_path, ["arm", "dirt"]))
    assert [row["counters"] for row in rows(tmp_path)] == [{"level": 3, "cleaned": 3}]


def test_a_second_learn_goes_on_in_the_middle_of_an_episode(tmp_path):
    agent, callback = model(DummyVecEnv([lambda: Sweeping(5)])), rs.MonitorCallback(tmp_path)
    agent.learn(6, callback=callback).learn(6, callback=callback, reset_num_timesteps=False)
    assert [(row["episode"], row["step"], row["length"]) for row in rows(tmp_path)] == [(0, 5, 5), (1, 10, 5)]


def test_rows_are_on_disk_as_soon_as_their_episode_ends(tmp_path):
    def copy_what_a_kill_would_leave(variables, _):
        if variables["self"].num_timesteps == 3:
            shutil.copytree(tmp_path / "run", tmp_path / "left", ignore=shutil.ignore_patterns("*.lock"))
        return True

    model().learn(6, callback=[rs.MonitorCallback(tmp_path / "run"), ConvertCallback(copy_what_a_kill_would_leave)])
    (run,) = rs.load(tmp_path / "left")
    assert (run.status, run.series["counters/cleaned"].values.tolist()) == ("interrupted", [3])
    assert len(rows(tmp_path / "left")) == 1


def test_a_with_block_is_one_run_that_shows_what_ended_it(tmp_path):
    def train_and_fail():
        with rs.MonitorCallback(tmp_path) as callback:
            model().learn(6, callback=callback)
            assert rs.load(tmp_path)[0].status == "running"
            raise OSError("the robot fell over")

    with pytest.raises(OSError, match="fell over"):
        train_and_fail()
    (run,) = rs.load(tmp_path)
    assert (run.status, len(run.series["episode/return"])) == ("failed", 2)
    assert "the robot fell over" in run.error


@pytest.mark.slow
def test_a_missing_extra_says_what_to_install(tmp_path):
    script = "import sys; sys.modules['stable_baselines3'] = None; from rollscope import MonitorCallback as C; C('run')"
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "[sb3]" in result.stderr.splitlines()[-1]
