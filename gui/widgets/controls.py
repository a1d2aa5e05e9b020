"""Buttons and fields."""

from collections.abc import Callable, Iterable, Mapping
from os.path import commonprefix
from typing import Generic, TypeVar

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QAction, QPaintEvent
from PySide6.QtWidgets import (
    QComboBox,
    QCompleter,
    QLineEdit,
    QPushButton,
    QStyle,
    QStyleOptionComboBox,
    QStylePainter,
    QToolButton,
    QWidget,
)

from ..shell.menus import ExplainingMenu
from ..shell.theme import Theme
from .labels import restyle

ICON_SIZE = QSize(16, 16)

Value = TypeVar("Value")
_TELLING_LETTERS = 4


def icon_button(theme: Theme, icon: str, name: str, on_click: Callable[[], object]) -> QToolButton:
    button = QToolButton(autoRaise=True)
    button.setIconSize(ICON_SIZE)
    button.setToolTip(name)
    button.setAccessibleName(name)
    theme.set_icon(button, icon)
    button.clicked.connect(lambda: on_click())
    return button


def menu_button(theme: Theme, icon: str, name: str, *sections: Iterable[QAction]) -> QToolButton:
    button = icon_button(theme, icon, name, lambda: None)
    button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    button.setMenu(menu := ExplainingMenu(button))
    for section in sections:
        menu.addSeparator()
        menu.addActions(list(section))
    return button


class _CommandButton(QPushButton):
    """Has the command's title and tooltip, and is enabled when the command is."""

    def __init__(self, action: QAction) -> None:
        super().__init__(action.text())
        self._action = action
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.clicked.connect(action.trigger)
        action.changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        self.setToolTip(self._action.toolTip())
        self.setEnabled(self._action.isEnabled())


def command_button(action: QAction, primary: bool = False) -> QPushButton:
    button = _CommandButton(action)
    button.setObjectName("primary" if primary else "")
    return button


def filter_field(theme: Theme, name: str, on_change: Callable[[str], object]) -> QLineEdit:
    field = QLineEdit(placeholderText=name, clearButtonEnabled=True)
    field.setAccessibleName(name)
    field.setAcceptDrops(False)
    field.setMinimumWidth(110)
    theme.set_icon(field.addAction(theme.icon("search"), QLineEdit.ActionPosition.LeadingPosition), "search")
    field.textChanged.connect(on_change)
    return field


def mark_invalid(field: QWidget, invalid: bool) -> None:
    restyle(field, "invalid", invalid)


def searchable_box(name: str) -> QComboBox:
    """Takes any text, and offers the items that contain what is typed."""
    box = QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert, maxVisibleItems=18)
    box.setAccessibleName(name)
    if completer := box.completer():
        completer.setCompletionMode(QCompleter.CompletionMode.PopupCompletion)
        completer.setFilterMode(Qt.MatchFlag.MatchContains)
    return box


class Choice(Generic[Value], QComboBox):
    """Picks one of some values, each shown by a title. Only the user's own picks call `on_pick`."""

    def __init__(self, name: str, titles: Mapping[Value, str], on_pick: Callable[[Value], object]) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setToolTip(name)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self._titles: dict[Value, str] = {}
        self.titles_beside: Iterable[str] = ()
        """Not on offer, but shown so near that a shortened title must differ from them too."""
        self.offer(titles)
        self.activated.connect(lambda _: on_pick(self.chosen))

    @property
    def value(self) -> Value | None:
        """None while nothing is on offer."""
        return list(self._titles)[self.currentIndex()] if self.currentIndex() >= 0 else None

    @property
    def chosen(self) -> Value:
        """The value, where something is always on offer."""
        assert self.currentIndex() >= 0, f"nothing is chosen in {self.accessibleName()}"
        return list(self._titles)[self.currentIndex()]

    def offer(self, titles: Mapping[Value, str]) -> None:
        """Keeps the value where it is still on offer."""
        if list(titles.items()) != list(self._titles.items()):
            value, self._titles = self.value, dict(titles)
            with QSignalBlocker(self):
                self.clear()
                self.addItems(list(titles.values()))
            self.show_value(value)

    def paintEvent(self, event: QPaintEvent) -> None:
        """Qt would cut a long title short without a sign, so that 120 could read as 12."""
        option, style = QStyleOptionComboBox(), self.style()
        self.initStyleOption(option)
        box, field = QStyle.ComplexControl.CC_ComboBox, QStyle.SubControl.SC_ComboBoxEditField
        room = style.subControlRect(box, option, field, self).width()
        option.currentText = self.shortened(option.currentText, room)
        with (painter := QStylePainter(self)):
            painter.drawComplexControl(box, option)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)

    def shortened(self, title: str, room: int) -> str:
        """Keeps the place where it parts from the likest other title. Runs' names often differ only near the end."""
        elided, mode = self.fontMetrics().elidedText, Qt.TextElideMode
        if (start := elided(title, mode.ElideRight, room)) == title:
            return title
        others = {*self._titles.values(), *self.titles_beside} - {title}
        shared = max((len(commonprefix([title, other])) for other in others), default=0)  # noqa: RUF071 - by letter
        if 2 * shared < len(start):
            return start
        if len(end := elided(title, mode.ElideLeft, room)) > len(title) - shared:
            return end
        first = max(shared - _TELLING_LETTERS, 0)
        return elided("…" * bool(first) + title[first:], mode.ElideRight, room)

    def show_value(self, value: Value | None) -> None:
        if value in self._titles:
            self.setCurrentIndex(list(self._titles).index(value))
