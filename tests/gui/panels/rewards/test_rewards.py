import csv
import json

import pytest

from rollscope.gui.plotting.figure_dialog import FigureDialog
from support.simple_logs import write_run

pytestmark = pytest.mark.slow


@pytest.fixture
def logs(tmp_path):
    for name, speed in ("first", [1, 3, 6]), ("second", [2, 5, 9, 9]):
        count = len(speed)
        curves = {"reward/<b>speed": speed, "reward/energy": [-1] * count, "return": [each - 1 for each in speed]}
        write_run(tmp_path / "logs" / name, curves | {"done/fell": [3] * count, "done/goal": [1] * count})
    return tmp_path / "logs"


def cells(panel):
    return {label: values for label, *values in panel.table.cells(panel.table.rows)[1:]}


def test_shares_follow_the_cursor_and_new_points_and_compare_and_export(open_window, logs, tmp_path):
    driver = open_window(logs)
    driver.workspace.selection.make_current(driver.run_named("first").id)
    driver.click_curve("return", 100, 2)
    driver.press("Alt+6")
    panel = driver.window.panels["rewards"]
    assert cells(panel) == {
        "Return": [2, None],
        "<b>speed": [3, 0.75],
        "energy": [-1, -0.25],
        "Ended: fell": [0.75, None],
        "Ended: goal": [0.25, None],
    }
    plot = panel.sheet.cards[0].plot
    assert plot.text_at(plot.projection.point(50, -0.5)) == "energy: -1"
    driver.click(plot.viewport(), driver.point_on(plot, 190, 1))
    assert (driver.workspace.cursor.moment.step, cells(panel)["Return"][0]) == (200, 5)
    driver.press("Left")
    assert driver.workspace.cursor.moment.step == 100

    driver.workspace.cursor.move(None)
    with (logs / "first/metrics.jsonl").open("a") as log:
        log.write(json.dumps({"step": 300, "reward/<b>speed": 8, "reward/energy": -1, "return": 7}) + "\n")
    driver.workspace.rescan()
    driver.wait_until(lambda: cells(panel)["Return"][0] == 7)

    driver.workspace.selection.highlight(list(driver.workspace.runs), driver.run_named("first").id)
    driver.settle()
    assert cells(panel)["<b>speed"] == [8, 9, 1]
    driver.command("figure.export")
    driver.dialog(FigureDialog).numbers_button.click()
    driver.answer_file_dialog(tmp_path / "terms.csv")
    rows = list(csv.reader((tmp_path / "terms.csv").read_text().splitlines()))
    assert ["B: second", "<b>speed", "100.0", "5.0"] in [row[:4] for row in rows]


def test_two_runs_stand_as_in_diff_and_a_term_of_one_counts_in_the_difference(open_window, logs):
    write_run(logs / "third", {"reward/<b>speed": [7] * 3, "reward/slip": [-3] * 3, "return": [4] * 3})
    driver = open_window(logs)
    first, third = (driver.run_named(name).id for name in ("first", "third"))
    driver.workspace.selection.highlight([first, third], third)
    panel = driver.panel("rewards")
    driver.settle()
    differences = {label: values[2] for label, values in cells(panel).items() if not label.startswith("Ended")}
    assert differences == {"Return": -1, "<b>speed": 1, "energy": 1, "slip": -3}
    driver.command("run.diff")
    hparams = driver.window.panels["hparams"]
    assert [side.value for side in hparams.diff.sides] == [panel.run_choice.value, panel.other_choice.value]
    assert hparams.note.text()  # the second run is longer
    assert not hparams.note.isVisible()


def test_without_terms_it_says_where_they_come_from(open_window, tmp_path):
    panel = open_window(write_run(tmp_path / "plain", {"return": [1, 2]})).panel("rewards")
    assert "reward/<term>" in panel.placeholder.label.text()
    assert not panel.sheet.isVisible()
