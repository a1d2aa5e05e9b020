import pytest
from PySide6.QtWidgets import QPlainTextEdit

from rollscope.core.base.saved_state import from_json_values, to_json_values
from rollscope.core.training.sweeps.status import read_sweep
from rollscope.core.training.sweeps.sweep_file import SWEEP_FILE, write_sweep_file
from rollscope.gui.panels.sweeps.new_sweep import NewSweepDialog, SweepChoices
from support.sweeps import ENDLESS, PLUGIN, record_of, running, states_of, wait_for_states
from support.training_ui import answer, fill, refusal, shown_dialog, submit

pytestmark = pytest.mark.usefixtures("torch_loaded")


@pytest.fixture
def torch_loaded():
    """On a busy machine that takes longer than the window's tests wait."""
    import rollscope.core.training.algorithms.policies  # noqa: F401


def wait_for_rows(driver, *states):
    table = driver.window.panels["sweeps"].table
    driver.wait_until(lambda: [str(trial.state) for trial in table.rows] == list(states), seconds=200)


@pytest.mark.slow
def test_a_sweep_from_the_form_opens_itself_and_groups_its_seeds(open_window, tmp_path):
    driver = open_window()
    driver.command("sweep.new")
    dialog = shown_dialog(driver, NewSweepDialog)
    assert dialog.card.title.text() == "10 trials"
    assert not dialog.form.fields["lr"].editor.isEnabled()
    driver.click(dialog.add_button)
    added = dialog.swept.lines[1]
    added.kind.show_value("uniform")
    driver.type(added.values, "0.9, 2")
    assert "gamma must be a number" in dialog.card.note.text()
    assert "gamma must be a number" in refusal(driver, dialog)
    driver.type(added.values, "0.9, 0.99")
    assert (dialog.card.title.text(), len(dialog.card.table.rows)) == ("100 trials", 20)
    driver.click(added.remove_button)

    dialog.seeds.setValue(2)
    dialog.where.executor.show_value("thread")
    fill(driver, dialog, {"steps": 256, "n_epochs": 1, "eval_every": 0, "checkpoint_every": 0})
    driver.type(dialog.folder, str(tmp_path / "sweep"))
    dialog.subject.env.setEditText("CartPool-v1")
    assert "CartPool" in refusal(driver, dialog)
    assert not (tmp_path / "sweep").exists()
    dialog.subject.env.setEditText("CartPole-v1")
    submit(driver, dialog)

    wait_for_rows(driver, *["finished"] * 4)
    grouping, panel = driver.workspace.grouping, driver.window.panels["sweeps"]
    driver.wait_until(lambda: [len(group.run_ids) for group in grouping.groups] == [2, 2])
    assert grouping.on
    assert panel.head.status.text() == "4 of 4 finished"
    panel.table.selectRow(1)
    assert driver.workspace.current.name == "lr=0.0001_seed0"
    driver.workspace.selection.highlight(grouping.groups[0].run_ids)
    driver.settle()
    assert {trial.name for trial in panel.table.selected_rows} == {f"{grouping.groups[0].name}_seed{n}" for n in (0, 1)}
    assert from_json_values(to_json_values(panel.state())["choices"], SweepChoices) == panel.choices != SweepChoices()


@pytest.mark.slow
def test_a_sweep_is_steered_stopped_at_quitting_and_continued_later(open_window, tmp_path):
    driver = open_window()
    panel = driver.window.panels["sweeps"]
    panel.sweeps.start(tmp_path, record_of(ENDLESS, seeds=3, parallel=1))
    wait_for_rows(driver, "running", "queued", "queued")
    panel.head.buttons["pause"].click()
    wait_for_rows(driver, "paused", "queued", "queued")
    assert panel.head.status.text().startswith("Paused")
    panel.table.selectRow(1)
    panel.shell.commands.run("sweep.stop_trials")
    panel.head.limit.setValue(2)
    panel.head.buttons["continue"].click()
    wait_for_rows(driver, "running", "stopped", "running")

    driver.window.close()
    assert "Stop 1 sweep and quit?" in answer(driver, "Stop and quit")
    driver.wait_until(lambda: not driver.window.isVisible())
    assert states_of(read_sweep(tmp_path)) == ["queued", "stopped", "queued"]

    driver = open_window()
    driver.drop(tmp_path / SWEEP_FILE)
    wait_for_rows(driver, "queued", "stopped", "queued")
    driver.command("sweep.continue")
    assert str(PLUGIN) in answer(driver, "Run it")
    wait_for_rows(driver, "running", "stopped", "running")
    driver.shell.commands.run("sweep.stop")
    wait_for_rows(driver, "queued", "stopped", "queued")


@pytest.mark.slow
def test_a_failed_trial_shows_its_cause_and_is_retried(open_window, tmp_path):
    (crash := tmp_path / "crash").touch()
    driver = open_window()
    panel = driver.window.panels["sweeps"]
    panel.sweeps.start(tmp_path / "sweep", record_of({"env_kwargs.crash_if": str(crash)}))
    wait_for_rows(driver, "failed")
    driver.wait_until(lambda: not panel.sweeps.queues)
    assert panel.cause.text() == "seed0: KeyError: 'a bad mood'"
    panel.table.selectRow(0)
    driver.command("sweep.traceback")
    assert "_act_up" in driver.dialog().findChild(QPlainTextEdit).toPlainText()
    driver.dialog().reject()
    crash.unlink()
    driver.command("sweep.retry")
    answer(driver, "Run it")
    wait_for_rows(driver, "finished")


@pytest.mark.slow
def test_a_sweep_that_runs_elsewhere_is_followed_but_not_steered(open_window, tmp_path):
    with running(tmp_path, record_of(ENDLESS, seeds=2, parallel=1)) as queue:
        wait_for_states(queue, "running", "queued")
        driver = open_window()
        driver.workspace.open([tmp_path])
        driver.shell.show_panel("sweeps")
        panel = driver.window.panels["sweeps"]
        wait_for_rows(driver, "running", "queued")
        assert panel.head.status.text().startswith("Running elsewhere")
        assert [name for name, button in panel.head.buttons.items() if button.isEnabled()] == ["new"]
    driver.wait_until(panel.head.buttons["continue"].isEnabled)


@pytest.mark.slow
def test_a_sweep_from_a_newer_release_is_named_and_left_alone(open_window, tmp_path):
    write_sweep_file(tmp_path, record_of())
    file = tmp_path / SWEEP_FILE
    file.write_text(file.read_text().replace('"version": 1', '"version": 2'))
    driver, messages = open_window(), []
    driver.shell.notified.connect(lambda message, _: messages.append(message))
    driver.drop(tmp_path)
    driver.wait_until(lambda: any("newer Rollscope" in message for message in messages))
    assert not driver.window.panels["sweeps"].sweeps.views
