import json

import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QMessageBox

import rollscope
from rollscope.core.episodes.alignment import Moment
from rollscope.core.episodes.comparison import ComparisonMode
from rollscope.core.episodes.highlights import HighlightKind
from rollscope.core.runs import StepUnit
from rollscope.gui.panels.replay.policy_dialog import PolicyDialog
from support.clips import number_in, write_clip
from support.episodes import write_episode, write_returns
from support.policies import Corridor, corridor_run

pytestmark = pytest.mark.slow


@pytest.fixture
def corridor(tmp_path):
    return corridor_run(tmp_path / "corridor")


def start(driver):
    driver.click(driver.dialog().start_button)
    driver.window.activateWindow()
    driver.settle()


def marked(bar, kind):
    return [mark.frame for mark in bar.marks if mark.kind is kind]


def test_from_a_dip_without_an_episode_to_what_the_policy_looks_at(open_window, tmp_path, monkeypatch):
    driver = open_window(corridor_run(tmp_path / "corridor", keep_episodes=False).path)
    replay = driver.panel("replay")
    driver.workspace.cursor.move(Moment(17, StepUnit.ENV_STEP))
    driver.settle()
    assert replay.first_offer.text() == "Roll out step 16…"
    driver.click(replay.first_offer)
    start(driver)
    assert (replay.screen_view.video.step, replay.playhead.count, replay.offer.isVisible()) == (16, 9, False)

    driver.command("rollout.saliency")
    assert [bar.text for bar in replay.policy_outputs.depends["action"].readings] == ["0%", "100%", "0%"]
    driver.command("rollout.second_opinion")
    start(driver)
    replay.playhead.seek(marked(replay.seek_bar, HighlightKind.DISAGREEMENT)[0])
    assert replay.policy_outputs.disagreement.extent == (0, 1)
    assert [bar.name for bar in replay.policy_outputs.would_do.readings if bar.stands_out] == ["0"]

    replay.playhead.seek(5)
    monkeypatch.setattr(Corridor, "drift", 1)
    driver.command("rollout.what_if")
    start(driver)
    assert "does not repeat" in driver.dialog().error.text()
    monkeypatch.setattr(Corridor, "drift", 0)
    start(driver)
    panel = driver.window.panels["side_by_side"]
    assert panel.is_shown
    assert [len(episode.frames) for episode in panel.comparison.episodes] == [9, 10]
    assert replay.playhead.frame == panel.comparison.divergence == 5
    assert not driver.window.findChildren(PolicyDialog)

    driver.workspace.cursor.move(Moment(31, StepUnit.ENV_STEP))
    driver.settle()
    assert replay.offer.isVisible()


def test_a_comparison_speaks_only_of_its_own_episodes(open_window, tmp_path):
    run = corridor_run(tmp_path / "corridor", stops=(9, 5, 3))
    write_episode(write_returns(tmp_path / "other", range(5)), 100, 12)
    driver = open_window(tmp_path)
    replay, panel = driver.panel("replay"), driver.window.panels["side_by_side"]
    driver.workspace.selection.make_current(run.id)
    driver.command("rollout.before_after")
    dialog = driver.dialog()
    dialog.before.choose(dialog.before.run, dialog.before.run.checkpoints[0])
    driver.settle()
    start(driver)
    driver.command("rollout.second_opinion")
    assert driver.dialog().picker.checkpoint.step == 16
    driver.press("Escape")

    assert marked(replay.seek_bar, HighlightKind.DIVERGENCE) == [3]
    driver.workspace.selection.make_current(driver.run_named("other").id)
    driver.settle()
    assert (marked(panel.seek_bar, HighlightKind.DIVERGENCE), marked(replay.seek_bar, HighlightKind.DIVERGENCE)) == (
        [3],
        [],
    )


def test_before_and_after_comes_back_at_the_next_launch_and_can_be_deleted(open_window, corridor):
    driver = open_window(corridor.path)
    driver.command("rollout.before_after")
    start(driver)
    panel, playhead = driver.window.panels["side_by_side"], driver.window.panels["replay"].playhead
    assert [playhead.frame] == marked(panel.seek_bar, HighlightKind.DIVERGENCE) == [3]
    assert [tile.status.text()[-8:] for tile in panel.stage.tiles] == ["action 1", "action 0"]
    assert [values[-1] for values, _ in panel.tracks["Return so far"].lines] == [8, 3]
    driver.window.close()

    again = open_window(corridor.path)
    assert [video.step for video in again.workspace.current.videos] == [16, 32]
    assert again.panel("side_by_side").comparison.divergence == 3
    again.command("rollout.delete")
    again.click(next(button for button in again.dialog(QMessageBox).buttons() if button.text() == "Delete"))
    assert [video.step for video in again.workspace.current.videos] == [16]


