"""The control that commands mean by "the focused one"."""

from collections.abc import Iterator
from typing import TypeVar

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QApplication, QMenuBar, QWidget
from shiboken6 import isValid

from .commands import CommandTable
from .focus import ancestors

T = TypeVar("T")
W = TypeVar("W", bound=QWidget)


class FocusTarget(QObject):
    """Menus and the palette take the focus while a command is chosen, so this remembers where it was."""

    def __init__(self, parent: QObject, commands: CommandTable) -> None:
        super().__init__(parent)
        self._commands = commands
        self._used: list[QWidget] = []
        self._widget: QWidget | None = None
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._follow)

    @property
    def widget(self) -> QWidget | None:
        return self._widget if self._widget and isValid(self._widget) and self._widget.isVisible() else None

    def outwards(self) -> Iterator[QWidget]:
        """The control, then all that holds it."""
        if widget := self.widget:
            yield widget
            yield from ancestors(widget)

    def nearest(self, kind: type[T]) -> T | None:
        return next((each for each in self.outwards() if isinstance(each, kind)), None)

    def note_use(self, widget: QWidget) -> None:
        """Makes `widget`, which must last as long as the window, the one that `last_used` gives for its class."""
        self._used = [widget, *(other for other in self._used if other is not widget)]

    def last_used(self, kind: type[W]) -> W:
        """The widget of the class `kind` that commands mean, even after the focus has left it."""
        return next(widget for widget in self._used if isinstance(widget, kind))

    def _follow(self, _: QWidget | None, widget: QWidget | None) -> None:
        if widget and not isinstance(widget, QMenuBar) and widget.window().windowType() != Qt.WindowType.Popup:
            self._widget = widget
            self._commands.refresh()
