"""Rows, steering and quitting."""

import inspect
import shlex
import subprocess
import sys
import threading
from pathlib import Path

import gymnasium as gym
import pytest
from gymnasium.envs.classic_control import CartPoleEnv
from PySide6.QtWidgets import QApplication, QPlainTextEdit

import rollscope as rs
from rollscope.core.runs import Status
from rollscope.core.training.execution.status import LaunchState, TrainingStatus
from rollscope.core.training.jobs.job import train_job, trainable_job
from rollscope.core.training.loop import execute
from rollscope.core.training.progress_file import TrainingProgress
from rollscope.core.training.results import ITERATION
from rollscope.gui.panels.training import rows
from support.trainables import Walker, status_of
from support.training_ui import (
    ENV,
    SMALL,
    answer,
    fill,
    open_form,
    refusal,
    row_in_state,
    shown_dialog,
    start,
    submit,
)

pytestmark = pytest.mark.slow


def walk(folder, iterations=2):
    execute(trainable_job(Walker, {}, {ITERATION: iterations}, folder), threading.Event())


def test_the_demo_opens_by_itself_with_a_curve_and_a_video(open_window, rollscope_home):
    walk(rollscope_home / "runs/earlier")
    driver = open_window()
    driver.click(driver.window.welcome.buttons["train.demo"])
    driver.wait_until(lambda: (run := driver.workspace.current) and run.videos and "eval/return" in run.series)
    (run,) = driver.workspace.runs.values()
    assert run.name.startswith("Factory-v0_ppo_")
    assert driver.workspace.selection.current_id == run.id
    assert driver.window.panels["training"].is_shown


@pytest.mark.input_devices
def test_two_runs_are_steered_apart_and_one_is_resumed(open_window, tmp_path):
    driver = open_window()
    first, second = tmp_path / "first", tmp_path / "second"
    start(driver, first)
    assert driver.workspace.trainings.by_folder[first].activity == "Starting…"
    row = row_in_state(driver, first, "running")
    driver.wait_until(lambda: row.activity.text().endswith("steps/s") and row.extent.text().endswith("left"))
    row.pause_button.click()
    row_in_state(driver, first, "paused")
    assert row.continue_button.isVisible()
    assert not row.pause_button.isVisible()

    start(driver, second, steps=64)
    assert row_in_state(driver, second, "finished").extent.text() == "64 steps"
    assert driver.workspace.current.path == second
    assert status_of(first) == "paused"

    driver.click(row.title)
    driver.shell.commands.run("steer.continue")
    row_in_state(driver, first, "running")
    driver.shell.commands.run("steer.stop")
    row_in_state(driver, first, "stopped")
    reached = row.training.progress.step
    dialog = open_form(driver, "steer.resume")
    fill(driver, dialog, {"steps": 1})
    assert f"above {reached:,}" in refusal(driver, dialog)
    fill(driver, dialog, {"steps": reached + 64})
    submit(driver, dialog)
    assert row_in_state(driver, first, "finished").training.progress.step == reached + 64

    driver.command("steer.copy_command")
    assert shlex.split(QApplication.clipboard().text())[:3] == ["rollscope", "train", ENV]


class Brittle(CartPoleEnv):
    def step(self, action):
        raise KeyError("<b>snapped</b>")


def test_a_crash_fails_its_own_run_and_shows_the_traceback(open_window, tmp_path, monkeypatch):
    monkeypatch.setitem(gym.registry, "Brittle-v0", gym.envs.registration.EnvSpec("Brittle-v0", Brittle))
    driver = open_window()
    driver.workspace.trainings.start(train_job("Brittle-v0", "ppo", SMALL, tmp_path / "brittle"))
    start(driver, tmp_path / "sound", steps=128)
    row_in_state(driver, tmp_path / "sound", "finished")
    row = row_in_state(driver, tmp_path / "brittle", "failed")
    assert row.cause.text() == "KeyError: '<b>snapped</b>'"
    driver.click(row.traceback_button)
    assert "in step" in driver.dialog().findChild(QPlainTextEdit).toPlainText()


def test_a_refused_job_keeps_a_row_until_it_is_dismissed(open_window, tmp_path):
    driver = open_window()
    panel, folder = driver.window.panels["training"], tmp_path / "never"
    panel.trainings.start(train_job("Nowhere-v0", out=folder))
    driver.wait_until(lambda: folder in panel.list.rows and panel.list.rows[folder].dismiss_button.isVisible())
    assert "unknown environment" in panel.list.rows[folder].cause.text()
    driver.click(panel.list.rows[folder].dismiss_button)
    assert not panel.list.rows
    assert not folder.exists()


