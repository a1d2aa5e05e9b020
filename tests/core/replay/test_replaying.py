import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers

import rollscope as rs
from rollscope.core.base.home import cache_folder
from rollscope.core.base.progress import CancelledError, Progress
from rollscope.core.commands import run_command
from rollscope.core.envs.capture import BarePlayer
from rollscope.core.formats.episode_log.records import read_trace
from rollscope.core.replay import cache
from rollscope.core.replay.episode_list import source_of
from rollscope.core.replay.replaying import cached_replay, replay_episode
from support.box2d import needs_box2d
from support.kept import keep_random_play, made
from support.releases import printed_json

PLUGIN = """
import gymnasium as gym
from gymnasium.envs.classic_control import CartPoleEnv

class Pole(CartPoleEnv):
    pass

gym.register("KeptPole-v0", Pole)
"""


def kept_of(run):
    return [source_of(episode) for episode in rs.episodes(run)]


def cached_files():
    return list(cache_folder().glob(".replays/*"))


@pytest.mark.parametrize(
    "env_id",
    [
        "CartPole-v1",
        "Pendulum-v1",
        pytest.param("LunarLander-v3", marks=needs_box2d),
        pytest.param("MiniGrid-DoorKey-5x5-v0", marks=pytest.mark.slow),
        pytest.param("ALE/Breakout-v5", marks=pytest.mark.slow),
        pytest.param("Hopper-v5", marks=pytest.mark.slow),
    ],
)
def test_a_replay_is_the_original(tmp_path, env_id):
    run, played = keep_random_play(made(env_id), tmp_path / "log")
    observations, rewards = played[-1]
    key = "image" if "MiniGrid" in env_id else ""
    with rs.episodes(run)[-1].open() as episode:
        assert len(episode.frames) == len(rewards) + 1
        assert episode.signals.rewards.tolist() == rewards
        np.testing.assert_array_equal(
            episode.signals.observations[key], [each[key] if key else each for each in observations]
        )
        assert "no checkpoint" in episode.signals.details["no_values"]
        if env_id == "Hopper-v5":
            terms = [episode.signals.counters[f"reward_{name}"][1:] for name in ("forward", "ctrl", "survive")]
            assert sum(terms) == pytest.approx(rewards)


@pytest.mark.slow
def test_mujoco_without_opengl_still_gives_signals(tmp_path, monkeypatch):
    run, played = keep_random_play(made("Hopper-v5"), tmp_path / "log", 1)
    monkeypatch.setenv("MUJOCO_GL", "glfw")
    monkeypatch.setenv("DISPLAY", "")
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    with rs.episodes(run)[0].open() as episode:
        assert episode.signals.rewards.tolist() == played[0][1]
        assert sys.platform != "linux" or "MUJOCO_GL=egl" in episode.signals.details["warnings"][0]


@pytest.mark.slow
@needs_box2d
def test_bipedal_walker_is_replayed_after_the_episodes_before_it(tmp_path):
    run, played = keep_random_play(made("BipedalWalker-v3", 25), tmp_path / "log", 12)

    def repeats_in_a_new_world(kept):
        player, trace = BarePlayer(made("BipedalWalker-v3")), read_trace(kept.file, kept.offset)
        list(player.play(trace))
        return player.digest.value == trace.digest

    index = next(index for index, kept in enumerate(kept_of(run)) if not repeats_in_a_new_world(kept))
    with rs.episodes(run)[index].open() as episode:
        assert episode.signals.rewards.tolist() == played[index][1]


def test_wrappers_need_neither_their_code_nor_their_state(tmp_path):
    env = wrappers.MaxAndSkipObservation(wrappers.RescaleAction(made("Pendulum-v1"), np.float32(-1), np.float32(1)), 3)
    env = wrappers.TransformReward(wrappers.NormalizeObservation(env), lambda reward: reward + 5)
    run, played = keep_random_play(env, tmp_path / "log")
    with rs.episodes(run)[2].open() as episode:
        assert (episode.signals.rewards.tolist(), len(episode.frames)) == (played[2][1], 5)


