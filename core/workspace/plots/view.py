"""How a grid's plots are drawn, and which part of them is in view."""

from dataclasses import dataclass, replace
from typing import Any

from msgspec import Struct, field
from psygnal import Signal

from ...analysis.curves.axes import XAxis
from ...analysis.curves.ranges import Range
from ...analysis.curves.smoothing import Smoothing, SmoothingKind
from ...base.saved_state import Finite


@dataclass(frozen=True)
class PlotStyle:
    smoothing: Smoothing
    axis: XAxis = XAxis.STEP
    log_y: bool = False
    ignore_outliers: bool = False


class SmoothingState(Struct):
    """What is None stays as the grid has it."""

    kind: SmoothingKind | None = None
    amount: Finite | None = None


class PlotViewState(Struct):
    smoothing: SmoothingState = field(default_factory=SmoothingState)
    axis: XAxis = XAxis.STEP
    log_y: bool = False
    ignore_outliers: bool = False
    x_ranges: dict[str, tuple[Finite, Finite]] = {}
    y_ranges: dict[str, tuple[Finite, Finite]] = {}


class PlotView:
    """Plots whose x counts the same thing zoom together. Until one is zoomed, they follow their data."""

    changed = Signal()

    def __init__(self, smoothing: Smoothing) -> None:
        self.style = PlotStyle(smoothing)
        self.x_ranges: dict[str, Range] = {}
        """By what x counts."""
        self.y_ranges: dict[str, Range] = {}
        """By plot title."""

    @property
    def following(self) -> bool:
        return not (self.x_ranges or self.y_ranges)

    def change_style(self, **changes: Any) -> None:
        if "log_y" in changes:
            self.y_ranges.clear()
        self.style = replace(self.style, **changes)
        self.changed.emit()

    def zoom(self, link: str, x: Range, title: str = "", y: Range | None = None) -> None:
        self.x_ranges[link] = x
        if y:
            self.y_ranges[title] = y
        self.changed.emit()

    def follow(self) -> None:
        self.x_ranges.clear()
        self.y_ranges.clear()
        self.changed.emit()

    def state(self) -> PlotViewState:
        style = self.style
        smoothing = SmoothingState(style.smoothing.kind, float(style.smoothing.amount))
        return PlotViewState(
            smoothing, style.axis, style.log_y, style.ignore_outliers, dict(self.x_ranges), dict(self.y_ranges)
        )

    def restore(self, state: PlotViewState) -> None:
        saved, own = state.smoothing, self.style.smoothing
        smoothing = Smoothing(saved.kind or own.kind, own.amount if saved.amount is None else saved.amount)
        self.style = PlotStyle(smoothing, state.axis, state.log_y, state.ignore_outliers)
        self.x_ranges, self.y_ranges = state.x_ranges, state.y_ranges
        self.changed.emit()
