"""Before it was guarded, each of these ended the process on Python 3.11."""

from pathlib import Path

import pytest
from PySide6.QtGui import QColor

from rollscope.core.runs import Video
from rollscope.gui.panels.episodes.filmstrip import Filmstrip


@pytest.fixture
def strip(open_window, qtbot):
    driver = open_window()
    qtbot.addWidget(strip := Filmstrip(driver.shell))
    strip._fetch_next = lambda: None
    strip.resize(200, 100)
    strip.show()
    return strip


@pytest.mark.slow
def test_a_filmstrip_goes_from_many_episodes_to_few_and_survives_a_fault_in_an_override(strip, qapp):
    videos = [Video(Path(f"{step}.mp4"), None, step, None, 5, 8, 8) for step in range(12)]
    strip.show_videos(videos[1:], videos[-1], QColor())
    qapp.processEvents()
    assert strip.horizontalScrollBar().isVisible()
    strip.show_videos(videos[:1], None, QColor())
    assert strip.horizontalScrollBar().maximum() == 0

    strip._scroll_to_chosen = lambda: [][0]
    with pytest.raises(IndexError):
        strip.resize(300, 100)
    del strip._scroll_to_chosen
