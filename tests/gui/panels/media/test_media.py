import pytest
from PySide6.QtCore import QPointF
from PySide6.QtGui import QTextDocument

from rollscope.core.episodes.alignment import Moment
from rollscope.core.recording.event_writer import EventWriter
from rollscope.gui.panels.media.markdown import rich_text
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
    index = panel.grid.model().index([each.tag for each in panel.grid.tags].index(tag), 0)
    panel.grid.scrollTo(index)
    driver.click(panel.grid, panel.grid.visualRect(index).center())


def test_histograms_images_and_text_follow_the_cursor(open_window, run):
    driver = open_window(run)
    driver.click_curve("episode/return", 2000, 2)
    panel = driver.panel("media")
    pick(driver, panel, "weights")
    assert panel.viewer.histograms.histogram.bars.yData.tolist() == [7, 7]
    assert panel.viewer.histograms.spread.median.yData.tolist() == [1, 2, 3, 4, 5]
    assert panel.caption.text() == "Step 2,000 · 3 of 5 · at the cursor"
    assert not panel.viewer.unaligned.isVisible()
    pick(driver, panel, "view")
    assert panel.viewer.picture.isVisible()
    assert number_in(panel.viewer.picture.frame) == 2
    pick(driver, panel, "notes")
    assert panel.viewer.text.isVisible()
    assert panel.viewer.text.toPlainText() == MARKUP.replace("*", "").format(2)


def test_runs_that_have_the_first_tag_come_first(open_window, run, tmp_path):
    (tmp_path / "a wordy one").mkdir()
    with EventWriter(tmp_path / "a wordy one") as writer:
        writer.add_text("notes", "no pictures", 0)
    assert [each.name for each in open_window(tmp_path).panel("media").grid.runs] == ["run", "a wordy one"]


def test_the_plot_and_the_slider_move_the_cursor(open_window, run):
    driver = open_window(run)
    panel = driver.panel("media")
    pick(driver, panel, "weights")
    spread = panel.viewer.histograms.spread
    driver.click(spread, spread.mapFromScene(spread.box.mapViewToScene(QPointF(1200, 3))))
    assert driver.workspace.cursor.moment.step == 1000
    pick(driver, panel, "view")
    panel.slider.setFocus()
    driver.press("Right", "Right")
    assert (driver.workspace.cursor.moment.step, number_in(panel.viewer.picture.frame)) == (3000, 3)


def test_items_that_share_a_step_can_each_be_reached(open_window, tmp_path):
    with EventWriter(tmp_path) as writer:
        for text in "first", "second", "third":
            writer.add_text("notes", text, 0)
    age(tmp_path)
    driver = open_window(tmp_path)
    panel = driver.panel("media")
    panel.slider.setFocus()
    assert [driver.press(key) or panel.viewer.text.toPlainText() for key in ("Left", "Home", "End")] == [
        "second",
        "first",
        "third",
    ]


def test_it_says_why_it_is_empty(open_window, run, tmp_path):
    driver = open_window(write_run(tmp_path / "bare", {"loss": [1]}))
    panel = driver.panel("media")
    assert panel.placeholder.label.text() == "No shown run has histograms, images or text."
    driver.drop(run)
    assert ([each.name for each in panel.grid.runs], len(panel.grid.tags)) == (["run"], 3)
    driver.type(panel.filter, "nothing")
    assert panel.placeholder.label.text() == "No tag matches the filter."


def test_runs_stand_side_by_side_at_the_cursor_and_only_those_in_view_are_decoded(open_window, tmp_path):
    for number in range(20):
        (folder := tmp_path / f"logs/{number}").mkdir(parents=True)
        with EventWriter(folder) as writer:
            for step in 0, 100 + number, 500:
                writer.add_scalar("episode/return", 1, step)
                writer.add_image("view", numbered_frame(number), step)
            if number:
                writer.add_text("notes", "text", 0)
        age(folder)
    driver = open_window(tmp_path / "logs")
    driver.workspace.cursor.move(Moment(100, driver.workspace.cursor.unit_for(driver.run_named("0"))))
    panel = driver.panel("media")
    grid = panel.grid

    def cell(name, row=0):
        return grid.cells.get((driver.run_named(name).id, grid.tags[row]))

    assert cell("0").caption == "Step 100 · at the cursor"
    assert cell("2").caption == "Step 102 · 2 steps after the cursor"
    assert (cell("0", 1).content, cell("19"), panel.viewer.isVisible()) == ("Not logged", None, False)
    grid.setFocus()
    driver.press("End", "Return")
    assert (cell("0"), cell("19").item.step, number_in(panel.viewer.picture.frame)) == (None, 119, 19)


def test_markdown_is_rendered_and_names_nothing_to_load(qapp):
    kept = ["![a](/etc/a.png)", '<img src="a.png">', "[b](file:///b)", "<style>@import 'c';</style>", "![d][e]"]
    html = rich_text("\n\n".join(["# Head", "|x|y|\n|-|-|\n|**1**|2|", *kept, "[e]: e.png"]), 1000)
    assert [tag in html for tag in ("<h1>", "<td><strong>", "<img", "<a", "<style")] == [True] * 2 + [False] * 3
    (document := QTextDocument()).setHtml(html)
    assert [text for text in kept if text not in document.toPlainText()] == []
