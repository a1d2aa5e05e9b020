"""What a zip remembers of its training shows where it would play as another policy."""

import json
import os
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import NormalizeObservation
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from rollscope.core.base.errors import InputError
from rollscope.core.policies.registry import saved_policy
from support.sb3_models import BRIEF, played, small


class Drift(gym.Env):
    """Four numbers without bounds, which start around `centre` and move by up to `stride`."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (4,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self, centre=0.0, spread=1.0, stride=0.01, length=20, render_mode=None):
        self.centre, self.spread, self.stride, self.length = centre, spread, stride, length

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.steps = self.centre + self.spread * self.np_random.uniform(-1, 1, 4), 0
        return self.place.astype(np.float32), {}

    def step(self, action):
        self.place, self.steps = self.place + self.stride * self.np_random.uniform(-1, 1, 4), self.steps + 1
        return self.place.astype(np.float32), 1.0, self.steps == self.length, False, {}


gym.register(FAR_OUT := "RollscopeTests/FarOut-v0", Drift, kwargs={"centre": 100})
gym.register(JUMPY := "RollscopeTests/Jumpy-v0", Drift, kwargs={"stride": 2})


def exact(file, env, *wrappers):
    policy = saved_policy(file, env=env).with_wrappers(wrappers, typed=True)
    policy.check_allowed(policy.mismatches)
    signals = played(policy)
    assert not signals.details["inexact"]
    return signals


def train_with_callback(folder, env, seed, save_vecnormalize):
    model = small(PPO, VecNormalize(make_vec_env(env, seed=seed)), seed=seed, **BRIEF)
    model.learn(16, CheckpointCallback(16, folder, "m", save_vecnormalize=save_vecnormalize))
    return folder / "m_16_steps.zip", folder / "m_vecnormalize_16_steps.pkl"


@pytest.mark.parametrize(("env", "is_copied"), [(JUMPY, False), ("Pendulum-v1", True)])
def test_statistics_left_by_an_earlier_training_are_not_taken_for_their_name(tmp_path, env, is_copied):
    file, statistics = train_with_callback(tmp_path, env, 0, True)
    exact(file, env)
    os.utime(statistics, (1e9, 1e9))
    train_with_callback(tmp_path, env, 1, False)
    if is_copied:
        statistics.touch()
    with pytest.raises(InputError, match="another training"):
        exact(file, env)


def test_a_copy_that_reorders_the_files_loses_no_statistics(tmp_path):
    file, statistics = train_with_callback(tmp_path, JUMPY, 0, True)
    os.utime(file, (later := statistics.stat().st_mtime + 60, later))
    exact(file, JUMPY)


def test_a_model_that_was_saved_again_plays_as_exact_only_once_the_user_says_that_it_had_no_normaliser(tmp_path):
    file, env = tmp_path / "m.zip", make_vec_env("Pendulum-v1")
    small(SAC, env, buffer_size=9).learn(9).save(file)
    SAC.load(file, env=env).save(file)
    policy = saved_policy(file, env="Pendulum-v1").with_wrappers(["TimeLimit(2)"], typed=True)
    with pytest.raises(InputError, match=r"lacks _last_obs.*--normalizer none"):
        policy.check_can_run()
    for chosen, is_inexact in (policy.inexact(), True), (policy.with_typed_normalizer("none"), False):
        details = played(chosen).details
        assert details["inexact"] == played(policy.as_when_it_played(details)).details["inexact"] == is_inexact


@pytest.mark.parametrize("seed", range(4))
def test_normalised_values_that_could_pass_for_a_step_leave_a_doubt(tmp_path, seed):
    small(DQN, VecNormalize(make_vec_env(JUMPY, seed=seed)), buffer_size=9, seed=seed).learn(8).save(tmp_path / "m.zip")
    with pytest.raises(InputError, match="could be a raw or a normalised one"):
        exact(tmp_path / "m.zip", JUMPY)


@pytest.mark.parametrize(("env", "cause"), [("Reacher-v5", "gives float64"), (FAR_OUT, "does not give")])
def test_a_model_that_was_trained_under_gymnasiums_normaliser_is_refused(tmp_path, env, cause):
    for name, wrapper in ("plain", None), ("normalized", NormalizeObservation):
        small(PPO, make_vec_env(env, wrapper_class=wrapper), **BRIEF).learn(16).save(tmp_path / f"{name}.zip")
    exact(tmp_path / "plain.zip", env)
    with pytest.raises(InputError, match=f"{cause}.*--wrapper"):
        exact(tmp_path / "normalized.zip", env)


def test_another_time_limit_is_refused_but_not_a_task_that_ends_by_itself(tmp_path):
    def trained(env, steps, **keywords):
        small(PPO, make_vec_env(env, env_kwargs=keywords), **BRIEF).learn(steps).save(tmp_path / "m.zip")
        return tmp_path / "m.zip"

    file = trained("Pendulum-v1", 16, max_episode_steps=5)
    with pytest.raises(InputError, match=r"ended after 5 steps.*TimeLimit\(5\)"):
        exact(file, "Pendulum-v1")
    assert exact(file, "Pendulum-v1", "TimeLimit(5)").steps == 5
    with pytest.raises(InputError, match="up to 60 steps, but Reacher-v5 ends them after 50"):
        exact(trained("Reacher-v5", 60, max_episode_steps=60), "Reacher-v5")
    assert exact(trained(FAR_OUT, 64), FAR_OUT).steps == 20


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere there is always a display")
def test_mujoco_without_a_display_gives_its_returns_and_says_how_to_get_frames(tmp_path):
    small(PPO, "InvertedPendulum-v5", **BRIEF).save(tmp_path / "m.zip")
    headless = {key: value for key, value in os.environ.items() if "DISPLAY" not in key} | {"MUJOCO_GL": "glfw"}
    arguments = [tmp_path / "m.zip", "--env", "InvertedPendulum-v5", "--episodes", "2", "--trust", "--json"]
    command = [sys.executable, "-m", "rollscope.main", "rollout", *arguments]
    done = subprocess.run(command, env=headless, capture_output=True, text=True, check=True)
    assert len(json.loads(done.stdout)["returns"]) == 2
    assert done.stderr.count("MUJOCO_GL=egl") == 1
