"""Training episodes that are replayed on demand."""

import threading

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.classic_control import CartPoleEnv
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QMessageBox

import rollscope as rs
from rollscope.core.formats.video.opening import open_video
from rollscope.core.runs import Video
from rollscope.gui.widgets.dialogs import TextPrompt
from support.kept import keep_random_play, made

pytestmark = pytest.mark.slow

SMALL = {"hidden": [4], "n_envs": 4, "n_steps": 8, "n_epochs": 1, "batch_size": 32, "max_episode_steps": 4}
SMALL |= {"eval_every": 0, "eval_episodes": 1, "checkpoint_every": 32}


class UnregisteredPole(CartPoleEnv):
    pass


def shown(driver):
    return driver.window.panels["replay"].screen_view.episode


def play(driver):
    replay = driver.panel("replay")
    driver.click(replay.play_button)
    return replay


def click_point(driver, run, position, aside=0):
    series, graph = run.series["episode/return"], driver.plot("episode/return")
    driver.click(graph, driver.point_on(graph, series.steps[position], series.values[position]) + QPoint(aside, 0))


def test_from_a_point_to_its_episode_and_on_to_all_that_episodes_offer(open_window, tmp_path):
    run = rs.train("Pendulum-v1", "ppo", 64, 1, tmp_path / "run", **SMALL)
    returns = run.series["episode/return"].values
    driver = open_window(run.path)
    replay, worst = driver.panel("replay"), int(returns.argmin())
    assert replay.header.kind.text() == "Evaluation"

    for position in int(returns.argmax()), worst:  # four end at each step
        click_point(driver, run, position, aside=3)
        assert shown(driver).signals.returns[-1] == pytest.approx(returns[position])
    assert (replay.header.kind.text(), replay.remark.isVisible()) == ("Training episode", False)
    assert "from the checkpoint at step" in replay.signals.values_note.text()
    assert replay.signals.tracks["Value estimate"].isVisible()
    (mark,) = [mark for mark in driver.plot("episode/return").marks if mark.y is not None]
    assert mark.y == pytest.approx(returns[worst])
    assert {type(mark.item) for mark in driver.plot("eval/return").marks if mark.y is not None} == {Video}

    replay.playhead.seek(2)
    driver.command("moments.bookmark")
    driver.type(driver.dialog(TextPrompt).field, "here")
    driver.press("Return")
    away, back = ("next", "previous") if worst == 0 else ("previous", "next")
    driver.command(f"cursor.{away}_episode")
    assert shown(driver).signals.returns[-1] == pytest.approx(returns[abs(worst - 1)])
    assert replay.mark_commands.notes == {}
    driver.command(f"cursor.{back}_episode")
    assert replay.mark_commands.notes == {2: "here"}

    driver.command("replay.save_clip")
    driver.answer_file_dialog(tmp_path / "clip.mp4")
    with open_video(rs.load(tmp_path / "clip.mp4")[0].videos[0]) as frames:
        assert len(frames) == 5

    replay.playhead.seek(1)
    driver.command("rollout.what_if")
    driver.dialog().numbers[""].setText("1.875")
    driver.click(driver.dialog().start_button)
    comparison = driver.window.panels["side_by_side"].comparison
    assert comparison.divergence == 1
    assert comparison.episodes[0].signals.returns[-1] == pytest.approx(returns[worst])

    table = driver.panel("episodes").table
    driver.type(driver.panel("episodes").filter, "training")
    driver.command("episodes.best")
    assert shown(driver).signals.returns[-1] == pytest.approx(returns.max())
    driver.click(table, table.visualRect(table.model().index(5, 0)).center())
    assert shown(driver).signals.returns[-1] == pytest.approx(returns[5])


def test_a_view_that_moved_with_its_run_shows_the_same_episodes(open_window, tmp_path):
    run, played = keep_random_play(made("Pendulum-v1", 3), tmp_path / "here" / "log")
    driver = open_window(run.path)
    click_point(driver, run, 0)
    driver.command("side_by_side.add")
    driver.command("cursor.next_episode")
    driver.command("views.save")
    driver.answer_file_dialog(tmp_path / "here" / "dip.rollscope")
    assert ".replays" not in (tmp_path / "here" / "dip.rollscope").read_text()
    driver.window.close()
    (tmp_path / "here").rename(tmp_path / "there")

    driver = open_window(tmp_path / "there" / "dip.rollscope")
    play(driver)
    assert shown(driver).signals.rewards.tolist() == played[1][1]
    side_by_side = driver.panel("side_by_side")
    assert side_by_side.comparison is None
    driver.click(side_by_side.play_button)
    assert side_by_side.comparison.episodes[0].signals.rewards.tolist() == played[0][1]


