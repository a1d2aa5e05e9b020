from collections.abc import Iterator
from functools import lru_cache

from msgspec import field
from msgspec.structs import asdict

from ....core.analysis.curves.plots import Plot, all_tags, curve_sections, split_sections, tags_by_environment
from ....core.analysis.figures.plots import SavedFigure
from ...plotting.board import Board, BoardState, active_board
from ...shell.commands import Command, Menu, MenuTarget, Need
from ...shell.context import Shell
from ...shell.needs import open_runs
from ...widgets.dialogs import show_dialog
from .commands import plot_commands
from .cursor_commands import cursor_commands
from .tag_picker import TagPicker

_sections = lru_cache(maxsize=1)(curve_sections)


class CurvesState(BoardState):
    pinned: tuple[Plot, ...] = ()
    figures: dict[str, SavedFigure] = field(default_factory=dict)


class CurvesPanel(Board):
    name, title, order = "curves", "Curves", 0
    saved_in_views = True
    purpose = "Every logged number is drawn here as a curve."

    def __init__(self, shell: Shell) -> None:
        curves = shell.workspace.curves
        super().__init__(shell, curves.view, curves)
        self._curves = curves
        curves.pinned_changed.connect(self.invalidate)
        curves.reveal_requested.connect(self._reveal)
        curves.show_requested.connect(self._come_forward)
        shell.focus.note_use(self)  # until a board comes to the front

    def commands(self) -> Iterator[Command]:
        yield Command("find.curves", "Filter curves", self._focus_filter, Menu.CURVES, ("Ctrl+F",), "search")
        yield from plot_commands(self.shell)
        yield Command(
            "plot.pin",
            "Pin or unpin the plot",
            lambda: self._curves.toggle_pin(self.card.plot) if self.card else None,
            Menu.CURVES,
            ("Ctrl+P",),
            "pin",
            [Need(lambda: active_board(self.shell) is self and self.card, "Click a plot in the Curves panel first")],
            subjects=(MenuTarget.CURVE,),
        )
        yield Command(
            "plot.join",
            "Plot tags together…",
            self._pick_tags,
            Menu.CURVES,
            icon="plus",
            needs=[open_runs(self.workspace)],
            subjects=(MenuTarget.CURVE,),
        )
        yield from cursor_commands(self.shell)

    def build(self) -> None:
        self.build_board(extra=("plot.join",))

    def refresh(self) -> None:
        runs = self.workspace.shown
        tags = tags_by_environment(runs)
        sections = _sections(frozenset().union(*tags.values()), self.filter.text(), self._curves.pinned)
        self.show_sections(split_sections(sections, tags, self.view.split, self.workspace.grouping.on), runs)
        self.explain_emptiness("The shown runs have logged no curves.")

    def state(self) -> CurvesState:
        return CurvesState(**asdict(super().state()), pinned=self._curves.pinned, figures=dict(self._curves.figures))

    def restore(self, state: CurvesState) -> None:  # type: ignore[override]
        super().restore(state)
        self._curves.set_pinned(*state.pinned)
        self._curves.figures = dict(state.figures)

    def _come_forward(self) -> None:
        self.shell.show_panel(self.name)

    def _reveal(self, plot: Plot, scroll_to_top: bool) -> None:
        self.filter.clear()
        self.shell.show_panel(self.name)
        self.refresh()
        self.grid.point_at(self._as_shown(plot))
        if scroll_to_top:
            self.grid.verticalScrollBar().setValue(0)

    def _as_shown(self, plot: Plot) -> Plot:
        """Of a plot that is split by environment, the part with the current run."""
        self.grid.show_waiting()
        shown, run = [each for section in self.grid.sections for each in section.plots], self.workspace.current
        parts = [each for each in shown if (each.subject, each.tags) == (plot.title, plot.tags)]
        return plot if plot in shown else max(parts, key=lambda part: bool(run and part.series_of(run)), default=plot)

    def _pin_and_reveal(self, plot: Plot) -> None:
        self._curves.pin(plot)
        self._curves.reveal(plot)

    def _focus_filter(self) -> None:
        self.shell.show_panel(self.name)
        self.filter.setFocus()
        self.filter.selectAll()

    def _pick_tags(self) -> None:
        start = self.used_card.plot if self.used_card else None
        show_dialog(TagPicker(self.shell, all_tags(self.workspace.shown), start, self._pin_and_reveal))
