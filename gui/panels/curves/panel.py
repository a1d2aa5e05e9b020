from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from ....core.analysis.curves.plots import Plot, all_tags, curve_sections
from ....core.analysis.curves.smoothing import Smoothing, SmoothingKind
from ...plotting.board import Board, active_board
from ...shell.commands import Command, Menu, MenuTarget
from ...widgets.dialogs import show_dialog
from .commands import plot_commands
from .cursor_commands import cursor_commands
from .tag_picker import TagPicker

_sections = lru_cache(maxsize=1)(curve_sections)


class CurvesPanel(Board):
    name, title, order = "curves", "Curves", 0
    default_smoothing = Smoothing(SmoothingKind.EMA, 0.6)
    purpose = "Every logged number is drawn here as a curve."
    pinnable = True

    def commands(self) -> Iterator[Command]:
        yield Command("find.curves", "Filter curves", self._focus_filter, Menu.CURVES, ("Ctrl+F",), "search")
        yield from plot_commands(self.shell)
        yield Command(
            "plot.pin",
            "Pin or unpin the plot",
            lambda: self.toggle_pin(self.card.plot) if self.card else None,
            Menu.CURVES,
            ("Ctrl+P",),
            "pin",
            lambda: active_board(self.shell) is self and self.card,
            subjects=(MenuTarget.CURVE,),
        )
        yield Command(
            "plot.join",
            "Plot tags together…",
            self._pick_tags,
            Menu.CURVES,
            icon="plus",
            enabled=lambda: self.workspace.runs,
            subjects=(MenuTarget.CURVE,),
        )
        yield from cursor_commands(self.shell)

    def build(self) -> None:
        self.build_board(extra=("plot.join",))

    def refresh(self) -> None:
        runs = self.workspace.shown
        self.show_sections(_sections(all_tags(runs), self.filter.text(), tuple(self.grid.pinned)), runs)
        self.explain_emptiness("The shown runs have logged no curves.")

    def reveal(self, plot: Plot) -> None:
        self.filter.clear()
        self.shell.show_panel(self.name)
        self.refresh()
        self.grid.point_at(plot)

    def pin_and_reveal(self, plot: Plot) -> None:
        if plot not in self.grid.pinned:
            self.toggle_pin(plot)
        self.reveal(plot)

    def state(self) -> dict[str, Any]:
        return super().state() | {"pinned": [vars(plot).copy() for plot in self.grid.pinned]}

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self.grid.pinned = [Plot(**plot | {"tags": tuple(plot["tags"])}) for plot in state.get("pinned", ())]

    def _focus_filter(self) -> None:
        self.shell.show_panel(self.name)
        self.filter.setFocus()
        self.filter.selectAll()

    def _pick_tags(self) -> None:
        start = self.used_card.plot if self.used_card else None
        show_dialog(TagPicker(self.shell, all_tags(self.workspace.shown), start, self.pin_and_reveal))
