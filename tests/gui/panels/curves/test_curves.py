import csv
import json
from xml.etree import ElementTree

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QImage, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from rollscope.core.episodes.alignment import Moment
from rollscope.gui.panels.curves.tag_picker import TagPicker
from support.simple_logs import write_run

pytestmark = pytest.mark.slow

RETURN = "episode/return"


@pytest.fixture
def logs(tmp_path):
    for name, level in ("low", 0), ("high", 100):
        values = level + np.arange(50) / 3
        write_run(tmp_path / "logs" / name, {RETURN: values, "loss/<b>&": values, "counters/dirt": range(50)})
    return tmp_path / "logs"


def append_point(run_folder, step):
    with (run_folder / "metrics.jsonl").open("a") as file:
        file.write(json.dumps({"step": step, RETURN: 1}) + "\n")


def rows_with_ink(graph, colour):
    image = graph.grab().toImage().convertToFormat(QImage.Format.Format_RGB32)
    pixels = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), image.width(), 4)[..., 2::-1]
    return np.flatnonzero((abs(pixels.astype(int) - colour.getRgb()[:3]).sum(axis=2) < 200).any(axis=1))


def test_a_click_moves_the_cursor_to_the_nearest_run_and_point(open_window, logs):
    driver = open_window(logs)
    driver.click_curve(RETURN, 3020, 15)
    assert (driver.workspace.current.name, driver.workspace.cursor.moment.step) == ("low", 3000)


def test_a_plot_repaints_for_the_cursor_but_not_for_an_update_that_leaves_it_the_same(open_window, logs):
    driver = open_window(logs)
    graph, paints = driver.plot(RETURN), []
    graph.scene().sigPrepareForPaint.connect(lambda: paints.append(None))
    driver.workspace.runs_changed.emit()
    driver.settle()
    assert not paints
    driver.workspace.cursor.move(Moment(3000, graph.traces[0].curve.unit))
    driver.wait_until(lambda: paints)


@pytest.mark.input_devices
def test_hovering_lists_the_logged_values(open_window, logs):
    driver = open_window(logs)
    graph, hover = driver.plot(RETURN), driver.panel("curves").hover
    QTest.mouseMove(graph.viewport(), driver.point_on(graph, 1000, 50))
    assert hover.isVisible()
    assert [(row[0], row[1], row[3]) for row in hover.rows[1:]] == [
        ("high", "103.333", "1,000"),
        ("low", "3.33333", "1,000"),
    ]


def test_plots_zoom_together_and_hold_still_until_told_to_follow(open_window, logs):
    driver = open_window(logs)
    graph, other = driver.plot(RETURN), driver.plot("counters/dirt")
    append_point(logs / "low", 8000)
    driver.wait_until(lambda: graph.projection.x[1] > 8000)

    centre, control = QPointF(graph.rect().center()), Qt.KeyboardModifier.ControlModifier
    wheel = QWheelEvent(
        centre, centre, QPoint(), QPoint(0, 480), Qt.MouseButton.NoButton, control, Qt.ScrollPhase.NoScrollPhase, False
    )
    QApplication.sendEvent(graph.viewport(), wheel)
    zoomed = graph.projection.x
    driver.drag(graph, centre.toPoint(), centre.toPoint() + QPoint(60, 0))
    held = graph.projection.x
    assert 0 < held[0] < zoomed[0]
    assert other.projection.x == held

    append_point(logs / "low", 20_000)
    driver.wait_until(lambda: any(trace.curve.raw.x[-1] == 20_000 for trace in graph.traces))
    assert graph.projection.x == held
    driver.press("Ctrl+0")
    assert graph.projection.x[1] > 20_000


def test_only_plots_in_view_exist_and_the_filter_finds_the_rest(open_window, tmp_path):
    driver = open_window(write_run(tmp_path / "run", {f"layer{n}/norm": [1, 2] for n in range(300)}))
    curves = driver.panel("curves")
    assert 0 < len(curves.grid.cards) < 12
    driver.press("Ctrl+F")
    driver.type(curves.filter, "LAYER299")
    assert [card.title.text() for card in curves.grid.cards.values()] == ["layer299/norm"]
    driver.type(curves.filter, "nothing")
    assert "match the filter" in curves.placeholder.label.text()


def test_one_spike_among_many_points_and_a_lone_point_are_painted(open_window, tmp_path):
    spiky = np.zeros(20_000)
    spiky[12_345], spiky[12_346] = 1, np.nan
    driver = open_window(write_run(tmp_path / "run", {"spiky": spiky, "single": [3]}))
    driver.panel("curves").smoothing.slider.setValue(0)
    colour = driver.shell.colour_of(driver.workspace.current.id)
    for tag, top in ("spiky", 1), ("single", 3):
        graph = driver.plot(tag)
        assert abs(rows_with_ink(graph, colour) - graph.projection.pixel_y(top)).min() < 2
    assert driver.plot("spiky").traces[0].curve.non_finite_x.tolist() == [1_234_600]


def test_the_tag_picker_joins_curves_in_a_pinned_plot(open_window, tmp_path):
    write_run(tmp_path / "logs/a", {"train/value_loss": [1, 2]})
    write_run(tmp_path / "logs/b", {"losses/v": [2, 1]})
    driver = open_window(tmp_path / "logs")
    driver.command("plot.join")
    picker = driver.dialog(TagPicker)
    for row in range(2):
        picker.list.item(row).setCheckState(Qt.CheckState.Checked)
    driver.type(picker.name, "Value loss")
    driver.press("Return")
    assert [trace.label for trace in driver.plot("Value loss").traces] == ["a · train/value_loss", "b · losses/v"]


def test_a_plot_leaves_as_csv_png_and_svg(open_window, logs, tmp_path):
    driver = open_window(logs)
    driver.type(driver.panel("curves").filter, "loss")
    for suffix in "csv", "png", "svg":
        driver.command(f"save.{suffix}")
        driver.answer_file_dialog(tmp_path / f"plot.{suffix}")
    rows = list(csv.DictReader((tmp_path / "plot.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert (len(rows), rows[0]["tag"], float(rows[1]["value"])) == (100, "loss/<b>&", 100 + 1 / 3)
    assert QImage(str(tmp_path / "plot.png")).width() == 2 * driver.plot("loss/<b>&").width()
    texts = {text.strip() for text in ElementTree.parse(tmp_path / "plot.svg").getroot().itertext()}
    assert {"loss/<b>&", "low", "high"} <= texts


def test_counters_show_their_latest_value_and_a_mean_of_fifty_episodes(open_window, logs):
    driver = open_window(logs)
    assert [(tile.tag, tile.value) for tile in driver.panel("counters").tiles.tiles] == [("counters/dirt", 49)]
    assert driver.plot("dirt", "counters").traces[0].curve.smooth.y[-1] == pytest.approx(24.5)
