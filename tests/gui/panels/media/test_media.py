import pytest
from PySide6.QtCore import QPointF

from rollscope.core.recording.event_writer import EventWriter
from support.clips import number_in, numbered_frame
from support.live import age
from support.simple_logs import write_run

pytestmark = pytest.mark.slow

MARKUP = '<img src="missing.png"> <b>a & b</b> **{}**'


@pytest.fixture
def run(tmp_path):
    (folder := tmp_path / "run").mkdir()
    with EventWriter(folder) as writer:
        for number in range(5):
            step = number * 1000
            writer.add_scalar("episode/return", number, step)
            writer.add_histogram("weights", [number, number + 1, number + 2], [5 + number, 5 + number], step)
            writer.add_image("view", numbered_frame(number), step)
            writer.add_text("notes", MARKUP.format(number), step)
    age(folder)
    return folder


def pick(driver, panel, tag):
    row = [medium.tag for medium in panel.table.rows].index(tag)
    driver.click(panel.table, panel.table.visualRect(panel.table.model().index(row, 0)).center())


def test_histograms_images_and_text_follow_the_cursor(open_window, run):
    driver = open_window(run)
    driver.click_curve("episode/return", 2000, 2)
    panel = driver.panel("media")
    assert panel.histograms.histogram.bars.yData.tolist() == [7, 7]
    assert panel.histograms.spread.median.yData.tolist() == [1, 2, 3, 4, 5]
    assert panel.caption.text() == "Step 2,000 · 3 of 5 · at the cursor"
    assert not panel.unaligned.isVisible()
    pick(driver, panel, "view")
    assert panel.picture.isVisible()
    assert number_in(panel.picture.frame) == 2
    pick(driver, panel, "notes")
    assert panel.text.isVisible()
    assert panel.text.toPlainText() == MARKUP.format(2)


def test_the_plot_and_the_slider_move_the_cursor(open_window, run):
    driver = open_window(run)
    panel = driver.panel("media")
    spread = panel.histograms.spread
    driver.click(spread, spread.mapFromScene(spread.box.mapViewToScene(QPointF(1200, 3))))
    assert driver.workspace.cursor.moment.step == 1000
    pick(driver, panel, "view")
    panel.slider.setFocus()
    driver.press("Right", "Right")
    assert (driver.workspace.cursor.moment.step, number_in(panel.picture.frame)) == (3000, 3)


def test_items_that_share_a_step_can_each_be_reached(open_window, tmp_path):
    with EventWriter(tmp_path) as writer:
        for text in "first", "second", "third":
            writer.add_text("notes", text, 0)
    age(tmp_path)
    driver = open_window(tmp_path)
    panel = driver.panel("media")
    panel.slider.setFocus()
    assert [driver.press(key) or panel.text.toPlainText() for key in ("Left", "Home", "End")] == [
        "second",
        "first",
        "third",
    ]


def test_it_says_why_it_is_empty(open_window, run, tmp_path):
    driver = open_window(write_run(tmp_path / "bare", {"loss": [1]}))
    panel = driver.panel("media")
    assert panel.placeholder.label.text() == "No shown run has histograms, images or text."
    driver.drop(run)
    assert (panel.runs.currentText(), len(panel.table.rows)) == ("run", 3)
    driver.type(panel.filter, "nothing")
    assert panel.placeholder.label.text() == "No tag matches the filter."
