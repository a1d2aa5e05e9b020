import pytest
from PySide6.QtWidgets import QFileDialog

import rollscope
from rollscope.core.policies.registry import saved_policy
from support.lab_checkpoints import filled_in, forget_plugins, save_actor


@pytest.fixture
def driver(open_window, tmp_path, monkeypatch):
    forget_plugins(monkeypatch)
    with rollscope.get_logger("rollscope", tmp_path / "runs", "mine") as logger:
        logger.log_hparams({"env_id": "CartPole-v1"})
    for step, sign in (100, -1), (200, 1):
        save_actor(tmp_path / f"runs/mine/actor_{step}.pt", sign)
    driver = open_window(tmp_path / "runs")
    driver.command("rollout.roll_out")
    driver.type(driver.dialog().wrappers, "TimeLimit(5)")
    return driver


def start(driver):
    driver.click(driver.dialog().start_button)
    driver.window.activateWindow()
    driver.settle()
    assert [video.frames for video in driver.workspace.current.videos] == [6]


@pytest.mark.slow
def test_the_form_shows_the_mlp_and_waits_for_its_activation(driver):
    dialog = driver.dialog()
    assert dialog.network.summary.text() == "A plain MLP: 4 → 1 → 2"
    assert not dialog.start_button.isEnabled()
    activation = dialog.network.choices["activation"]
    activation.show_value("tanh")
    activation.activated.emit(activation.currentIndex())
    driver.settle()
    start(driver)
    driver.command("rollout.before_after")
    assert driver.dialog().network.choices["activation"].value == "tanh"
    driver.dialog().reject()


@pytest.mark.slow
def test_the_form_writes_a_policy_file_and_remembers_it(driver, tmp_path):
    dialog, file = driver.dialog(), tmp_path / "written.py"
    driver.click(dialog.network.template_button)
    saving = driver.dialog(QFileDialog)
    saving.fileSelected.emit(str(file))
    saving.close()
    driver.settle()
    assert not dialog.network.choices["activation"].isVisible()
    file.write_text(filled_in(file.read_text()))
    start(driver)
    assert saved_policy(tmp_path / "runs/mine/actor_100.pt").policy_file == file
