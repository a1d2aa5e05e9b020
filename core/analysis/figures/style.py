"""What an author chooses about a figure. It is saved in settings and views."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct

from ...base.errors import InputError
from ..curves.style import NO_LIMITS, Limits

COLUMN_INCHES = 3.25
BUNDLED_FONTS = {"DejaVu Sans": "dejavusans", "STIXGeneral": "stix", "DejaVu Serif": "dejavuserif"}
"""They come with matplotlib, and so are on every machine. With the maths font that goes with each."""

HexColour = Annotated[str, Meta(pattern="^#[0-9a-fA-F]{6}$")]


class LegendPlace(StrEnum):
    ABOVE = "above"
    BELOW = "below"
    RIGHT = "right"
    UPPER_LEFT = "upper left"
    UPPER_RIGHT = "upper right"
    LOWER_LEFT = "lower left"
    LOWER_RIGHT = "lower right"
    NONE = "none"


class PaneStyle(Struct, frozen=True, omit_defaults=True):
    """What is None stays as the chart has it."""

    title: str | None = None
    x_label: str | None = None
    y_label: str | None = None
    x_limits: Limits = NO_LIMITS
    y_limits: Limits = NO_LIMITS


class FigureStyle(Struct, frozen=True, omit_defaults=True):
    width_inches: float = COLUMN_INCHES
    height_inches: float | None = None
    """None for as much as the chart needs."""
    font_points: Annotated[float, Meta(ge=5, le=24)] = 8
    title: str = ""
    labels: dict[str, str] = {}
    """What to call entries. This, `colours` and `order` go by the entries' own labels."""
    dashed: bool = False
    """For print in grey. Otherwise dashes come only once the colours are used up."""
    colours: dict[str, HexColour] = {}
    order: tuple[str, ...] = ()
    legend: LegendPlace = LegendPlace.ABOVE
    font: str = "DejaVu Sans"
    maths: bool = False
    """Whether $…$ is maths in the texts of this style. In a text from a log it never is."""
    counts: bool = True
    """Whether n= stands in the legend, and where runs end."""
    columns: Annotated[int, Meta(ge=0)] = 0
    """0 for as many as fit."""
    note: str | None = None
    panes: dict[str, PaneStyle] = {}
    """By `Pane.key`."""

    def __post_init__(self) -> None:
        if not all(1 <= inches <= 30 for inches in (self.width_inches, self.height_inches or 1)):
            raise InputError("a figure's width and height must be from 1 to 30 inches")

    def pane(self, key: str) -> PaneStyle:
        return self.panes.get(key, PaneStyle())

    def ordered(self, labels: list[str]) -> list[str]:
        """Those that have no place in `order` come last."""
        places = {label: place for place, label in enumerate(self.order)}
        return sorted(labels, key=lambda label: places.get(label, len(places)))


def overlaid(typed: Limits, own: Limits) -> Limits:
    """The typed ends, and the chart's own for the rest unless they would cross."""
    low, high = (own[side] if typed[side] is None else typed[side] for side in (0, 1))
    return typed if low is not None and high is not None and low >= high else (low, high)
