"""Checkpoints play and fork in the environment that their run's recorder noted."""

import sys
from fractions import Fraction

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import wrappers
from stable_baselines3 import A2C
from stable_baselines3.common.atari_wrappers import MaxAndSkipEnv
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecFrameStack

import rollscope as rs
from rollscope.core.base.errors import InputError
from rollscope.core.formats.episode_log.records import read_header, read_trace
from rollscope.core.formats.episode_log.writing import EpisodeLogWriter
from rollscope.core.policies.registry import saved_policy
from rollscope.core.sb3_fork.environment import make_vector
from rollscope.core.sb3_fork.origin import Sb3Origin
from support.recorded import play, table_of


def pendulum(**kwargs):
    return gym.make("Pendulum-v1", max_episode_steps=6, **{"g": 2.0} | kwargs)


def weights_beside(folder, inputs=3):
    torch.save(torch.nn.Sequential(torch.nn.Linear(inputs, 1)).state_dict(), folder / "actor_1.pt")
    return folder / "actor_1.pt"


def policy_of(folder, *envs, **how):
    for env in envs:
        with rs.EpisodeRecorder(env, folder, repeats=True, evaluation=False) as recorder:
            play(recorder, 1)
    return saved_policy(weights_beside(folder), **how).with_answers({"outputs": "clipped"})


def unrolled(env):
    seen, over = [env.reset(seed=0)[0]], False
    while not over:
        observation, _, _, over, _ = env.step(np.float32([0.5]))
        seen.append(observation)
    return np.array(seen)


@pytest.mark.slow
@pytest.mark.parametrize("inside", [False, True])
def test_a_zip_plays_and_forks_with_the_keywords_limit_and_wrappers_of_its_training(tmp_path, inside):
    def wrapped(env):
        env = wrappers.RescaleAction(rs.EpisodeRecorder(env, tmp_path) if inside else env, -1, 1)
        return env if inside else rs.EpisodeRecorder(env, tmp_path)

    envs = VecFrameStack(make_vec_env(pendulum, 2, monitor_dir=tmp_path, wrapper_class=wrapped), 2)
    A2C("MlpPolicy", envs, policy_kwargs={"net_arch": [4]}, device="cpu").learn(20).save(file := tmp_path / "model.zip")
    envs.seed(0)
    expected = [envs.reset()[0]] + [envs.step(np.float32([[0.5], [0.5]]))[0][0] for _ in range(5)]
    envs.close()
    for typed in None, "Pendulum-v1":
        played = unrolled(saved_policy(file, env=typed).agent([]).make_env())
        assert len(played) == 7
        assert np.array_equal(played[:6], expected)
    plan = Sb3Origin.read(file).plan({}, 40)
    assert (plan.warnings, plan.changes) == ([], [])
    forked = make_vector(plan.config, 1, None, [], lambda _: None, lambda env: env)
    forked.seed(0)
    assert np.array_equal([forked.reset()[0]] + [forked.step(np.float32([[0.5]]))[0][0] for _ in range(5)], expected)
    assert forked.step(np.float32([[0.5]]))[2][0]


def test_plain_weights_get_the_same_without_trust(tmp_path):
    policy = policy_of(tmp_path, env := wrappers.RescaleAction(pendulum(), -1, 1))
    policy.check_can_run()
    expected = unrolled(wrappers.RescaleAction(pendulum(), -1, 1))
    assert np.array_equal(unrolled(policy.agent([]).make_env()), expected)
    other = policy.in_env("MountainCarContinuous-v0", typed=True)
    assert (env.spec.id, other.env_kwargs, other.wrappers, other.mismatches) == (policy.env, {}, (), [])


def test_an_environment_without_its_time_limit_gets_none(tmp_path):
    with rs.EpisodeRecorder(gym.make("CartPole-v1").unwrapped, tmp_path, repeats=True) as env:
        play(env, 1)
    assert saved_policy(weights_beside(tmp_path, 4)).env_kwargs == {"max_episode_steps": -1}


def test_a_wrapper_that_took_code_is_refused_until_it_is_named(tmp_path):
    env = wrappers.ClipAction(pendulum())
    policy = policy_of(tmp_path, wrappers.TransformObservation(env, lambda seen: -seen, env.observation_space))
    with pytest.raises(InputError, match=r"--wrapper.* ClipAction, TransformObservation\(…\), or .*--inexact"):
        policy.check_can_run()
    assert "without TransformObservation" in policy.inexact().warnings[0]
    assert policy.with_wrappers(["ClipAction, Flipped"], typed=True).mismatches == []


@pytest.mark.parametrize(("gravities", "cause"), [([2.0, 9.0], "differ"), ([Fraction(2)], "g could not be stored")])
def test_keywords_that_are_not_known_are_refused(tmp_path, gravities, cause):
    policy = policy_of(tmp_path, *(pendulum(g=g) for g in gravities), env="Pendulum-v1")
    with pytest.raises(InputError, match=rf"{cause}.*--plugin, --env"):
        policy.check_can_run()


def test_a_log_has_no_module_imported(tmp_path, monkeypatch):
    policy_of(tmp_path / "real", pendulum())
    kept = table_of(*rs.load(tmp_path / "real")).kept(0)
    (tmp_path / "named_by_log.py").write_text("Wrap = None")
    monkeypatch.syspath_prepend(tmp_path)
    stack = [{"name": "named_by_log.Wrap", "kwargs": {}}]
    for name, change in {"id": {"id": "named_by_log:Pendulum-v1"}, "stack": {"stack": stack}}.items():
        writer = EpisodeLogWriter(tmp_path / name / "0.episodes", {"env": read_header(kept.file)["env"] | change})
        writer.add(read_trace(kept.file, kept.offset), 6)
        writer.close()
        policy = saved_policy(weights_beside(tmp_path / name)).with_answers({"outputs": "clipped"})
        assert policy.outside_code() if name == "id" else (policy.wrappers, len(policy.mismatches)) == ((), 1)
    assert "named_by_log" not in sys.modules


def test_naming_ataris_wrapper_covers_those_that_it_puts_on(tmp_path):
    policy = policy_of(tmp_path, MaxAndSkipEnv(pendulum(), 2))
    assert list(map(str, policy.wrappers)) == ["MaxAndSkipEnv(skip=2)"]
    assert policy.with_wrappers(["AtariWrapper"], typed=True).mismatches == []
    assert "without MaxAndSkipEnv" in policy.with_wrappers(["ClipAction"], typed=True).warnings[0]
