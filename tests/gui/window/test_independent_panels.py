import json

import pytest
from msgspec import Struct

from rollscope.core.base.settings import Settings
from rollscope.gui.shell.panel import Panel
from rollscope.gui.window import window
from rollscope.gui.window.discovery import panel_classes
from support.simple_logs import write_run


@pytest.fixture
def logs(tmp_path):
    for seed in range(4):
        write_run(tmp_path / "logs" / f"run{seed}", {"episode/return": [0, seed]}, {"lr": seed % 2})
    return tmp_path / "logs"


@pytest.mark.slow
def test_the_importance_page_keeps_its_stored_key(open_window, logs):
    driver = open_window(logs)
    driver.command("hparams.importance")
    driver.window.views.save(view := logs.parent / "look.rollscope")
    driver.settle()
    driver.window.close()
    for sections in Settings().load(), json.loads(view.read_text())["sections"]:
        assert (sections["panel.hparams"]["page"], sections["panel.hparams"]["bearing"]) == ("bearing", {})

    driver = open_window()
    tabs = driver.window.panels["hparams"].tabs
    assert tabs.tabText(tabs.currentIndex()) == "Importance"
    driver.command("hparams.table")
    driver.drop(view)
    assert tabs.tabText(tabs.currentIndex()) == "Importance"


@pytest.mark.slow
def test_a_new_panel_needs_no_entry_elsewhere_to_be_saved_in_views(open_window, logs, monkeypatch):
    class NotesState(Struct):
        text: str = ""

    class NotesPanel(Panel):
        name, title, saved_in_views, text = "notes", "Notes", True, ""

        def state(self):
            return NotesState(self.text)

        def restore(self, state):
            self.text = state.text

    monkeypatch.setattr(window, "panel_classes", lambda: [*panel_classes(), NotesPanel])
    driver = open_window(logs)
    notes = driver.panel("notes")
    notes.text = "kept"
    driver.window.views.save(view := logs.parent / "look.rollscope")
    driver.panel("curves")
    notes.text = ""
    driver.drop(view)
    assert (notes.text, notes.is_shown) == ("kept", True)
