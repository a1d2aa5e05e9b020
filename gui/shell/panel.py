"""What a panel is. Each lives in `gui/panels/<name>/panel.py`, where the window finds it."""

from collections.abc import Callable, Iterable
from enum import Enum, auto
from typing import Any, ClassVar

from msgspec import Struct
from PySide6.QtCore import QEvent, QTimer, Signal
from PySide6.QtGui import QDragLeaveEvent, QDropEvent, QShowEvent
from PySide6.QtWidgets import QApplication, QVBoxLayout, QWidget

from ...core.base.paint_gate import paint_gate
from .commands import Command
from .context import Shell
from .focus import focus_visibly, step_focus, tab_stops
from .shortcut_override import keep_own_key


class Place(Enum):
    """Where a panel stands in the default layout. Panels that share a place are tabs."""

    LEFT = auto()
    LOWER_LEFT = auto()
    CENTRE = auto()
    RIGHT = auto()


class NoState(Struct):
    """For a panel or page that saves nothing."""


class Panel(QWidget):
    """Shows the workspace. Any change to it or to the theme leads to one `refresh`, once the panel is shown."""

    name: ClassVar[str]
    title: ClassVar[str]
    place: ClassVar[Place] = Place.CENTRE
    order: ClassVar[int] = 50
    key: ClassVar[str] = ""
    """The shortcut that shows it. Without one, panels are numbered in their order."""
    in_view_menu: ClassVar[bool] = True
    """If not, a command of its own shows it."""
    saved_in_views: ClassVar[bool] = False
    """Only for a panel that just shows things. One that can start work takes nothing from a file of someone else's."""

    invalidated = Signal()

    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self.shell, self.workspace = shell, shell.workspace
        self.setAccessibleName(self.title)
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(0, 0, 0, 0)
        self.column.setSpacing(0)
        self._in_front = False
        self._stale = True
        self._refresh_timer = QTimer(self, singleShot=True, interval=0)
        self._refresh_timer.timeout.connect(self._refresh_if_stale)

    @property
    def is_shown(self) -> bool:
        return self._in_front and self.isVisible()

    @property
    def holds_focus(self) -> bool:
        """Its dock holds it for a panel with no control shown."""
        focus = QApplication.focusWidget()
        return focus is not None and (focus is self.parent() or self.isAncestorOf(focus))

    @property
    def busy(self) -> bool:
        """Whether a snapshot should still wait. Jobs count by themselves."""
        return self._stale

    @property
    def is_empty(self) -> bool:
        """Whether it has nothing to show, and so may fold away. Asked after each `invalidate`."""
        return False

    def commands(self) -> Iterable[Command]:
        """Asked once, after `__init__` and before `build`."""
        return ()

    def build(self) -> None:
        """Makes the widgets, in `self.column`. The actions of all commands exist by now."""

    def refresh(self) -> None:
        """Brings the widgets in line with the workspace. It may come ten times a second: change only what differs."""

    def invalidate(self) -> None:
        self._stale = True
        self.invalidated.emit()
        if self.is_shown:
            self._refresh_timer.start()

    def state(self) -> Struct:
        """What should come back at the next launch, as a `Struct` whose fields all have defaults.

        It is stored as JSON, and validated against its type when it is read.
        """
        return NoState()

    def restore(self, state: Any) -> None:
        """Takes the type that `state` gives. If it raises, it is called again without the value at fault."""

    def may_close(self, close_again: Callable[[], object]) -> bool:
        """A panel that must ask or wait first says no, and calls `close_again` when it is ready."""
        return True

    def stop_work(self) -> None:
        """Comes before `shut_down` and does not wait, so that the runs of all panels save at the same time."""

    def abandon_work(self) -> None:
        """Ends its runs without a checkpoint. A signal handler may call it."""

    def shut_down(self) -> None:
        """Stops timers and joins threads."""

    def why_no_runs(self, purpose: str) -> str:
        """For a panel with no run to show: what it is for, and the next step."""
        workspace = self.workspace
        if not (workspace.runs or workspace.busy) and (problems := workspace.problems):
            step = "\n\n".join(f"{problem.file.name}: {problem.message}." for problem in problems[:3])
        elif not workspace.runs:
            step = "Reading…" if workspace.busy else "Drop a log folder here, or start training."
        elif workspace.selection.matching(workspace.runs.values()):
            step = "No run is shown. Tick one in the list of runs."
        else:
            step = "No run passes the filter."
        return f"{purpose}\n\n{step}"

    def take_focus(self) -> None:
        """Gives it to the focus proxy, or to the first control while that is not shown."""
        self._refresh_if_stale()
        self.activateWindow()
        main: QWidget = self
        while proxy := main.focusProxy():
            main = proxy
        stops = tab_stops(self)
        focus_visibly(main if main.isVisible() else stops[0] if stops else self.parentWidget() or self)

    def focusNextPrevChild(self, forwards: bool) -> bool:
        """A floating dock is a window too."""
        return step_focus(self.window(), forwards)

    def set_in_front(self, in_front: bool) -> None:
        """Qt calls a dock behind another tab visible, so the dock tells."""
        if self._in_front and not in_front and self.holds_focus and self.isVisible():
            self.window().setFocus()  # or keys would go to a control that nobody sees
        self._in_front = in_front
        if self._stale:
            self.invalidate()

    def event(self, event: QEvent) -> bool:
        """From a floating dock, keys and drops do not reach the window."""
        if isinstance(event, QDropEvent | QDragLeaveEvent):
            return self.shell.window.event(event)
        return keep_own_key(event) or super().event(event)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.set_in_front(self._in_front)

    def _refresh_if_stale(self) -> None:
        if self._stale and self.is_shown:
            self._stale = False
            with paint_gate.closed():
                self.refresh()
