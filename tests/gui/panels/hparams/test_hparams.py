import json
import shutil

import pytest
from PySide6.QtCore import QPoint, QPointF
from PySide6.QtWidgets import QApplication

from rollscope.core.analysis.expressions.conditions import Condition
from rollscope.core.analysis.expressions.formulas import Formula
from rollscope.core.analysis.seeds.grouping import Rule
from rollscope.core.episodes.alignment import Moment
from support.simple_logs import write_run

pytestmark = pytest.mark.slow


@pytest.fixture
def logs(tmp_path):
    """Two learning rates by four seeds. The higher rate does better."""
    for name, lr, score in ("slow", 1e-4, 10), ("fast", "1e-2", 50):
        for seed in range(4):
            curves = {"episode/return": [0, score + seed], "episode/length": [1, 2]}
            write_run(tmp_path / "work/logs" / f"{name}{seed}", curves, {"lr": lr, "seed": seed, "note": "=x"})
    return tmp_path / "work/logs"


def names(driver, run_ids=None):
    runs = driver.workspace.shown if run_ids is None else map(driver.workspace.runs.get, run_ids)
    return sorted(run.name for run in runs)


def answer(driver, command, text):
    driver.command(command)
    driver.dialog().field.setText(text)
    driver.dialog().accept()
    driver.settle()


FAST = ["fast0", "fast1", "fast2", "fast3"]


@pytest.mark.input_devices
def test_keys_sort_the_table_and_brush_the_charts(open_window, logs, qtmodeltester):
    driver = open_window(logs)
    panel, selection = driver.panel("hparams"), driver.workspace.selection
    table = panel.table.table
    unsorted = list(table.rows)
    driver.press("Alt+2", "Right", "Alt+Down")
    assert ([run.name for _, run in table.rows[:2]], selection.highlighted) == (["fast3", "fast2"], set())
    driver.press("Right", "Right", "Alt+Up")
    assert [run.name[-1] for _, run in table.rows[:3]] == ["0", "0", "1"]
    driver.press("Alt+Up")
    assert table.rows == unsorted
    qtmodeltester.check(table.model())
    driver.press("Shift+F10")
    assert QApplication.activePopupWidget().actions()[-1].text() == "Copy the table as LaTeX"
    driver.press("Escape")

    def after(*keys):
        driver.press(*keys)
        return names(driver, selection.highlighted)

    driver.command("hparams.parallel")
    assert [scale.title for scale in panel.parallel.chart.scales][:2] == ["lr", "seed"]
    assert after("Right", "Shift+Down") == FAST
    assert after("Right", "Shift+Up", "Shift+Up") == ["fast0", "fast1"]
    assert after("Ctrl+Shift+Up") == ["fast1", "fast2"]
    assert after("Delete") == FAST
    assert after("Escape") == []
    driver.command("hparams.scatter")
    assert after("Shift+Right", "Shift+Up", "Shift+Up") == ["slow0", "slow1"]


@pytest.mark.input_devices
def test_the_table_sorts_filters_and_takes_the_chosen_columns(open_window, logs):
    driver = open_window(logs)
    panel = driver.panel("hparams")
    table, header = panel.table.table, panel.table.table.horizontalHeader()
    assert table.cells([]) == [["Run", "tail(episode/return)", "lr", "seed"]]
    driver.click(header, QPoint(header.sectionViewportPosition(2) + 30, 8))
    assert [run.name for _, run in table.rows][3:5] == ["slow3", "fast0"]
    driver.click(table, table.visualRect(table.model().index(4, 0)).center())
    assert names(driver, driver.workspace.selection.highlighted) == [driver.workspace.current.name] == ["fast0"]

    driver.command("hparams.only_differing")
    driver.command("hparams.columns")
    dialog = driver.dialog()
    for ticks, words, ticked in (dialog.hparams, "seed", False), (dialog.metrics, "length", True):
        dialog.filter.setText(words)
        ticks.tick_all(ticked)
    dialog.accept()
    driver.settle()
    table.setFocus()
    driver.press("Ctrl+C")
    assert QApplication.clipboard().text().splitlines() == [
        "Run\ttail(episode/return)\ttail(episode/length)\tlr\tnote",
        "fast0\t50.0\t2.0\t0.01\t'=x",
    ]

    driver.type(panel.condition, "lr > 1e-3 and last(episode/return) < 52")
    assert names(driver) == sorted(run.name for _, run in table.rows) == ["fast0", "fast1"]
    driver.type(panel.condition, "sead == 1")
    assert "Did you mean seed?" in panel.condition.message.text()
    assert names(driver) == ["fast0", "fast1"]
    driver.click(driver.panel("runs").condition_notice.button)
    assert (len(names(driver)), panel.condition.text()) == (8, "")


