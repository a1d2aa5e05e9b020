"""Using the real window as a person does: with drops, keys and clicks."""

import warnings
from pathlib import Path

from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QFileDialog, QLineEdit

from rollscope.gui.app import settle
from rollscope.gui.window.window import Window

LEFT, NO_MODIFIER = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


def card_for(board, title):
    """If it is in view."""
    return next((card for card in board.grid.cards.values() if card.plot.title == title), None)


class Driver:
    def __init__(self, qtbot, paths):
        self._qtbot = qtbot
        self.window = Window([Path(path) for path in paths])
        self.shell, self.workspace = self.window.shell, self.window.shell.workspace
        self.window.resize(1500, 900)
        with qtbot.waitExposed(self.window):
            self.window.show()
        self.activate()
        self.wait_until(self.window.isActiveWindow)
        self.settle()

    def activate(self):
        self.window.activateWindow()
        if QApplication.platformName() == "wayland":  # A headless compositor has no keyboard, so it gives no focus.
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                QApplication.setActiveWindow(self.window)

    def settle(self):
        assert settle(self.window, patience_s=120), "the window stays busy"

    def wait_until(self, condition, seconds=60):
        self._qtbot.waitUntil(lambda: bool(condition()), timeout=int(seconds * 1000))

    def panel(self, name):
        """Brings it to the front."""
        self.shell.show_panel(name)
        self.settle()
        return self.window.panels[name]

    def run_named(self, name):
        return next(run for run in self.workspace.runs.values() if run.name == name)

    def command(self, command_id):
        self.shell.commands.refresh()
        action = self.shell.commands.action(command_id)
        assert action.isEnabled(), f"{command_id} is disabled"
        action.trigger()
        self.settle()

    def drop(self, *paths, onto=None, actions=Qt.DropAction.CopyAction | Qt.DropAction.MoveAction):
        """Through the window system's way in, so that it lands on whatever widget is there. Gives the action taken."""
        onto = onto or self.window
        point = onto.mapTo(onto.window(), onto.rect().center())
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        rest, handle = (actions, data, LEFT, NO_MODIFIER), onto.window().windowHandle()
        QApplication.sendEvent(handle, entering := QDragEnterEvent(point, *rest))
        assert self.window.drop_overlay.isVisible() == entering.isAccepted()
        QApplication.sendEvent(handle, dropping := QDropEvent(QPointF(point), *rest))
        self.settle()
        return dropping.dropAction() if dropping.isAccepted() else None

    def press(self, *keys):
        """Such as "Ctrl+K" or "Right", to whatever has the focus."""
        for key in keys:
            target = QApplication.activePopupWidget() or QApplication.activeModalWidget() or self.window
            QTest.keySequence(target.focusWidget() or target, QKeySequence(key))
            self.settle()

    def type(self, field, text):
        field.setFocus()
        field.selectAll()
        QTest.keyClicks(field, text) if text else QTest.keyClick(field, Qt.Key.Key_Delete)
        self.settle()

    def click(self, widget, point=None, modifier=NO_MODIFIER):
        widget = widget.viewport() if hasattr(widget, "viewport") else widget
        QTest.mouseClick(widget, LEFT, modifier, point or widget.rect().center())
        self.settle()

    def drag(self, widget, start, end, modifier=NO_MODIFIER):
        widget = widget.viewport() if hasattr(widget, "viewport") else widget
        QTest.mousePress(widget, LEFT, modifier, start)
        QTest.mouseMove(widget, end)
        QTest.mouseRelease(widget, LEFT, modifier, end)
        self.settle()

    def plot(self, title, panel="curves"):
        return card_for(self.panel(panel), title).graph

    def click_curve(self, title, x, y):
        graph = self.plot(title)
        self.click(graph, self.point_on(graph, x, y))

    @staticmethod
    def point_on(graph, x, y) -> QPoint:
        return graph.projection.point(x, y).toPoint()

    def dialog(self, kind=QDialog):
        (dialog,) = [dialog for dialog in self.window.findChildren(kind) if dialog.isVisible()]
        return dialog

    def answer_file_dialog(self, path):
        dialog = self.dialog(QFileDialog)
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()
        self.activate()
        self.settle()

    def destroy(self):
        """Also where a panel would ask first."""
        for panel in self.window.panels.values():
            panel.may_close = lambda close_again: True
        self.window.close()
        self.window.deleteLater()
