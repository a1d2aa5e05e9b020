"""What the window says of a fork's replay buffer, and of how counters were reduced."""

import pytest

import rollscope as rs
from rollscope.core.episodes.alignment import Moment
from rollscope.core.recording.counters import CounterRow
from support.training_settings import QUICK
from support.training_ui import fill, open_form


@pytest.mark.slow
def test_the_dialog_tells_of_missing_transitions_before_the_fork_starts(open_window, tmp_path):
    env, settings = QUICK["dqn"]
    recording = {"buffer_size": 50, "checkpoint_every": 40, "eval_every": 0, "replay_disk_gb": 0}
    parent = rs.train(env, "dqn", 160, out=tmp_path / "logs/parent", **settings, **recording)
    driver = open_window(parent.path.parent)
    driver.workspace.cursor.move(Moment(120, parent.checkpoints[0].step_unit))
    driver.panel("checkpoints")
    dialog = open_form(driver, "checkpoint.fork")
    assert dialog.losses.text().startswith("30 of the 50 steps")
    assert "just as its parent would" not in dialog.differences.text()
    fill(driver, dialog, {"buffer_size": 20})
    assert not dialog.losses.text()
    fill(driver, dialog, {"env_kwargs": '{"sutton_barto_reward": true}'})
    assert "starts with an empty replay buffer" in dialog.losses.text()
    dialog.reject()


@pytest.mark.slow
def test_a_counters_plot_says_how_it_was_reduced(open_window, tmp_path):
    with rs.get_logger("rollscope", tmp_path / "logs", "run", step_unit="env_step") as logger:
        logger.log_episode(5, 1, 5, True, CounterRow({"bonus": 5, "x": 2}, {"bonus": "sum", "x": "last"}))
    driver = open_window(tmp_path / "logs")
    cards = driver.panel("counters").grid.cards
    notes = {"bonus": "sum", "x": "last value"}
    driver.wait_until(lambda: {card.plot.title: card.note.text() for card in cards.values()} == notes)