def test_a_rollout_waits_for_an_environment_and_for_a_yes_to_its_code(open_window, corridor, tmp_path):
    plugin, sign = tmp_path / "named_in_window.py", tmp_path / "ran"
    plugin.write_text(f"open({str(sign)!r}, 'w').close()")
    file = corridor.checkpoints[-1].file / "checkpoint.json"
    stored = json.loads(file.read_text())
    stored["recipe"]["plugins"] = [str(plugin)]
    env = stored["recipe"]["config"].pop("env")
    file.write_text(json.dumps(stored))
    driver = open_window(corridor.path)
    driver.command("rollout.roll_out")
    driver.press("Return")
    assert str(plugin) in driver.dialog().code.text()
    assert not sign.exists()
    driver.dialog().trust.setFocus()
    driver.press("Space")
    assert not driver.dialog().start_button.isEnabled()
    driver.type(driver.dialog().env, env)
    driver.dialog().trust.setFocus()
    driver.press("Return")
    assert sign.exists()
    assert len(driver.workspace.current.videos) == 1


def test_runs_of_any_format_share_the_frame_cursor_and_export(open_window, tmp_path):
    for number in range(10):
        folder = write_returns(tmp_path / f"logs/run{number}", range(5))
        write_episode(folder, 100, 12) if number % 2 else write_clip(folder / "eval-step-100.gif", 6 + number)
    driver = open_window(tmp_path / "logs")
    panel = driver.panel("side_by_side")
    driver.window.focus_panel("side_by_side")
    driver.press("Shift+Right")
    pictures = [tile.picture.frame for tile in panel.stage.tiles]
    assert (len(pictures), panel.mode.isVisible()) == (9, False)
    assert [number_in(pictures[number]) for number in (1, 3, 6, 8)] == [10] * 4
    assert np.ptp(pictures[0]) < np.ptp(pictures[1]) / 2
    assert len(panel.tracks["Reward"].lines) == 4
    assert (panel.counter.value, panel.tracks["Counter"].value_text.split()) == ("tens", ["1"] * 4)

    for name in "run1", "run8", "run8":
        driver.workspace.selection.make_current(driver.run_named(name).id)
        driver.command("side_by_side.add")
    panel.mode.show_value(ComparisonMode.DIFFERENCE)
    panel.invalidate()
    driver.settle()
    assert (panel.stage.merged.isVisible(), panel.mode.isVisible(), panel.mode.isEnabled()) == (True, True, True)
    assert panel.stage.merged.frame.mean() < 8
    driver.command("side_by_side.export")
    driver.answer_file_dialog(tmp_path / "both.gif")
    with rollscope.open_video(tmp_path / "both.gif") as video:
        assert len(video) == 14

    driver.workspace.selection.make_current(driver.run_named("run0").id)
    driver.panel("curves")
    assert driver.window.panels["replay"].playhead.count == 6


@pytest.mark.input_devices
def test_keys_jump_between_marks_and_bookmarks_are_kept(open_window, tmp_path):
    write_episode(write_returns(tmp_path / "run", range(5)), 100, 30)
    driver = open_window(tmp_path / "run")
    driver.window.focus_panel("replay")
    replay = driver.panel("replay")
    for key, frame in ("C", 10), ("N", 20), ("T", 28), ("Shift+C", 20), ("Left", 19):
        driver.press(key)
        assert replay.playhead.frame == frame
    driver.press("B")
    assert driver.dialog().focusWidget() is driver.dialog().field
    driver.type(driver.dialog().field, "slips <here>")
    driver.press("Return")
    driver.window.close()

    again = open_window(tmp_path / "run")
    replay = again.panel("replay")
    replay.playhead.seek(0)
    again.click(replay.seek_bar, QPoint(round(float(replay.seek_bar.x_of(19))) + 4, 8))
    assert (replay.playhead.frame, replay.mark_commands.notes) == (19, {19: "slips <here>"})
    again.command("moments.remove_bookmark")
    assert not marked(replay.seek_bar, HighlightKind.BOOKMARK)
