"""The one owner of colours and icons."""

import json
from dataclasses import dataclass
from functools import cache
from string import Template
from typing import Literal

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QAction, QColor, QFont, QGuiApplication, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QAbstractButton, QApplication, QWidget

from ...resources import RESOURCES

SPACE = 8
"""Margins and gaps are this, half of it, or a multiple."""

_Role = QPalette.ColorRole
_PALETTE_ROLES = {
    "window": [_Role.Window],
    "surface": [_Role.Base],
    "raised": [_Role.AlternateBase, _Role.Button, _Role.ToolTipBase],
    "border": [_Role.Mid, _Role.Dark],
    "text": [_Role.WindowText, _Role.Text, _Role.ButtonText, _Role.ToolTipText, _Role.HighlightedText],
    "muted": [_Role.PlaceholderText],
    "selection": [_Role.Highlight],
    "accent": [_Role.Accent, _Role.Link],
}


ThemeChoice = Literal["system", "light", "dark"]


@dataclass(frozen=True)
class Colours:
    """As "#rrggbb"."""

    window: str
    surface: str
    raised: str
    border: str
    grid: str
    text: str
    muted: str
    faint: str
    accent: str
    on_accent: str
    selection: str
    good: str
    warning: str
    bad: str
    runs: list[str]


class Theme(QObject):
    changed = Signal()

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window = window
        self.choice: ThemeChoice = "system"
        """"light", "dark" or "system"."""
        self.colours = _colours("dark")
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._follow_system)

    @property
    def is_dark(self) -> bool:
        if self.choice == "system":
            return QGuiApplication.styleHints().colorScheme() != Qt.ColorScheme.Light
        return self.choice != "light"

    def choose(self, choice: ThemeChoice) -> None:
        self.choice = choice
        name = "dark" if self.is_dark else "light"
        self.colours = _colours(name)
        QApplication.setPalette(self._palette())
        sheet = Template((RESOURCES / "themes/style.qss").read_text(encoding="utf-8"))
        self._window.setStyleSheet(sheet.substitute(vars(self.colours), themes=(RESOURCES / "themes").as_posix()))
        holders: list[QAction | QAbstractButton] = [*self._window.findChildren(QAction)]
        for holder in [*holders, *self._window.findChildren(QAbstractButton)]:
            if icon := holder.property("theme_icon"):
                holder.setIcon(self.icon(icon))
        self.changed.emit()

    def run_colour(self, number: int) -> QColor:
        return QColor(self.colours.runs[number % len(self.colours.runs)])

    @property
    def print_colours(self) -> list[str]:
        """The runs' colours for white paper, whatever the theme."""
        return _colours("light").runs

    def icon(self, name: str, colour: str = "") -> QIcon:
        """From resources/icons, in the text colour unless told. `set_icon` also follows the theme."""
        return _icon(name, colour or self.colours.text, self.colours.faint)

    def set_icon(self, holder: QAction | QAbstractButton, name: str) -> None:
        holder.setProperty("theme_icon", name)
        holder.setIcon(self.icon(name))

    def _follow_system(self) -> None:
        if self.choice == "system":
            self.choose("system")

    def _palette(self) -> QPalette:
        palette = QPalette(QColor(self.colours.raised), QColor(self.colours.window))
        for name, roles in _PALETTE_ROLES.items():
            for role in roles:
                palette.setColor(role, QColor(getattr(self.colours, name)))
        for role in _PALETTE_ROLES["text"]:
            palette.setColor(QPalette.ColorGroup.Disabled, role, QColor(self.colours.faint))
        return palette


def faded(colour: QColor | str, opacity: float) -> QColor:
    copy = QColor(colour)
    copy.setAlphaF(opacity)
    return copy


@cache
def _colours(name: str) -> Colours:
    return Colours(**json.loads((RESOURCES / f"themes/{name}.json").read_bytes()))


@cache
def _icon(name: str, colour: str, disabled_colour: str) -> QIcon:
    drawing = (RESOURCES / f"icons/{name}.svg").read_bytes()
    icon = QIcon()
    for modes, ink in ([QIcon.Mode.Normal, QIcon.Mode.Selected], colour), ([QIcon.Mode.Disabled], disabled_colour):
        renderer = QSvgRenderer(drawing.replace(b"currentColor", ink.encode()))
        for size in 16, 32, 96:
            pixmap = QPixmap(size, size)
            pixmap.fill(Qt.GlobalColor.transparent)
            with QPainter(pixmap) as painter:
                renderer.render(painter)
            for mode in modes:
                icon.addPixmap(pixmap, mode)
    return icon


def small_font(font: QFont) -> QFont:
    """A copy of `font` for ticks and captions."""
    small = QFont(font)
    small.setPointSizeF(font.pointSizeF() * 0.88)
    return small
