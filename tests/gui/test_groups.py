import json

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from rollscope.core.analysis.bands import Band
from rollscope.gui.compare.pages import Page
from rollscope.gui.plotting.figure_dialog import FigureDialog
from rollscope.gui.plotting.lines import groups_of
from rollscope.gui.plotting.rule_dialog import RuleDialog
from support.simple_logs import write_run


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


def test_a_sweep_opens_as_bands_that_grow_and_can_be_hovered_and_highlighted(open_window, sweep):
    ui = open_window(sweep)
    board, graph = ui.panel("curves"), ui.plot("return")
    assert bands(ui)["lr=2"].data.centre == pytest.approx([210] * 6 + [205] * 5)
    assert "too narrow" in board.group_bar.caveat.text()
    assert ui.shell.colour_of(ui.run_named("lr=2_s1").id) == bands(ui)["lr=2"].colour

    QTest.mouseMove(graph.viewport(), ui.point_on(graph, 800, 120))
    assert graph.hovered.label == "lr=1_s2"
    assert [row[0] for row in board.hover.rows[1:]] == ["lr=1  n=3", "lr=2  n=2", "lr=1_s2"]
    assert "too few seeds" in board.hover.rows[2]
    assert board.hover.note == "Mean, 95% bootstrap interval"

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
    ui.workspace.look_everywhere()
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
    ui.shell.panels["compare"].grouping.change(band=Band.RANGE)
    ui.settle()
    panel = ui.shell.panels["compare"]
    saved = json.loads(json.dumps(panel.state()))
    panel.restore({})
    assert list(bands(ui)) == ["lr=1", "lr=2"]
    panel.restore(saved)
    group = bands(ui)["s1"]
    assert (group.data.low[0], group.data.high[0]) == pytest.approx((110, 210))
    panel.restore({"grouping": {"pattern": "from other logs"}})
    ui.settle()
    assert list(bands(ui)) == ["lr=1", "lr=2"]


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
        (Page.AGGREGATES, "iqm", 10 / 120),
        (Page.PROFILES, "n", 3),
        (Page.IMPROVEMENT, "probability", 1),
    ):
        panel.tabs.setCurrentIndex(list(Page).index(page))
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
    ui.type(dialog.label_fields["lr=2"], "Fast $x$")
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
    ui.type(ui.dialog(FigureDialog).pane_fields["Pong-v5"], "(a) Pong")
    ui.press("Return")
    ui.answer_file_dialog(tmp_path / "figure.svg")
    assert ">(a) Pong<" in (tmp_path / "figure.svg").read_text()
