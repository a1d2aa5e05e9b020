"""Any value in the settings or a view may be of any type, and costs only itself."""

import copy
import json

import pytest
from msgspec import ValidationError

from rollscope.core.base.home import settings_folder
from rollscope.core.base.saved_state import from_json_values, to_json_values
from rollscope.core.workspace.open_runs import WorkspaceState
from rollscope.gui.window.saved_state import SavedSections
from support.episodes import write_episode, write_returns
from support.window import card_for

pytestmark = pytest.mark.slow

ODD_VALUES = None, True, 7, -1.5, 10**400, float("nan"), "odd", [], [None], [[7]], {"odd": None}


@pytest.fixture
def logs(tmp_path):
    for name in "ab":
        write_episode(write_returns(tmp_path / "logs" / name, range(30)), 1000)
    return tmp_path / "logs"


def stored_sections():
    return json.loads((settings_folder() / "settings.json").read_text())["sections"]


def store(sections):
    settings_folder().mkdir(parents=True, exist_ok=True)
    (settings_folder() / "settings.json").write_text(json.dumps({"version": 1, "sections": sections}))


@pytest.fixture
def used(open_window, logs):
    """What a window that was used a little has saved."""
    driver = open_window(logs)
    driver.click_curve("episode/return", 1000, 10)
    driver.command("side_by_side.add")
    card_for(driver.window.panels["curves"], "episode/return").pin_button.click()
    driver.window.panels["curves"].view.change_style(log_y=True)
    driver.window.close()
    return stored_sections()


def places(value, path=()):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield *path, key
        yield from places(item, (*path, key))


def changed(sections, path, value):
    inner = sections = copy.deepcopy(sections)
    for key in path[:-1]:
        inner = inner[key]
    inner[path[-1]] = value
    return sections


def test_all_that_is_saved_comes_back_unchanged(open_window, used):
    driver = open_window()
    assert "not understood" not in driver.window.status.message.text()
    for name, panel in driver.window.panels.items():
        stored = used[f"panel.{name}"]
        assert json.loads(json.dumps(to_json_values(from_json_values(stored, type(panel.state()))))) == stored


def test_no_odd_value_breaks_a_panel(open_window, used, logs):
    driver = open_window()
    panels = {f"panel.{name}": panel for name, panel in driver.window.panels.items()}
    for path in places(used):
        section, panel = path[0], panels.get(path[0])
        for value in ODD_VALUES if section not in ("window", "roots") else ():
            stored = changed({section: used[section]}, path, value)
            try:
                from_json_values(*(stored[section], type(panel.state())) if panel else (stored, WorkspaceState))
            except ValidationError:
                continue  # It is left out, as any key may be.
            if panel:
                SavedSections(logs, stored).restore_panels({panel.name: panel})
                driver.panel(panel.name)
            else:
                SavedSections(logs, stored).restore_together(WorkspaceState, driver.workspace.restore)
                driver.settle()


@pytest.mark.parametrize("with_path", [True, False])
def test_every_section_may_be_null(open_window, used, logs, with_path):
    store(dict.fromkeys(used))
    driver = open_window(*[logs] * with_path)
    assert "not understood" in driver.window.status.message.text()
    driver.window.close()
    assert "not understood" not in open_window().window.status.message.text()


def test_a_bad_value_is_named_and_costs_nothing_else(open_window, used, logs):
    sections = used
    for path, value in {
        ("recent",): "abc",
        ("window", "theme"): "pink",
        ("formulas",): {"broken": "1 +", "double": "2 * 1"},
        ("colours", "odd"): None,
        ("panel.curves", "view", "axis"): "sideways",
        ("panel.curves", "view", "ignore_outliers"): 0,
    }.items():
        sections = changed(sections, path, value)
    store(sections)
    driver = open_window()
    assert set(driver.window.status.message.text().partition("left out: ")[2].split(", ")) == {
        "recent",
        "window.theme",
        "formulas.broken",
        "colours.odd",
        "panel.curves.view.axis",
        "panel.curves.view.ignore_outliers",
    }
    assert (driver.workspace.roots, list(driver.workspace.formulas)) == ((logs,), ["double"])
    driver.window.close()
    after = stored_sections()
    for name in "cursor", "colours", "selection", "panel.curves", "panel.side_by_side":
        assert json.dumps(after[name], sort_keys=True) == json.dumps(used[name], sort_keys=True)


def test_a_view_with_bad_values_gives_the_rest(open_window, logs):
    sections = {"cursor": None, "front": [], "panel.curves": {"filter": 5, "view": {"log_y": True}}}
    view = logs.parent / "look.rollscope"
    document = {"format": "rollscope-view", "version": 1, "folders": ["logs"], "runs": [], "sections": sections}
    view.write_text(json.dumps(document))
    driver = open_window(view)
    assert driver.window.status.message.text().endswith("left out: cursor, panel.curves.filter, front")
    assert driver.window.panels["curves"].view.style.log_y
