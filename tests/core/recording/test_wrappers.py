import copy
import pickle
import tracemalloc
from functools import partial

import gymnasium as gym
import numpy as np
import pytest

import rollscope as rs


class Counting(gym.Env):
    """Every pixel is the number of steps since the reset, plus `offset`. It draws on one canvas."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 20}  # noqa: RUF012
    observation_space = action_space = gym.spaces.Discrete(2)

    def __init__(self, offset=0, shape=(6, 8, 3), length=100, render_mode="rgb_array"):
        self.offset, self.length, self.render_mode = offset, length, render_mode
        self.canvas = np.zeros(shape, np.uint8)

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return 0, {"sensors": {"heat": 1}}

    def step(self, action):
        self.steps += 1
        return 1, 0.0, self.steps == self.length, False, {"sensors": {"heat": 2}}

    def render(self):
        self.canvas[:] = self.offset + self.steps
        return self.canvas


class Noisy(Counting):
    def render(self):
        return self.np_random.integers(256, size=self.canvas.shape, dtype=np.uint8)


@pytest.fixture
def logger(tmp_path):
    with rs.get_logger("csv", tmp_path, "run", video_format="memmap") as opened:
        yield opened


@pytest.fixture
def videos(tmp_path):
    def read():
        (run,) = rs.load(tmp_path)
        return {(video.tag, video.step): np.array(list(rs.open_video(video.file))) for video in run.videos}

    return read


def played(env, steps):
    env.reset(seed=0)
    for _ in range(steps):
        env.step(env.action_space.sample())
    return env


def test_the_frame_goes_into_the_info_and_the_observation_stays():
    env = rs.PixelRender(Counting())
    (first, reset), (second, *_, step) = env.reset(), env.step(0)
    assert isinstance(env, gym.Wrapper)
    assert isinstance(env, rs.PixelRender)
    assert (first, second, env.observation_space) == (0, 1, Counting.observation_space)
    assert (reset["pixels"].shape, reset["pixels"].max(), step["pixels"].min()) == ((6, 8, 3), 0, 1)


def test_a_tuple_key_nests_beside_what_is_there():
    _, info = rs.PixelRender(Counting(), key=("sensors", "camera")).reset()
    assert list(info["sensors"]) == ["heat", "camera"]


def test_a_vector_environments_frames_follow_gymnasiums_info_layout():
    envs = rs.PixelRender(gym.vector.SyncVectorEnv([partial(Counting, 10), partial(Counting, 20)]), ("cam", "top"))
    assert isinstance(envs, gym.vector.VectorWrapper)
    _, infos = gym.wrappers.vector.DictInfoToList(envs).reset()
    assert [info["cam"]["top"].max() for info in infos] == [10, 20]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_pixel_render_can_be_copied(duplicate):
    twin = duplicate(played(rs.PixelRender(Counting(), "camera"), 2))
    assert twin.step(0)[4]["camera"].max() == 3


def test_each_dump_logs_the_frames_since_the_last(logger, videos):
    env = rs.VideoRecorder(rs.PixelRender(Counting(), ("a", "b")), logger, tag="eval/top", key=("a", "b"))
    played(env, 3).dump()
    env.dump()
    played(env, 1).dump()
    played(env, 2).dump(step=5000)
    assert {key: frames[:, 0, 0, 0].tolist() for key, frames in videos().items()} == {
        ("eval/top", 0): [0, 1, 2, 3],
        ("eval/top", 1): [0, 1],
        ("eval/top", 5000): [0, 1, 2],
    }


def test_skipping_keeps_the_environments_speed(logger, videos, tmp_path):
    played(rs.VideoRecorder(Counting(), logger, skip=4), 9).dump()
    assert videos()["eval", 0][:, 0, 0, 0].tolist() == [0, 4, 8]
    assert rs.load(tmp_path)[0].videos[0].fps == 5


@pytest.mark.parametrize(("crop", "kept"), [(2, np.s_[2:4, 3:5]), ((4, 6), np.s_[1:5, 1:7]), (7, np.s_[:, :7])])
def test_a_crop_keeps_the_middle(logger, videos, crop, kept):
    env = rs.VideoRecorder(rs.PixelRender(Noisy()), logger, crop=crop)
    _, info = env.reset()
    env.dump()
    np.testing.assert_array_equal(videos()["eval", 0][0], info["pixels"][kept])


@pytest.mark.parametrize("shape", [(6, 8), (6, 8, 1), (6, 8, 4), (3, 6, 8)])
def test_other_kinds_of_picture_become_rgb(logger, videos, shape):
    played(rs.VideoRecorder(Counting(7, shape), logger), 0).dump()
    np.testing.assert_array_equal(videos()["eval", 0], np.full((1, 6, 8, 3), 7))


def test_copies_form_a_grid_with_spare_tiles_black(logger, videos):
    envs = gym.vector.SyncVectorEnv([partial(Counting, 10 * (index + 1)) for index in range(5)])
    played(rs.VideoRecorder(rs.PixelRender(envs), logger), 1).dump()
    assert videos()["eval", 0][1, ::6, ::8, 0].tolist() == [[11, 21, 31], [41, 51, 0]]


@pytest.mark.slow
def test_frames_come_from_spawned_processes(logger, videos):
    def make():
        return rs.PixelRender(
            gym.make("rollscope.core.envs.factory:Rollscope/Factory-v0", render_mode="rgb_array"), key
        )

    key = ("camera", "top")
    envs = gym.vector.AsyncVectorEnv([make, make], context="spawn")
    outside = rs.PixelRender(envs, "again")
    recorder = rs.VideoRecorder(outside, logger, key=key)
    recorder.reset(seed=3)
    info = recorder.step([1, 2])[4]
    recorder.close()
    assert envs.closed
    np.testing.assert_array_equal(videos()["eval", 0][1], np.hstack(info["again"]))


def test_episodes_can_dump_themselves(logger, videos):
    env = rs.VideoRecorder(Counting(length=2), logger, dump_on_done=True)
    played(played(played(env, 2), 2), 0).close()
    assert [len(frames) for frames in videos().values()] == [3, 3]


def test_any_object_with_log_video_will_do():
    class Collector(list):
        def log_video(self, name, video, step, fps):
            self.append((name, video.shape, step, fps))

    collector = Collector()
    played(rs.VideoRecorder(Counting(), collector), 1).dump()
    assert collector == [("eval", (1, 2, 3, 6, 8), None, 20)]


@pytest.mark.slow
def test_a_long_episode_takes_bounded_memory(logger, tmp_path):
    shape, steps = (128, 256, 3), 400
    env = rs.VideoRecorder(Noisy(shape=shape), logger)
    tracemalloc.start()
    try:
        played(env, steps).dump()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < np.prod(shape) * steps / 4
    assert rs.load(tmp_path)[0].videos[0].frames == steps + 1


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda _: rs.PixelRender(Counting(render_mode=None)), 'render_mode="rgb_array"'),
        (lambda _: rs.PixelRender("CartPole-v1"), "wraps a gymnasium Env"),
        (lambda _: rs.PixelRender(Counting(), key=()), "a key is a name"),
        (lambda _: rs.PixelRender(Counting(), key=("sensors", "heat", "x")).reset(), "cannot nest"),
        (lambda logger: rs.VideoRecorder(Counting(), logger, key="typo").reset(), r"no frame in info\['typo'\]"),
        (lambda logger: rs.VideoRecorder(Counting(shape=(6, 8, 2)), logger).reset(), "grey, RGB or RGBA"),
        (lambda logger: rs.VideoRecorder(Counting(), logger, skip=0), "skip must"),
        (lambda logger: rs.VideoRecorder(Counting(), logger, crop=(1, 2, 3)), "crop must"),
        (lambda logger: rs.VideoRecorder(Counting(), logger, tag="../up"), "no valid tag"),
    ],
)
def test_mistakes_are_named(logger, mistake, message):
    with pytest.raises(rs.InputError, match=message):
        mistake(logger)
