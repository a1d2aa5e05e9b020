"""Drives docs/from-dip-to-fix.md. With ROLLSCOPE_PICTURES=docs/images it also takes that page's screenshots."""

import os
from pathlib import Path

import numpy as np
import pytest
from gymnasium.envs.classic_control import CartPoleEnv
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog

from rollscope.core.analysis.curves.plots import Plot
from rollscope.core.analysis.diagnosis.incidents import IncidentKind
from rollscope.core.training.algorithms.ppo import PPO
from support.training_ui import fill, open_form, shown_dialog, submit

RETURN = "episode/return"
PICTURES = os.environ.get("ROLLSCOPE_PICTURES") and Path(os.environ["ROLLSCOPE_PICTURES"]).resolve()
RECKLESS = {"steps": 10_240, "lr": 0.02, "batch_size": 512, "clip_range": 100}
CAREFUL = {"lr": 0.001, "clip_range": 0.2}
# Evaluations leave training as it is, and filming them takes longer than all the rest.
UNFILMED = {} if PICTURES else {"eval_every": 0, "eval_episodes": 1}
SEED = 1
BREAKS_AT = 6_656
"""Midway between two checkpoints."""


@pytest.fixture(autouse=True)
def planted_dip(monkeypatch):
    """Whether an unclipped run collapses by itself depends on the processor's rounding. Here it always does.

    It learns at a safe rate, and from `BREAKS_AT` on makes its worst actions likelier. A clipped run is left alone,
    so a fork that lost its changed settings would collapse too.
    """
    update = PPO._update

    def planted_update(ppo, rollout, memory, lr):
        if ppo.settings.clip_range < 1:
            return update(ppo, rollout, memory, lr)
        if ppo.env_steps < BREAKS_AT:
            return update(ppo, rollout, memory, CAREFUL["lr"])
        # Pushing away from where the pole turns is wrong however poor the critic's advantages are.
        is_wrong = (rollout.inputs[..., 3] > 0) != rollout.actions.view_as(rollout.advantages).bool()
        return update(ppo, rollout._replace(advantages=is_wrong * 2.0 - 1), memory, 2 * lr)

    if not PICTURES:
        monkeypatch.setattr(PPO, "_update", planted_update)


@pytest.fixture(autouse=True)
def small_frames(monkeypatch):
    """Drawing and encoding CartPole at its own size takes longer than training on it."""
    set_up = CartPoleEnv.__init__

    def set_up_small(env, **options):
        set_up(env, **options)
        env.screen_width, env.screen_height = 192, 128

    if not PICTURES:
        monkeypatch.setattr(CartPoleEnv, "__init__", set_up_small)


def picture(driver, name):
    if PICTURES:
        driver.settle()
        assert driver.window.grab().save(str(PICTURES / f"{name}.png"), quality=0)


def launch(driver, dialog, name, settings):
    workspace = driver.workspace
    fill(driver, dialog, settings)
    driver.type(dialog.folder, f"runs/{name}")
    submit(driver, dialog)
    driver.wait_until(lambda: (name, "finished") in [(run.name, run.status) for run in workspace.runs.values()], 300)
    driver.settle()
    return driver.run_named(name)


def mean_return(run, start, end):
    series = run.series[RETURN]
    return np.mean(series.values[(series.steps > start) & (series.steps <= end)])


def train_a_run_that_collapses(driver):
    dialog = open_form(driver, "train.new")
    driver.type(dialog.env.lineEdit(), "CartPole-v1")
    dialog.form.reveal("lr_schedule")
    QTest.keyClicks(dialog.form.fields["lr_schedule"].editor, "constant")
    run = launch(driver, dialog, f"unclipped_{SEED}", RECKLESS | UNFILMED | {"seed": SEED})
    driver.wait_until(lambda: collapses(driver))
    return run, collapses(driver)[-1]


def collapses(driver):
    return [flag for flag in driver.plot(RETURN).flags if flag.incident.kind is IncidentKind.COLLAPSE]


@pytest.mark.timeout(600)
def test_from_a_dip_to_the_fork_that_fixes_it(open_window, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    driver = open_window()
    driver.window.resize(1400, 840)
    curves = driver.window.panels["curves"]
    if not PICTURES:
        curves.filter.setText(RETURN)  # fewer plots to paint while it trains
    parent, flag = train_a_run_that_collapses(driver)
    fallen = mean_return(parent, flag.incident.end, np.inf)

    graph, causes = driver.plot(RETURN), driver.window.panels["causes"]
    driver.click(graph, flag.position(graph.projection).toPoint())
    assert driver.workspace.cursor.moment.step == flag.incident.end
    tags = [point.tag for point in causes.findings.points]
    assert tags
    assert "train/lr" not in tags
    picture(driver, "dip-change-points")
    driver.click(causes.list, causes.list.visualItemRect(causes.list.item(0)).center())
    assert driver.panel("curves").grid.card_for(tags[0])

    before, after = causes.checkpoints
    assert before.step <= flag.incident.start < flag.incident.end <= after.step
    driver.click(causes.buttons["play"])
    driver.click(shown_dialog(driver, QDialog).start_button)
    driver.window.activateWindow()
    comparison = driver.panel("side_by_side").comparison
    good, bad = (episode.signals for episode in comparison.episodes)
    assert good.seed == bad.seed
    assert good.returns[-1] > bad.returns[-1]
    assert comparison.divergence is not None
    driver.window.panels["replay"].playhead.seek(bad.steps)
    picture(driver, "dip-side-by-side")

    driver.click(causes.buttons["layers"])
    checkpoints = driver.window.panels["checkpoints"]
    assert checkpoints.is_shown
    assert checkpoints.changes.pair == (before.file, after.file)
    changes = [row.sums.relative_change for row in checkpoints.changes.table.rows]
    assert changes == sorted(changes, reverse=True)
    assert changes[0] > 0.1
    picture(driver, "dip-weights")
    driver.command("weights.layers")
    layers = checkpoints.layers
    assert (layers.map.cells.shape, layers.map.steps[layers.map.chosen]) == ((6, 10), f"{after.step:,}")
    layers.measure.setFocus()
    driver.press("End")
    assert layers.map.layers == ["actor.hidden.0", "actor.hidden.2", "critic.hidden.0", "critic.hidden.2"]

    driver.click(causes.buttons["fork"])
    assert curves.is_shown
    curves.grid.toggle_enlarged(Plot.of_tag(RETURN))
    child = launch(driver, shown_dialog(driver), "clipped", CAREFUL | {"steps": before.step + 5120})
    assert (child.parent.run_id, child.parent.step) == (parent.id, before.step)
    assert mean_return(child, before.step + 2048, np.inf) > 4 * fallen
    assert {trace.run_id for trace in driver.plot(RETURN).traces} == {parent.id, child.id}
    driver.command("causes.forget")
    driver.panel("training")
    picture(driver, "dip-fixed")

    driver.workspace.selection.make_current(parent.id)
    episodes = driver.panel("episodes")
    driver.command("episodes.best")
    assert dict(zip(*episodes.table.cells(episodes.table.selected_rows), strict=True))["Return"] > 4 * fallen
    picture(driver, "episodes")
