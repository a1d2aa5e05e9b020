"""The main window: puts shell and panels together, takes drops, and closes in order."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path

from PySide6.QtCore import QEvent, QMargins, QMimeData, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDragLeaveEvent, QDropEvent, QPaintEvent
from PySide6.QtWidgets import (
    QMainWindow,
    QMenu,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from ...core.base.paint_gate import paint_gate
from ...core.remote.address import shown_path
from ..shell.commands import Menu
from ..shell.context import Shell
from ..shell.focus import step_focus
from ..shell.menus import add_menu
from ..shell.panel import Panel
from ..shell.shortcut_override import keep_own_key
from .alerts import Notifier
from .discovery import panel_classes, panel_modules
from .docks import Docks
from .idle_steps import IdleSteps
from .palette import Palette
from .remote import RemoteFolders
from .saved_state import SavedState
from .status import StatusBar
from .views import Views
from .welcome import DropOverlay, Welcome, app_icon, logo
from .window_commands import file_commands, help_commands, sharing_commands, view_commands

FRAME_ROOM = QMargins(1, 36, 1, 4)
"""For the title bar, which a window's size leaves out and which is not known until it shows."""


class Window(QMainWindow):
    """With `remember`, it comes back as it was left; given paths, it opens those instead of the earlier ones.

    With `show_early`, it shows and takes input before its panels exist, since they are most of a launch. They are
    imported and built one by one in idle moments, or all at once as soon as a key, a menu or a path needs them.
    """

    assembled = Signal()

    def __init__(self, paths: Sequence[Path] = (), remember: bool = True, show_early: bool = False) -> None:
        super().__init__()
        self.setWindowTitle("Rollscope")
        self.setWindowIcon(app_icon())
        self.resize(self.screen().availableSize().shrunkBy(FRAME_ROOM).boundedTo(QSize(1560, 940)))
        self.shell = shell = Shell(self)
        shell.theme.choose("system")
        self._closed = False
        self._asks = True
        self.status = StatusBar(shell)
        self.setStatusBar(self.status)
        self._pages = QStackedWidget()
        self._centre = QWidget()
        self.setCentralWidget(self._centre)
        self._column = QVBoxLayout(self._centre)
        self._column.setSpacing(0)
        self._column.setContentsMargins(QMargins())
        self._column.addWidget(self._pages, 1)
        self._saved_state = SavedState(shell) if remember else None
        if self._saved_state:
            self._saved_state.restore_frame()
        self.panels: dict[str, Panel] = {}
        self._had_roots = False
        self.remote = RemoteFolders(shell)
        self._column.insertWidget(0, self.remote)
        shell.commands.add(file_commands(shell, self.status, self.remote))
        self.remote.build()
        self._menus = {name: add_menu(self.menuBar(), name) for name in Menu}
        for menu in self._menus.values():
            menu.aboutToShow.connect(shell.panels_needed)
            menu.aboutToShow.connect(shell.commands.refresh)
        self.welcome = Welcome(shell)
        self.welcome.refresh()
        self._pages.addWidget(self.welcome)
        if paths or (self._saved_state and self._saved_state.folders):
            self._pages.setCurrentIndex(self._pages.addWidget(logo()))
        self.drop_overlay = DropOverlay(self)
        self.setAcceptDrops(True)
        self._assembly = IdleSteps(self, self._assemble(paths))
        shell.panels_needed.connect(self._assembly.finish)
        if not show_early:
            self._assembly.finish()

    @property
    def is_whole(self) -> bool:
        """Whether all panels and commands are there."""
        return self._assembly.is_done

    @property
    def busy(self) -> bool:
        """Whether anything shown is still to be read, worked out or drawn."""
        shown = (panel for panel in self.panels.values() if panel.is_shown)
        return not self.is_whole or self.shell.busy or any(panel.busy for panel in shown)

    def focus_panel(self, name: str) -> None:
        """Brings the panel called `name` to the front, and gives it the focus."""
        self._show_panel(name)
        self.panels[name].take_focus()

    def focusNextPrevChild(self, forwards: bool) -> bool:
        return step_focus(self, forwards)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.UpdateRequest:
            with paint_gate.closed():
                return super().event(event)
        if event.type() == QEvent.Type.ShortcutOverride:  # comes before Qt looks for the key's command
            self._assembly.finish()
        return keep_own_key(event) or super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        self._assembly.start()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if _accept(event):
            self.drop_overlay.cover(self._centre)

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self.drop_overlay.hide()

    def dropEvent(self, event: QDropEvent) -> None:
        self.drop_overlay.hide()
        if _accept(event):
            self.shell.open_paths(_local_paths(event.mimeData()))

    def closeEvent(self, event: QCloseEvent) -> None:
        self._assembly.finish()
        panels = self.panels.values()
        if self._closed or not self._asks or all(panel.may_close(self.close) for panel in panels):
            self.shut_down(hide=True)
        else:
            event.ignore()

    def close_unasked(self) -> None:
        """Runs stop with a checkpoint, as after "Stop and quit"."""
        self._asks = False
        self.close()

    def shut_down(self, hide: bool = False) -> None:
        """Waits for the runs that respond. Without `hide`, it needs no display."""
        if self._closed:
            return
        self._assembly.finish()
        self._closed, panels = True, self.panels.values()
        for panel in panels:
            panel.stop_work()
        save = self._saved_state.last_save() if self._saved_state else None
        if hide:
            self.hide()
        paint_gate.open()
        if save:
            save()
        for panel in panels:
            panel.shut_down()
        self.remote.shut_down()
        self.shell.close()

    def _assemble(self, paths: Sequence[Path]) -> Iterator[None]:
        """Events are handled at each yield."""
        shell, workspace = self.shell, self.shell.workspace
        for module in "pyqtgraph", *panel_modules():
            import_module(module)
            yield
        self.panels = {kind.name: kind(shell) for kind in panel_classes()}
        yield
        self.docks = Docks(self.panels.values())
        self._pages.addWidget(self.docks)
        self.command_palette = Palette(shell)
        shell.commands.add(view_commands(shell, self.docks, self.command_palette, self.panels, self.focus_panel))
        shell.commands.add(help_commands(shell, self.command_palette))
        self.views = Views(shell, self.panels)
        shell.commands.add(self.views.commands())
        self.notifier = Notifier(shell)
        shell.commands.add(sharing_commands(shell, self.notifier))
        for panel in self.panels.values():
            shell.commands.add(panel.commands())
        for panel in self.panels.values():
            yield
            panel.build()
        self._fill_menus()
        self._refresh_timer = QTimer(self, singleShot=True, interval=0)
        self._refresh_timer.timeout.connect(self._refresh)
        for signal in workspace.runs_changed, workspace.selection.changed, workspace.cursor.changed:
            signal.connect(self._invalidate)
        workspace.episodes.changed.connect(self._invalidate)
        workspace.names.changed.connect(self._invalidate)
        shell.theme.changed.connect(self._invalidate)
        shell.panel_wanted.connect(self._show_panel)
        if self._saved_state:
            self._saved_state.restore_contents(self.docks, self.panels, with_folders=not paths)
        self._pages.setCurrentWidget(self.docks if paths or workspace.busy else self.welcome)
        if paths:
            shell.open_paths(list(paths))
        self._invalidate()
        self.assembled.emit()

    def _fill_menus(self) -> None:
        commands, file_menu = self.shell.commands, self._menus[Menu.FILE]
        commands.fill_menus(self._menus)
        self._recent_menu = QMenu("Open recent", file_menu)
        self._recent_menu.aboutToShow.connect(self._list_recent)
        after_opening = file_menu.actions().index(commands.action("file.open_remote")) + 1
        file_menu.insertMenu(file_menu.actions()[after_opening], self._recent_menu)

    def _show_panel(self, name: str) -> None:
        self._pages.setCurrentWidget(self.docks)
        self.docks.bring_forward(name)

    def _invalidate(self) -> None:
        self._refresh_timer.start()
        for panel in self.panels.values():
            panel.invalidate()

    def _refresh(self) -> None:
        has_roots = bool(self.shell.workspace.roots)
        if has_roots != self._had_roots:
            self._had_roots = has_roots
            self._pages.setCurrentWidget(self.docks if has_roots else self.welcome)
        if not has_roots:
            self.welcome.refresh()
        self._recent_menu.setEnabled(bool(self.shell.workspace.recent))
        self.shell.commands.refresh()

    def _list_recent(self) -> None:
        self._recent_menu.clear()
        for path in self.shell.workspace.recent:
            action = self._recent_menu.addAction(shown_path(path).replace("&", "&&"))
            action.triggered.connect(lambda _=False, path=path: self.shell.open_paths([path]))


def _accept(event: QDropEvent) -> bool:
    """Never as a move, after which the source deletes the files. Qt falls back on that for an action not on offer."""
    harmless = [each for each in (Qt.DropAction.CopyAction, Qt.DropAction.LinkAction) if event.possibleActions() & each]
    event.setAccepted(bool(harmless and _local_paths(event.mimeData())))
    event.setDropAction(harmless[0] if event.isAccepted() else Qt.DropAction.IgnoreAction)
    return event.isAccepted()


def _local_paths(data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]
