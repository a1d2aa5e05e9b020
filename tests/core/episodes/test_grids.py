import numpy as np

from rollscope.core.envs.making import make_env
from rollscope.core.episodes.frame_signals import action_at, observation_at, observed_pictures
from rollscope.core.runs.signals import EpisodeSignals


def signals_of(observation, **names):
    return EpisodeSignals(np.zeros(1), {"": np.zeros((1, 2))}, {"": np.array([observation] * 2)}, **names)


def colour_of_cell(picture, column, row, side):
    pitch = len(picture) // side
    return picture[row * pitch + pitch // 2, column * pitch + pitch // 2].tolist()


def test_minigrids_symbols_are_drawn_where_it_draws_them():
    env = make_env("MiniGrid-DoorKey-5x5-v0", wrappers="FullyObsWrapper, MiniGridSymbols")
    cells = env.reset(seed=0)[0]
    (picture,) = observed_pictures(signals_of(cells), 0)
    ((column, row),) = np.argwhere(cells[..., 0] == 5)
    key, agent, goal = (colour_of_cell(picture, *at, 5) for at in ((column, row), env.unwrapped.agent_pos, (3, 3)))
    assert (np.argmin(key), np.argmax(agent), np.argmax(goal)) == (2, 0, 1)  # yellow, red and green


def test_planes_of_flags_are_one_grid_with_a_colour_each():
    cells = np.zeros((10, 10, 4), bool)
    cells[9, 4, 0] = cells[3, 2, 1] = True
    (picture,) = observed_pictures(signals_of(cells), 0)
    assert len({tuple(colour_of_cell(picture, *at, 10)) for at in ((4, 9), (2, 3), (0, 0))}) == 3


def test_of_stacked_colour_frames_each_is_shown():
    frames = np.random.default_rng(0).integers(256, size=(2, 9, 9, 3), dtype=np.uint8)
    np.testing.assert_array_equal(observed_pictures(signals_of(frames), 0), frames)


def test_elements_have_their_names():
    signals = signals_of([1.0, 2.0], observation_names=("height",), action_names=("thigh", "leg"))
    assert [each.name for each in observation_at(signals, 0) + action_at(signals, 0)] == [
        "height",
        "[1]",
        "thigh",
        "leg",
    ]
