"""A panel that is a grid of curve plots under a bar of controls."""

from collections.abc import Sequence
from typing import ClassVar

from msgspec import Struct, field
from PySide6.QtCore import QPoint
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QWidget

from ...core.analysis.curves.plots import Plot, Section, all_tags
from ...core.runs import Run
from ...core.workspace.grouper import MOST_RUNS_WHILE_LOADING
from ...core.workspace.plots.curve_plots import CurvePlots
from ...core.workspace.plots.view import PlotSize, PlotView, PlotViewState
from ..shell.commands import MenuTarget
from ..shell.context import Shell
from ..shell.panel import Panel
from ..widgets.bar import Bar
from ..widgets.controls import filter_field, menu_button
from ..widgets.labels import Placeholder
from .card import PlotCard
from .grid import PlotGrid
from .groups.bar import GroupBar
from .hover import HoverTable
from .marks_hint import MarksHint
from .options_popup import AxisChoice, OptionsPopup
from .smoothing_control import SmoothingControl


class BoardState(Struct):
    view: PlotViewState = field(default_factory=PlotViewState)
    filter: str = ""
    collapsed: list[str] = []


class Board(Panel):
    """The commands in the Curves menu act on the board that was last used.

    :param shell: The window's services.
    :param view: The smoothing, axes and zoom of its plots.
    :param pins: Where pinned plots are kept. Without it, plots cannot be pinned.
    """

    purpose: ClassVar[str]

    def __init__(self, shell: Shell, view: PlotView, pins: CurvePlots | None = None) -> None:
        super().__init__(shell)
        self.view, self._pins = view, pins
        self.hover = HoverTable(self, shell.theme)
        self.grid = PlotGrid(shell, self._make_card, pins)
        self.placeholder = Placeholder()
        self.filter = filter_field(shell.theme, f"Filter {self.title.lower()}", lambda _: self.invalidate())
        self.smoothing = SmoothingControl(self.view)
        self.axis = AxisChoice(self.view, None, self._tags)
        self.hint = MarksHint(shell, self.grid)
        self._bar: Bar | None = None
        self._drawn_ids: set[str] = set()
        self._chosen: tuple[object, ...] = ()
        self._read_roots: object = None
        """Those that have been read to the end. A folder that the user has just opened shows as it comes."""
        self.group_bar: GroupBar | None = None
        self.used_card: PlotCard | None = None
        self._styles: object = view.style, view.overrides, view.split
        self.workspace.loading_changed.connect(self._note_read_roots)
        self.grid.released.connect(self.invalidate)
        self.view.changed.connect(self._view_changed)
        self.grid.changed.connect(shell.commands.refresh)
        self.setFocusProxy(self.grid)

    @property
    def busy(self) -> bool:
        return super().busy or self.grid.busy

    @property
    def card(self) -> PlotCard | None:
        """The plot that commands mean: the last one used while it is in view, else the first."""
        cards = sorted(self.grid.cards.values(), key=lambda card: (card.y(), card.x()))
        return self.used_card if self.used_card in cards else next(iter(cards), None)

    def build_board(self, *above: QWidget, extra: tuple[str, ...] = ()) -> None:
        toggles = map(self.shell.commands.action, ("look.log_y", "look.ignore_outliers", "zoom.follow", *extra))
        action = self.shell.commands.action
        sizes = menu_button(self.shell.theme, "columns", "Size of the plots", (action(f"size.{it}") for it in PlotSize))
        self._bar = Bar(self.filter, self.smoothing, self.axis, *toggles, sizes, action("look.options"))
        self.column.addWidget(self._bar)
        self.group_bar = GroupBar(self.shell)
        self.workspace.grouping.changed.connect(self.invalidate)
        self.workspace.grouper.caught_up.connect(self.invalidate)
        for widget in self.group_bar, *above:
            self.column.addWidget(widget)
        self.column.addWidget(self.grid, 1)
        self.column.addWidget(self.placeholder, 1)

    def show_sections(self, sections: Sequence[Section], runs: Sequence[Run]) -> None:
        """What the user did shows at once. What live runs bring waits while it would move things under the pointer."""
        workspace, selection = self.workspace, self.workspace.selection
        chosen = (
            *(self.filter.text(), self._pins and self._pins.pinned, self.view.split, workspace.grouping.wanted),
            *(workspace.roots, selection.hidden, selection.query, selection.condition),
        )
        hold = self.grid.is_pointed_at and chosen == self._chosen and workspace.roots == self._read_roots
        self._note_read_roots()
        self._chosen = chosen
        if self.group_bar:
            self.group_bar.refresh(hold)
        if self.group_bar and workspace.grouper.is_behind:
            runs = [run for run in runs if run.id in self._drawn_ids] or runs[:MOST_RUNS_WHILE_LOADING]
        self._drawn_ids = {run.id for run in runs}
        self.grid.show_sections(sections, runs, hold)

    def show_options(self, card: PlotCard | None = None) -> None:
        """For the plot on `card`, or for all."""
        if card:
            card.show_buttons()
        if anchor := card or self._bar:
            title = card.plot.title if card else None
            OptionsPopup(self, self.view, title, self._tags, splits=self._pins is not None).open_beside(anchor)

    def explain_emptiness(self, what: str) -> None:
        workspace, text = self.workspace, ""
        if not self.grid.sections:
            if not workspace.shown:
                text = self.why_no_runs(self.purpose)
            else:
                text = f"No {self.title.lower()} match the filter." if self.filter.text() else what
        self.placeholder.set_message(text)
        self.grid.setVisible(not text)

    def set_in_front(self, in_front: bool) -> None:
        super().set_in_front(in_front)
        if in_front:
            self._become_active()

    def state(self) -> BoardState:
        return BoardState(self.view.state(), self.filter.text(), sorted(self.grid.collapsed))

    def restore(self, state: BoardState) -> None:
        self.view.restore(state.view)
        self.filter.setText(state.filter)
        self.grid.collapsed = set(state.collapsed)

    def _make_card(self) -> PlotCard:
        card = PlotCard(self.shell, self.view, self.hover, self._pins is not None, grouped=self.group_bar is not None)
        card.used.connect(self._note_use)
        card.menu_wanted.connect(self._show_menu)
        card.options_wanted.connect(self.show_options)
        card.curves_shown.connect(self.hint.place)
        card.graph.clicked.connect(self.hint.dismiss)
        card.pin_wanted.connect(self._toggle_pin)
        return card

    def pan(self, right: int, up: int) -> None:
        if card := self.card:
            card.graph.pan(right, up)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if self.card and event.reason() == QContextMenuEvent.Reason.Keyboard:
            self._show_menu(self.card.mapToGlobal(self.card.rect().center()))

    def _note_read_roots(self) -> None:
        if not self.workspace.loading:
            self._read_roots = self.workspace.roots

    def _tags(self) -> frozenset[str]:
        return all_tags(self.workspace.shown)

    def _toggle_pin(self, plot: Plot) -> None:
        if self._pins:
            self._pins.toggle_pin(plot)

    def _become_active(self) -> None:
        self.shell.focus.note_use(self)
        self.shell.commands.refresh()

    def _note_use(self, card: PlotCard) -> None:
        self.used_card = card
        self._become_active()

    def _show_menu(self, position: QPoint) -> None:
        self.shell.commands.menu_for(MenuTarget.CURVE, self).popup(position)

    def _view_changed(self) -> None:
        view = self.view
        self.axis.show_view()
        self.smoothing.show_view()
        self.grid.set_plot_size(view.size)
        if (styles := (view.style, view.overrides, view.split)) != self._styles:
            self._styles = styles
            self.invalidate()
        for card in self.grid.cards.values():
            card.follow_view()
        self.shell.commands.refresh()


def active_board(shell: Shell) -> Board:
    """The board that the commands of `shell` mean."""
    return shell.focus.last_used(Board)