@pytest.mark.parametrize(
    ("change", "cause"),
    [({}, "has changed since"), ({"versions": {"gymnasium": "0.1"}}, "recorded with gymnasium 0.1")],
)
def test_a_replay_that_differs_is_refused_and_leaves_nothing(tmp_path, capsys, change, cause):
    env = made("Pendulum-v1", g=3.0)
    run, _ = keep_random_play(env, tmp_path / "log", 2, lambda header: header | {"kwargs": {}} | change)
    with pytest.raises(rs.InputError, match=f"differs from the original.*{cause}"):
        rs.episodes(run)[1].open()
    with pytest.raises(SystemExit, match="2"):
        run_command("replay", [str(run.path), "--episode", "0", "--out", str(tmp_path / "a.mp4")])
    assert "its return is" in capsys.readouterr().err
    assert not cached_files()
    assert not list(tmp_path.glob("*.mp4"))


def test_the_first_frame_comes_before_any_step_and_only_if_it_is_the_original(tmp_path):
    run, _ = keep_random_play(made("CartPole-v1"), tmp_path / "log", 1)
    progress, frames = Progress(), []

    def take(frame):
        frames.append(frame)
        progress.cancel()

    with pytest.raises(CancelledError):
        replay_episode(run, kept_of(run)[0], progress=progress, on_first_frame=take)
    assert ([frame.shape for frame in frames], progress.fraction, cached_files()) == ([(400, 600, 3)], 0, [])

    other, _ = keep_random_play(made("CartPole-v1"), tmp_path / "b", 1, lambda header: header | {"id": "Acrobot-v1"})
    with pytest.raises(rs.InputError, match="first observation"):
        replay_episode(other, kept_of(other)[0], on_first_frame=take)
    assert len(frames) == 1


def test_the_cache_drops_what_was_used_longest_ago(tmp_path, monkeypatch):
    run, _ = keep_random_play(made("Rollscope/Factory-v0", 3), tmp_path / "log")
    kept = kept_of(run)
    videos = [replay_episode(run, each, values=False) for each in kept[:2]]
    assert replay_episode(run, kept[0], values=False, on_first_frame=pytest.fail) == videos[0]
    size = sum(file.stat().st_size for file in cache_folder().glob(".replays/*/*"))
    monkeypatch.setattr(cache, "LIMIT_BYTES", 1.3 * size)
    replay_episode(run, kept[2], values=False)
    assert [cached_replay(run, each) is not None for each in kept] == [True, False, True]


@pytest.mark.parametrize("env_id", ["KeptPole-v0", "kept_pole:KeptPole-v0", None])
def test_a_log_imports_nothing_unasked(tmp_path, monkeypatch, capsys, env_id):
    plugin = tmp_path / "kept_pole.py"
    plugin.write_text(PLUGIN)
    monkeypatch.syspath_prepend(tmp_path)
    named = {"id": env_id, "code": {"module": "kept_pole", "name": "Pole", "file": str(plugin)}}
    run, played = keep_random_play(made("CartPole-v1", 3), tmp_path / "log", 1, lambda header: header | named)
    arguments = [run.path, "--episode", 0, "--out", tmp_path / "a.mp4"]
    try:
        with pytest.raises(SystemExit, match="2"):
            run_command("replay", list(map(str, arguments)))
        assert "--trust" in capsys.readouterr().err
        assert "kept_pole" not in sys.modules
        allowed = ["--plugin", plugin] if env_id == "KeptPole-v0" else ["--trust"]
        assert printed_json("replay", *arguments, *allowed) == {"return": 3.0, "length": 3}
    finally:
        gym.registry.pop("KeptPole-v0", None)
        sys.modules.pop("kept_pole", None)
    with rs.open_video(tmp_path / "a.mp4") as video:
        assert len(video) == len(played[0][0])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [("--episode 3 --out a.mp4", "0 to 2"), ("--episode -1 --out a.mp4", "0 to 2"), ("--episode 0 --out a", ".mp4")],
)
def test_bad_arguments_name_their_cause(tmp_path, monkeypatch, capsys, arguments, cause):
    keep_random_play(made("CartPole-v1"), tmp_path / "log")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="2"):
        run_command("replay", ["log", *arguments.split()])
    assert cause in capsys.readouterr().err
