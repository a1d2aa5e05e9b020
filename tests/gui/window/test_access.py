"""Every panel and dialog, on a small screen and without a mouse."""

import pytest
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAccessible
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QDialog, QLineEdit, QMenu, QTabBar, QWidget

import rollscope
from rollscope.core.recording.event_writer import EventWriter
from rollscope.gui.shell.focus import FocusRing
from rollscope.gui.widgets.bar import Bar
from rollscope.gui.widgets.stack import stack
from rollscope.gui.window.focus_commands import RESIZE_STEP
from support.band_sets import stored
from support.episodes import write_episode, write_returns
from support.sample_logs import ENV, TINY
from support.simple_logs import write_run
from support.training_ui import shown_dialog

pytestmark = pytest.mark.slow

SMALL_SCREEN = QSize(1280, 720)
MOST_MENU_LINES = 32
DIALOGS = """train.new checkpoint.fork steer.resume sweep.new rollout.roll_out rollout.before_after rollout.what_if
rollout.second_opinion groups.rule figure.export plot.derive plot.join search.settings annotate.note annotate.rename
hparams.columns report.export alerts.choose"""


def name_of(widget):
    """As a screen reader is told. Qt would offer what a combo box or a tab bar has selected, which names nothing."""
    face = QAccessible.queryAccessibleInterface(widget)
    labels = [label.text(QAccessible.Text.Name) for label, _ in face.relations(QAccessible.RelationFlag.Label)]
    return widget.accessibleName() or "".join(labels) or (isinstance(widget, QAbstractButton) and widget.text())


def controls_in(root):
    widgets = [each for each in root.findChildren(QWidget) if each.isVisible() and each.isEnabled()]
    return [
        each
        for each in widgets
        if each.focusPolicy().value & Qt.FocusPolicy.TabFocus.value
        and not (each.focusProxy() or isinstance(each.parent(), QTabBar))
    ]


def reached_with_tab(root):
    """Both ways from the focus, up to the first control outside `root`. In a window, once round."""
    window = root.window()
    start, reached = window.focusWidget(), []
    for key in [Qt.Key.Key_Tab, Qt.Key.Key_Backtab][: 1 if root is window else 2]:
        path = []
        while not path or root.isAncestorOf(path[-1]):
            QTest.keyClick(window.focusWidget() or window, key)
            if (widget := window.focusWidget()) in path:
                assert (root, widget) == (window, path[0]), f"the Tab key is trapped in {name_of(widget)}"
                break
            path.append(widget)
        reached += path
        if root is not window:
            start.setFocus()
    return reached if root is window else [start, *reached]


def faults_in(root):
    window = root.window()
    controls, reached = controls_in(root), reached_with_tab(root)
    off_screen = [each for each in reached if each.mapTo(window, each.rect().topRight()).x() < 0]
    needed = window.minimumSizeHint().expandedTo(window.size())
    return [
        *(f"no name: {each} in {each.parent()}" for each in controls if not name_of(each)),
        *(f"out of reach: {name_of(each)}" for each in controls if each not in reached and each.isVisible()),
        *(f"takes drops: {name_of(each)}" for each in controls if each.acceptDrops() and root is not window),
        *(f"behind a tab: {name_of(each)}" for each in off_screen),
        *[f"too large: {needed}"] * (needed.boundedTo(SMALL_SCREEN) != needed),
    ]


def faults_of_panels(driver):
    faults = []
    for name, panel in driver.window.panels.items():
        driver.command(f"panel.{name}")
        assert panel.holds_focus, name
        faults += [f"{name}: {fault}" for fault in faults_in(panel)]
        for bar in filter(QTabBar.isVisible, panel.findChildren(QTabBar)):
            for page in range(1, bar.count()):
                bar.setFocus()
                bar.setCurrentIndex(page)
                driver.settle()
                faults += [f"{bar.tabText(page)}: {fault}" for fault in faults_in(panel)]
    return faults


@pytest.fixture
def open_small_window(open_window):
    def open_small_window(*paths):
        driver = open_window(*paths)
        driver.window.setUpdatesEnabled(False)  # painting would be much of these tests' time
        driver.window.resize(SMALL_SCREEN)
        driver.settle()
        return driver

    return open_small_window


def test_every_control_fits_has_a_name_and_is_reached_with_tab(open_small_window, tmp_path):
    driver = open_small_window()
    assert not faults_in(driver.window)
    menus = driver.window.menuBar().findChildren(QMenu)
    assert not [menu.title() for menu in menus if len(menu.actions()) > MOST_MENU_LINES]
    assert not faults_of_panels(driver)
    assert all(driver.shell.commands.action(f"panel.{name}").shortcuts() for name in driver.window.panels)

    stored()
    driver.window.panels["index_search"].library.reload()
    rollscope.train(ENV, steps=64, out=tmp_path / "own", checkpoint_every=32, eval_every=64, **TINY)
    write_run(tmp_path / "other", {"episode/return": [1, 2]}, {"lr": 1})
    with EventWriter(tmp_path / "other") as writer:
        writer.add_histogram("weights", [0, 1, 2], [5, 1], 0)
    driver.shell.open_paths([tmp_path])
    driver.settle()
    driver.workspace.selection.make_current(driver.run_named("own").id)
    faults = faults_of_panels(driver)
    driver.panel("curves")
    for command_id in DIALOGS.split():
        if command_id.startswith("hparams"):
            driver.panel("hparams")
        driver.command(command_id)
        dialog = shown_dialog(driver, QDialog)
        faults += [f"{command_id}: {fault}" for fault in faults_in(dialog)]
        dialog.reject()
    assert not faults


