"""A scrolling grid of plots in sections. Only the plots in view exist as widgets."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QEvent, QPoint, QRect, Qt, QTimer, Signal
from PySide6.QtGui import QCursor, QEnterEvent, QResizeEvent
from PySide6.QtWidgets import QApplication, QPushButton, QScrollArea, QToolButton, QWidget

from ...core.analysis.curves.plots import Plot, Section
from ...core.base.numbers import counted
from ...core.base.paint_gate import paint_gate
from ...core.runs import Run
from ...core.workspace.plots.curve_plots import CurvePlots
from ...core.workspace.plots.view import PlotSize
from ..shell.context import Shell
from ..shell.theme import SPACE
from .card import PlotCard
from .grid_layout import HEADER_HEIGHT, GridLayout, Slot, lay_out

POINTING_MS = 2500


class PlotGrid(QScrollArea):
    changed = Signal()
    released = Signal()
    """What waited for the pointer may now be shown."""
    cards_moved = Signal()

    def __init__(self, shell: Shell, make_card: Callable[[], PlotCard], pins: CurvePlots | None) -> None:
        super().__init__()
        self.setAccessibleName("Plots")
        self._shell, self._make_card = shell, make_card
        self.sections: Sequence[Section] = ()
        self.collapsed: set[str] = set()
        """The keys of the sections that the user closed; or opened, of those that begin closed."""
        self._pins = pins
        self.enlarged: Plot | None = None
        self.enlarges_section = False
        """Whether the other plots of its section share the room with it, in one row."""
        self.cards: dict[Slot, PlotCard] = {}
        self.headers: dict[str, QToolButton] = {}
        self._runs: Sequence[Run] = ()
        self._spare: list[PlotCard] = []
        self._places = GridLayout({}, {}, 0)
        self._plot_size = PlotSize.MEDIUM
        self._is_arranging = self._is_holding = False
        self.new_plots_button = QPushButton(self)
        self.new_plots_button.setObjectName("primary")
        self.new_plots_button.hide()
        self.new_plots_button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.new_plots_button.clicked.connect(self.show_waiting)
        self._waiting: Sequence[Section] | None = None
        self._entered_at: QPoint | None = None
        self._body = QWidget()
        self.setWidget(self._body)
        self.new_plots_button.raise_()
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.verticalScrollBar().setSingleStep(4 * SPACE)
        self.verticalScrollBar().valueChanged.connect(self._fill_view)
        self._fill_timer = QTimer(self, singleShot=True, interval=0)
        self._fill_timer.timeout.connect(self._fill_view)
        self._pointed_at: Plot | None = None
        self._pointing_timer = QTimer(self, singleShot=True, interval=POINTING_MS)
        self._pointing_timer.timeout.connect(lambda: self.point_at(None))
        shell.workspace.runs_changed.connect(self._forget_closed_runs)

    @property
    def busy(self) -> bool:
        return self._fill_timer.isActive() or any(card.graph.unfinished for card in self.cards.values())

    @property
    def is_pointed_at(self) -> bool:
        """A pointer that has lain still since the grid appeared under it points at nothing."""
        return self._entered_at not in (None, QCursor.pos())

    def show_sections(self, sections: Sequence[Section], runs: Sequence[Run], hold: bool = False) -> None:
        """With `hold`, new plots wait if they would move the one under the pointer."""
        self._runs, self._waiting = runs, None
        self._is_holding |= hold
        if sections != self.sections:
            slot, places = self._slot_to_keep(), self._lay_out(sections)
            before, after = (slot and each.cards.get(slot) for each in (self._places, places))
            scroll = self.verticalScrollBar().value()
            shift = after.top() - before.top() if before and after else 0
            can_stay = before and after and before.translated(0, shift) == after
            can_stay = can_stay and 0 <= scroll + shift <= max(places.height - self.viewport().height(), 0)
            if hold and before and not can_stay:
                self._waiting = sections
            else:
                self.sections = sections
                self._arrange(scroll + shift if scroll or hold else 0)
        self._offer_waiting()
        for slot in sorted(self.cards, key=lambda slot: (self.cards[slot].y(), self.cards[slot].x())):
            self._show_on(self.cards[slot], slot[1])

    def set_plot_size(self, size: PlotSize) -> None:
        """The first plot in view stays in view."""
        if size != self._plot_size:
            self._plot_size, slot = size, self.verticalScrollBar().value() and self._slot_to_keep()
            place = self._lay_out(self.sections).cards.get(slot) if slot else None
            self._arrange(place.top() - HEADER_HEIGHT if place else 0)

    def toggle_enlarged(self, plot: Plot) -> None:
        self.enlarged = None if self.enlarged else plot
        self._arrange()
        self.scroll_to(plot)
        self.show_sections(self.sections, self._runs)
        self.changed.emit()

    def scroll_to(self, plot: Plot) -> None:
        self.show_waiting()
        holders = [section for section in self.sections if plot in section.plots]
        if holders and (all(map(self._is_closed, holders)) or self.enlarged not in (None, plot)):
            self.collapsed ^= {holders[0].key} if self._is_closed(holders[0]) else set()
            self.enlarged = None
            self._arrange()
        if place := next((place for slot, place in self._places.cards.items() if slot[1] == plot), None):
            self.ensureVisible(0, place.center().y(), 0, place.height() // 2 + HEADER_HEIGHT)

    def point_at(self, plot: Plot | None) -> None:
        """Brings it into view, and outlines it for a moment."""
        self._pointed_at = plot
        if plot:
            self.scroll_to(plot)
            self._pointing_timer.start()
        for card in self.cards.values():
            card.set_outlined(card.plot == plot)

    def enterEvent(self, event: QEnterEvent) -> None:
        self._entered_at = event.globalPosition().toPoint()

    def leaveEvent(self, event: QEvent) -> None:
        if not QApplication.activePopupWidget():  # a plot's menu is about the plot that lies under it
            self._entered_at = None
            if self._is_holding:
                self._is_holding = False
                self.released.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._arrange()
        self._offer_waiting()

    def _forget_closed_runs(self) -> None:
        """Out of sight, a grid is not refreshed, and would keep them and their curves."""
        runs = [run for run in self._runs if run.id in self._shell.workspace.runs]
        if len(runs) < len(self._runs):
            self.show_sections(self.sections, runs)

    def _slot_to_keep(self) -> Slot | None:
        """The plot nearest to the pointer, or else the first in view."""
        view = self.viewport().rect().translated(0, self.verticalScrollBar().value())
        point = self._body.mapFromGlobal(QCursor.pos()) if self.is_pointed_at else view.topLeft()

        def distance(slot: Slot) -> int:
            place = self._places.cards[slot]
            across, down = (
                max(place.left() - point.x(), point.x() - place.right(), 0),
                max(place.top() - point.y(), point.y() - place.bottom(), 0),
            )
            return across + down

        return min(self.cards, key=distance, default=None)

    def _offer_waiting(self) -> None:
        button = self.new_plots_button
        button.setVisible(self._waiting is not None)
        if self._waiting is not None:
            new = {plot for each in self._waiting for plot in each.plots}.difference(
                *(each.plots for each in self.sections)
            )
            button.setText(f"Show {counted(len(new), 'new plot')}" if new else "Rearrange the plots")
            button.adjustSize()
            button.move((self.width() - button.width()) // 2, self.height() - button.height() - SPACE)

    def show_waiting(self) -> None:
        if self._waiting is not None:
            self.show_sections(self._waiting, self._runs)

    def _lay_out(self, sections: Sequence[Section]) -> GridLayout:
        room = self.viewport().size()
        if self.enlarged and (holder := next((each for each in sections if self.enlarged in each.plots), None)):
            plots = holder.plots if self.enlarges_section else (self.enlarged,)
            pitch = room.width() // len(plots)
            place = QRect(SPACE // 2, 0, pitch - SPACE // 2, room.height() - SPACE // 2)
            cards = {(holder.key, plot): place.translated(at * pitch, 0) for at, plot in enumerate(plots)}
            return GridLayout(cards, {}, room.height())
        return lay_out(sections, self._is_closed, room, self._plot_size)

    def _arrange(self, scroll: int | None = None) -> None:
        if not any(self.enlarged in section.plots for section in self.sections):
            self.enlarged = None
        self._places = self._lay_out(self.sections)
        self._is_arranging = True
        self._body.resize(self.viewport().width(), self._places.height)
        if scroll is not None:
            self.verticalScrollBar().setValue(scroll)
        self._is_arranging = False
        self._fill_view()

    def _fill_view(self) -> None:
        """Makes one new card a turn, since making one takes as long as a frame may."""
        if self._is_arranging:
            return
        view = self.viewport().rect().translated(0, self.verticalScrollBar().value())
        wanted = {slot: place for slot, place in self._places.cards.items() if place.intersects(view)}
        for slot in self.cards.keys() - wanted.keys():
            self._spare.append(self.cards.pop(slot))
            self._spare[-1].hide()
            self._spare[-1].release()
        may_make = not self._fill_timer.isActive()  # laying out calls this several times in one turn
        with paint_gate.closed():
            for slot, place in wanted.items():
                if slot not in self.cards:
                    if not self._spare and not may_make:
                        continue
                    if not self._spare:
                        may_make = False
                        self._fill_timer.start()
                    self.cards[slot] = self._spare.pop() if self._spare else self._new_card()
                    self._show_on(self.cards[slot], slot[1])
                self.cards[slot].setGeometry(place)
                self.cards[slot].show()
            self._fill_headers(view)
        self.cards_moved.emit()

    def _new_card(self) -> PlotCard:
        card = self._make_card()
        card.setParent(self._body)
        card.enlarge_wanted.connect(self.toggle_enlarged)
        return card

    def _show_on(self, card: PlotCard, plot: Plot) -> None:
        card.show_plot(plot, self._runs)
        card.pin_button.setChecked(self._pins is not None and plot in self._pins.pinned)
        card.enlarge_button.setChecked(plot == self.enlarged)
        card.set_outlined(plot == self._pointed_at)
        card.show_buttons()

    def _fill_headers(self, view: QRect) -> None:
        wanted = {key: item for key, item in self._places.headers.items() if item[1].intersects(view)}
        for key in self.headers.keys() - wanted.keys():
            self.headers[key].hide()
            self.headers.pop(key).deleteLater()
        for key, (section, place) in wanted.items():
            if key not in self.headers:
                self.headers[key] = QToolButton(self._body, toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
                self.headers[key].clicked.connect(lambda _=False, key=key: self._toggle_section(key))
            header = self.headers[key]
            header.setText(f"{section.title.replace('&', '&&')}  ·  {len(section.plots)}")
            self._shell.theme.set_icon(header, "right" if self._is_closed(section) else "down")
            header.setGeometry(place.left(), place.top(), min(header.sizeHint().width(), place.width()), place.height())
            header.show()

    def _is_closed(self, section: Section) -> bool:
        return (section.key in self.collapsed) != section.begins_closed

    def _toggle_section(self, key: str) -> None:
        self.collapsed ^= {key}
        self._arrange()