def test_no_environment_is_made_until_the_user_asks_for_that_runs_episode(open_window, tmp_path, monkeypatch):
    runs = [keep_random_play(made("CartPole-v1", 3), tmp_path / "logs" / name)[0] for name in "ab"]
    made_ones, make = [], CartPoleEnv.__init__
    monkeypatch.setattr(CartPoleEnv, "__init__", lambda env, **given: made_ones.append(env) or make(env, **given))
    driver = open_window(tmp_path / "logs")
    replay = driver.panel("replay")
    for run in runs:
        made_ones.clear()
        driver.shell.workspace.selection.make_current(run.id)
        driver.settle()
        assert (made_ones, shown(driver), replay.play_button.isVisible()) == ([], None, True)
        assert "return 3" in replay.invitation.label.text()
        driver.command("replay.play")
        assert (bool(made_ones), shown(driver).signals.steps, replay.play_button.isVisible()) == (True, 3, False)


def test_a_replay_that_differs_shows_the_cause_and_no_frame(open_window, tmp_path):
    env = made("CartPole-v1", 5)
    env.unwrapped.gravity = 1.0
    run, _ = keep_random_play(env, tmp_path / "log")
    replay = play(open_window(run.path))
    assert (replay.screen_view.frame, replay.screen_view.episode, replay.playhead.count) == (None, None, 0)
    assert "differ" in replay.screen_view.message


def test_outside_code_waits_for_a_yes(open_window, tmp_path):
    run, played = keep_random_play(gym.wrappers.TimeLimit(UnregisteredPole(), 4), tmp_path / "log")
    driver = open_window(run.path)
    notice = play(driver).replayer.notice
    assert shown(driver) is None
    driver.click(notice.button)
    box = driver.dialog(QMessageBox)
    assert "UnregisteredPole" in box.text()
    driver.click(next(button for button in box.buttons() if button.text() == "Run their code"))
    np.testing.assert_array_equal(shown(driver).signals.observations[""], played[-1][0])
    assert not notice.isVisible()


def test_the_first_frame_comes_early_and_a_cancelled_replay_can_be_taken_up(open_window, tmp_path, monkeypatch):
    run, played = keep_random_play(made("CartPole-v1", 4), tmp_path / "log")
    driver = open_window(run.path)
    replay, go_on, step = driver.panel("replay"), threading.Event(), CartPoleEnv.step
    monkeypatch.setattr(CartPoleEnv, "step", lambda env, action: go_on.wait(60) and step(env, action))
    driver.shell.commands.run("cursor.previous_episode")
    driver.wait_until(lambda: replay.replayer.is_rendering and replay.screen_view.frame is not None)
    assert shown(driver) is None
    driver.window.statusBar().cancel()
    go_on.set()
    driver.settle()
    assert (replay.screen_view.frame, replay.replayer.notice.label.text()) == (None, "The replay was cancelled.")
    driver.click(replay.replayer.notice.button)
    np.testing.assert_array_equal(shown(driver).signals.observations[""], played[1][0])


def test_a_loop_that_goes_on_plays_its_latest_episode_until_the_user_takes_hold(open_window, tmp_path):
    with rs.EpisodeRecorder(made("CartPole-v1", 3), tmp_path / "log") as env:

        def finish_episode():
            env.reset()
            for _ in range(3):
                env.step(0)

        finish_episode()
        driver = open_window(tmp_path / "log")
        replay = play(driver)
        finish_episode()
        driver.wait_until(lambda: shown(driver) and shown(driver).video.step == 6 and replay.playhead.frame == 3)
        replay.playhead.seek(1)
        finish_episode()
        driver.wait_until(replay.newer.isVisible)
        assert (shown(driver).video.step, replay.playhead.frame) == (6, 1)
