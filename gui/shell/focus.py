"""Where the Tab key goes, and the ring that shows it.

Qt's own order is that in which widgets were made. It also leads into docks behind other tabs, and it is trapped by a
focus proxy that is hidden.
"""

from collections.abc import Iterator
from functools import cmp_to_key

from PySide6.QtCore import QEvent, QMargins, QObject, Qt
from PySide6.QtGui import QFocusEvent, QRegion
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSpinBox,
    QComboBox,
    QDockWidget,
    QFrame,
    QLineEdit,
    QMainWindow,
    QPlainTextEdit,
    QScrollArea,
    QTabBar,
    QWidget,
)

RING_WIDTH = 2
ARROWS: dict[int, tuple[int, int]] = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, 1),
    Qt.Key.Key_Down: (0, -1),
}
"""How far right and up each goes."""
_SHOW_THEIR_OWN_FOCUS = QAbstractButton, QAbstractSpinBox, QComboBox, QLineEdit, QPlainTextEdit
_TEMPORARY_REASONS = (
    Qt.FocusReason.ActiveWindowFocusReason,
    Qt.FocusReason.PopupFocusReason,
    Qt.FocusReason.MenuBarFocusReason,
)


def tab_stops(root: QWidget) -> list[QWidget]:
    """The controls shown, in reading order."""
    return list(filter(_is_stop, _on_show(root)))


def step_focus(window: QWidget, forwards: bool) -> bool:
    """Stands in for `focusNextPrevChild`, which Qt also calls when the focused widget is hidden or disabled."""
    current = window.focusWidget()
    if current and not (current.isVisible() and current.isEnabled()):
        # The focus stays near, and goes to no field, where it would take the keys of commands as typing.
        next((each for each in ancestors(current) if _can_hold_focus(each)), window).setFocus()
        return False
    widgets = list(_on_show(window))[:: 1 if forwards else -1]
    after = widgets.index(current) + 1 if current in widgets else 0
    target = next(filter(_is_stop, widgets[after:] + widgets[:after]), None)
    if target:
        focus_visibly(target, Qt.FocusReason.TabFocusReason if forwards else Qt.FocusReason.BacktabFocusReason)
    return target is not None


def focus_visibly(widget: QWidget, reason: Qt.FocusReason = Qt.FocusReason.ShortcutFocusReason) -> None:
    """For the keyboard's moves only: after a click the user knows where the focus is."""
    widget.setFocus(reason)
    for area in ancestors(widget):
        if isinstance(area, QScrollArea):
            area.ensureWidgetVisible(widget, 0, 0)
    rings = widget.findChildren(FocusRing, options=Qt.FindChildOption.FindDirectChildrenOnly)
    if not isinstance(widget, _SHOW_THEIR_OWN_FOCUS) and not any(ring.isVisible() for ring in rings):
        FocusRing(widget)


class FocusRing(QFrame):
    """Lies along the edge of a widget until that loses the focus."""

    def __init__(self, widget: QWidget) -> None:
        super().__init__(widget)
        self.setObjectName("focusRing")
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        widget.installEventFilter(self)
        self._fit(widget)
        self.show()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and isinstance(watched, QWidget):
            self._fit(watched)
        elif isinstance(event, QFocusEvent) and event.lostFocus() and event.reason() not in _TEMPORARY_REASONS:
            self.hide()
            self.deleteLater()
        return False

    def _fit(self, widget: QWidget) -> None:
        self.setGeometry(widget.rect())
        self.setMask(QRegion(self.rect()) - QRegion(self.rect().marginsRemoved(QMargins() + RING_WIDTH)))


def _on_show(parent: QWidget) -> Iterator[QWidget]:
    yield parent
    if isinstance(parent, QTabBar):
        return
    children = [child for child in parent.children() if isinstance(child, QWidget) and _is_shown(child, parent)]
    if isinstance(parent, QMainWindow):
        children.sort(key=lambda dock: (dock.x(), dock.y()))
    else:
        children.sort(key=cmp_to_key(_reading_order))
    for child in children:
        yield from _on_show(child)


def _is_shown(child: QWidget, parent: QWidget) -> bool:
    """Qt moves a dock that is behind another tab off the window, and still calls it visible."""
    behind_a_tab = isinstance(child, QDockWidget) and not parent.rect().intersects(child.geometry())
    return child.isVisible() and not child.isWindow() and not behind_a_tab


def _reading_order(first: QWidget, second: QWidget) -> int:
    in_one_line = first.y() < second.y() + second.height() and second.y() < first.y() + first.height()
    return first.x() - second.x() if in_one_line else first.y() - second.y()


def _is_stop(widget: QWidget) -> bool:
    return bool(widget.focusPolicy().value & Qt.FocusPolicy.TabFocus.value) and _can_hold_focus(widget)


def _can_hold_focus(widget: QWidget) -> bool:
    return widget.isVisible() and widget.isEnabled() and not widget.focusProxy()


def ancestors(widget: QWidget) -> Iterator[QWidget]:
    while not widget.isWindow() and (parent := widget.parentWidget()):
        yield (widget := parent)
