"""Menus that tell why an entry is disabled."""

from PySide6.QtCore import QEvent
from PySide6.QtGui import QHelpEvent, QMouseEvent
from PySide6.QtWidgets import QMenu, QMenuBar, QToolTip, QWidget


class ExplainingMenu(QMenu):
    """Shows a disabled entry's tooltip when the pointer rests on it or clicks it. Others would repeat their title."""

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            point = event.pos()
        elif isinstance(event, QMouseEvent) and event.type() == QEvent.Type.MouseButtonRelease:
            point = event.position().toPoint()
        else:
            return super().event(event)
        if (action := self.actionAt(point)) and not action.isEnabled():
            QToolTip.showText(self.mapToGlobal(point), action.toolTip(), self, self.actionGeometry(action))
            return True
        return super().event(event)


def add_menu(parent: QMenu | QMenuBar, title: str) -> QMenu:
    parent.addMenu(menu := ExplainingMenu(title, parent))
    return menu


def temporary_menu(parent: QWidget) -> QMenu:
    """Show it with `popup`. It deletes itself."""
    menu = ExplainingMenu(parent)
    menu.aboutToHide.connect(menu.deleteLater)
    return menu
