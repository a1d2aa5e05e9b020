import json
import math

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from rollscope.core.analysis.curves.axes import XAxis
from rollscope.core.analysis.seeds.bands import Band
from rollscope.core.base.saved_state import from_json_values, to_json_values
from rollscope.core.workspace.grouping import GroupingState
from rollscope.gui.panels.compare.pages import ComparePage
from rollscope.gui.panels.compare.panel import CompareState
from rollscope.gui.plotting.figure_dialog import FigureDialog
from rollscope.gui.plotting.groups.rule_dialog import RuleDialog
from rollscope.gui.plotting.painting.lines import groups_of
from support.simple_logs import write_run

pytestmark = pytest.mark.slow


@pytest.fixture
def sweep(tmp_path):
    """Level curves at 100 * lr + 10 * seed. One run ends early."""
    for lr in 1, 2:
        for seed in range(3):
            curve = [100 * lr + 10 * seed] * (6 if (lr, seed) == (2, 2) else 11)
            write_run(tmp_path / f"sweep/lr={lr}_s{seed}", {"return": curve}, {"lr": lr, "seed": seed})
    return tmp_path / "sweep"


def bands(ui):
    return {group.label: group for group in groups_of(ui.plot("return").traces)}


@pytest.mark.input_devices
def test_a_sweep_opens_as_bands_that_grow_and_can_be_hovered_and_highlighted(open_window, sweep):
    ui = open_window(sweep)
    board, graph = ui.panel("curves"), ui.plot("return")
    assert bands(ui)["lr=2"].data.centre == pytest.approx([210] * 6 + [205] * 5)
    assert bands(ui)["lr=1"].data.high[0] == pytest.approx(110 + 4.302653 * 10 / 3**0.5)
    assert ui.shell.colour_of(ui.run_named("lr=2_s1").id) == bands(ui)["lr=2"].colour

    QTest.mouseMove(graph.viewport(), ui.point_on(graph, 800, 120))
    assert graph.hovered.label == "lr=1_s2"
    assert [row[0] for row in board.hover.rows[1:]] == ["lr=1  n=3", "lr=2  n=2", "lr=1_s2"]
    assert "too few seeds" in board.hover.rows[2]
    assert board.hover.note == "Mean, 95% confidence interval"

    legend = board.group_bar.legend
    legend.setFocus()
    ui.press("End", "Return")
    assert ui.workspace.selection.highlighted
    ui.press("Space")
    assert not ui.workspace.selection.highlighted
    ui.click(legend, legend.visualItemRect(legend.item(1)).center())
    assert [group.dimmed for group in bands(ui).values()] == [True, False]

    with (sweep / "lr=2_s2/metrics.jsonl").open("a") as file:
        file.write(json.dumps({"step": 1000, "return": 220}) + "\n")
    ui.workspace.rescan()
    ui.wait_until(lambda: bands(ui)["lr=2"].data.n.min() == 3)

    ui.workspace.selection.show([ui.run_named("lr=1_s0").id], False)
    assert bands(ui)["lr=1"].data.centre[0] == 115
    ui.click(board.group_bar.switch, QPoint(8, board.group_bar.switch.height() // 2))
    assert not bands(ui)
    assert len({ui.shell.colour_of(run_id).name() for run_id in ui.workspace.runs}) == 6


def test_another_rule_is_previewed_applied_and_remembered(open_window, sweep):
    ui = open_window(sweep)
    ui.command("groups.rule")
    dialog = ui.dialog(RuleDialog)
    ui.type(dialog.pattern, "s(")
    assert "not a regular expression" in dialog.preview.text()
    ui.type(dialog.pattern, r"s\d")
    assert dialog.preview.text() == "3 groups: s0 (n=2); s1 (n=2); s2 (n=2)"
    dialog.accept()
    ui.window.panels["compare"].grouping.change(band=Band.RANGE)
    ui.settle()
    panel = ui.window.panels["compare"]
    saved = from_json_values(json.loads(json.dumps(to_json_values(panel.state()))), CompareState)
    panel.restore(CompareState())
    assert list(bands(ui)) == ["lr=1", "lr=2"]
    panel.restore(saved)
    group = bands(ui)["s1"]
    assert (group.data.low[0], group.data.high[0]) == pytest.approx((110, 210))
    panel.restore(CompareState(GroupingState(pattern="from other logs")))
    ui.settle()
    assert list(bands(ui)) == ["lr=1", "lr=2"]


@pytest.mark.input_devices
def test_the_panel_gives_tables_that_copy_and_a_chart_on_each_page(open_window, sweep):
    ui = open_window(sweep)
    panel = ui.panel("compare")
    ui.type(panel.scoring.threshold, "150")
    ui.press("Return")
    assert [(row["name"], row["iqm"], row["reached"]) for row in panel.table.rows] == [
        ("lr=1", 110, 0),
        ("lr=2", 210, 3),
    ]
    ui.workspace.selection.highlight([ui.run_named("lr=2_s0").id])
    ui.settle()
    assert [row["name"] for row in panel.table.selected_rows] == ["lr=2"]
    assert len(ui.workspace.selection.highlighted) == 1

    QApplication.sendEvent(
        panel.table.viewport(), QContextMenuEvent(QContextMenuEvent.Reason.Mouse, QPoint(), QPoint())
    )
    menu, copied = QApplication.activePopupWidget(), []
    for action in menu.actions():
        action.trigger()
        copied.append(QApplication.clipboard().text())
    menu.close()
    assert "lr=1,3,110.0," in copied[0]
    assert "| lr=1 | 3 | 110 |" in copied[1]
    assert r"95\% low" in copied[2]

    for page, key, first in (
        (ComparePage.AGGREGATES, "iqm", 10 / 120),
        (ComparePage.PROFILES, "n", 3),
        (ComparePage.IMPROVEMENT, "probability", 1),
    ):
        panel.tabs.setCurrentIndex(list(ComparePage).index(page))
        ui.settle()
        assert panel.table.rows[0][key] == pytest.approx(first)
        assert panel.chart_view.cards[0].plot.entries == panel.content.chart.panes[0].entries

    ui.workspace.selection.filter("lr=1")
    ui.settle()
    assert "needs two groups" in panel.placeholder.label.text()


def test_a_figure_is_previewed_relabelled_and_saved_with_its_numbers(open_window, sweep, tmp_path):
    ui = open_window(sweep)
    ui.command("look.log_y")
    ui.command("figure.export")
    dialog = ui.dialog(FigureDialog)
    before = dialog.preview.image
    assert not before.isNull()
    dialog.form.setCurrentIndex(1)
    dialog.form.entries.setCurrentRow(1)
    ui.type(dialog.form.label_field, "Fast $x$")
    ui.wait_until(lambda: dialog.preview.image != before)
    for button, name in (dialog.save_button, "figure.svg"), (dialog.numbers_button, "numbers.csv"):
        ui.click(button)
        ui.answer_file_dialog(tmp_path / name)
    assert ">Fast $x$ (n=3)<" in (tmp_path / "figure.svg").read_text()
    assert len((tmp_path / "numbers.csv").read_text().splitlines()) == 1 + 2 * 11


def test_a_panel_is_retitled_and_enter_saves_the_figure(open_window, tmp_path):
    write_run(tmp_path / "logs/ppo", {"return": [1, 2]}, {"env": "Pong-v5"})
    ui = open_window(tmp_path / "logs")
    ui.command("panel.compare")
    ui.command("figure.export")
    ui.type(ui.dialog(FigureDialog).form.pane_fields["title"], "(a) Pong")
    ui.press("Return")
    ui.answer_file_dialog(tmp_path / "figure.svg")
    assert ">(a) Pong<" in (tmp_path / "figure.svg").read_text()


def test_a_group_has_one_colour_in_the_window_and_in_its_figures(open_window, sweep, tmp_path):
    ui = open_window(sweep)
    ui.shell.theme.choose("light")
    ui.workspace.selection.filter("lr=2")
    ui.settle()
    colour, other = (ui.shell.colour_of(ui.run_named(f"lr={lr}_s0").id).name() for lr in (2, 1))
    assert bands(ui)["lr=2"].colour.name() == colour
    for panel in "curves", "compare":
        ui.command(f"panel.{panel}")
        ui.command("figure.export")
        dialog = ui.dialog(FigureDialog)
        ui.click(dialog.save_button)
        ui.answer_file_dialog(tmp_path / f"{panel}.svg")
        dialog.reject()
        drawing = (tmp_path / f"{panel}.svg").read_text()
        assert f"stroke: {colour}" in drawing
        assert other not in drawing


def test_a_run_has_one_colour_on_every_axis_and_in_every_panel(open_window, sweep):
    ui = open_window(sweep)
    for axis in XAxis.WALL_TIME, XAxis.STEP:
        ui.panel("curves").view.change_style(axis=axis)
        ui.settle()
        traces = ui.plot("return").traces
        assert [trace.colour for trace in traces] == [ui.shell.colour_of(trace.run_id) for trace in traces]
        assert len({trace.colour.name() for trace in traces}) == 2


def test_the_panels_name_the_tag_the_step_and_the_failures(open_window, sweep):
    write_run(sweep / "lr=1_s3", {"return": [900, 900, math.nan]}, {"lr": 1, "seed": 3})
    write_run(sweep / "lr=3_s0", {"return": [0] * 3}, {"lr": 3, "seed": 0})
    ui = open_window(sweep)
    panel = ui.panel("compare")
    assert panel.heading.text() == "Compared on return at step 500; 2 of 8 runs failed"
    assert [(row["n"], row["failed"], row["mean"]) for row in panel.table.rows] == [
        (4, 1, 110),
        (3, 0, 210),
        (1, 1, None),
    ]
    ui.type(panel.scoring.at, "1000")
    ui.press("Return")
    assert [(row["failed"], row["mean"]) for row in panel.table.rows[:2]] == [(1, 110), (1, 205)]
    note = ui.panel("hparams").note.text()
    assert "at step 500" in note
    assert "no value for 1 run ending in NaN or infinity; no value for 1 run that stopped short" in note


def test_the_panel_asks_which_curve_is_meant_where_none_is_the_return(open_window, tmp_path):
    write_run(tmp_path / "logs/ppo", {"reward_max": [1, 2], "loss": [2, 1]})
    ui = open_window(tmp_path / "logs")
    assert "choose one" in ui.panel("compare").placeholder.label.text()
