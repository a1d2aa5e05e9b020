"""An algorithm from a plugin in the window's forms."""

import sys

import pytest

from support.plugin_algorithm import forget_plugins, write_plugin
from support.training_ui import fill, shown_dialog, submit


@pytest.mark.slow
def test_the_form_offers_its_settings_trains_it_and_remembers_it(open_window, tmp_path, monkeypatch, request):
    forget_plugins(monkeypatch)
    request.addfinalizer(lambda: sys.modules.pop("form_algorithm", None))
    driver = open_window()
    driver.press("Ctrl+N")
    dialog = shown_dialog(driver)
    driver.click(dialog.subject.plugin_button)
    driver.answer_file_dialog(write_plugin(tmp_path / "form_algorithm.py"))
    driver.wait_until(lambda: dialog.algo.value == "reinforce")
    assert dialog.algo.count() == 4
    small = {"steps": "32", "batch_size": "32", "hidden": "3", "eval_episodes": "1"}
    fill(driver, dialog, small | {"baseline_rate": "0.25"})
    driver.wait_until(lambda: dialog.network.note.text() == "23 parameters")
    submit(driver, dialog)
    driver.wait_until(lambda: [run.status for run in driver.workspace.runs.values()] == ["finished"])
    [run] = driver.workspace.runs.values()
    assert (run.hparams["algo"], run.hparams["baseline_rate"]) == ("reinforce", 0.25)

    driver.press("Ctrl+N")
    dialog = shown_dialog(driver)
    driver.wait_until(lambda: dialog.algo.value == "reinforce")
    assert dialog.form.values["baseline_rate"] == 0.25