def test_the_keyboard_goes_from_panel_to_panel_and_shows_where_it_is(open_small_window, tmp_path):
    write_episode(write_returns(tmp_path, range(30)), 500)
    driver = open_small_window(tmp_path)
    panels = driver.window.panels
    driver.press("Ctrl+1")
    assert panels["runs"].tree.findChild(FocusRing).isVisible()
    visited = []
    for _ in range(4):
        driver.press("F6")
        visited += [name for name, panel in panels.items() if panel.holds_focus]
    assert visited == ["curves", "replay", "runs", "curves"]
    rings = filter(FocusRing.isVisible, driver.window.findChildren(FocusRing))
    assert [ring.parent() for ring in rings] == [panels["curves"].grid]

    driver.press("Ctrl+Left", "Ctrl+Left", "Ctrl+Right")
    assert driver.workspace.cursor.moment.step == 2800
    assert panels["curves"].hover.rows[1][1] == "28"

    driver.press("Ctrl+F")
    driver.panel("media")
    assert QApplication.focusWidget() is not panels["curves"].filter


@pytest.mark.input_devices
def test_keys_size_and_move_panels_and_the_replay_leaves_tabs_their_arrows(open_small_window, tmp_path):
    write_episode(write_returns(tmp_path, range(30)), 500)
    driver = open_small_window(tmp_path)
    replay, hparams, runs = map(driver.window.panels.get, ("replay", "hparams", "runs"))
    view = replay.screen_view
    driver.press("Alt+5")
    size = view.size()
    driver.press("F8", "F7")
    assert view.width() > size.width()
    assert view.height() == size.height() + RESIZE_STEP
    driver.press("+", "+", "+")
    left = view.picture_rect().left()
    driver.press("Ctrl+Shift+Right")
    assert view.picture_rect().left() == pytest.approx(left - view.width() / 5)

    driver.panel("hparams").tabs.setFocus()
    driver.press("Right")
    assert (hparams.page, replay.playhead.frame) == (hparams.parallel, 0)

    driver.press("Alt+5", "F9")
    assert replay.holds_focus
    assert driver.window.docks.tabifiedDockWidgets(replay.parent()) == [runs.parent()]
    driver.press("Ctrl+K")
    driver.type(driver.window.command_palette.query, "close the focused")
    driver.press("Return")
    assert not replay.isVisible()


def test_a_narrow_bar_goes_on_in_another_row_and_loses_no_control(qtbot):
    fields = [QLineEdit(minimumWidth=100) for _ in range(4)]
    qtbot.addWidget(holder := stack(QWidget(), Bar(*fields)))
    holder.show()
    for width, hidden, rows in (500, [], 1), (250, [], 2), (150, [], 4), (250, fields[:2], 1):
        for field in hidden:
            field.hide()
        holder.resize(width, 200)
        shown = fields[len(hidden) :]
        qtbot.waitUntil(lambda: len({field.y() for field in shown}) == rows)  # noqa: B023
        assert all(field.isVisible() and field.geometry().right() < width for field in shown)
        assert holder.minimumSizeHint().height() < 2 * fields[-1].height()


def test_a_short_run_beside_a_long_one_is_one_key_away(open_small_window, tmp_path):
    write_returns(tmp_path / "long", range(30), every=10**8)
    write_returns(tmp_path / "short", [-1, 2, 9, 1000])
    driver = open_small_window(tmp_path)
    driver.workspace.selection.make_current(driver.run_named("short").id)
    graph = driver.plot("episode/return")
    assert graph.steps_at_cursor().end == 300
    driver.press("Alt+0", "Ctrl+L")
    assert graph.projection.x == pytest.approx((0, 300), abs=10)
    assert graph.parent().note.text() == "≤ 0 left out"
    assert graph.y_axis.tickStrings([-1, 0, 3, 6], 1, 0) == ["0.1", "1", "1,000", "1M"]


def test_the_values_that_keys_list_are_those_at_the_cursor_through_any_zoom(open_small_window, tmp_path):
    for name, phase in ("a", 0), ("b", 3):
        write_returns(tmp_path / name, [(step * 37 + phase) % 101 for step in range(5000)], every=1)
    driver = open_small_window(tmp_path)
    graph, hover = driver.plot("episode/return"), driver.window.panels["curves"].hover
    for key in "Ctrl+Left", "Ctrl+Left", "Alt+=", "Alt+PgUp", "Ctrl+Left", "Ctrl+0":
        driver.press(key)
        step = int(driver.workspace.cursor.moment.step)
        listed = {row[0]: (row[1], row[3]) for row in hover.rows[1:]}
        assert listed == {"a": (str(step * 37 % 101), f"{step:,}"), "b": (str((step * 37 + 3) % 101), f"{step:,}")}
        assert graph.hovered.run_id == driver.workspace.current.id
