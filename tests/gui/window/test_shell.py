import json
import os
import threading
from collections import Counter

import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QDockWidget

from rollscope.core.base.errors import InputError
from rollscope.core.base.paint_gate import paint_gate
from rollscope.gui.shell.jobs import LatestJobRunner
from support.simple_logs import write_run


@pytest.fixture
def logs(tmp_path):
    for seed in 1, 2, 3:
        write_run(tmp_path / f"logs/seed{seed}", {"episode/return": range(seed, 50), "loss": range(50)}, {"seed": seed})
    return tmp_path / "logs"


def names(driver):
    return [run.name for run in driver.workspace.runs.values()]


@pytest.mark.slow
def test_a_drop_opens_folders_and_files_wherever_it_lands(open_window, logs, tmp_path):
    driver = open_window()
    assert driver.window.welcome.isVisible()
    driver.drop(logs / "seed1", logs / "seed2")
    assert names(driver) == ["seed1", "seed2"]
    assert not driver.window.welcome.isVisible()
    assert not driver.window.drop_overlay.isVisible()

    driver.drop(logs / "seed3/metrics.jsonl", onto=driver.plot("episode/return"))
    driver.drop(write_run(tmp_path / "other", {"loss": [1]}), onto=driver.panel("runs").filter)
    assert names(driver) == ["seed1", "seed2", "seed3", "other"]
    assert driver.panel("runs").filter.text() == ""

    late, move, link = write_run(tmp_path / "late", {"loss": [1]}), Qt.DropAction.MoveAction, Qt.DropAction.LinkAction
    assert (driver.drop(late, actions=move), len(names(driver))) == (None, 4)
    driver.window.panels["runs"].parent().setFloating(True)
    assert (driver.drop(late, onto=driver.panel("runs").tree, actions=move | link), names(driver)[-1]) == (link, "late")


@pytest.mark.slow
def test_closing_everything_leads_back_to_the_recent_folders(open_window, logs):
    driver = open_window(logs)
    driver.command("folders.close_all")
    recent = driver.window.welcome.recent
    assert recent.isVisible()
    driver.click(recent, recent.visualItemRect(recent.item(0)).center())
    assert len(names(driver)) == 3


def test_no_two_commands_share_a_key_or_a_title(open_window):
    commands = open_window().shell.commands
    keys = Counter(key.toString() for command in commands for key in commands.action(command.id).shortcuts())
    titles = Counter((command.menu, command.title) for command in commands)
    assert [item for item, uses in (keys + titles).items() if uses > 1] == []


@pytest.mark.slow
@pytest.mark.input_devices
def test_the_palette_runs_what_is_typed(open_window, logs):
    driver = open_window(logs)
    driver.press("Ctrl+K")
    driver.type(driver.window.command_palette.query, "group by")
    assert driver.window.command_palette.list.currentItem().text(0) == "Group by…"
    driver.type(driver.window.command_palette.query, "theme light")
    driver.press("Return")
    assert not driver.shell.theme.is_dark
    assert driver.plot("episode/return").backgroundBrush().color().name() == "#ffffff"


@pytest.mark.slow
@pytest.mark.input_devices
def test_the_palette_takes_moving_keys_that_lead_nowhere(open_window):
    driver = open_window()
    palette = driver.window.command_palette
    driver.press("Ctrl+K", "Up", "PgUp", "Down")
    assert palette.list.currentIndex().row() == 1
    driver.type(palette.query, "no such command")
    driver.press("Down", "Return")
    assert palette.isVisible()


@pytest.mark.slow
def test_everything_comes_back_at_the_next_launch(open_window, logs):
    first = open_window(logs)
    first.workspace.selection.show([first.run_named("seed1").id], shown=False)
    first.click_curve("episode/return", 2000, 23)
    first.press("Ctrl+L")
    first.command("plot.pin")
    first.command("theme.light")
    first.window.findChild(QDockWidget, "counters").close()
    first.panel("hparams")
    before = first.workspace.state()
    first.window.close()

    second = open_window()
    assert second.workspace.state() == before
    assert second.workspace.current.name == "seed3"
    assert second.workspace.cursor.moment.step == 2000
    assert second.window.panels["hparams"].is_shown
    assert second.window.findChild(QDockWidget, "counters").isHidden()
    assert not second.shell.theme.is_dark
    assert second.panel("curves").view.style.log_y
    assert second.panel("curves").grid.sections[0].title == "Pinned"

    second.command("layout.reset")
    assert not second.window.findChild(QDockWidget, "counters").isHidden()


