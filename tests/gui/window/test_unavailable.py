import html

import pytest
from PySide6.QtCore import QEvent
from PySide6.QtGui import QHelpEvent
from PySide6.QtWidgets import QApplication, QMenu, QToolTip

from rollscope.gui.shell.commands import Command, Menu, MenuTarget, Need
from rollscope.gui.widgets.controls import command_button
from support.simple_logs import write_run


def test_a_need_without_a_reason_is_refused():
    with pytest.raises(ValueError, match="reason"):
        Need(bool, " ")


@pytest.mark.slow
@pytest.mark.parametrize("with_run", [False, True])
def test_every_unavailable_command_says_why(open_window, tmp_path, with_run):
    driver = open_window(write_run(tmp_path / "run", {"loss": [1, 2]})) if with_run else open_window()
    commands, message, palette = driver.shell.commands, driver.window.status.message, driver.window.command_palette
    if focused := QApplication.focusWidget():
        focused.clearFocus()
    commands.refresh()
    disabled = [command for command in commands if not commands.action(command.id).isEnabled()]
    assert len(disabled) > 40
    for command in disabled:
        reason, action = command.why_unavailable(), commands.action(command.id)
        assert reason
        assert html.escape(reason) in action.toolTip()
        for key in action.shortcuts():
            driver.shell.notify("")
            driver.press(key.toString())
            assert message.text() == f"“{command.title.removesuffix('…')}” is unavailable. {reason}"
    palette.open()
    shown = []
    for row in range(palette.list.topLevelItemCount()):
        palette.list.setCurrentItem(palette.list.topLevelItem(row))
        shown.append(palette.reason.text())
    assert sorted(filter(None, shown)) == sorted(f"Unavailable. {each.why_unavailable()}" for each in disabled)
    palette.hide()


@pytest.mark.slow
@pytest.mark.input_devices
def test_buttons_menus_and_keys_follow_the_reason(open_window):
    driver, met, ran = open_window(), set(), []
    commands = driver.shell.commands
    needs = [Need(lambda: 1 in met, "Do <this>"), Need(lambda: 2 in met, "Do that")]
    subjects = (MenuTarget.RUN,)
    commands.add([Command("t.t", "Try", lambda: ran.append(1), Menu.RUNS, ("Ctrl+F12",), "", needs, None, subjects)])
    button = command_button(action := commands.action("t.t"))
    button.setParent(driver.window)
    menu: QMenu = commands.menu_for(MenuTarget.RUN, driver.window)
    menu.popup(driver.window.pos())
    point = menu.actionGeometry(action).center()
    QApplication.sendEvent(menu, QHelpEvent(QEvent.Type.ToolTip, point, menu.mapToGlobal(point)))
    assert "Do &lt;this&gt;" in QToolTip.text()
    QToolTip.hideText()
    menu.close()
    driver.window.activateWindow()
    driver.wait_until(driver.window.isActiveWindow)

    met.add(1)
    commands.refresh()
    assert ("Do that" in button.toolTip(), button.isEnabled()) == (True, False)
    met.add(2)
    driver.press("Ctrl+F12", "Ctrl+F12")  # the first finds the action still disabled
    assert (ran, button.toolTip(), button.isEnabled()) == ([1, 1], "Try (Ctrl+F12)", True)
