"""The settings and the view that a release stored bring the window back as it was."""

import pytest

from rollscope.core.analysis.curves.plots import Plot
from rollscope.core.episodes.alignment import Moment
from support.releases import RELEASES, copy_release


@pytest.mark.slow
@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("source", ["settings", "view"])
def test_the_window_is_as_it_was_left(open_window, tmp_path, monkeypatch, release, source):
    root, reports = copy_release(release, tmp_path), []
    monkeypatch.setattr("rollscope.gui.shell.context.Shell.report", lambda _, *message: reports.append(message))
    if source == "settings":
        monkeypatch.setenv("ROLLSCOPE_HOME", str(root / "home"))
        driver = open_window()
        assert driver.shell.theme.choice == "dark"
        driver.wait_until(lambda: driver.workspace.current and driver.workspace.current.name == "baseline")
    else:
        driver = open_window(root / "paper.rollscope")
    workspace, panels = driver.workspace, driver.window.panels
    assert (workspace.roots, reports) == ((root / "logs",), [])
    assert workspace.selection.condition.text == "lr >= 0.01"
    shown = [run.path.name for run in workspace.shown]
    assert shown == ["logged", "ppo", "search", "lr=0.01_seed0", "lr=1e+30_seed0"]
    assert (workspace.current.path.name, workspace.cursor.moment) == ("ppo", Moment(16, "env_step"))
    assert set(workspace.current.series["derived/twice"].values) == {12}
    assert (driver.workspace.curves.pinned, panels["curves"].view.style.log_y) == (
        (Plot.of_tag("episode/length"),),
        True,
    )
    assert panels["hparams"].is_shown
