"""How a grid's plots are drawn, and which part of them is in view."""

from dataclasses import replace
from enum import StrEnum
from typing import Any

from msgspec import Struct, field, structs
from psygnal import Signal

from ...analysis.curves.axes import AnyAxis, XAxis
from ...analysis.curves.plots import Split
from ...analysis.curves.ranges import Range
from ...analysis.curves.smoothing import Smoothing, SmoothingKind
from ...analysis.curves.style import NO_LIMITS, Limits, PlotOverrides, PlotStyle
from ...base.saved_state import Finite


class PlotSize(StrEnum):
    SMALL = "small"
    MEDIUM = "medium"
    LARGE = "large"
    HUGE = "huge"


class SmoothingState(Struct):
    """What is None stays as the grid has it."""

    kind: SmoothingKind | None = None
    amount: Finite | None = None


class PlotViewState(Struct):
    smoothing: SmoothingState = field(default_factory=SmoothingState)
    axis: AnyAxis = XAxis.STEP
    log_y: bool = False
    ignore_outliers: bool = False
    x_ranges: dict[str, tuple[Finite, Finite]] = {}
    y_ranges: dict[str, tuple[Finite, Finite]] = {}
    log_x: bool = False
    x_limits: Limits = NO_LIMITS
    y_limits: Limits = NO_LIMITS
    overrides: dict[str, PlotOverrides] = {}
    size: PlotSize = PlotSize.MEDIUM
    split: Split = Split.RETURNS


class PlotView:
    """Plots whose x counts the same thing zoom together. Until one is zoomed, they follow their data."""

    changed = Signal()

    def __init__(self, smoothing: Smoothing) -> None:
        self.style = PlotStyle(smoothing)
        """The setting for all plots."""
        self.overrides: dict[str, PlotOverrides] = {}
        """By plot title."""
        self.size, self.split = PlotSize.MEDIUM, Split.RETURNS
        self.x_ranges: dict[str, Range] = {}
        """By what x counts."""
        self.y_ranges: dict[str, Range] = {}
        """By plot title."""

    @property
    def following(self) -> bool:
        return not (self.x_ranges or self.y_ranges)

    def style_of(self, title: str | None) -> PlotStyle:
        own = None if title is None else self.overrides.get(title)
        return own.applied_to(self.style) if own else self.style

    def change_style(self, title: str | None = None, /, **changes: Any) -> None:
        """Of the plot with that title, or of all. A plot that is set as all are follows them again."""
        styles = {each: self.style_of(each) for each in (title, *self.overrides, *self.y_ranges)}
        if title is None:
            self.style = replace(self.style, **changes)
        else:
            self._override(
                title, **{key: None if it == getattr(self.style, key) else it for key, it in changes.items()}
            )
        for each, before in styles.items():
            if (now := self.style_of(each)).axis != before.axis and "x_limits" not in changes:
                if each is None:
                    self.style = replace(self.style, x_limits=NO_LIMITS)
                else:
                    self._override(each, x_limits=None)
            if each is not None and (now.log_y, now.y_limits) != (before.log_y, before.y_limits):
                self.y_ranges.pop(each, None)
        if self.style_of(title).x_limits not in (NO_LIMITS, styles[title].x_limits):
            self.x_ranges.clear()
        self.changed.emit()

    def reset_style(self, title: str) -> None:
        """Gives that plot the settings for all."""
        self.change_style(title, **vars(self.style))

    def arrange(self, size: PlotSize | None = None, split: Split | None = None) -> None:
        self.size, self.split = size or self.size, split or self.split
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
            smoothing,
            **_plain_fields(style),
            x_ranges=dict(self.x_ranges),
            y_ranges=dict(self.y_ranges),
            overrides=dict(self.overrides),
            size=self.size,
            split=self.split,
        )

    def restore(self, state: PlotViewState) -> None:
        saved, own = state.smoothing, self.style.smoothing
        smoothing = Smoothing(saved.kind or own.kind, own.amount if saved.amount is None else saved.amount)
        self.style = PlotStyle(smoothing, **_plain_fields(state))
        self.x_ranges, self.y_ranges, self.overrides = state.x_ranges, state.y_ranges, state.overrides
        self.arrange(state.size, state.split)

    def _override(self, title: str, **changes: Any) -> None:
        own = structs.replace(self.overrides.get(title, PlotOverrides()), **changes)
        # A new dict, so that whoever holds the old one sees a difference.
        self.overrides = {key: it for key, it in (self.overrides | {title: own}).items() if it != PlotOverrides()}


def _plain_fields(holder: PlotStyle | PlotViewState) -> dict[str, Any]:
    """Those that both types have alike."""
    return {name: getattr(holder, name) for name in PlotOverrides.__struct_fields__ if name != "smoothing"}
