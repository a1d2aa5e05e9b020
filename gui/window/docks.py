"""The panels' docks and their layout."""

from collections.abc import Iterable

from PySide6.QtCore import QByteArray, Qt, QTimer
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QDockWidget, QMainWindow, QTabBar, QTabWidget, QWidget

from ..shell.panel import Panel, Place

_WIDTH_SHARES = {Place.LEFT: 0.2, Place.CENTRE: 0.52, Place.RIGHT: 0.28}
_HEIGHT_SHARES = {Place.LEFT: 0.6, Place.LOWER_LEFT: 0.4}
_SETTLING_MS = 1000
"""A window manager gives a maximised window its size only after showing it."""
_MAPPING_MS = 150
"""It activates a window only once it has put it on the screen."""


class Docks(QMainWindow):
    def __init__(self, panels: Iterable[Panel]) -> None:
        super().__init__()
        self.setWindowFlags(Qt.WindowType.Widget)
        options = QMainWindow.DockOption
        self.setDockOptions(options.AllowNestedDocks | options.AllowTabbedDocks | options.GroupedDragging)
        self.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        self.setDocumentMode(True)
        self._titles_timer = QTimer(self, singleShot=True, interval=0)
        self._titles_timer.timeout.connect(self._update_titles)
        self._docks = {panel.name: self._make_dock(panel) for panel in panels}
        self._first_docks: dict[Place, QDockWidget] = {}
        self._places = {panel.name: panel.place for panel in panels}
        self._default_sizes = True
        self._stored = QByteArray()
        """A restored layout, until the docks have their size: Qt squeezes it into whatever room there is."""
        self._brought_forward: list[str] = []
        self.reset()

    def bring_forward(self, name: str) -> None:
        self._docks[name].show()
        self._docks[name].raise_()
        if self._stored:
            self._brought_forward.append(name)

    def resize_dock(self, dock: QDockWidget, orientation: Qt.Orientation, pixels: int) -> None:
        across = orientation == Qt.Orientation.Horizontal
        if dock.isFloating():
            dock.resize(dock.width() + pixels * across, dock.height() + pixels * (not across))
        else:
            self.resizeDocks([dock], [max((dock.width() if across else dock.height()) + pixels, 1)], orientation)

    def move_to_next_tabs(self, dock: QDockWidget) -> None:
        """Rightwards and downwards, then round to the first."""
        fronts = [each for each in self._docks.values() if _panel_of(each).is_shown and not each.isFloating()]
        fronts.sort(key=lambda each: (each.x(), each.y()))
        after = fronts.index(dock) + 1 if dock in fronts else 0
        if host := next((each for each in fronts[after:] + fronts[:after] if each is not dock), None):
            dock.setFloating(False)
            self.tabifyDockWidget(host, dock)
            self._refocus(dock)

    def toggle_floating(self, dock: QDockWidget) -> None:
        dock.setFloating(not dock.isFloating())
        self._refocus(dock)

    def reset(self) -> None:
        self._forget_stored()
        self._first_docks = {}
        for name, dock in self._docks.items():
            dock.setFloating(False)
            self.removeDockWidget(dock)
            self._first_docks.setdefault(self._places[name], dock)
        area = Qt.DockWidgetArea.LeftDockWidgetArea
        for place, dock in self._first_docks.items():
            if place is not Place.LOWER_LEFT:
                self.addDockWidget(area, dock, Qt.Orientation.Horizontal)
            dock.show()
        if Place.LOWER_LEFT in self._first_docks:
            self.splitDockWidget(
                self._first_docks[Place.LEFT], self._first_docks[Place.LOWER_LEFT], Qt.Orientation.Vertical
            )
        for name, dock in self._docks.items():
            if dock not in self._first_docks.values():
                self.tabifyDockWidget(self._first_docks[self._places[name]], dock)
                dock.show()
        for dock in self._first_docks.values():
            dock.raise_()
        self._default_sizes = True
        if self.isVisible():
            self._share_space()

    def layout_state(self) -> str:
        """Empty while the docks have never been laid out."""
        state = self._stored if self._stored and not self.isVisible() else self.saveState()
        return "" if self._default_sizes else bytes(state.toBase64().data()).decode()

    def restore_layout(self, state: str) -> None:
        if state and self.restoreState(stored := QByteArray.fromBase64(state.encode())):
            self._default_sizes, self._stored = False, stored

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if self._default_sizes:
            self._share_space()
        elif self._stored:
            self._restore_stored()
            QTimer.singleShot(_SETTLING_MS, self, self._forget_stored)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self._stored and self.isVisible():
            self._restore_stored()

    def _refocus(self, dock: QDockWidget) -> None:
        """After Qt has laid the docks out anew."""

        def come_forward() -> None:
            self.bring_forward(dock.objectName())
            _panel_of(dock).take_focus()

        QTimer.singleShot(_MAPPING_MS * dock.isFloating(), self, come_forward)

    def _restore_stored(self) -> None:
        self.restoreState(self._stored)
        for name in self._brought_forward:
            self._docks[name].show()
            self._docks[name].raise_()

    def _forget_stored(self) -> None:
        self._stored, self._brought_forward = QByteArray(), []

    def _make_dock(self, panel: Panel) -> QDockWidget:
        dock = QDockWidget(panel.title, self)
        dock.setObjectName(panel.name)
        dock.setWidget(panel)
        dock.visibilityChanged.connect(panel.set_in_front)
        dock.topLevelChanged.connect(panel.setAcceptDrops)
        for signal in dock.visibilityChanged, dock.topLevelChanged, dock.dockLocationChanged:
            signal.connect(self._titles_may_have_changed)
        return dock

    def _share_space(self) -> None:
        self._default_sizes = False
        for shares, total, orientation in (
            (_WIDTH_SHARES, self.window().width(), Qt.Orientation.Horizontal),
            (_HEIGHT_SHARES, self.window().height(), Qt.Orientation.Vertical),
        ):
            places = [place for place in shares if place in self._first_docks]
            sizes = [int(shares[place] * total) for place in places]
            self.resizeDocks([self._first_docks[place] for place in places], sizes, orientation)

    def _titles_may_have_changed(self) -> None:
        self._titles_timer.start()

    def _update_titles(self) -> None:
        """A dock with a tab needs no title bar as well."""
        for dock in self._docks.values():
            tabbed = not dock.isFloating() and any(not other.isHidden() for other in self.tabifiedDockWidgets(dock))
            blank = dock.titleBarWidget()
            if tabbed and not blank:
                dock.setTitleBarWidget(QWidget(dock))
            elif blank and not tabbed:
                dock.setTitleBarWidget(None)  # type: ignore[arg-type]
                blank.deleteLater()
        for bar in self.findChildren(QTabBar, options=Qt.FindChildOption.FindDirectChildrenOnly):
            bar.setAccessibleName("Panels")
            bar.setDrawBase(False)
            bar.setExpanding(False)
            bar.setElideMode(Qt.TextElideMode.ElideNone)
            bar.setUsesScrollButtons(True)


def _panel_of(dock: QDockWidget) -> Panel:
    panel = dock.widget()
    assert isinstance(panel, Panel)
    return panel
