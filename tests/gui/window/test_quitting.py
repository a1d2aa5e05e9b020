import os
import signal
import threading

import pytest

from rollscope.core.base.crashes import new_crash_file
from rollscope.core.base.stop_signals import STOP_SIGNALS
from rollscope.core.formats.rollscope.layout import checkpoint_folders
from rollscope.core.training import heartbeat
from rollscope.core.training.execution.executor_config import ExecutorConfig
from rollscope.core.training.jobs.job import train_job
from rollscope.core.training.progress_file import read_progress
from rollscope.core.training.sweeps.plan import make_plan
from rollscope.core.training.sweeps.sweep_file import SweepRecord
from rollscope.gui.window import quitting
from rollscope.gui.window.faults import FaultReporter
from support import hanging
from support.trainables import status_of
from support.training_ui import ENDLESS, SMALL, answer, row_in_state, start

pytestmark = pytest.mark.slow


@pytest.fixture
def hang(tmp_path, monkeypatch):
    """The switch. Afterwards, the threads that were given up end."""
    monkeypatch.setenv(hanging.SWITCHES, str(tmp_path))
    for limit in "UNRESPONSIVE_AFTER_S", "HUNG_AFTER_S":
        monkeypatch.setattr(heartbeat, limit, 1.5)
    monkeypatch.setattr(heartbeat, "LEAST_WAIT_S", 0.1)
    monkeypatch.setattr(heartbeat, "SLOWNESS_FACTOR", 0)
    yield tmp_path / "hang"
    (tmp_path / "hang").unlink()
    for thread in threading.enumerate():
        if thread.name.startswith("rollscope-run"):
            thread.join()


@pytest.mark.skipif(os.name == "nt", reason="it has no such signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_stops_and_saves_without_a_question(open_window, tmp_path, monkeypatch, request, name):
    for number in STOP_SIGNALS:
        usual = signal.signal(number, signal.default_int_handler)
        request.addfinalizer(lambda number=number, usual=usual: signal.signal(number, usual))
    monkeypatch.setattr(quitting.QApplication, "exit", lambda: None)
    driver = open_window()
    quitting.quit_on_signals(driver.window)
    start(driver, tmp_path / "run")
    driver.wait_until(lambda: read_progress(tmp_path / "run"))
    signal.raise_signal(signal.Signals[name])
    driver.wait_until(driver.window.isHidden)
    assert status_of(tmp_path / "run") == "stopped"
    assert checkpoint_folders(tmp_path / "run")


def test_a_hung_run_shows_no_speed_and_lets_the_window_quit(open_window, tmp_path, hang):
    driver, folder = open_window(), tmp_path / "run"
    driver.window.panels["training"].trainings.start(train_job("Hanging-v0", "ppo", SMALL, folder, steps=ENDLESS))
    row = row_in_state(driver, folder, "running")
    driver.wait_until(lambda: "steps/s" in row.activity.text())
    hang.touch()
    driver.wait_until((tmp_path / "stuck").exists)
    driver.wait_until(lambda: row.activity.text().startswith("No response for "))
    assert "left" not in row.extent.text()
    driver.window.close()
    assert "run: no response for" in answer(driver, "Quit now")
    driver.wait_until(driver.window.isHidden)


def test_a_hung_trial_in_a_thread_lets_the_window_quit(open_window, tmp_path, hang):
    hang.touch()
    driver, plan = open_window(), make_plan("Hanging-v0", "ppo", SMALL | {"steps": ENDLESS}, seeds=2)
    record = SweepRecord(plan=plan, placement=ExecutorConfig("thread"), parallel=1)
    driver.window.panels["sweeps"].sweeps.start(tmp_path / "sweep", record)
    driver.wait_until((tmp_path / "stuck").exists)
    driver.window.close()
    answer(driver, "Stop and quit")
    driver.wait_until(driver.window.isHidden)


def test_the_window_tells_of_an_earlier_crash(open_window):
    file = new_crash_file()
    file.parent.mkdir(parents=True)
    file.write_text("The window\nFatal Python error: Segmentation fault\n\nCurrent thread 0x1\n")
    driver = open_window()
    FaultReporter(driver.shell).report_earlier_crashes()
    text = answer(driver, "OK")
    assert "The window crashed on" in text
    assert str(file.with_suffix(".log")) in text


@pytest.mark.skipif(os.name == "nt", reason="it renames no folder with an open file")
def test_a_renamed_run_keeps_one_row_and_is_stopped_on_quitting(open_window, tmp_path):
    driver, old, new = open_window(), tmp_path / "old", tmp_path / "new"
    start(driver, old)
    row_in_state(driver, old, "running")
    old.rename(new)
    driver.wait_until(lambda: list(driver.window.panels["training"].trainings.by_folder) == [new])
    driver.window.close()
    answer(driver, "Stop and quit")
    driver.wait_until(driver.window.isHidden)
    assert status_of(new) == "stopped"
