"""Forking a Stable-Baselines3 zip from the window."""

import pytest
import stable_baselines3 as sb3
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.logger import configure

from rollscope.core.runs import Parent
from support.sb3_models import small
from support.training_ui import answer, fill, open_form, row_in_state


@pytest.mark.slow
def test_the_form_says_what_is_lost_asks_for_trust_and_starts_a_child(open_window, tmp_path):
    folder, out = tmp_path / "logs/dqn", tmp_path / "logs/child"
    model = small(sb3.DQN, "CartPole-v1", buffer_size=200, learning_starts=16)
    model.set_logger(configure(str(folder), ["csv"]))
    model.learn(120, CheckpointCallback(120, folder / "checkpoints"), log_interval=1)
    driver = open_window(folder.parent)
    parent = driver.workspace.current
    driver.panel("checkpoints")
    dialog = open_form(driver, "checkpoint.fork")
    assert (dialog.form.values["steps"], dialog.form.values["learning_rate"]) == (240, 1e-4)
    driver.wait_until(lambda: "names its environment" in dialog.losses.text())
    fill(driver, dialog, {"env": "CartPole-v1", "learning_rate": "1e-3"})
    driver.wait_until(lambda: "replay buffer was not saved" in dialog.losses.text())

    dialog.folder.setText(str(out))
    dialog.start_button.click()
    assert "pickled code" in answer(driver, "Run it")
    row_in_state(driver, out, "finished")
    trainings = driver.workspace.trainings
    driver.wait_until(lambda: not trainings.started_folders and driver.workspace.current.path == out)
    driver.wait_until(lambda: [each.step for each in driver.workspace.current.checkpoints][-1:] == [240])
    child = driver.workspace.current
    assert child.parent == Parent(parent.id, 120)
    assert sb3.DQN.load(child.checkpoints[-1].file).learning_rate == 1e-3
