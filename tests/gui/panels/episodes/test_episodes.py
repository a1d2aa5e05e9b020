import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest

from rollscope.core.recording.run_folder import RunWriter
from rollscope.core.runs import StepUnit
from support.clips import number_in, numbered_frames
from support.episodes import numbered_signals

pytestmark = pytest.mark.slow


@pytest.fixture
def driver(open_window, tmp_path):
    writer = RunWriter.create(tmp_path / "run", step_unit=StepUnit.ENV_STEP)
    for number in range(1, 301):
        writer.log_episode(number * 10, number * 7 % 101, 10, number % 2 == 0, {"dirt": number})
    for step, frames in (1005, 21), (2005, 31):
        writer.log_video("eval", numbered_frames(frames), step, 30, numbered_signals(frames - 1))
    writer.close()
    return open_window(tmp_path / "run")


def chosen(table):
    return dict(zip(*table.cells(table.selected_rows), strict=True))


def number_on(image):
    image = image.scaled(64, 48).convertToFormat(image.Format.Format_RGB888)
    return number_in(np.array(image.constBits()).reshape(48, 64, 3))


def test_best_and_worst_move_the_cursor_and_play_only_what_was_recorded(driver):
    panel, replay = driver.panel("episodes"), driver.window.panels["replay"]
    assert panel.caption.text() == "302 episodes; 2 can be played · run"
    driver.command("episodes.worst")
    assert chosen(panel.table) == {
        "Step": 1010,
        "Return": 0,
        "Length": 10,
        "Ended": "truncated",
        "Recording": None,
        "dirt": 101,
    }
    assert driver.workspace.cursor.moment.step == 1010
    assert panel.caption.text().startswith("This episode was not recorded.")

    driver.command("episodes.best")
    assert chosen(panel.table)["Recording"] == "eval, 31 frames"
    assert replay.screen_view.video.step == 2005
    assert "not recorded" not in panel.caption.text()


def test_the_table_filters_sorts_and_follows_a_click_on_the_curve(driver):
    panel = driver.panel("episodes")
    table, header = panel.table, panel.table.horizontalHeader()
    graph = driver.plot("episode/return", "episodes")
    driver.click(graph, driver.point_on(graph, 2500, 50))
    assert chosen(table)["Step"] == driver.workspace.cursor.moment.step == pytest.approx(2500, abs=20)

    driver.type(panel.filter, "dirt <= 30 terminated")
    for _ in range(2):
        driver.click(header, QPoint(header.sectionViewportPosition(1) + 15, 8))
    returns = sorted((number * 7 % 101 for number in range(2, 31, 2)), reverse=True)
    assert [row[1] for row in table.cells(table.rows)[1:]] == returns
    driver.click(table, table.visualRect(table.model().index(0, 0)).center())
    driver.press("Down")
    assert (chosen(table)["Return"], driver.workspace.cursor.moment.step) == (returns[1], chosen(table)["Step"])

    driver.type(panel.filter, "mud > 3")
    assert (panel.caption.text(), len(table.rows)) == ("No column is called “mud”", 0)


@pytest.mark.input_devices
def test_the_filmstrip_scrubs_under_the_pointer_and_opens_on_a_click(driver):
    strip = driver.panel("episodes").filmstrip
    assert [number_on(strip.thumbnails[video]) for video in strip.videos] == [20, 30]
    middle = strip.visualRect(strip.model().index(0)).center()
    QTest.mouseMove(strip.viewport(), middle)
    driver.settle()
    video, frame, image = strip.scrubbed
    assert (video.step, frame, number_on(image)) == (1005, 10, 10)
    driver.click(strip, middle)
    assert driver.window.panels["replay"].screen_view.video == video
    assert chosen(driver.window.panels["episodes"].table)["Step"] == 1005


def test_the_filmstrip_keeps_the_chosen_episode_in_view_as_it_narrows(driver):
    strip = driver.panel("episodes").filmstrip
    strip.setFixedWidth(strip.cell_size.width() // 2 + 60)
    driver.settle()
    assert strip.chosen == strip.videos[-1]
    assert strip.horizontalScrollBar().value() > 0
    assert strip.viewport().rect().contains(strip.visualRect(strip.model().index(1)).center())
