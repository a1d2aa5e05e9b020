import pytest
from gymnasium.wrappers import RescaleAction
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from rollscope.core.policies import running
from support.sb3_models import BRIEF, small


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A run under RescaleAction, whose statistics were saved at the end only."""
    monkeypatch.setattr(running, "call_in_child", lambda _name, call, progress, _refusal: call(progress))  # for speed
    rescaled = {"wrapper_class": RescaleAction, "wrapper_kwargs": {"min_action": -1, "max_action": 1}}
    monitors = str(tmp_path / "run/monitor")
    env = VecNormalize(
        make_vec_env("Pendulum-v1", env_kwargs={"max_episode_steps": 8}, monitor_dir=monitors, **rescaled)
    )
    small(PPO, env, **BRIEF).learn(32, CheckpointCallback(16, tmp_path / "run/checkpoints"))
    env.save(tmp_path / "run/vecnormalize.pkl")
    env.close()
    return tmp_path / "run"


def start(driver):
    driver.click(driver.dialog().start_button)
    driver.window.activateWindow()
    driver.settle()


@pytest.mark.slow
def test_the_window_refuses_shows_the_way_and_labels_what_is_inexact(open_window, folder):
    driver = open_window(folder)
    driver.command("rollout.roll_out")
    dialog = driver.dialog()
    assert (dialog.env.text(), dialog.normalizer.text()) == ("Pendulum-v1", str(folder / "vecnormalize.pkl"))
    assert not dialog.inexact.isVisible()
    dialog.trust.setChecked(True)
    start(driver)
    assert "RescaleAction(-1, 1)" in dialog.error.text()
    driver.type(dialog.wrappers, "RescaleAction(-1, 1), TimeLimit(4)")
    start(driver)
    assert [(video.tag, video.frames) for video in driver.workspace.current.videos] == [("rollout", 5)]

    driver.command("rollout.before_after")
    dialog = driver.dialog()
    assert "vecnormalize.pkl holds those of step 32" in dialog.error.text()
    assert not dialog.start_button.isEnabled()
    dialog.inexact.setChecked(True)
    dialog.trust.setChecked(True)
    driver.settle()
    assert "statistics of step 32" in dialog.warning.text()
    start(driver)
    entries = driver.panel("side_by_side").comparison.entries
    assert [entry.title.endswith("inexact") for entry in entries] == [True, False]

    driver.workspace.cursor.choose(driver.workspace.current, entries[0].video)
    replay = driver.panel("replay")
    assert replay.no_signals.text().startswith("Inexact: ")
    replay.playhead.seek(1)
    driver.command("rollout.what_if")
    driver.dialog().trust.setChecked(True)
    start(driver)
    assert driver.panel("side_by_side").comparison.entries[1].video.tag == "inexact what-if"
