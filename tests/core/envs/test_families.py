import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.vec_env import VecFrameStack

import rollscope as rs
from rollscope.core.base import extras
from rollscope.core.base.errors import InputError
from rollscope.core.envs.families.atari import speed_up_seeding
from rollscope.core.envs.families.heavy import is_heavy
from rollscope.core.envs.families.names import action_names, observation_names
from rollscope.core.envs.making import check_env_id, make_env
from rollscope.core.policies.probing import saliency
from rollscope.core.policies.registry import saved_policy
from rollscope.core.training.config.task_kinds import find_kind
from rollscope.core.training.jobs.job import train_job
from support.box2d import needs_box2d
from support.toy_envs import Aim

QUICK = {"n_envs": 1, "n_steps": 32, "batch_size": 32, "n_epochs": 1, "eval_every": 0, "eval_episodes": 1}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env_id", "limit", "observation", "frame"),
    [
        ("Hopper-v5", 10, (11,), None),
        pytest.param("LunarLander-v3", 10, (8,), (400, 600, 3), marks=needs_box2d),
        ("MiniGrid-DoorKey-5x5-v0", 10, (7, 7, 3), (160, 160, 3)),
        ("MinAtar/Breakout-v1", 10, (10, 10, 4), (240, 240, 3)),
        ("ALE/Pong-v5", 20, (4, 84, 84), (210, 160, 3)),
    ],
)
def test_a_family_trains_by_its_id_resumes_exactly_and_replays(
    tmp_path, monkeypatch, env_id, limit, observation, frame
):
    if not frame:  # a test machine may have no OpenGL
        monkeypatch.setattr("rollscope.core.envs.rendering.GuardedRendering.render", lambda _: None)
    small = {"model": {"conv_filters": [[2, 4, 4]]}, "max_episode_steps": limit, "checkpoint_every": 32}
    run = rs.train(env_id, steps=64, out=tmp_path / "run", **QUICK, **small)
    again = rs.fork(run.checkpoints[0], tmp_path / "again")
    assert len({(each.checkpoints[-1].file / "model.safetensors").read_bytes() for each in (run, again)}) == 1
    assert not run.problems + again.problems
    if frame:
        with [each for each in rs.episodes(again) if each.tag == "train"][-1].open() as episode:
            assert episode.signals.observations[""].shape[1:] == observation
            assert episode.frames[1].shape == frame
            assert len(episode.signals.action_names) > 2
            for heat in saliency(saved_policy(run.checkpoints[-1].file), episode.signals)["action"].images.values():
                assert heat.shape[1:] == (observation[1],) * 2


@pytest.mark.slow
@pytest.mark.parametrize(("env_id", "kwargs"), [("ALE/Pong-v5", {"frameskip": 1}), ("BreakoutNoFrameskip-v4", {})])
def test_ataris_frames_are_those_of_stable_baselines3(env_id, kwargs):
    ours = make_env(env_id, wrappers="AtariFrames")
    theirs = VecFrameStack(make_atari_env(env_id, seed=3, env_kwargs=kwargs), 4)
    frames, expected, ends = ours.reset(seed=3)[0], theirs.reset(), 0
    for action in np.random.default_rng(0).integers(4, size=200):
        np.testing.assert_array_equal(frames, np.moveaxis(expected[0], 2, 0))
        frames, reward, terminated, _, _ = ours.step(action)
        expected, rewards, dones, _ = theirs.step([action])
        assert (reward, terminated) == (rewards[0], dones[0])
        frames, ends = ours.reset()[0] if terminated else frames, ends + terminated
    assert ends > 2 or "Pong" in env_id


def test_a_time_limit_still_counts_steps_of_four_frames():
    env = make_env("ALE/Pong-v5", max_episode_steps=10, wrappers="AtariFrames(noop_max=0)")
    env.reset(seed=0)
    assert [env.step(0)[3] for _ in range(8)] == [False] * 7 + [True]  # its reset takes two steps to fire


