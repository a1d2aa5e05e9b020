"""What a figure shows, as plain numbers. The window and the exported figure draw the same chart."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

import numpy as np

from ...runs import Floats
from ...runs.tags import natural_key
from ..curves.axes import UNIT_NAMES
from ..curves.builder import Curve
from ..curves.smoothing import Smoothing
from ..seeds.bands import Aggregate, Band, band_caveat, describe_band, fewest_for
from ..seeds.estimates import CENTRE_TITLES, Centre, Estimate


class ChartForm(Enum):
    LINES = auto()
    STAIRS = auto()
    INTERVALS = auto()
    """Each entry is one estimate on a row of its own."""
    STACKED = auto()
    """A pane's entries, which share their x, pile up from zero: positive values above it, negative ones below."""


@dataclass(frozen=True, eq=False)
class ChartEntry:
    label: str
    """Entries with one label have one colour, in whichever pane."""
    data: Aggregate

    @classmethod
    def of_line(cls, label: str, x: Floats, y: Floats) -> "ChartEntry":
        no_band = np.full(len(x), np.nan)
        return cls(label, Aggregate(x, y, no_band, no_band, np.ones(len(x), np.int64)))

    @classmethod
    def of_estimate(cls, label: str, estimate: Estimate, n: int) -> "ChartEntry":
        numbers = np.array([math.nan, estimate.value, *(estimate.interval or (math.nan, math.nan))])
        x, centre, low, high = numbers[:, None]
        return cls(label, Aggregate(x, centre, low, high, np.array([n])))


@dataclass(frozen=True, eq=False)
class Pane:
    title: str
    entries: tuple[ChartEntry, ...]


@dataclass(frozen=True, eq=False)
class Chart:
    name: str
    form: ChartForm
    panes: tuple[Pane, ...]
    x_label: str = ""
    y_label: str = ""
    note: str = ""
    """What the lines and bands are."""
    log_y: bool = False
    x_range: tuple[float, float] | None = None
    y_range: tuple[float, float] | None = None
    rule_at: float | None = None
    """An x worth marking, such as even odds."""
    colours: Mapping[str, str] = field(default_factory=dict)
    """By label, as "#rrggbb", where the window has shown them already."""
    total: str | None = None
    """The label of the entry that is a line over a stack."""
    log_x: bool = False

    @property
    def labels(self) -> list[str]:
        return sorted(dict.fromkeys(entry.label for pane in self.panes for entry in pane.entries), key=natural_key)

    def lines_of(self, pane: Pane) -> list[ChartEntry]:
        return [entry for entry in pane.entries if self.form is not ChartForm.STACKED or entry.label == self.total]

    def rows(self) -> Iterator[list[Any]]:
        """The titles, then every plotted number. What is not drawn is None."""
        yield ["panel", "group", "x", "value", "low", "high", "n"]
        for pane in self.panes:
            for entry in pane.entries:
                data = entry.data
                columns = (column.tolist() for column in (data.x, data.centre, data.low, data.high, data.n))
                for numbers in zip(*columns, strict=True):
                    yield [pane.title, entry.label, *(None if math.isnan(each) else each for each in numbers)]


@dataclass(frozen=True, eq=False)
class StackedArea:
    label: str
    x: Floats
    low: Floats
    high: Floats


def stacked_areas(chart: Chart, pane: Pane) -> list[StackedArea]:
    """An entry that changes its sign has an area on either side of zero. What is not known has no height."""
    entries = [entry for entry in pane.entries if chart.form is ChartForm.STACKED and entry.label != chart.total]
    areas = []
    for side in np.maximum, np.minimum:
        edge = np.zeros(len(entries[0].data.x) if entries else 0)
        for entry in entries:
            if (heights := side(np.nan_to_num(entry.data.centre, posinf=0, neginf=0), 0)).any():
                inner, edge = edge, edge + heights
                areas.append(StackedArea(entry.label, entry.data.x, np.minimum(inner, edge), np.maximum(inner, edge)))
    return areas


def curves_note(entries: Iterable[ChartEntry], centre: Centre, band: Band, smoothing: Smoothing) -> str:
    groups = [entry.data for entry in entries]
    counts = [data.n.max() for data in groups]
    most = max(counts, default=0)
    lines = describe_band(centre, band) if most >= fewest_for(band) else CENTRE_TITLES[centre]
    parts = [lines, band_caveat(band, counts)] if most > 1 else ["One run a line"]
    if any(np.isfinite(data.centre_by_support()[1]).any() for data in groups):
        parts.append("Faint where under half of the runs count")
    if smoothing.smoother():
        parts.append(f"Smoothed: {smoothing.description}")
    return " ".join(f"{part}." for part in parts if part)


def steps_label(curves: Iterable[Curve]) -> str:
    names = {UNIT_NAMES[curve.unit] for curve in curves}
    return "Steps of mixed units" if len(names) > 1 else "".join(names).capitalize()
