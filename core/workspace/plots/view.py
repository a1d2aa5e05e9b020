"""How a grid's plots are drawn, and which part of them is in view."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from psygnal import Signal

from ...analysis.curves.axes import XAxis
from ...analysis.curves.ranges import Range
from ...analysis.curves.smoothing import Smoothing, SmoothingKind


@dataclass(frozen=True)
class PlotStyle:
    smoothing: Smoothing
    axis: XAxis = XAxis.STEP
    log_y: bool = False
    ignore_outliers: bool = False


class PlotView:
    """Plots whose x counts the same thing zoom together. Until one is zoomed, they follow their data."""

    changed = Signal()

    def __init__(self, smoothing: Smoothing) -> None:
        self.look = PlotStyle(smoothing)
        self.x_ranges: dict[str, Range] = {}
        """By what x counts."""
        self.y_ranges: dict[str, Range] = {}
        """By plot title."""

    @property
    def following(self) -> bool:
        return not (self.x_ranges or self.y_ranges)

    def change_look(self, **changes: Any) -> None:
        if "log_y" in changes:
            self.y_ranges.clear()
        self.look = replace(self.look, **changes)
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

    def state(self) -> dict[str, Any]:
        return vars(self.look) | {
            "smoothing": vars(self.look.smoothing).copy(),
            "x_ranges": dict(self.x_ranges),
            "y_ranges": dict(self.y_ranges),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        smoothing = vars(self.look.smoothing) | state.get("smoothing", {})
        self.look = PlotStyle(
            Smoothing(SmoothingKind(smoothing["kind"]), float(smoothing["amount"])),
            XAxis(state.get("axis", XAxis.STEP)),
            bool(state.get("log_y")),
            bool(state.get("ignore_outliers")),
        )
        self.x_ranges, self.y_ranges = (
            {key: (float(low), float(high)) for key, (low, high) in state.get(name, {}).items()}
            for name in ("x_ranges", "y_ranges")
        )
        self.changed.emit()