@pytest.mark.slow
def test_a_quickly_seeded_game_is_the_one_that_loading_gives(monkeypatch):
    def play(env, seed):
        actions = np.random.default_rng(seed).integers(4, size=40)
        return np.array([env.reset(seed=seed)[0], *(env.step(action)[0] for action in actions)])

    quick, loaded = (make_env("ALE/Breakout-v5") for _ in range(2))
    speed_up_seeding(quick)
    for seed in 0, 1:
        play(quick, seed)
    expected = {seed: play(loaded, seed) for seed in (2, 3, 2**31 - 1)}
    monkeypatch.delattr(type(quick.unwrapped), "load_game")
    for seed, frames in expected.items():
        np.testing.assert_array_equal(play(quick, seed), frames)


@pytest.mark.parametrize(
    ("env_id", "extra"), [("Hopper-v5", "mujoco"), ("LunarLander-v3", "box2d"), ("ALE/Other-v5", "atari")]
)
def test_a_missing_package_gives_its_install_command(monkeypatch, env_id, extra):
    monkeypatch.setattr(extras, "find_spec", lambda _: None)
    with pytest.raises(InputError, match=rf"{env_id} needs .* pip install .*\[{extra}\]"):
        check_env_id(env_id)


@pytest.mark.parametrize(
    ("source", "settings", "kind"),
    [
        (Aim, {}, "continuous"),
        (lambda: gym.wrappers.NormalizeObservation(Aim()), {}, None),
        pytest.param("LunarLanderContinuous-v3", {}, "continuous", marks=needs_box2d),
        ("FrozenLake-v1", {}, None),
        ("ALE/Pong-v5", {}, "atari"),
        ("ALE/Pong-v5", {"env_kwargs.obs_type": "ram"}, None),
        (lambda: gym.make("minigrid:MiniGrid-Empty-5x5-v0"), {}, "minigrid"),
        ("Nowhere-v0", {}, None),
    ],
)
def test_the_kind_of_task_is_seen_in_the_environment(source, settings, kind):
    assert find_kind(source, "sac", settings) == kind


def test_own_settings_replace_those_of_the_kind(tmp_path):
    config = train_job(Aim, settings={"normalize_reward": False}, out=tmp_path / "run").recipe.config
    assert (config["normalize_obs"], config["normalize_reward"]) == (True, False)
    assert config["log_std_init"] < 0


@pytest.mark.parametrize("env_id", ["Hopper-v5", "Ant-v5", "InvertedPendulum-v5"])
def test_a_joints_name_stands_at_its_value(env_id):
    env = make_env(env_id)
    named = dict(zip(observation_names(env), env.reset(seed=0)[0], strict=False))
    joint = env.unwrapped.data.joint(env.unwrapped.model.njnt - 1)
    name = joint.name.removesuffix("_joint")
    assert (named[f"{name} angle"], named[f"{name} velocity"]) == (joint.qpos[0], joint.qvel[0])
    assert len(action_names(env)) == env.action_space.shape[0]


@needs_box2d
def test_names_go_where_a_wrapper_may_have_changed_the_meaning():
    env = make_env("LunarLander-v3", wrappers="NormalizeObservation")
    assert (observation_names(env)[4], action_names(env)[2]) == ("angle", "main engine")
    assert observation_names(gym.wrappers.TransformObservation(env, np.flip, None)) == ()


def test_an_environment_is_heavy_by_its_family_or_its_base_class(monkeypatch):
    own = type("Own", (type(make_env("Hopper-v5").unwrapped),), {})
    monkeypatch.setitem(gym.registry, "Own-v0", gym.envs.registration.EnvSpec("Own-v0", own))
    heavy = ["Hopper-v5", "ALE/Pong-v5", "Own-v0"]
    assert list(filter(is_heavy, [*heavy, "CartPole-v1", "LunarLander-v3", "None"])) == heavy
