"""Right-click menus."""

from PySide6.QtWidgets import QMenu, QWidget


def temporary_menu(parent: QWidget) -> QMenu:
    """Show it with `popup`. It deletes itself."""
    menu = QMenu(parent)
    menu.aboutToHide.connect(menu.deleteLater)
    return menu
