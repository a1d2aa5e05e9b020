"""Drives docs/from-dip-to-fix.md. With ROLLSCOPE_PICTURES=docs/images it also takes its pictures and the tour.

The dip does not depend on how training goes: a learning rate of 1e4 wrecks any policy.
"""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from gymnasium.envs.classic_control import CartPoleEnv
from PySide6.QtWidgets import QDialog, QLineEdit

from rollscope.core.analysis.curves.plots import EPISODE_RETURN, Plot
from rollscope.core.analysis.diagnosis.incidents import IncidentKind
from rollscope.core.policies import running
from support.tour import Tour
from support.training_ui import answer, fill, shown_dialog
from support.window import card_for

RETURN = "episode/return"
PAGE = Path(__file__).parents[2] / "docs/from-dip-to-fix.md"
PICTURES = os.environ.get("ROLLSCOPE_PICTURES") and Path(os.environ["ROLLSCOPE_PICTURES"]).resolve()
STEPS = 32_768 if PICTURES else 16_384
BREAKS_AT = STEPS * 3 // 4


@pytest.fixture(autouse=True)
def small_frames(monkeypatch):
    """Drawing and encoding CartPole at its own size takes longer than training on it."""
    set_up = CartPoleEnv.__init__

    def set_up_small(env, **options):
        set_up(env, **options)
        env.screen_width, env.screen_height = 192, 128

    if not PICTURES:
        monkeypatch.setattr(CartPoleEnv, "__init__", set_up_small)


@pytest.fixture(autouse=True)
def play_in_this_process(monkeypatch):
    """A process for each question would spend most of the test on importing torch."""
    monkeypatch.setattr(running, "call_in_child", lambda _, call, progress, refusal: call(progress))


def picture(driver, name):
    if PICTURES:
        driver.settle()
        assert driver.window.grab().save(str(PICTURES / f"{name}.png"), quality=0)


def click(driver, widget, point=None):
    driver.tour.point_at(widget, point)
    driver.click(widget, point)


def play(driver, start, end, seconds):
    """For the tour. Time passes only in it."""
    frames = np.unique(np.linspace(start, end, 20).round().astype(int)).tolist()
    for frame in frames if PICTURES else [end]:
        driver.workspace.playhead.seek(frame)
        driver.settle()
        driver.tour.show(seconds=seconds / len(frames))


def mean_return(run, start):
    series = run.series[RETURN]
    return np.mean(series.values[series.steps > start])


def run_the_script():
    (script,) = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    names = {}
    exec(script.replace("32_768", str(STEPS)), names)
    names["model"].logger.close()


def click_the_dip(driver, run):
    series, graph = run.series[RETURN], driver.plot(RETURN)
    at = np.flatnonzero(series.steps > BREAKS_AT + 2048)[0]
    driver.tour.show("A Stable-Baselines3 run has collapsed, and the doctor says: updates too large", 3)
    driver.tour.show("Click the dip", 0.6)
    click(driver, graph, driver.point_on(graph, series.steps[at], series.values[at]))
    replayer = driver.window.panels["replay"].replayer
    kept = replayer.item
    assert kept.step == driver.workspace.cursor.moment.step == pytest.approx(series.steps[at], abs=300)
    assert kept.episode_return in series.values[series.steps == kept.step]
    driver.tour.show("That very episode plays, checked against the original", 1.1)
    play(driver, 0, driver.workspace.playhead.count - 1, 1.5)
    driver.tour.show(seconds=1.5)


def trust_the_checkpoints(driver, run):
    replayer = driver.window.panels["replay"].replayer
    driver.click(replayer.notice.button)
    answer(driver, f"Trust the run's {len(run.checkpoints)} checkpoints")
    driver.window.activateWindow()
    driver.settle()
    assert not replayer.notice.isVisible()


def ask_what_moved(driver, causes):
    graph = driver.plot(EPISODE_RETURN.title)
    (flag,) = [flag for flag in graph.flags if flag.incident.kind is IncidentKind.COLLAPSE]
    driver.tour.show("Click the flag", 0.5)
    click(driver, graph, flag.position(graph.projection).toPoint())
    driver.tour.show("What moved? The learning rate went from 0.001 to 10,000", 3.5)
    first = causes.findings.points[0]
    assert (first.tag, first.before, first.after) == ("train/learning_rate", pytest.approx(1e-3), 1e4)


