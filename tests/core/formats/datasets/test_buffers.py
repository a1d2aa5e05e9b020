import os

import gymnasium as gym
import numpy as np
import pytest

import rollscope as rs
from rollscope.core.episodes.bookmarks import read_bookmarks, set_bookmark
from rollscope.core.episodes.datasets.marks import set_marks
from rollscope.core.formats.datasets.layouts import buffer_in
from support.datasets import write_chunks


def test_dreamers_episodes_cross_chunks_and_a_damaged_chunk_costs_only_its_own(tmp_path):
    folder = write_chunks(tmp_path / "run/replay", [2, 6, 4])
    (run,) = rs.load(folder)
    assert [(it.length, it.episode_return) for it in rs.episodes(run)] == [(2, 2), (6, 6), (4, 4)]
    with rs.episodes(run)[1].open() as episode:
        assert [frame[0, 0, 0] for frame in episode.frames] == [3, 4, 5, 6, 7, 8, 9]
        assert (episode.signals.actions[""].tolist(), episode.signals.observations) == ([3, 4, 5, 6, 7, 8], {})
    (damaged := next(folder.glob("*-id0-id1-*"))).write_bytes(b"PK")
    (run,) = rs.load(folder)
    assert ([it.length for it in rs.episodes(run)], [problem.file for problem in run.problems]) == ([4], [damaged])


def test_a_buffer_among_logs_makes_no_second_run(tmp_path):
    folder = write_chunks(tmp_path / "run/replay", [2])
    (tmp_path / "run/metrics.jsonl").write_text('{"step": 1, "episode/score": 2}\n{"step": 2, "episode/score": 3}\n')
    (run,) = rs.load(tmp_path)
    assert (run.dataset, buffer_in(run.path)) == (None, folder)


def test_the_newest_buffer_is_found_whichever_folder_was_touched_last(tmp_path):
    files = [tmp_path / f"checkpoint_00000{at}/replay-0-8.safetensors" for at in (1, 2)]
    for file in files:
        file.parent.mkdir()
    files[0].touch()
    files[1].hardlink_to(files[0])
    os.utime(files[1].parent, (0, 0))
    assert buffer_in(tmp_path) == files[1]


def test_marks_and_bookmarks_stay_with_their_episode_when_older_chunks_go(tmp_path):
    folder = write_chunks(tmp_path / "replay", [3, 6, 4])
    (run,) = rs.load(folder)
    set_marks(run.id, run.dataset, {0: "bad", 1: "good"})
    set_bookmark(run.id, run.dataset.video(1), 2, "here")
    for file in folder.glob("*-id0-*"):
        file.unlink()
    (run,) = rs.load(folder)
    assert [(it.length, it.mark) for it in rs.episodes(run)] == [(6, "good"), (4, None)]
    assert [read_bookmarks(run.id, run.dataset.video(number)) for number in (0, 1)] == [{2: "here"}, {}]


def assert_follows_the_pendulum(run):
    """Each step's action, in the environment's units, leads from its observation to the next."""
    env = gym.make("Pendulum-v1").unwrapped
    env.reset(seed=0)
    for listed in rs.episodes(run):
        with listed.open() as episode:
            seen, signals = episode.signals.observations[""], episode.signals
        for step, action in enumerate(signals.actions[""]):
            env.state = np.array([np.arctan2(seen[step, 1], seen[step, 0]), seen[step, 2]])
            reached, reward, *_ = env.step(action)
            np.testing.assert_allclose([*reached, reward], [*seen[step + 1], signals.rewards[step]], atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(("size", "lengths"), [(100, [10] * 6 + [5, 5]), (40, [10, 10, 5, 5])])
def test_sb3s_ring_of_two_environments(tmp_path, size, lengths):
    from stable_baselines3 import SAC
    from stable_baselines3.common.env_util import make_vec_env

    env = make_vec_env(lambda: gym.make("Pendulum-v1", max_episode_steps=10), 2)
    model = SAC("MlpPolicy", env, buffer_size=size, learning_starts=1000, policy_kwargs={"net_arch": [4]}).learn(70)
    model.save_replay_buffer(tmp_path / "replay_buffer.pkl")
    (run,) = rs.load(tmp_path)
    assert [it.length for it in rs.episodes(run)] == lengths
    assert_follows_the_pendulum(run)

    set_marks(run.id, run.dataset, {0: "bad", len(lengths) - 3: "good"})
    good = rs.episodes(run)[len(lengths) - 3].episode_return
    model.learn(60, reset_num_timesteps=False)
    model.save_replay_buffer(tmp_path / "replay_buffer.pkl")
    marked = {it.mark: it.episode_return for it in rs.episodes(rs.load(tmp_path)[0]) if it.mark}
    assert marked == ({"good": good} if size > 60 else {})


@pytest.mark.slow
def test_our_own_buffer(tmp_path):
    trained = rs.train("Pendulum-v1", "sac", 50, out=tmp_path / "run", n_envs=2, max_episode_steps=10, eval_every=0)
    (run,) = rs.load(buffer_in(trained.path))
    assert run.name == f"run/{run.path.parent.name}/replay buffer"
    returns = [it.episode_return for it in rs.episodes(run) if it.length == 10]
    assert sorted(returns) == pytest.approx(sorted(trained.series["episode/return"].values), rel=1e-5)
    assert_follows_the_pendulum(run)
