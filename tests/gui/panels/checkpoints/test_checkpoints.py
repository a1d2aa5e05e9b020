import threading

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication
from safetensors.numpy import save_file

from rollscope.core.formats.checkpoints.tensor import StoredTensor
from rollscope.gui.shell.commands import Command, Menu, MenuTarget
from support.episodes import write_returns
from support.live import age

pytestmark = pytest.mark.slow


def write_checkpoint(path, scale, nan=False):
    weight = np.arange(12, dtype=np.float32).reshape(3, 4) * scale
    weight[1, 2] = np.nan if nan else weight[1, 2]
    tensors = {"actor.0.bias": np.full(3, scale, np.float16), "actor.0.weight": weight, "<b>critic": np.zeros(())}
    save_file(tensors, path)
    age(path)


@pytest.fixture
def run(tmp_path):
    folder = write_returns(tmp_path / "run", range(0, 82, 2))
    for scale in 1, 2, 3:
        write_checkpoint(folder / f"model_timesteps_{scale}000.safetensors", scale, nan=scale == 3)
    return folder


def column(table, title):
    titles, *rows = table.cells(table.rows)
    return [row[titles.index(title)] for row in rows]


def row_point(table, row):
    return table.visualRect(table.model().index(row, 0)).center()


def texts(row):
    return [row.text(column) for column in range(row.columnCount())]


def test_the_table_follows_the_cursor_and_moves_it(open_window, run):
    driver = open_window(run)
    driver.click_curve("episode/return", 1800, 36)
    panel = driver.panel("checkpoints")
    table = panel.table
    assert column(table, "Step") == [1000, 2000, 3000]
    assert column(table, "episode/return") == [20, 40, 60]
    assert column(table, "Parameters") == [16] * 3
    assert [row.step for row in table.selected_rows] == [2000]
    assert panel.caption.text().endswith("200 steps after the cursor")

    driver.click(table, row_point(table, 0))
    assert driver.workspace.cursor.moment.step == 1000
    assert texts(panel.contents.tree.rows["actor.0.weight"]) == ["weight", "3 × 4", "float32", "5.5", "3.45", "0", "11"]

    driver.shell.commands.add([Command("t.t", "Try", list, Menu.ANALYSE, subjects=(MenuTarget.CHECKPOINT,))])
    table.customContextMenuRequested.emit(row_point(table, 1))
    assert "Try" in [action.text() for action in QApplication.activePopupWidget().actions()]
    assert driver.workspace.cursor.moment.step == 2000
    driver.press("Escape")


def test_nan_is_flagged_up_the_tree_and_the_picked_tensor_stays_picked(open_window, run):
    driver = open_window(run)
    contents = driver.panel("checkpoints").contents
    tree, detail = contents.tree, contents.detail
    weight = tree.rows["actor.0.weight"]
    rows = weight, weight.parent(), weight.parent().parent(), tree.rows["actor.0.bias"], tree.rows["<b>critic"]
    assert [row.text(0) for row in rows] == ["weight  (NaN)", "0  (NaN)", "actor  (NaN)", "bias", "<b>critic"]
    assert detail.faults.text().startswith("1 NaN")
    assert detail.histogram.bars.yData.sum() == 11
    assert [coordinates.tolist() for coordinates in detail.heat_map.crosses.getData()] == [[2.5], [1.5]]

    for name in "<b>critic", "actor.0.bias":
        driver.click(tree, tree.visualItemRect(tree.rows[name]).center())
        assert detail.name.text() == name
    driver.command("cursor.previous_checkpoint")
    assert [row.text(0) for row in rows[:3]] == ["weight", "0", "actor"]
    assert detail.name.text() == "actor.0.bias"
    assert "mean 2 " in detail.facts.text().replace("\N{NO-BREAK SPACE}", " ")
    assert weight.data(0, Qt.ItemDataRole.ForegroundRole) is None


def test_an_unaligned_checkpoint_has_no_return_and_a_vanished_one_is_named(open_window, run):
    write_checkpoint(run / "model_epoch_7.safetensors", 7)
    driver = open_window(run)
    panel = driver.panel("checkpoints")
    row = column(panel.table, "On the curves").index("unaligned")
    assert column(panel.table, "episode/return")[row] is None
    driver.workspace.stop()  # so that the list is out of date, as it is between two looks at a folder
    (run / "model_epoch_7.safetensors").unlink()
    driver.click(panel.table, row_point(panel.table, row))
    assert panel.unaligned.isVisible()
    assert "model_epoch_7.safetensors" in panel.contents.placeholder.label.text()
    assert not panel.contents.tree.isVisible()


def test_measuring_can_be_cancelled(open_window, run, monkeypatch):
    driver = open_window(run)
    monkeypatch.setattr("rollscope.gui.panels.checkpoints.contents.SLOW_TO_READ", 5)
    load, go_on = StoredTensor.load, threading.Event()
    monkeypatch.setattr(StoredTensor, "load", lambda tensor: go_on.wait(60) and load(tensor))
    driver.shell.show_panel("checkpoints")
    driver.wait_until(lambda: len(driver.shell.jobs.listed) == 2)
    for progress in driver.shell.jobs.listed:
        progress.cancel()
    go_on.set()
    tree = driver.panel("checkpoints").contents.tree
    assert sum(bool(row.text(3)) for row in tree.rows.values()) <= 1
    driver.click(tree, tree.visualItemRect(tree.rows["actor.0.bias"]).center())
    assert tree.rows["actor.0.bias"].text(3) == "3"


def test_changes_follow_the_cursor_and_can_be_from_any_file(open_window, run, tmp_path):
    driver = open_window(run)
    driver.click_curve("episode/return", 2000, 40)
    driver.command("weights.changes")
    changes = driver.window.panels["checkpoints"].changes
    assert column(changes.table, "Relative change") == [1, 1, 0]
    assert changes.legend.text() == "actor.0.weight: -11 (blue) to +11 (amber)"

    save_file({"actor.0.weight": np.ones((4, 4)), "old": np.ones(1)}, tmp_path / "other.safetensors")
    driver.command("weights.file")
    driver.answer_file_dialog(tmp_path / "other.safetensors")
    assert column(changes.table, "Relative change") == ["added", "added", "reshaped", "removed"]
    assert column(changes.table, "Shape")[2] == "4 × 4 → 3 × 4"


def test_the_layers_across_the_run_name_the_first_nan_and_move_the_cursor(open_window, run):
    driver = open_window(run)
    driver.command("weights.layers")
    layers = driver.window.panels["checkpoints"].layers
    assert layers.faults.text() == "First NaN or infinity: step 3,000, in actor.0."
    assert layers.map.cells[layers.map.layers.index("actor.0")].tolist()[:2] == [None, 1]
    driver.click(layers.map, layers.map.cell_rect(0, 1).center().toPoint())
    assert (driver.workspace.cursor.moment.step, layers.map.chosen) == (2000, 1)
    layers.map.setFocus()
    driver.press("Left")
    assert layers.map.chosen == 0
    assert layers.map.accessibleDescription() == f"{layers.map.layers[0]} at 1,000: nothing to show"
