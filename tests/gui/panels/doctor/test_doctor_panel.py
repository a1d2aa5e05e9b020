import numpy as np
import pytest
from PySide6.QtWidgets import QMessageBox

import rollscope as rs
from rollscope.core.analysis.curves.plots import Plot
from support.simple_logs import write_run
from support.training_settings import QUICK
from support.troubled import SETTINGS, SOUND, from_half

pytestmark = pytest.mark.slow


def test_a_finding_leads_to_its_curves_and_one_filter_leaves_the_runs_in_trouble(open_window, tmp_path):
    write_run(tmp_path / "logs/a sound one", SOUND, SETTINGS)
    write_run(tmp_path / "logs/blown", SOUND | {"train/value_loss": from_half(50, 1e8)}, SETTINGS)
    write_run(tmp_path / "logs/nan", SOUND | {"<b>loss": from_half(50, np.nan)}, SETTINGS)
    driver = open_window(tmp_path / "logs")
    workspace, doctor = driver.workspace, driver.panel("doctor")
    driver.wait_until(lambda: doctor.others.text() == "2 others")
    assert doctor.placeholder.label.text().startswith("No sign of trouble")

    driver.command("doctor.next")
    (card,) = doctor.cards.values()
    assert (workspace.current.name, card.title.text()) == ("blown", "Critic diverged, at 3,000")
    assert card.buttons["fix"].isHidden()
    own = Plot.of_tag("train/approx_kl")
    workspace.curves.pin(own)
    driver.click(card.buttons["curves"])
    assert workspace.cursor.moment.step == 3000
    assert (workspace.curves.pinned[0], workspace.curves.pinned[-1]) == (Plot.of_tag("train/value_loss"), own)
    driver.click(card.buttons["episodes"])
    assert driver.window.panels["episodes"].is_shown

    runs = driver.panel("runs")
    assert runs.attention_notice.label.text() == "1 of 3 needs attention"
    driver.click(runs.attention_notice.button)
    assert [run.name for run in workspace.shown] == ["nan"]


def test_among_very_many_runs_it_says_which_it_has_not_looked_at(open_window, tmp_path, monkeypatch):
    monkeypatch.setattr("rollscope.gui.panels.doctor.panel.MOST_RUNS_UNASKED", 2)
    for name in "abc":
        write_run(tmp_path / name, SOUND | {"train/value_loss": from_half(50, 1e8)}, SETTINGS)
    driver = open_window(tmp_path)
    doctor = driver.window.panels["doctor"]
    driver.wait_until(lambda: doctor.cards)
    assert doctor.notice.label.text() == "2 shown runs not looked at"
    driver.click(doctor.notice.button)
    driver.wait_until(lambda: doctor.others.text() == "2 others")
    assert doctor.notice.isHidden()


def test_try_this_fix_trains_both_forks_and_reports(open_window, tmp_path):
    env, settings = QUICK["ppo"]
    untrained = settings | {"vf_coef": 0, "eval_every": 0, "checkpoint_every": 0, "keep_episodes": False}
    rs.train(env, steps=512, out=tmp_path / "run", **untrained)
    driver = open_window(tmp_path / "run")
    doctor = driver.panel("doctor")
    driver.wait_until(lambda: "critic_not_learning" in doctor.cards)
    card = doctor.cards["critic_not_learning"]
    driver.click(card.buttons["fix"])
    box = driver.dialog(QMessageBox)
    assert "vf_coef = 0.5" in box.text()
    driver.click(next(button for button in box.buttons() if button.text() == "Train both"))
    driver.wait_until(lambda: "on one seed" in card.result.text(), seconds=120)
    assert sorted(run.hparams["vf_coef"] for run in driver.workspace.runs.values()) == [0, 0, 0.5]
