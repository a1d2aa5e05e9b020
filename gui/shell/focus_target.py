"""The control that commands mean by "the focused one"."""

from collections.abc import Iterator
from typing import Any

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QApplication, QMenuBar, QWidget
from shiboken6 import isValid

from ..widgets.focus import ancestors
from .context import Shell


class FocusTarget(QObject):
    """Menus and the palette take the focus while a command is chosen, so this remembers where it was."""

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self._commands = shell.commands
        self._widget: QWidget | None = None
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._follow)

    @classmethod
    def of(cls, shell: Shell) -> "FocusTarget":
        return shell.findChild(cls) or cls(shell)

    @property
    def widget(self) -> QWidget | None:
        return self._widget if self._widget and isValid(self._widget) and self._widget.isVisible() else None

    def outwards(self) -> Iterator[QWidget]:
        """The control, then all that holds it."""
        if widget := self.widget:
            yield widget
            yield from ancestors(widget)

    def nearest(self, kind: type) -> Any:
        return next((each for each in self.outwards() if isinstance(each, kind)), None)

    def _follow(self, _: QWidget | None, widget: QWidget | None) -> None:
        if widget and not isinstance(widget, QMenuBar) and widget.window().windowType() != Qt.WindowType.Popup:
            self._widget = widget
            self._commands.refresh()
