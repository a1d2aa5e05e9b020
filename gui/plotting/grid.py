"""A scrolling grid of plots in sections. Only the plots in view exist as widgets."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QRect, Qt, QTimer, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QScrollArea, QToolButton, QWidget

from ...core.analysis.curves.plots import Plot, Section
from ...core.base.paint_gate import paint_gate
from ...core.runs import Run
from ...core.workspace.plots.curve_plots import CurvePlots
from ..shell.context import Shell
from ..shell.theme import SPACE
from .card import PlotCard

NARROWEST_CARD = 320
CARD_HEIGHT = 236
HEADER_HEIGHT = 26
POINTING_MS = 2500

Slot = tuple[str, Plot]
"""A section's key, and a plot in it."""


class PlotGrid(QScrollArea):
    changed = Signal()

    def __init__(self, shell: Shell, make_card: Callable[[], PlotCard], pins: CurvePlots | None) -> None:
        super().__init__()
        self.setAccessibleName("Plots")
        self._shell, self._make_card = shell, make_card
        self.sections: Sequence[Section] = ()
        self.collapsed: set[str] = set()
        """The keys of the sections that the user closed; or opened, of those that begin closed."""
        self._pins = pins
        self.enlarged: Plot | None = None
        self.cards: dict[Slot, PlotCard] = {}
        self.headers: dict[str, QToolButton] = {}
        self._runs: Sequence[Run] = ()
        self._spare: list[PlotCard] = []
        self._card_places: dict[Slot, QRect] = {}
        self._header_places: dict[str, tuple[Section, QRect]] = {}
        self._body = QWidget()
        self.setWidget(self._body)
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

    def card_for(self, title: str) -> PlotCard | None:
        """If it is in view."""
        return next((card for card in self.cards.values() if card.plot.title == title), None)

    def show_sections(self, sections: Sequence[Section], runs: Sequence[Run]) -> None:
        self._runs = runs
        if sections != self.sections:
            self.sections = sections
            self._arrange()
        for (_, plot), card in self.cards.items():
            self._show_on(card, plot)

    def toggle_enlarged(self, plot: Plot) -> None:
        self.enlarged = None if self.enlarged else plot
        self._arrange()
        self.scroll_to(plot)
        self.show_sections(self.sections, self._runs)
        self.changed.emit()

    def scroll_to(self, plot: Plot) -> None:
        holders = [section for section in self.sections if plot in section.plots]
        if holders and (all(map(self._is_closed, holders)) or self.enlarged not in (None, plot)):
            self.collapsed ^= {holders[0].key} if self._is_closed(holders[0]) else set()
            self.enlarged = None
            self._arrange()
        if place := next((place for slot, place in self._card_places.items() if slot[1] == plot), None):
            self.ensureVisible(0, place.center().y(), 0, place.height() // 2 + HEADER_HEIGHT)

    def point_at(self, plot: Plot | None) -> None:
        """Brings it into view, and outlines it for a moment."""
        self._pointed_at = plot
        if plot:
            self.scroll_to(plot)
            self._pointing_timer.start()
        for card in self.cards.values():
            card.set_outlined(card.plot == plot)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._arrange()

    def _forget_closed_runs(self) -> None:
        """Out of sight, a grid is not refreshed, and would keep them and their curves."""
        runs = [run for run in self._runs if run.id in self._shell.workspace.runs]
        if len(runs) < len(self._runs):
            self.show_sections(self.sections, runs)

    def _arrange(self) -> None:
        width, height = self.viewport().width(), self.viewport().height()
        self._card_places, self._header_places = {}, {}
        holder = next((section for section in self.sections if self.enlarged in section.plots), None)
        if holder and self.enlarged:
            self._card_places[holder.key, self.enlarged] = QRect(SPACE // 2, 0, width - SPACE // 2, height - SPACE // 2)
            bottom = height
        else:
            self.enlarged = None
            bottom = self._arrange_sections(width)
        self._body.resize(width, bottom)
        self._fill_view()

    def _arrange_sections(self, width: int) -> int:
        """Sections that are shorter than a row share one."""
        columns = max(1, min(width // NARROWEST_CARD, sum(len(section.plots) for section in self.sections)))
        pitch = (width + SPACE // 2) // columns
        row_height = CARD_HEIGHT + min(max(pitch - NARROWEST_CARD, 0), 400) // 6
        top = bottom = first_column = 0
        for section in self.sections:
            plots = () if self._is_closed(section) else section.plots
            span = len(plots) or columns
            if first_column + span > columns:
                top, first_column = bottom, 0
            cards_top = top + (HEADER_HEIGHT + 2 if section.title else 0)
            if section.title:
                place = QRect(first_column * pitch + 2, top, min(span, columns) * pitch - SPACE, HEADER_HEIGHT)
                self._header_places[section.key] = section, place
            for number, plot in enumerate(plots, first_column):
                row, column = divmod(number, columns)
                left = SPACE // 2 + column * pitch
                place = QRect(left, cards_top + row * row_height, pitch - SPACE, row_height - SPACE)
                self._card_places[section.key, plot] = place
            first_column += span
            bottom = cards_top + -(-len(plots) // columns) * row_height
        return bottom

    def _fill_view(self) -> None:
        """Makes one new card a turn, since making one takes as long as a frame may."""
        view = self.viewport().rect().translated(0, self.verticalScrollBar().value())
        wanted = {slot: place for slot, place in self._card_places.items() if place.intersects(view)}
        for slot in self.cards.keys() - wanted.keys():
            self._spare.append(self.cards.pop(slot))
            self._spare[-1].hide()
            self._spare[-1].release()
        may_make = True
        with paint_gate.closed():
            for slot, place in wanted.items():
                if slot not in self.cards:
                    if not self._spare and not may_make:
                        self._fill_timer.start()
                        continue
                    may_make &= bool(self._spare)
                    self.cards[slot] = self._spare.pop() if self._spare else self._new_card()
                    self._show_on(self.cards[slot], slot[1])
                self.cards[slot].setGeometry(place)
                self.cards[slot].show()
            self._fill_headers(view)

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

    def _fill_headers(self, view: QRect) -> None:
        wanted = {key: item for key, item in self._header_places.items() if item[1].intersects(view)}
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