@pytest.mark.slow
def test_docks_come_back_at_their_size(open_window, logs):
    def sizes(user):
        return [user.window.findChild(QDockWidget, name).size().toTuple() for name in ("runs", "curves", "replay")]

    first = open_window(logs)
    before = sizes(first)
    first.window.close()
    assert sizes(open_window()) == before


@pytest.mark.parametrize(
    ("stored", "cause", "kept_as"),
    [("{cut", "damaged", "settings.damaged.json"), (json.dumps({"version": 99}), "newer", "settings.json")],
)
def test_settings_that_cannot_be_used_are_named_and_kept(open_window, rollscope_home, stored, cause, kept_as):
    folder = rollscope_home / "settings"
    folder.mkdir()
    (folder / "settings.json").write_text(stored)
    driver = open_window()
    assert cause in driver.window.status.message.text()
    driver.window.close()
    assert (folder / kept_as).read_text() == stored


@pytest.mark.slow
def test_a_missing_folder_is_a_problem_until_it_returns(open_window, tmp_path):
    driver = open_window(tmp_path / "later")
    assert [problem.file.name for problem in driver.workspace.problems] == ["later"]
    write_run(tmp_path / "later", {"loss": [1]})
    driver.wait_until(lambda: driver.workspace.runs and not driver.workspace.problems)


@pytest.mark.slow
def test_long_work_is_listed_and_can_be_cancelled(open_window):
    driver, results = open_window(), []

    def endless(progress):
        while True:
            progress.report(1, 2)

    driver.shell.jobs.run(endless, results.append, label="Counting")
    driver.wait_until(lambda: driver.window.status.activity.text() == "Counting")
    driver.click(driver.window.status.cancel_button)
    assert not driver.shell.jobs.busy
    assert results == []


def test_closing_from_a_posted_call_does_not_hold_workers_at_the_gate(open_window, monkeypatch):
    monkeypatch.setattr("rollscope.core.base.paint_gate.LONGEST_WAIT_S", 30)
    driver = open_window()
    worker = threading.Thread(target=paint_gate.wait, daemon=True)
    with paint_gate.closed():
        worker.start()
        driver.window.close()
        worker.join(10)
        assert not worker.is_alive()


def test_a_failed_job_says_why(open_window):
    driver = open_window()

    def refuse(_):
        raise InputError("<b>.csv: no such column")

    driver.shell.jobs.run(refuse)
    driver.settle()
    assert driver.window.status.message.text() == "<b>.csv: no such column"


def test_a_latest_job_runner_skips_what_was_overtaken(open_window):
    driver, results, go = open_window(), [], threading.Event()
    runner = LatestJobRunner(driver.shell.jobs)
    for number in range(5):
        runner.run(lambda _, number=number: go.wait() and number, results.append)
    go.set()
    driver.settle()
    assert results == [0, 4]


def test_jobs_in_turn_wait_for_each_other_and_hold_up_no_others(open_window):
    driver, begun, go = open_window(), [], threading.Event()
    for number in range(3):
        driver.shell.jobs.run(lambda _, number=number: begun.append(number) or go.wait(), in_turn=True)
    driver.shell.jobs.run(lambda _: begun.append("other"))
    driver.wait_until(lambda: set(begun) == {0, "other"})
    go.set()
    driver.settle()
    assert begun[2:] == [1, 2]


@pytest.mark.slow
@pytest.mark.parametrize("floating", [False, True])
@pytest.mark.input_devices
def test_a_list_keeps_the_keys_that_a_command_has_too(open_window, logs, floating):
    driver = open_window(logs)
    panel = driver.panel("runs")
    panel.parent().setFloating(floating)
    driver.settle()
    panel.activateWindow()
    panel.tree.setFocus()
    driver.wait_until(panel.tree.hasFocus, 10)
    question = QKeyEvent(QEvent.Type.ShortcutOverride, Qt.Key.Key_Space, Qt.KeyboardModifier.NoModifier)
    question.ignore()
    QApplication.sendEvent(panel.tree, question)
    assert question.isAccepted()


@pytest.mark.slow
def test_a_recent_folder_opens_whatever_bytes_its_name_has(open_window, tmp_path):
    folder = write_run(tmp_path / os.fsdecode(b"gr\xf6\xdfe"), {"loss": [1, 2]})
    driver = open_window(folder)
    driver.workspace.close([folder])
    driver.settle()
    recent = driver.window.welcome.recent
    driver.click(recent, recent.visualItemRect(recent.item(0)).center())
    assert list(driver.workspace.roots) == [folder]
