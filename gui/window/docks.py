"""The panels' docks and their layout."""

from collections.abc import Iterable, Mapping

from PySide6.QtCore import QByteArray, Qt, QTimer
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QDockWidget, QMainWindow, QStyle, QTabBar, QTabWidget, QWidget

from ..shell.panel import Panel, Place

_ACROSS, _DOWN = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
_SHARES = {Place.LEFT: 0.2, Place.RIGHT: 0.28, Place.LOWER_LEFT: 0.4}
"""Of the window's width, and for the lower left of its height."""
_LEFT_SHARE_ALONE = 0.292
"""While nothing stands on the right. The list of runs then has room for its columns on a laptop."""
_WIDEST_LEFT = 460
_SETTLING_MS = 1000
"""A window manager gives a maximised window its size only after showing it."""
_MAPPING_MS = 150
"""It activates a window only once it has put it on the screen."""


class Docks(QMainWindow):
    """A panel with nothing to show folds away, and returns to its place. One that the user closed stays closed."""

    def __init__(self, panels: Iterable[Panel]) -> None:
        super().__init__()
        self.setWindowFlags(Qt.WindowType.Widget)
        options = QMainWindow.DockOption
        self.setDockOptions(options.AllowNestedDocks | options.AllowTabbedDocks | options.GroupedDragging)
        self.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        self.setDocumentMode(True)
        self._titles_timer = QTimer(self, singleShot=True, interval=0)
        self._titles_timer.timeout.connect(self._update_titles)
        self._folding_timer = QTimer(self, singleShot=True, interval=0)
        self._folding_timer.timeout.connect(self._fold_empty)
        self.folded: dict[str, int] = {}
        """With the width that each had, or on the lower left the height. 0 stands for the usual."""
        self._asked_for: set[str] = set()
        """Empty, but shown until they have had something to show."""
        self._stored_folded: dict[str, int] = {}
        self._docks = {panel.name: self._make_dock(panel) for panel in panels}
        self._first_docks: dict[Place, QDockWidget] = {}
        self._places = {panel.name: panel.place for panel in panels}
        self._default_sizes, self._was_shown = True, False
        self._stored = QByteArray()
        """A restored layout, until the docks have their size: Qt squeezes it into whatever room there is."""
        self._brought_forward: list[str] = []
        self.reset()

    def bring_forward(self, name: str) -> None:
        self._asked_for.add(name)
        self._fold_empty()
        self._docks[name].show()
        self._docks[name].raise_()
        if self._stored:
            self._brought_forward.append(name)

    def resize_dock(self, dock: QDockWidget, orientation: Qt.Orientation, pixels: int) -> None:
        across = orientation == _ACROSS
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
        self._first_docks, self.folded, self._asked_for = {}, {}, set()
        for name, dock in self._docks.items():
            dock.setFloating(False)
            self.removeDockWidget(dock)
            self._first_docks.setdefault(self._places[name], dock)
        area = Qt.DockWidgetArea.LeftDockWidgetArea
        for place, dock in self._first_docks.items():
            if place is not Place.LOWER_LEFT:
                self.addDockWidget(area, dock, _ACROSS)
            dock.show()
        if Place.LOWER_LEFT in self._first_docks:
            self.splitDockWidget(self._first_docks[Place.LEFT], self._first_docks[Place.LOWER_LEFT], _DOWN)
        for name, dock in self._docks.items():
            if dock not in self._first_docks.values():
                self.tabifyDockWidget(self._first_docks[self._places[name]], dock)
                dock.show()
        for dock in self._first_docks.values():
            dock.raise_()
        self._default_sizes = True
        self._fold_empty()
        if self.isVisible():
            self._share_space()

    def layout_state(self) -> str:
        """Empty while the docks have never been laid out."""
        state = self._stored if self._stored and not self.isVisible() else self.saveState()
        return "" if self._default_sizes else bytes(state.toBase64().data()).decode()

    def restore_layout(self, state: str, folded: Mapping[str, int], with_folders: bool) -> None:
        """`with_folders`, the panels that were shown stay while those are read. Version 0.2 folded none."""
        if state and self.restoreState(stored := QByteArray.fromBase64(state.encode())):
            self._default_sizes, self._stored = False, stored
            self._stored_folded = {name: size for name, size in folded.items() if name in self._docks}
            self.folded = dict(self._stored_folded)
            if with_folders and folded:
                self._asked_for = {name for name, dock in self._docks.items() if not dock.isHidden()}
            self._folding_timer.start()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._was_shown = True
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
        self.folded = dict(self._stored_folded)
        self._fold_empty()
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
        panel.invalidated.connect(self._folding_timer.start)
        for signal in dock.visibilityChanged, dock.topLevelChanged, dock.dockLocationChanged:
            signal.connect(self._titles_may_have_changed)
        return dock

    def _fold_empty(self) -> None:
        """A floating panel takes no room from the others, and stays."""
        empty = {name for name, dock in self._docks.items() if _panel_of(dock).is_empty}
        self._asked_for &= empty
        empty -= self._asked_for
        leaving = [name for name in empty if not (self._docks[name].isHidden() or self._docks[name].isFloating())]
        returning = [name for name in self.folded if name not in empty]
        if not (leaving or returning):
            return
        before = self._fronts()
        if layout := self.layout():
            layout.activate()
        sizes = {place: _extent(dock, place) for place, dock in before.items()} if self._was_shown else {}
        if abs(sizes.get(Place.LEFT, 0) - self._usual_size(Place.LEFT, before)) < 4:
            sizes.pop(Place.LEFT, None)  # the user has not chosen its width
        for name in leaving:
            self.folded[name] = sizes.get(self._places[name], 0)
            self._docks[name].hide()
        for name in returning:
            sizes.setdefault(self._places[name], self.folded[name])
            del self.folded[name]
            self._docks[name].show()
        if self._was_shown and not self._default_sizes and self._fronts().keys() != before.keys():
            self._resize_places(sizes)

    def _fronts(self) -> dict[Place, QDockWidget]:
        """For each place that is in use, one of its docks: the one in front, if any is."""
        docked = [dock for dock in self._docks.values() if not (dock.isHidden() or dock.isFloating())]
        docked.sort(key=lambda dock: _panel_of(dock).is_shown)
        return {_panel_of(dock).place: dock for dock in docked}

    def _usual_size(self, place: Place, fronts: Mapping[Place, QDockWidget]) -> int:
        share = _LEFT_SHARE_ALONE if place is Place.LEFT and Place.RIGHT not in fronts else _SHARES[place]
        size = int(share * _extent(self.window(), place))
        return min(size, _WIDEST_LEFT) if place is Place.LEFT else size

    def _share_space(self) -> None:
        self._default_sizes = False
        self._resize_places({})

    def _resize_places(self, sizes: Mapping[Place, int]) -> None:
        """The centre takes the width that is left, and the list of runs the height. Qt would share them out."""
        fronts = self._fronts()
        gap = self.style().pixelMetric(QStyle.PixelMetric.PM_DockWidgetSeparatorExtent, None, self)
        for sides, middle, orientation, total in (
            ((Place.LEFT, Place.RIGHT), Place.CENTRE, _ACROSS, self.window().width()),
            ((Place.LOWER_LEFT,), Place.LEFT, _DOWN, self.height()),
        ):
            wanted = {fronts[it]: sizes.get(it) or self._usual_size(it, fronts) for it in sides if it in fronts}
            if wanted and middle in fronts:
                wanted[fronts[middle]] = max(total - sum(wanted.values()) - gap * len(wanted), 1)
                self.resizeDocks(list(wanted), list(wanted.values()), orientation)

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
            # Qt leaves the bar of tabs that have all folded outside the window.
            bar.setFocusPolicy(Qt.FocusPolicy.TabFocus if bar.count() > 1 and bar.x() >= 0 else Qt.FocusPolicy.NoFocus)
            bar.setDrawBase(False)
            bar.setExpanding(False)
            bar.setElideMode(Qt.TextElideMode.ElideNone)
            bar.setUsesScrollButtons(True)


def _extent(widget: QWidget, place: Place) -> int:
    return widget.height() if place is Place.LOWER_LEFT else widget.width()


def _panel_of(dock: QDockWidget) -> Panel:
    panel = dock.widget()
    assert isinstance(panel, Panel)
    return panel
