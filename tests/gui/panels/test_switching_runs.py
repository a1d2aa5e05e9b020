"""While the newly chosen run is being read, nothing of the last one stands under its name."""

import threading
from contextlib import contextmanager

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication
from safetensors.numpy import save_file

from rollscope.core.recording.event_writer import EventWriter
from rollscope.gui.playback import frame_decoder
from support.clips import numbered_frame
from support.episodes import write_episode, write_returns
from support.live import age

pytestmark = pytest.mark.slow


@pytest.fixture
def driver(open_window, tmp_path):
    for number, name in enumerate("ab", 1):
        folder = write_returns(tmp_path / "logs" / name, range(30))
        write_episode(folder, 1000, frames=20 * number)
        for step in 1, 2:
            save_file(
                {f"{name}.weight": np.full((2, 2), step * 1.0)}, folder / f"model_timesteps_{step}000.safetensors"
            )
        with EventWriter(folder) as writer:
            writer.add_histogram("weights", [number, number + 1], [5], 0)
            writer.add_image("view", numbered_frame(number), 0)
        age(folder)
    driver = open_window(tmp_path / "logs")
    driver.workspace.selection.make_current(driver.run_named("a").id)
    return driver


@contextmanager
def switching_slowly(driver, panel):
    """No background job ends within the block."""
    jobs, released = driver.shell.jobs, threading.Event()
    run = jobs.run
    jobs.run = lambda work, *rest, **more: run(lambda progress: released.wait() and work(progress), *rest, **more)
    try:
        driver.workspace.selection.make_current(driver.run_named("b").id)
        driver.wait_until(lambda: not panel.busy)
        QApplication.processEvents()
        yield
    finally:
        released.set()
        del jobs.run
    driver.settle()


def test_the_replay(driver):
    panel = driver.panel("replay")
    assert panel.signals.tracks["Reward"].isVisible()
    panel.playhead.set_looping(True)
    panel.playhead.play()
    with switching_slowly(driver, panel):
        assert panel.header.run_name.text() == "b"
        assert not panel.signals.tracks["Reward"].isVisible()
        assert not panel.signals.observation.isVisible()
        assert (panel.screen_view.frame, panel.playhead.count, driver.workspace.frame_marks.marks) == (None, 0, [])
    assert panel.signals.tracks["Reward"].isVisible()
    assert (panel.playhead.count, panel.playhead.playing) == (40, True)


def test_the_checkpoints_and_their_tensors(driver):
    panel = driver.panel("checkpoints")
    assert (len(panel.table.rows), panel.contents.detail.name.text()) == (2, "a.weight")
    with switching_slowly(driver, panel):
        assert panel.caption.text().startswith("b")
        assert not panel.table.rows
        assert not panel.contents.tree.rows
        assert not panel.contents.detail.facts.text()
    assert (len(panel.table.rows), panel.contents.detail.name.text()) == (2, "b.weight")


def test_the_changes_of_the_weights(driver):
    panel = driver.panel("checkpoints")
    driver.command("weights.changes")
    changes = panel.changes
    assert [row.name for row in changes.table.rows] == ["a.weight"]
    with switching_slowly(driver, panel):
        assert (changes.table.rows, changes.summary.text(), changes.heat_map.isVisible()) == ([], "", False)
    assert [row.name for row in changes.table.rows] == ["b.weight"]


@pytest.mark.parametrize("tag", ["view", "weights"])
def test_the_media(driver, tag):
    panel = driver.panel("media")
    panel.grid.picked.emit(driver.run_named("a"), next(each for each in panel.grid.tags if each.tag == tag))
    panel.enlarge_button.click()
    viewer = panel.viewer
    driver.settle()

    def shows_something():
        return viewer.picture.frame is not None if tag == "view" else len(viewer.histograms.spread.median.yData) > 0

    assert shows_something()
    with switching_slowly(driver, panel):
        assert viewer.heading.text() == f"{tag} · b"
        assert not shows_something()
    assert shows_something()


def test_the_episodes(driver):
    panel = driver.panel("episodes")
    assert panel.listing.request.run.name == "a"
    with switching_slowly(driver, panel):
        assert panel.listing is None
        assert panel.filmstrip.videos == driver.run_named("b").videos


def test_the_side_by_side(driver, monkeypatch, request):
    panel = driver.panel("side_by_side")
    first, second = panel.comparison.entries
    released, work = threading.Event(), frame_decoder.FrameDecoder._work
    request.addfinalizer(released.set)
    monkeypatch.setattr(frame_decoder.FrameDecoder, "_work", lambda *arguments: released.wait() and work(*arguments))
    driver.workspace.side_by_side.compare([second, first])
    tile = panel.stage.tiles[0]
    driver.wait_until(lambda: tile.title.text() == second.title)
    assert (tile.picture.frame, tile.status.text()) == (None, "")
