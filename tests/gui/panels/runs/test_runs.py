import sys
from itertools import product

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QComboBox, QLabel

from rollscope.gui.panels.runs.chips import CAPTION
from rollscope.gui.panels.runs.rows import RunColumn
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
    assert [item.text(0) for item in runs.tree.items.values() if not item.icon(RunColumn.PROBLEMS).isNull()] == [
        "seed1"
    ]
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


@pytest.fixture
def project(tmp_path):
    for number, (env, rate, seed) in enumerate(product(("Hopper-v4", "Ant-v4"), (0.001, 0.0003), (1, 2))):
        name = f"{env}__sac_continuous_action__{seed}__{1_700_000_001 + number}"
        config = {"env_id": env, "learning_rate": rate, "seed": seed}
        write_run(tmp_path / "project" / name, {"episode/return": [0, 1000 * number]}, config)
    return tmp_path / "project"


def listed(driver, column=RunColumn.NAME):
    return [item.text(column) for item in driver.panel("runs").tree.items.values()]


def test_names_show_what_differs_among_the_runs_that_pass_the_filter(open_window, project):
    driver = open_window(project)
    assert listed(driver)[:4] == ["project", "Ant lr=3e-4 s1", "Ant lr=3e-4 s2", "Ant lr=1e-3 s1"]
    driver.type(driver.panel("runs").filter, "^(hop.*sac")
    assert listed(driver) == ["project", "lr=3e-4 s1", "lr=3e-4 s2", "lr=1e-3 s1", "lr=1e-3 s2"]
    table = driver.panel("hparams").table.table.model()
    assert table.index(0, 0).data() == "lr=1e-3 s1"
    assert "Hopper-v4__sac_continuous_action__1__1700000001" in table.index(0, 0).data(Qt.ItemDataRole.ToolTipRole)
    driver.type(driver.panel("runs").filter, "lr=3e-4 s2")
    assert listed(driver) == ["project", "Ant", "Hopper"]


def test_sorting_and_nesting_come_back_at_the_next_launch(open_window, project):
    driver = open_window(project)
    driver.command("sort.score")
    assert listed(driver, RunColumn.RETURN) == ["", "7k", "6k", "5k", "4k", "3k", "2k", "1k", "0"]
    driver.command("sort.score")
    driver.command("sort.by_group")
    driver.window.close()
    driver = open_window()
    assert listed(driver)[:4] == ["Hopper lr=1e-3", "s1", "s2", "Hopper lr=3e-4"]
    assert listed(driver, RunColumn.RETURN)[:4] == ["500", "0", "1k", "2.5k"]
    click_row(driver, "Hopper lr=1e-3", on_box=True)
    assert len(driver.workspace.shown) == 6


def test_a_method_has_the_colour_of_its_runs_in_every_environment(open_window, project):
    driver = open_window(project)
    compare = driver.panel("compare")
    colours = {text: colour.name() for text, colour in compare.legend.entries}
    assert list(colours) == ["lr=3e-4", "lr=1e-3"]
    assert len(set(colours.values())) == 2
    for run in driver.workspace.runs.values():
        assert driver.shell.colour_of(run.id).name() == colours[driver.workspace.names.of(run).split()[1]]


def test_a_narrow_list_has_the_numbers_below_the_names(open_window, project):
    driver = open_window(project)
    driver.window.resize(1366, 728)
    driver.settle()
    tree, dock = driver.panel("runs").tree, driver.panel("runs").parent()
    row = next(item for item in tree.items.values() if item.text(0) == "Ant lr=3e-4 s2")
    low = tree.visualItemRect(row).height()
    assert not any(map(tree.isColumnHidden, (RunColumn.STEP, RunColumn.AGE, RunColumn.RETURN)))
    driver.window.docks.resize_dock(dock, Qt.Orientation.Horizontal, 240 - dock.width())
    driver.settle()
    assert tree.isColumnHidden(RunColumn.STEP)
    assert tree.visualItemRect(row).height() > low + 8
    assert row.data(0, CAPTION) == "return 7k · step 100"
