"""The settings and the view that a release stored bring the window back as it was."""

import pytest

from rollscope.core.analysis.curves.axes import TagAxis
from rollscope.core.analysis.curves.plots import Plot
from rollscope.core.episodes.alignment import Moment
from support.releases import RELEASES, WITH_MORE, copy_release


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
    if source == "settings" and release in WITH_MORE:
        alerts = workspace.alerts.settings
        assert (alerts.muted, alerts.conditions) == (("finished",), ("last(loss) > 1",))
        assert (panels["runs"].state().order, "causes" in driver.window.docks.folded) == ("score", True)


@pytest.mark.slow
@pytest.mark.parametrize("release", WITH_MORE)
def test_a_view_has_its_plot_options_figure_and_compared_episodes(open_window, tmp_path, monkeypatch, release):
    root, reports = copy_release(release, tmp_path), []
    monkeypatch.setattr("rollscope.gui.shell.context.Shell.report", lambda _, *message: reports.append(message))
    driver = open_window(root / "more.rollscope")
    curves, panels = driver.workspace.curves, driver.window.panels
    common, own = curves.view.style_of(None), curves.view.style_of("episode/length")
    assert (common.axis, common.log_x, common.y_limits, curves.view.size) == ("episode", True, (None, 50), "large")
    assert (own.axis, own.x_limits) == (TagAxis("episode/return"), (1, 9))
    assert (curves.pinned[0].environment, curves.figures["Returns"].style.title) == ("CartPole-v1", "Größe")
    assert (panels["media"].state().cell_width, panels["replay"].state().plots[0].plots) == (340, [("b",)])
    assert panels["episodes"].state().search == "exit"
    answer, demonstration = driver.workspace.side_by_side.pinned
    assert (answer.text.file, answer.text.offset) == (root / "more/answers/text_episodes/rollouts/step_2.jsonl", 1)
    assert (demonstration.video.dataset_format, demonstration.video.dataset_key, reports) == ("d4rl", 1, [])
