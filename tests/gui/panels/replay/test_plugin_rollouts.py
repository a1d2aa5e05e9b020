import pytest

from rollscope.core.base.plugins import load_plugin
from support.lab_checkpoints import EXAMPLE_LOADER, forget_plugins, save_actor


def start(driver):
    driver.click(driver.dialog().start_button)
    driver.window.activateWindow()
    driver.settle()


@pytest.mark.slow
def test_a_plugins_checkpoints_play_in_the_window(open_window, tmp_path, monkeypatch):
    forget_plugins(monkeypatch)
    load_plugin(EXAMPLE_LOADER)
    for step, sign in (100, -1), (200, 1):
        save_actor(tmp_path / f"run/actor_{step}.pt", sign)
    driver = open_window(tmp_path / "run")
    driver.command("rollout.before_after")
    dialog = driver.dialog()
    assert not dialog.start_button.isEnabled()
    driver.type(dialog.env, "CartPole-v1")
    driver.type(dialog.wrappers, "TimeLimit(20)")
    assert not dialog.trust.isVisible()
    assert not dialog.normalizer.isVisible()
    start(driver)
    before, after = driver.workspace.side_by_side.comparison.entries
    assert before.video.frames < after.video.frames == 21

    driver.workspace.cursor.choose(driver.workspace.current, before.video)
    driver.panel("replay")
    driver.command("rollout.saliency")
    dialog = driver.dialog()
    # It takes its spaces from the environment, so even a question that plays nothing shows which that is.
    assert (dialog.env.isVisible(), dialog.env.text()) == (True, "CartPole-v1")
    dialog.trust.setChecked(True)
    start(driver)
    assert "ActorLoader gives none" in dialog.error.text()
    dialog.reject()

    driver.workspace.playhead.seek(1)
    driver.command("rollout.what_if")
    driver.dialog().trust.setChecked(True)
    start(driver)
    assert driver.workspace.side_by_side.comparison.entries[1].video.tag == "what-if"
