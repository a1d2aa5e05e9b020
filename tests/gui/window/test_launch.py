import subprocess
import sys

import pytest
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest

from rollscope.core.base.settings import Settings
from rollscope.gui.app import settle
from rollscope.gui.window.window import Window
from support.simple_logs import write_run

pytestmark = pytest.mark.slow


@pytest.fixture
def launch(qtbot):
    """Gives a window that is active, and has not begun to build its panels."""
    windows = []

    def launch():
        windows.append(window := Window(show_early=True))
        window._assembly._timer.blockSignals(True)
        with qtbot.waitActive(window):
            window.show()
            window.activateWindow()
        assert not window.panels
        return window

    yield launch
    for window in windows:
        window.close()
        window.deleteLater()


@pytest.mark.input_devices
def test_the_very_first_key_finds_its_command(launch):
    window = launch()
    QTest.keySequence(window, QKeySequence("Ctrl+K"))
    assert window.command_palette.isVisible()
    window.command_palette.hide()


@pytest.mark.input_devices
def test_the_first_menu_is_whole_when_it_opens(launch):
    window = launch()
    menu = window.menuBar().actions()[-2].menu()
    menu.popup(window.pos())
    assert window.shell.commands.action("train.demo") in menu.actions()
    menu.hide()


@pytest.mark.input_devices
def test_closing_at_once_loses_nothing_that_was_saved(launch, open_window, tmp_path):
    write_run(tmp_path / "logs", {"loss": [1, 2]})
    driver = open_window(tmp_path / "logs")
    driver.command("sort.score")
    driver.window.close()
    launch().close()
    assert Settings().load()["panel.runs"]["order"] == "score"
    window = launch()
    window._assembly._timer.blockSignals(False)
    window._assembly.start()
    assert settle(window, 60)
    assert [run.name for run in window.shell.workspace.runs.values()] == ["logs"]


def test_no_reader_and_no_panel_is_imported_before_the_window_shows():
    code = "import sys, rollscope.gui.app; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True, check=True).stdout
    late = "pyqtgraph", "rollscope.core.formats.internal", "rollscope.gui.panels.", "rollscope.core.training."
    assert [name for name in modules.split() if name.startswith(late)] == []


def test_importing_does_not_read_a_modules_source_once_more():
    code = "import rollscope.gui, linecache, colorsys; assert colorsys.__file__ not in linecache.cache"
    subprocess.run([sys.executable, "-P", "-c", code], check=True)
