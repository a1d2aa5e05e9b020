import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from rollscope import InputError
from rollscope.core.envs.factory import EPISODE_STEPS
from rollscope.core.envs.factory.floor import DISTANCES, FREE_TILES, Floor

VECTOR, IMAGE, DICT = (f"Rollscope/Factory{kind}-v0" for kind in ("", "Image", "Dict"))
UP, RIGHT, DOWN, LEFT, CLEAN = range(5)


def staged(env_id, robot, dirt):
    env = gym.make(env_id, spill_chance=0, render_mode="rgb_array")
    env.reset(seed=0)
    env.unwrapped.floor = Floor(robot, dirt=dirt)
    return env


def play(env, seed, choose):
    steps = [env.reset(seed=seed)]
    for _ in range(EPISODE_STEPS):
        steps.append(env.step(choose(steps[-1][0])))
    return steps[1:]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("env_id", [VECTOR, IMAGE, DICT])
def test_it_passes_gymnasiums_checker(env_id):
    check_env(gym.make(env_id, render_mode="rgb_array").unwrapped)


@pytest.mark.parametrize("env_id", [VECTOR, IMAGE, DICT])
def test_a_seed_repeats_an_episode(env_id):
    def episode(env, seed):
        env.action_space.seed(0)
        return [*play(env, seed, lambda _: env.action_space.sample()), env.render()]

    used, fresh = (gym.make(env_id, render_mode="rgb_array") for _ in range(2))
    other = episode(used, 1)
    first = episode(used, 2)
    assert data_equivalence(first, episode(fresh, 2), exact=True)
    assert not data_equivalence(first, other)


def test_rewards_and_counters_follow_what_happens():
    env = staged(VECTOR, (1, 1), {(1, 2): 2, (6, 8): 3})
    steps = [env.step(action) for action in (UP, CLEAN, RIGHT, CLEAN, CLEAN, CLEAN)]
    assert [step[1] for step in steps] == [-0.1, -0.1, 0, 1, 1, -0.1]
    assert steps[-1][4]["monitor"].current() == {
        "dirt_amount": 3,
        "dirty_tiles": 1,
        "dirt_cleaned": 2,
        "failed_cleanups": 2,
        "collisions": 1,
    }
    assert env.unwrapped.get_action_meanings() == ["up", "right", "down", "left", "clean"]


def test_dirt_keeps_appearing_until_the_episode_is_cut_off():
    steps = play(gym.make(VECTOR), 0, lambda _: UP)
    dirt = steps[-1][4]["monitor"].to_pd_dataframe()["dirt_amount"]
    assert dirt.is_monotonic_increasing
    assert dirt.iloc[-1] > dirt.iloc[0] + 10
    assert [step[2:4] for step in steps[-2:]] == [(False, False), (False, True)]


def test_every_tile_can_be_reached():
    assert set(DISTANCES[FREE_TILES[0]]) == set(FREE_TILES)


def test_the_observation_is_enough_to_beat_random_play():
    env = gym.make(DICT)
    env.action_space.seed(0)

    def mean_return(choose):
        return np.mean([sum(step[1] for step in play(env, seed, choose)) for seed in range(5)])

    assert mean_return(lambda seen: CLEAN if seen["dirt_here"] else seen["scent"].argmax()) > 25
    assert mean_return(lambda _: env.action_space.sample()) < 5


def test_the_vector_holds_walls_scents_and_dirt():
    observation = staged(VECTOR, (1, 1), {(1, 4): 1}).step(CLEAN)[0]
    np.testing.assert_allclose(observation, [1, 0, 0, 1, 0, 1 / 3, 1 / 5, 0, 0, 0])


def test_the_image_is_centred_on_the_robot():
    tiles = staged(IMAGE, (1, 1), {(1, 3): 3}).step(CLEAN)[0][::2, ::2]
    assert [tiles[tile].tolist() for tile in [(4, 4), (3, 4), (4, 6)]] == [[255, 0, 0], [0, 0, 255], [0, 255, 0]]


def test_a_frame_changes_only_where_the_floor_did():
    env = staged(VECTOR, (1, 1), {(1, 1): 2, (6, 8): 1})
    before = env.render()
    env.step(CLEAN)
    changed = np.argwhere((env.render() != before).any(axis=2))
    assert before.shape == (256, 320, 3)
    assert np.unique(changed // 32, axis=0).tolist() == [[1, 1]]


@pytest.mark.parametrize("bad", [{"observation": "sound"}, {"spill_chance": 2}, {"spill_chance": "often"}])
def test_bad_arguments_are_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        gym.make(VECTOR, **bad)


@pytest.mark.parametrize(
    "script",
    [
        "import rollscope, gymnasium; gymnasium.make('Rollscope/Factory-v0'); rollscope.register_envs()",
        "import gymnasium; gymnasium.make('rollscope:Rollscope/Factory-v0')",
    ],
)
def test_a_script_can_make_it_without_torch(script):
    subprocess.run([sys.executable, "-c", f"{script}; import sys; assert 'torch' not in sys.modules"], check=True)
