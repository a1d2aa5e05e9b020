import gc
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from rollscope.core.base.errors import InputError
from rollscope.core.envs.frames import frame_of, frames_of
from rollscope.core.envs.making import make_env
from rollscope.core.envs.vector import TrainingEnvs
from support.toy_envs import Aim, AnySpaces, Guess, Ladder


@pytest.mark.parametrize(
    ("source", "kwargs", "message"),
    [
        ("cartpole-v1", {}, "unknown environment 'cartpole-v1': did you mean CartPole-v1"),
        ("Pendulum", {}, "did you mean Pendulum-v1"),
        ("Zzz-v0", {}, "load the plugin"),
        ("CartPole-v1", {"size": 3}, "cannot make the environment 'CartPole-v1'.*size"),
        ("CartPole-v1", {"render_mode": "human"}, "render_mode must be rgb_array"),
        (Guess, {"size": 3}, "env_kwargs do not fit.*size"),
        (lambda: Ladder(render_mode="human"), {}, 'not "human"'),
        (lambda: None, {}, "must return one gymnasium or PettingZoo environment, not NoneType"),
        (Guess(), {}, "an id or a function that makes one, not Guess"),
    ],
)
def test_what_cannot_be_made_is_refused_with_the_cause(source, kwargs, message):
    with pytest.raises(InputError, match=message):
        make_env(source, kwargs)


def test_an_id_imports_its_module_only_when_trusted(tmp_path, monkeypatch):
    (tmp_path / "named_by_an_id.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match="--trust"):
        make_env("named_by_an_id:CartPole-v1")
    assert "named_by_an_id" not in sys.modules
    assert make_env("named_by_an_id:CartPole-v1", trust=True).spec.id == "CartPole-v1"
    del sys.modules["named_by_an_id"]


@pytest.mark.parametrize("source", ["CartPole-v1", lambda: gym.make("CartPole-v1")])
def test_an_environment_renders_when_asked_and_obeys_a_step_limit(source):
    with make_env(source, max_episode_steps=2, render=True) as env:
        assert frame_of(env, env.reset(seed=0)[0]).shape == (400, 600, 3)
        assert [env.step(0)[3] for _ in range(2)] == [False, True]


def test_closing_one_environment_leaves_pygame_to_those_that_still_draw():
    import pygame

    gc.collect()  # Environments that other tests left open
    first, second = envs = [make_env("CartPole-v1", render=True) for _ in range(2)]
    for env in envs:
        env.reset(seed=0)
        env.render()
    first.close()
    assert pygame.display.get_init()
    second.close()
    assert not pygame.display.get_init()
    assert not first.unwrapped.isopen


def test_an_environment_that_draws_nothing_shows_its_observation():
    env = make_env(Aim, render=True)
    up, down = (frame_of(env, np.array([value], np.float32)) for value in (0.5, -0.5))
    assert up[50, 96].tolist() == down[78, 96].tolist() != up[78, 96].tolist()
    env = AnySpaces(spaces.Dict(speed=spaces.Discrete(2), view=spaces.Box(0, 255, (4, 5, 1), np.uint8)), None)
    observation, _ = env.reset(seed=0)
    np.testing.assert_array_equal(frame_of(env, observation), observation["view"].repeat(3, axis=2))


@pytest.mark.parametrize(
    "white",
    [np.ones((6, 8, 3)), np.full((6, 8, 4), 255, np.uint8), np.full((6, 8), 255.0), np.full((3, 6, 8), 255)],
    ids=["fractions", "rgba", "grey", "channels first"],
)
def test_any_kind_of_rendered_picture_becomes_frames_of_one_size(white):
    env = Ladder(render_mode="rgb_array")
    env.render = iter([white, np.ones((9, 5, 3))]).__next__
    np.testing.assert_array_equal(list(frames_of(env, [env.rung] * 2)), np.full((2, 6, 8, 3), 255))


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ({"arm": (0, np.zeros(3))}, r"must return \(observation, info\)"),
        (({"arm": (0, np.zeros(5))}, {}), r"'arm/1' has the shape \(5,\), not \(3,\)"),
        (({"leg": 0}, {}), "'arm' is missing"),
    ],
)
def test_a_reset_that_breaks_the_environments_own_word_is_refused(start, message):
    env = AnySpaces(spaces.Dict(arm=spaces.Tuple([spaces.Discrete(2), spaces.Box(0, 1, (3,))])), spaces.Discrete(2))
    env.reset = lambda **_: start
    with pytest.raises(InputError, match=message):
        TrainingEnvs(lambda: env, 1, np.random.SeedSequence(0))


def test_an_ended_episode_keeps_its_last_observation_and_the_next_begins_in_the_same_step():
    envs = TrainingEnvs(Ladder, 2, np.random.SeedSequence(0))
    for _ in range(5):
        outcome = envs.step(np.array([0, 1]))
    assert outcome.observations.tolist() == [[0], [0]]
    rows = [(*ended.outcome, ended.last_observation.tolist()) for ended in outcome.ended]
    assert rows == [(100, 5, True, {"rung": 5}, [5]), (105, 5, True, {"rung": 5}, [5])]
    assert envs.step(np.array([0, 1])).rewards.tolist() == [0, 1]


def test_copies_must_be_separate_environments():
    only = Guess()
    with pytest.raises(InputError, match="a new environment each time"):
        TrainingEnvs(lambda: make_env(lambda: only), 2, np.random.SeedSequence(0))