def play_before_and_after(driver, causes):
    driver.tour.show("Play a checkpoint from before the dip beside one from after it", 0.8)
    click(driver, causes.buttons["play"])
    dialog = shown_dialog(driver, QDialog)
    assert (dialog.env.text(), dialog.trust.isChecked()) == ("CartPole-v1", True)
    driver.click(dialog.start_button)
    driver.window.activateWindow()
    comparison = driver.panel("side_by_side").comparison
    good, bad = (episode.signals for episode in comparison.episodes)
    assert good.seed == bad.seed
    assert good.returns[-1] > bad.returns[-1]
    assert comparison.divergence is not None
    play(driver, 0, bad.steps, 1.5)
    driver.tour.show(seconds=2)
    picture(driver, "dip-side-by-side")


def compare_the_layers(driver, causes):
    before, after = causes.checkpoints
    driver.tour.show("See which layers changed", 0.5)
    click(driver, causes.buttons["layers"])
    driver.tour.show()
    checkpoints = driver.window.panels["checkpoints"]
    assert checkpoints.is_shown
    assert checkpoints.changes.pair == (before.file, after.file)
    changes = [row.sums.relative_change for row in checkpoints.changes.table.rows]
    assert changes == sorted(changes, reverse=True)
    assert changes[-1] > 100
    picture(driver, "dip-weights")
    driver.command("weights.layers")
    layers = checkpoints.layers.map
    assert (layers.cells.shape[0], layers.steps[layers.chosen]) == (6, f"{after.step:,}")


def fork(driver, causes, parent):
    driver.tour.show("Fork from before the dip, with the learning rate put right", 0.8)
    click(driver, causes.buttons["fork"])
    assert card_for(driver.window.panels["curves"], EPISODE_RETURN.title)
    dialog = shown_dialog(driver)
    assert "The schedule of learning" in dialog.facts.text()
    fill(driver, dialog, {"learning_rate": "1e-4"} | ({} if PICTURES else {"steps": BREAKS_AT + 2048}))
    dialog.move(driver.window.geometry().center() - dialog.rect().center())
    for field in dialog.findChildren(QLineEdit):  # the test's own folder means nothing to a reader
        field.setPlaceholderText(field.placeholderText().partition(" in /")[0])
    driver.tour.show(seconds=2)
    driver.tour.point_at(dialog.start_button)
    dialog.start_button.click()
    answer(driver, "Run it")
    driver.wait_until(
        lambda: any(run.parent and run.status == "finished" for run in driver.workspace.runs.values()), 300
    )
    driver.window.activateWindow()
    driver.settle()
    return next(run for run in driver.workspace.runs.values() if run.id != parent.id)


def picture_the_outcome(driver, parent):
    driver.command("causes.forget")
    driver.panel("curves").grid.toggle_enlarged(Plot.of_tag(RETURN))
    driver.panel("training")
    picture(driver, "dip-fixed")
    driver.tour.show("The child keeps what the parent lost", 4.5)
    driver.tour.save()
    driver.workspace.selection.make_current(parent.id)
    driver.panel("episodes")
    driver.command("episodes.best")
    picture(driver, "episodes")


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_from_a_dip_to_the_fork_that_fixes_it(open_window, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_the_script()
    driver = open_window(tmp_path / "logs")
    driver.window.resize(1400, 840)
    driver.settle()
    driver.tour = Tour(driver.window, PICTURES and PICTURES / "tour.gif")
    parent, causes = driver.run_named("ppo"), driver.window.panels["causes"]

    click_the_dip(driver, parent)
    ask_what_moved(driver, causes)
    trust_the_checkpoints(driver, parent)
    picture(driver, "dip-change-points")
    before, after = causes.checkpoints
    assert before.step <= BREAKS_AT < after.step
    play_before_and_after(driver, causes)
    compare_the_layers(driver, causes)

    child = fork(driver, causes, parent)
    assert (child.parent.run_id, child.parent.step) == (parent.id, before.step)
    assert child.name.startswith("lr=1e-4 from ")
    assert child.series["train/learning_rate"].values.max() == pytest.approx(1e-4)
    assert mean_return(child, before.step) > 3 * mean_return(parent, after.step)
    assert sum(map(len, child.kept_episodes)) == len(child.series[RETURN])
    for title in EPISODE_RETURN.title, RETURN:
        assert {trace.run_id for trace in driver.plot(title).traces} == {parent.id, child.id}
    if PICTURES:
        picture_the_outcome(driver, parent)