def test_brushes_boxes_importance_and_the_diff(open_window, logs):
    driver = open_window(logs)
    panel, selection = driver.panel("hparams"), driver.workspace.selection
    driver.command("hparams.parallel")
    chart = panel.parallel.chart
    assert [scale.title for scale in chart.scales] == ["lr", "seed", "tail(episode/return)"]
    assert chart.coloured_by is None  # the lines wear their groups' colours
    driver.click(panel.parallel.by_metric, QPoint(8, 8))
    assert chart.coloured_by is chart.scales[-1]

    def on_axis(number, position):
        return QPoint(int(chart.xs[number]), int(chart.y_of(position)))

    driver.drag(chart, on_axis(2, 0.5), on_axis(2, 1.05))
    assert names(driver, selection.highlighted) == FAST
    driver.drag(chart, on_axis(1, 0.5), on_axis(1, -0.02))
    assert names(driver, selection.highlighted) == FAST[:2]

    driver.command("run.diff")
    assert panel.diff.table.cells(panel.diff.table.rows) == [["Hparam", "fast0", "fast1"], ["seed", "0", "1"]]
    driver.command("hparams.parallel")
    driver.click(chart, on_axis(2, 0.7))
    assert names(driver, selection.highlighted) == ["fast0", "fast1", "slow0", "slow1"]

    driver.command("hparams.importance")
    assert [importance.key for importance in panel.importance.table.rows] == ["lr", "seed"]
    panel.importance.table.setFocus()
    panel.importance.table.select_keys(["lr"])
    panel.importance.table.activated.emit(panel.importance.table.currentIndex())
    driver.settle()
    scatter = panel.scatter.chart
    assert panel.page is panel.scatter
    driver.drag(scatter, QPoint(scatter.width() // 2, 2), QPoint(scatter.width() - 2, scatter.height() // 2))
    assert names(driver, selection.highlighted) == FAST
    driver.click(scatter, QPointF(*scatter.points[-1]).toPoint())
    assert driver.workspace.current.name == "slow3"
    driver.press("Up", "Up", "Down")
    assert names(driver, selection.highlighted) == ["fast0"]


def test_a_derived_curve_plots_grows_and_comes_back(open_window, logs):
    driver = open_window(logs / "fast0")
    driver.command("plot.derive")
    dialog = driver.dialog()
    dialog.field.setText("episode/return/episode/length")
    assert "spaces around the slash" in dialog.verdict.text()
    assert not dialog.save_button.isEnabled()
    dialog.field.setText("episode/return / episode/length")
    dialog.name.setText("per step")
    driver.press("Return")
    assert len(driver.plot("derived/per step").traces) == 1
    before = driver.workspace.current.series["derived/per step"]
    with (logs / "fast0/metrics.jsonl").open("a") as file:
        file.write('{"step": 200, "episode/return": 90, "episode/length": 3}\n')
    driver.workspace.rescan()
    driver.wait_until(lambda: driver.workspace.current.series["derived/per step"].values.tolist() == [0, 25, 30])
    assert driver.workspace.current.series["derived/per step"].lineage is before.lineage
    driver.window.close()

    again = open_window(logs / "slow0")
    assert again.workspace.current.series["derived/per step"].values.tolist() == [0, 5]
    again.command("plot.derive")
    again.dialog().list.setCurrentRow(1)
    again.click(again.dialog().remove_button)
    assert "derived/per step" not in again.workspace.current.series


def test_annotations_are_listed_searched_and_shared_with_a_second_window(open_window, logs):
    files = sorted(logs.rglob("*"))
    driver = open_window(logs)
    runs, selection = driver.panel("runs"), driver.workspace.selection
    first, second, third = list(driver.workspace.runs)[:3]
    selection.highlight([first], first)
    answer(driver, "annotate.rename", "a/<b>best")
    answer(driver, "annotate.tag", "own")
    selection.highlight([first, second], second)
    answer(driver, "annotate.tag", "#paper")
    driver.command("annotate.note")
    driver.dialog().text.setPlainText("Diverged late")
    driver.dialog().accept()
    selection.highlight([third], third)
    driver.command("annotate.hide")
    assert runs.tree.items[first].text(0) == "a/<b>best"
    assert third not in runs.tree.items
    for query, found in ("#paper", ["a/<b>best", "fast1"]), ("#own fast0", ["a/<b>best"]), ("diverged", ["fast1"]):
        runs.filter.setText(query)
        assert names(driver) == found

    other = open_window(logs)
    assert names(other)[:3] == ["a/<b>best", "fast1", "fast3"]
    other.click(other.panel("runs").hidden_notice.button)
    other.workspace.selection.highlight([first, third], first)
    other.command("annotate.unhide")
    answer(other, "annotate.rename", "")
    runs.filter.setText("fast")
    runs.annotator.sync()
    driver.settle()
    assert names(driver) == FAST
    assert sorted(logs.rglob("*")) == files


def test_a_view_opens_for_a_colleague_after_the_tree_has_moved(open_window, logs, tmp_path, monkeypatch):
    driver = open_window(logs)
    selection = driver.workspace.selection
    selection.highlight([driver.run_named(name).id for name in ("fast0", "fast1", "fast2", "slow0")])
    answer(driver, "annotate.tag", "private")
    selection.filter("#private")
    selection.show([driver.run_named("fast0").id], shown=False)
    selection.highlight([driver.run_named("fast2").id], driver.run_named("fast2").id)
    driver.workspace.cursor.move(Moment(100, None))
    selection.require(Condition.parsed("lr > 1e-3"))
    driver.workspace.derive({"double": Formula.parsed("2 * episode/return")})
    driver.window.panels["curves"].view.change_style(log_y=True)
    driver.workspace.grouping.change(wanted=True, rule=Rule(keys=("seed",)))
    driver.command("hparams.scatter")
    driver.command("views.save")
    driver.answer_file_dialog(logs.parent / "look")
    driver.window.close()

    moved = shutil.move(logs.parent, tmp_path / "moved")
    view = moved / "look.rollscope"
    assert "private" not in view.read_text()
    assert str(tmp_path) not in view.read_text()
    stored = json.loads(view.read_text())
    stored["sections"]["panel.training"] = {"left_running": 5}
    view.write_text(json.dumps(stored))
    files = sorted(moved.rglob("*"))
    monkeypatch.setenv("ROLLSCOPE_HOME", str(tmp_path / "colleague"))
    other = open_window(view)
    assert other.workspace.roots == (moved / "logs",)
    assert names(other) == ["fast1", "fast2"]
    assert other.workspace.current.series["derived/double"].values.tolist() == [0, 104]
    assert other.workspace.cursor.moment.step == 100
    assert other.window.panels["curves"].view.style.log_y
    assert other.workspace.grouping.rule == Rule(keys=("seed",))
    assert other.window.panels["hparams"].scatter.chart.isVisible()
    assert other.window.panels["hparams"].condition.text() == "lr > 1e-3"
    assert "not understood" not in other.window.status.message.text()
    assert sorted(moved.rglob("*")) == files

    for change, cause in (
        ({"version": 2}, "newer"),
        ({"folders": ["gone"]}, "not where"),
        ({"sections": {"formulas": 5}}, "not understood"),
    ):
        view.write_text(json.dumps(stored | change))
        other.drop(view)
        assert cause in other.window.status.message.text()
        assert other.workspace.roots == (moved / "logs",)
