"""The one action table, behind menus, shortcuts, buttons, right-click menus and the palette."""

import html
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QWidget

from .menus import add_menu, temporary_menu
from .theme import Theme


class Menu(StrEnum):
    FILE = "&File"
    VIEW = "&View"
    RUNS = "&Runs"
    CURVES = "&Curves"
    REPLAY = "Re&play"
    ANALYSE = "&Analyse"
    TRAIN = "&Train"
    HELP = "&Help"


SUBMENUS = {
    (Menu.VIEW, "theme"): "Theme",
    (Menu.VIEW, "dock"): "The focused panel",
    (Menu.VIEW, "table"): "The focused table",
    (Menu.VIEW, "pan"): "Pan a plot, picture or brush",
    (Menu.RUNS, "sort"): "Sort and nest",
    (Menu.CURVES, "axis"): "X axis",
    (Menu.CURVES, "size"): "Size of the plots",
    (Menu.CURVES, "zoom"): "Zoom",
    (Menu.CURVES, "save"): "Save or copy the plot",
    (Menu.REPLAY, "moments"): "Marks and bookmarks",
    (Menu.REPLAY, "zoom"): "Zoom",
    (Menu.REPLAY, "dataset"): "Dataset",
    (Menu.REPLAY, "text"): "Text episode",
    (Menu.ANALYSE, "episodes"): "Go to an episode",
    (Menu.ANALYSE, "side_by_side"): "Side by side",
    (Menu.ANALYSE, "weights"): "Weights",
    (Menu.ANALYSE, "hparams"): "Hparams",
    (Menu.ANALYSE, "index_search"): "Search image bands for an index",
}
"""The sections that fold, so that the menu bar's menus fit a screen 720 pixels high."""


class MenuTarget(StrEnum):
    """What was right-clicked. Before its menu opens, the current run and the cursor are moved to it."""

    RUN = "run"
    CURVE = "curve"
    CHECKPOINT = "checkpoint"


@dataclass(frozen=True)
class Need:
    """Something without which a command is unavailable. There is no other way to disable one."""

    is_met: Callable[[], object]
    reason: str
    """Says what is missing and how to get it. Shown in tooltips, in the palette and when the key is pressed."""

    def __post_init__(self) -> None:
        if not self.reason.strip():
            raise ValueError("a need has to give its reason")


@dataclass(frozen=True)
class Command:
    id: str
    title: str
    run: Callable[[], object]
    menu: Menu
    keys: tuple[str | QKeySequence.StandardKey, ...] = ()
    icon: str = ""
    needs: Sequence[Need] = ()
    """Asked in order, so that each may rely on those before it."""
    checked: Callable[[], object] | None = None
    subjects: tuple[MenuTarget, ...] = ()
    section: str = ""
    """Within a menu, a line divides sections. Without one, it is the part of the id before the dot."""

    def why_unavailable(self) -> str:
        """The reason of the first need that is not met, or nothing."""
        return next((need.reason for need in self.needs if not need.is_met()), "")


class CommandTable:
    """`explain` is given a sentence whenever a command is asked for that is unavailable."""

    def __init__(self, window: QWidget, theme: Theme, explain: Callable[[str], object]) -> None:
        self._window, self._theme, self._explain = window, theme, explain
        self._reasons: dict[str, str] = {}
        self._key_catchers: dict[str, QAction] = {}
        """A disabled action does not hear its keys, so one of these takes them meanwhile."""
        self._entries: dict[str, tuple[Command, QAction]] = {}
        self._is_complete = False

    def __iter__(self) -> Iterator[Command]:
        return (command for command, _ in self._entries.values())

    def __contains__(self, command_id: str) -> bool:
        return command_id in self._entries

    def add(self, commands: Iterable[Command]) -> None:
        for command in commands:
            if command.id in self._entries:
                raise ValueError(f"two commands are called {command.id}")
            action = QAction(command.title.replace("&", "&&"), self._window)
            action.setShortcuts([sequence for key in command.keys for sequence in _sequences(key)])
            action.setCheckable(command.checked is not None)
            action.setToolTip(_tooltip(command, action, ""))
            action.triggered.connect(lambda _=False, command_id=command.id: self.run(command_id))
            if command.icon:
                self._theme.set_icon(action, command.icon)
                action.setIconVisibleInMenu(command.checked is None)
            self._window.addAction(action)
            self._entries[command.id] = command, action
            if command.needs and command.keys:
                catcher = self._key_catchers[command.id] = QAction(self._window, enabled=False)
                catcher.setShortcuts(action.shortcuts())
                catcher.triggered.connect(lambda _=False, command_id=command.id: self.run(command_id))
                self._window.addAction(catcher)

    def action(self, command_id: str) -> QAction:
        return self._entries[command_id][1]

    def run(self, command_id: str) -> None:
        command = self._entries[command_id][0]
        if reason := command.why_unavailable():
            self._explain(f"“{command.title.removesuffix('…')}” is unavailable. {reason}")
        else:
            command.run()
        self.refresh()

    def refresh(self) -> None:
        """Asks every command whether it is enabled and checked. The shell does so after any change that it knows of."""
        for command, action in self._entries.values() if self._is_complete else ():
            if (reason := command.why_unavailable()) != self._reasons.get(command.id, ""):
                self._reasons[command.id] = reason
                action.setToolTip(_tooltip(command, action, reason))
                action.setEnabled(not reason)
                if catcher := self._key_catchers.get(command.id):
                    catcher.setEnabled(bool(reason))
            if command.checked:
                action.setChecked(bool(command.checked()))

    def fill_menus(self, menus: Mapping[Menu, QMenu]) -> None:
        """Comes last, once the panels that the commands ask about are built."""
        self._is_complete = True
        for name, menu in menus.items():
            self._fill(menu, [command for command in self if command.menu is name], name)
        self.refresh()

    def menu_for(self, subject: MenuTarget, parent: QWidget) -> QMenu:
        """Show it with `popup`. It deletes itself."""
        self.refresh()
        return self._fill(temporary_menu(parent), [command for command in self if subject in command.subjects])

    def _fill(self, menu: QMenu, commands: list[Command], name: Menu | None = None) -> QMenu:
        sections: dict[str, list[QAction]] = {}
        for command in commands:
            sections.setdefault(command.section or command.id.partition(".")[0], []).append(self.action(command.id))
        for section in sorted(sections, key=lambda section: section == "quit"):
            menu.addSeparator()
            title = SUBMENUS.get((name, section)) if name else None
            (add_menu(menu, title) if title else menu).addActions(sections[section])
        return menu


def _tooltip(command: Command, action: QAction, reason: str) -> str:
    keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
    title = command.title.removesuffix("…") + (f" ({keys})" if keys else "")
    return f"<qt><nobr><b>{html.escape(title)}</b></nobr><br>{html.escape(reason)}</qt>" if reason else title


def _sequences(key: str | QKeySequence.StandardKey) -> list[QKeySequence]:
    return [QKeySequence(key)] if isinstance(key, str) else QKeySequence.keyBindings(key)
