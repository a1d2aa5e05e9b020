import sys

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QComboBox, QLabel

from rollscope.gui.panels.runs.tree import PROBLEMS
from support.live import age
from support.simple_logs import write_run

pytestmark = pytest.mark.slow


@pytest.fixture
def logs(tmp_path):
    for name in "ppo/seed1", "ppo/seed2", "dqn & <i>":
        write_run(tmp_path / "logs" / name, {"loss": [1, 2]})
    return tmp_path / "logs"


def drawn(driver):
    return {trace.label: trace.dimmed for trace in driver.plot("loss").traces}


def click_row(driver, label, on_box):
    tree = driver.panel("runs").tree
    row = tree.visualItemRect(next(item for item in tree.items.values() if item.text(0) == label))
    driver.click(tree, QPoint(row.left() + (10 if on_box else 60), row.center().y()))


def test_ticking_filtering_and_highlighting_drive_the_plots(open_window, logs):
    driver = open_window(logs)
    click_row(driver, "ppo", on_box=True)
    assert drawn(driver) == {"dqn & <i>": False}
    driver.command("show.all")
    click_row(driver, "seed2", on_box=False)
    assert drawn(driver) == {"dqn & <i>": True, "ppo/seed1": True, "ppo/seed2": False}
    assert driver.workspace.current.name == "ppo/seed2"
    driver.press("Space")
    assert drawn(driver) == {"dqn & <i>": False, "ppo/seed1": False}
    driver.type(driver.panel("runs").filter, "PPO")
    assert drawn(driver) == {"ppo/seed1": False}


def test_a_problem_stands_beside_its_run(open_window, logs):
    with (logs / "ppo/seed1/metrics.jsonl").open("a") as file:
        file.write('{broken\n{"step": 900, "loss": 3}\n')
    age(logs)
    driver = open_window(logs)
    runs = driver.panel("runs")
    assert [item.text(0) for item in runs.tree.items.values() if not item.icon(PROBLEMS).isNull()] == ["seed1"]
    click_row(driver, "seed1", on_box=False)
    assert "metrics.jsonl" in [label.text() for label in runs.details.findChildren(QLabel)]


def test_the_step_column_can_be_changed(open_window, tmp_path):
    (tmp_path / "table.csv").write_text("step,epoch,loss\n100,1,0.5\n200,2,0.25\n")
    driver = open_window(tmp_path / "table.csv")
    choice = driver.panel("runs").details.findChild(QComboBox)
    choice.setFocus()
    driver.press("E")
    driver.wait_until(lambda: driver.workspace.current.series["loss"].steps.tolist() == [1, 2])


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_folder_whose_name_is_not_utf8_can_be_picked(open_window, logs):
    driver = open_window(logs.rename(logs.with_name("caf\udce9")))
    click_row(driver, "caf", on_box=False)
    assert len(driver.workspace.selection.highlighted) == 3


def test_another_folders_problem_is_set_apart_from_the_current_run(open_window, logs, tmp_path):
    (tmp_path / "empty").mkdir()
    details = open_window(logs, tmp_path / "empty").panel("runs").details
    texts = [label.text() for label in details.widget().findChildren(QLabel)]
    assert texts[-3:] == ["General problems", "empty", "it has no files yet"]
