from pathlib import Path

import pytest
from PySide6.QtCore import Qt

from support.filmed_runs import film
from support.simple_logs import write_run

pytestmark = pytest.mark.slow


@pytest.fixture
def plain(tmp_path):
    write_run(tmp_path / "plain", {"episode/return": [1, 2]})
    return tmp_path / "plain"


@pytest.fixture
def filmed(tmp_path):
    write_run(tmp_path / "filmed", {"episode/return": [1, 2]})
    film(tmp_path / "filmed/videos/rl-video-step-0.mp4")
    return tmp_path / "filmed"


def hidden(driver):
    return {name for name, panel in driver.window.panels.items() if panel.parent().isHidden()}


def close_folder(driver, folder):
    driver.workspace.close([folder])
    driver.settle()


def test_empty_panels_fold_and_return_at_the_size_that_the_user_gave_them(open_window, plain, filmed):
    driver = open_window(plain)
    driver.click_curve("episode/return", 100, 2)
    assert hidden(driver) >= {"replay", "training", "causes", "sweeps", "index_search"}
    driver.drop(filmed)
    runs, replay = (driver.window.panels[name].parent() for name in ("runs", "replay"))
    driver.window.docks.resize_dock(replay, Qt.Orientation.Horizontal, 90)
    driver.window.docks.resize_dock(runs, Qt.Orientation.Horizontal, 40)
    driver.settle()
    widths = runs.width(), replay.width()
    close_folder(driver, filmed)
    assert (replay.isHidden(), runs.width()) == (True, widths[0])
    driver.window.close()

    driver = open_window()
    driver.drop(filmed)
    assert [driver.window.panels[name].parent().width() for name in ("runs", "replay")] == pytest.approx(widths, abs=3)
    assert "replay" not in hidden(driver)


def test_what_the_user_closed_stays_closed_and_what_they_asked_for_stays(open_window, plain, filmed):
    driver = open_window(plain, filmed)
    driver.window.panels["replay"].parent().close()
    driver.command("panel.training")
    close_folder(driver, filmed)
    driver.drop(filmed)
    assert hidden(driver) & {"replay", "training"} == {"replay"}


def test_panels_that_return_as_the_window_leaves_its_welcome_page_get_their_usual_share(open_window, filmed):
    driver = open_window()
    for _ in range(2):
        driver.shell.show_panel("training")
        driver.drop(filmed)
        shares = [driver.window.panels[name].width() / driver.window.width() for name in ("runs", "replay")]
        assert shares == pytest.approx([0.2, 0.28], abs=0.02)
        close_folder(driver, filmed)


def test_index_search_has_one_menu_entry_and_shows_when_asked(open_window, plain):
    driver = open_window(plain)
    entries = [entry.text() for menu in driver.window.menuBar().actions() for entry in menu.menu().actions()]
    assert [text for text in entries if "dataset" in text or "index" in text.lower()] == [
        "Search image bands for an index"
    ]
    driver.press("Alt+4")
    assert driver.window.panels["index_search"].is_shown


def test_a_language_model_is_offered_no_rollout(open_window):
    driver = open_window(Path(__file__).parents[2] / "fixtures/trl")
    assert driver.workspace.current.checkpoints
    assert not driver.panel("replay").first_offer.isVisible()
    assert "language model" in driver.shell.commands.action("rollout.roll_out").toolTip()