def test_quitting_asks_and_leaves_a_checkpoint(open_window, tmp_path):
    driver, folder = open_window(), tmp_path / "run"
    start(driver, folder)
    row = row_in_state(driver, folder, "running")
    driver.wait_until(lambda: row.training.progress)
    row.pause_button.click()
    row_in_state(driver, folder, "paused")
    driver.window.close()
    assert "Stop 1 run and quit?" in answer(driver, "Cancel")
    driver.settle()
    assert driver.window.isVisible()
    assert status_of(folder) == "paused"

    driver.window.close()
    answer(driver, "Stop and quit")
    driver.wait_until(lambda: not driver.window.isVisible())
    (run,) = rs.load(folder)
    assert run.status == "stopped"
    assert len(run.checkpoints) == 1


def test_a_process_goes_on_and_is_stopped_from_the_next_window(open_window, tmp_path):
    driver, folder = open_window(), tmp_path / "run"
    trainings = driver.workspace.trainings
    trainings.start(trainable_job(Walker, {"sleep_s": 0.05}, {ITERATION: 2400}, folder))
    row_in_state(driver, folder, "running")
    assert driver.window.close()

    (tmp_path / "other").mkdir()
    later = open_window(tmp_path / "other")
    row_in_state(later, folder, "running").pause_button.click()
    row_in_state(later, folder, "paused").stop_button.click()
    row_in_state(later, folder, "stopped")
    assert trainings._started[folder].launch.wait(60)


def test_a_killed_run_shows_as_interrupted_and_is_resumed(open_window, tmp_path):
    driver, folder = open_window(), tmp_path / "run"
    trainings = driver.workspace.trainings
    trainings.start(trainable_job(Walker, {"sleep_s": 0.05}, {ITERATION: 2400}, folder, checkpoint_frequency=2))
    row_in_state(driver, folder, "running")
    driver.wait_until(lambda: driver.workspace.current.checkpoints)
    trainings._started[folder].launch._worker._process.kill()
    row = row_in_state(driver, folder, "interrupted")
    driver.wait_until(lambda: "process" in row.cause.text())

    driver.workspace.plugins.files.append(Path(inspect.getfile(Walker)))
    driver.click(row.resume_button)
    dialog = shown_dialog(driver)
    assert dialog.form.values["steps"] is None
    submit(driver, dialog)
    row_in_state(driver, folder, "running").stop_button.click()
    driver.wait_until(lambda: not trainings.started_folders)
    assert not row_in_state(driver, folder, "stopped").cause.isVisible()


def test_only_the_newest_of_our_own_trainings_are_listed(open_window, tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "MOST_ENDED_ROWS", 2)
    for name in "cba":
        walk(tmp_path / name)
    with rs.get_logger("rollscope", tmp_path, "only_logs") as logger:
        logger.log_scalar("loss", 1.0)
    driver = open_window(tmp_path)
    driver.workspace.selection.make_current(driver.run_named("only_logs").id)
    listing = driver.panel("training").list
    driver.wait_until(listing.more.isVisible)
    assert [row.title.text() for row in sorted(listing.rows.values(), key=lambda row: row.y())] == ["a", "b"]
    assert not driver.shell.commands.action("steer.resume").isEnabled()


@pytest.mark.parametrize(
    ("state", "progress", "words"),
    [
        (Status.RUNNING, TrainingProgress(420, 1000, 0.42, 5231.7, 75.2), ("5,232 steps/s", "42% · 1 min 15 s left")),
        (Status.RUNNING, TrainingProgress(7, steps_per_second=0.25), ("0.25 steps/s", "7 steps")),
        (Status.PAUSED, TrainingProgress(999, 1000, 0.999, 10.0, 0.1), ("Paused", "99% · 0 s left")),
        (Status.INTERRUPTED, TrainingProgress(420, 1000, 0.42, 10.0, 58.0), ("Interrupted", "420 of 1,000")),
        (LaunchState.STARTING, None, ("Starting…", "")),
    ],
)
def test_a_rows_words(tmp_path, state, progress, words):
    training = TrainingStatus(tmp_path, "run", state, 0.0, progress=progress)
    assert (training.activity, training.extent) == words


def test_the_panel_imports_neither_torch_nor_gymnasium():
    code = "import sys, rollscope.gui.panels.training.panel; print({'torch', 'gymnasium'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
