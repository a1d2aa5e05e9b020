import gc
import weakref

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from rollscope.core.analysis.curves.plots import Plot
from rollscope.gui.plotting.trace_plot import MOST_FLAGGED
from support.simple_logs import write_run
from support.window import card_for

pytestmark = pytest.mark.slow

RETURN, CAUSE = "episode/return", "zz/<b>entropy"


@pytest.fixture
def driver(open_window, tmp_path):
    at, rng = np.arange(200), np.random.default_rng(0)
    others = {f"other/{number}": np.sin(2 * at + number) for number in range(12)}
    curves = {RETURN: at * (at < 140) + rng.normal(size=200), CAUSE: 5.0 * (at < 130) + rng.normal(0, 0.1, 200)}
    write_run(tmp_path / "logs/fallen", curves | others)
    write_run(tmp_path / "logs/a healthy one", {RETURN: at + 30})
    return open_window(tmp_path / "logs")


@pytest.mark.input_devices
def test_a_flag_explains_itself_and_leads_to_the_plot_of_what_moved_first(driver):
    graph, curves = driver.plot(RETURN), driver.panel("curves")
    (flag,) = graph.flags
    point = flag.position(graph.projection).toPoint()
    QTest.mouseMove(graph.viewport(), point)
    assert curves.hover.note.startswith("Collapse in fallen: fell from about 13")

    driver.click(graph, point)
    causes = driver.window.panels["causes"]
    assert causes.is_shown
    assert (driver.workspace.current.name, driver.workspace.cursor.moment.step) == ("fallen", pytest.approx(14e3, 0.02))
    assert (causes.list.count(), causes.list.item(0).text()) == (1, CAUSE)
    assert "not proof" in causes.caption.text()
    assert not causes.buttons["fork"].isEnabled()

    assert card_for(curves, CAUSE) is None
    driver.click(causes.list, causes.list.visualItemRect(causes.list.item(0)).center())
    assert card_for(curves, CAUSE)
    assert driver.workspace.cursor.moment.step == 13_000
    driver.workspace.curves.reveal(Plot.of_tag(CAUSE))  # afresh, since the outline soon goes
    assert [card.plot.title for card in curves.grid.cards.values() if card.property("outlined")] == [CAUSE]


def test_keys_go_to_a_flag_and_pan_and_zoom_to_a_step_range(driver):
    graph, causes = driver.plot(RETURN), driver.window.panels["causes"]
    driver.press("Ctrl+5", "F3")
    assert (driver.workspace.current.name, causes.list.item(0).text()) == ("fallen", CAUSE)
    driver.press("Alt+=")
    (left, right), (low, high) = graph.projection.x, graph.projection.y
    driver.press("Alt+PgUp", "Ctrl+Shift+Left", "Ctrl+Shift+M")
    shift, selected = (right - left) / 5, causes.findings.selected
    assert (selected.start, selected.end) == pytest.approx((left - shift, right - shift))
    assert np.ptp(graph.projection.y) == pytest.approx(0.6 * (high - low))


def test_plots_and_their_flags_let_go_of_closed_runs(driver, tmp_path):
    assert driver.plot(RETURN).flags
    run = weakref.ref(driver.run_named("fallen"))
    driver.workspace.close([tmp_path / "logs"])
    driver.settle()
    gc.collect()
    assert run() is None


def test_dragging_with_ctrl_asks_about_that_step_range_without_zooming(driver):
    graph, causes = driver.plot(RETURN), driver.window.panels["causes"]
    start, end = driver.point_on(graph, 5000, 50), driver.point_on(graph, 9000, 50)
    driver.drag(graph, start, end, Qt.KeyboardModifier.ControlModifier)
    selected = causes.findings.selected
    assert (causes.run.name, selected.start, selected.end) == (
        "fallen",
        *[pytest.approx(x, abs=100) for x in (5e3, 9e3)],
    )
    assert causes.placeholder.label.text() == "No change point. 0 other series moved, 13 kept their trend."
    assert driver.panel("curves").view.following


def test_the_keyboard_asks_at_the_cursor_and_flags_can_be_switched_off(driver):
    driver.click_curve(RETURN, 15_000, 0)
    driver.press("Ctrl+M")
    assert driver.window.panels["causes"].findings.points[0].tag == CAUSE
    driver.command("causes.marks")
    assert driver.plot(RETURN).flags == []


def test_the_current_run_keeps_its_flag_in_a_crowd_as_the_cursor_moves(open_window, tmp_path):
    at = np.arange(60)
    write_run(tmp_path / "a fallen one", {RETURN: at * (at < 40)})
    for number in range(MOST_FLAGGED):
        write_run(tmp_path / f"healthy {number}", {RETURN: at + number})
    driver = open_window(tmp_path)
    graph = driver.plot(RETURN)
    driver.workspace.selection.make_current(driver.run_named("a fallen one").id)
    driver.press("Ctrl+Left", "Ctrl+Left")
    assert [flag.trace.label for flag in graph.flags] == ["a fallen one"]
