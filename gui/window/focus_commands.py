"""What the mouse does to whatever it is over, for whatever has the focus."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Protocol, TypeVar, runtime_checkable

from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QContextMenuEvent, QHelpEvent, QKeySequence
from PySide6.QtWidgets import QAbstractItemView, QApplication, QDockWidget, QSplitter, QWidget

from ..shell.commands import Command, Menu, Need
from ..shell.context import Shell
from ..shell.focus import ARROWS
from ..shell.theme import SPACE
from ..widgets.table import Table
from .docks import Docks

RESIZE_STEP = 6 * SPACE
_ACROSS, _DOWN = Qt.Orientation.Horizontal, Qt.Orientation.Vertical


@runtime_checkable
class Pannable(Protocol):
    def pan(self, right: int, up: int) -> None: ...


Target = TypeVar("Target")
_TARGETS = {QDockWidget: "a panel", Table: "a table", Pannable: "a plot or a picture", QWidget: "a control"}


def focus_commands(shell: Shell, docks: Docks) -> Iterator[Command]:
    def on(kind: type[Target], command_id: str, title: str, act: Callable[[Target], object], *keys: str) -> Command:
        target, reason = partial(shell.focus.nearest, kind), f"Click {_TARGETS[kind]} first, or go to one with Tab"

        def act_on_target() -> None:
            if (widget := target()) is not None:
                act(widget)

        return Command(command_id, title, act_on_target, Menu.VIEW, keys, needs=[Need(target, reason)])

    def resize(orientation: Qt.Orientation, pixels: int, dock: QDockWidget) -> None:
        """Within a divided panel, the part that has the focus."""
        for part in shell.focus.outwards():
            if isinstance(splitter := part.parent(), QSplitter) and _shift(splitter, part, orientation, pixels):
                return
        docks.resize_dock(dock, orientation, pixels)

    for name, orientation, sign, key in (
        ("wider", _ACROSS, 1, "F8"),
        ("narrower", _ACROSS, -1, "Shift+F8"),
        ("taller", _DOWN, 1, "F7"),
        ("shorter", _DOWN, -1, "Shift+F7"),
    ):
        act = partial(resize, orientation, sign * RESIZE_STEP)
        yield on(QDockWidget, f"dock.{name}", f"Make the panel {name}", act, key)
    yield on(QDockWidget, "dock.move", "Move the panel to the next tabs", docks.move_to_next_tabs, "F9")
    yield on(QDockWidget, "dock.float", "Float or dock the panel", docks.toggle_floating, "Shift+F9")
    yield on(QDockWidget, "dock.close", "Close the focused panel", QDockWidget.close)
    for order, words, key in (
        (Qt.SortOrder.AscendingOrder, "lowest", "Alt+Up"),
        (Qt.SortOrder.DescendingOrder, "highest", "Alt+Down"),
    ):
        sort = partial(Table.toggle_sorting, order=order)
        yield on(Table, f"table.{words}_first", f"Sort by this column, {words} first", sort, key)
    yield on(Table, "table.fit_column", "Fit this column to its text", Table.fit_column)
    for arrow, steps in ARROWS.items():
        side = QKeySequence(arrow).toString()
        pan = partial(lambda steps, target: target.pan(*steps), steps)
        yield on(Pannable, f"pan.{side.lower()}", f"Pan {side.lower()}", pan, f"Ctrl+Shift+{side}")
    yield on(QWidget, "focus.menu", "Open the right-click menu", _open_menu, "Shift+F10")
    yield on(QWidget, "focus.tooltip", "Show the tooltip", _show_tooltip, "Shift+F1")


def _shift(splitter: QSplitter, part: QWidget, orientation: Qt.Orientation, pixels: int) -> bool:
    """Says whether the part has a neighbour in that direction to take the room from."""
    sizes, own = splitter.sizes(), splitter.indexOf(part)
    others = [place for place, size in enumerate(sizes) if size and place != own]
    if splitter.orientation() != orientation or not others:
        return False
    sizes[own], sizes[others[0]] = max(sizes[own] + pixels, 1), max(sizes[others[0]] - pixels, 1)
    splitter.setSizes(sizes)
    return True


def _spot(widget: QWidget) -> tuple[QWidget, QPoint]:
    """Where the pointer would be: on the current item, or else in the middle."""
    if isinstance(widget, QAbstractItemView) and widget.currentIndex().isValid():
        widget.scrollTo(widget.currentIndex())
        return widget.viewport(), widget.visualRect(widget.currentIndex()).center()
    return widget, widget.rect().center()


def _open_menu(widget: QWidget) -> None:
    holder, point = _spot(widget)
    event = QContextMenuEvent(QContextMenuEvent.Reason.Keyboard, point, holder.mapToGlobal(point))
    QApplication.sendEvent(widget, event)


def _show_tooltip(widget: QWidget) -> None:
    holder, point = _spot(widget)
    QApplication.sendEvent(holder, QHelpEvent(QEvent.Type.ToolTip, point, holder.mapToGlobal(point)))
