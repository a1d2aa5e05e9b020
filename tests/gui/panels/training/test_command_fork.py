"""Forking another trainer's run by the user's command."""

import pytest

from rollscope.core.episodes.alignment import Moment
from rollscope.core.runs import Parent, StepUnit
from rollscope.gui.panels.training.command_fork_dialog import CommandForkDialog
from support import plain_logs
from support.training_ui import answer, shown_dialog

RETURN = "rollout/ep_rew_mean"


def open_fork_form(driver):
    driver.workspace.selection.make_current(driver.run_named("parent").id)
    driver.workspace.cursor.move(Moment(2000, StepUnit.ENV_STEP))
    driver.command("checkpoint.fork")
    return shown_dialog(driver, CommandForkDialog)


def row_of(driver, activity):
    def find():
        return next((row for row in panel.list.rows.values() if row.activity.text() == activity), None)

    panel = driver.panel("training")
    driver.wait_until(find)
    return find()


@pytest.mark.slow
def test_a_command_is_confirmed_followed_and_stopped_from_a_later_window(open_window, tmp_path):
    driver = open_window(plain_logs.write_parent(tmp_path / "project/runs/parent"))
    form, parent = open_fork_form(driver), driver.run_named("parent")
    driver.click(form.start_button)
    assert "Give the command" in form.message.text()
    form.command.setText(command := f"{plain_logs.COMMAND} --then wait")
    driver.type(form.form.fields["lr"].editor, "0.001")
    driver.type(form.filter, "note")
    assert form.fork_name.text() == "lr=1e-3 from 2k"
    assert form.preview.toPlainText().endswith("/logs --lr=0.001 --then wait")
    driver.click(form.start_button)
    assert not driver.workspace.trainings.by_folder
    answer(driver, "Run it")
    driver.wait_until(lambda: driver.workspace.current.parent and driver.workspace.current.series)
    child = driver.workspace.current
    assert (child.name, child.parent) == ("lr=1e-3 from 2k", Parent(parent.id, 2000))
    assert len(driver.workspace.runs) == 2
    assert row_of(driver, "Running").pause_button.isHidden()
    driver.window.close()

    later = open_window(parent.path)
    row = row_of(later, "Running")
    assert [trace.forked_at and trace.forked_at[0] for trace in later.plot(RETURN).traces].count(2000) == 1
    later.click(row.stop_button)
    assert row_of(later, "Stopped").extent.text() == "Exit status 0"
    form = open_fork_form(later)
    assert form.command.text() == command
    form.command.setText(f"{plain_logs.COMMAND} --no-such-flag")
    later.click(form.start_button)
    answer(later, "Run it")
    row = row_of(later, "Failed")
    assert (row.extent.text(), row.traceback_button.isHidden()) == ("Exit status 2", False)
    assert row.cause.text().endswith("unrecognized arguments: --no-such-flag")
