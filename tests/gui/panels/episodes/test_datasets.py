import json

import pytest

import rollscope as rs
from rollscope.gui.panels.replay.signal_plots import PlotsDialog
from support.datasets import LEROBOT, write_pendulum

pytestmark = pytest.mark.slow


def test_from_a_flag_to_the_exported_marks(open_window, tmp_path):
    driver = open_window(write_pendulum(tmp_path))
    panel, replay = driver.window.panels["episodes"], driver.window.panels["replay"]
    driver.wait_until(lambda: panel.is_shown and panel.listing and panel.overview.survey.is_complete)
    driver.click(panel.overview.flags["jerky"])
    driver.command("episodes.best")
    assert (replay.screen_view.video.step, replay.screen_view.isVisible()) == (5, False)
    driver.press("Shift+G")
    driver.command("cursor.next_episode")
    driver.press("G")
    assert panel.caption.text().startswith("1 of 12 episodes; 1 good; 1 bad")
    driver.command("dataset.export")
    driver.answer_file_dialog(tmp_path / "marks.json")
    exported = json.loads((tmp_path / "marks.json").read_text())
    assert (exported["good"], exported["bad"]) == ([6], [5])


def test_chosen_plots_hold_for_the_next_episode_and_two_stand_side_by_side(open_window):
    driver = open_window(LEROBOT / "v3")
    replay = driver.panel("replay")
    assert replay.task.text() == "Pick up the <red> cube"
    driver.click(replay.signals.plots.button)
    dialog = driver.dialog(PlotsDialog)
    dialog.filter.setText("state")
    dialog.ticks.tick_all(True)
    dialog.accept()
    driver.command("side_by_side.add")
    driver.command("cursor.next_episode")
    assert replay.task.text() == "Open the drawer"
    assert replay.signals.plots.tracks[3].names == ["state shoulder.pos", "state elbow.pos", "state gripper.pos"]
    driver.command("side_by_side.add")
    assert [len(episode.frames) for episode in driver.panel("side_by_side").comparison.episodes] == [9, 10]


def test_a_trainings_replay_buffer_is_shown_once_it_is_open(open_window, tmp_path):
    rs.train("Pendulum-v1", "sac", 20, out=tmp_path / "run", n_envs=1, max_episode_steps=10, eval_every=0)
    driver = open_window(tmp_path / "run")
    driver.command("dataset.open_buffer")
    panel = driver.window.panels["episodes"]
    driver.wait_until(lambda: panel.is_shown and panel.listing and panel.listing.episodes.dataset)
    assert len(panel.listing.order) == 2


def test_chosen_plots_are_saved_with_the_view(open_window, tmp_path):
    driver = open_window(LEROBOT / "v3")
    plots = driver.panel("replay").signals.plots

    def tick_states(ticked):
        dialog = plots.choose(0)
        dialog.filter.setText("state")
        dialog.ticks.tick_all(ticked)
        dialog.accept()
        return plots.plots

    chosen = tick_states(True)
    driver.command("views.save")
    driver.answer_file_dialog(tmp_path / "arm")
    assert tick_states(False) != chosen
    driver.drop(next(tmp_path.glob("arm.*")))
    driver.wait_until(lambda: plots.plots == chosen, 20)
