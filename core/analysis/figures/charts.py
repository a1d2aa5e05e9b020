"""What a figure shows, as plain numbers. The window and the exported figure draw the same chart."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

import numpy as np

from ...runs import Floats
from ...runs.tags import natural_key
from ..curves.axes import UNIT_NAMES
from ..curves.builder import Curve
from ..curves.smoothing import Smoothing
from ..curves.style import NO_LIMITS, Limits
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
    points: tuple[Floats, Floats] | None = None
    """Their x and y, to be drawn as dots."""
    joined: bool = True
    """If not, `data` is just those points, and no line."""
    members: tuple[tuple[Floats, Floats], ...] = ()
    """The runs of a group that has too few for a band."""

    @classmethod
    def of_line(cls, label: str, x: Floats, y: Floats) -> "ChartEntry":
        no_band = np.full(len(x), np.nan)
        return cls(label, Aggregate(x, y, no_band, no_band, np.ones(len(x), np.int64)))

    @classmethod
    def of_estimate(cls, label: str, estimate: Estimate, n: int) -> "ChartEntry":
        numbers = np.array([math.nan, estimate.value, *(estimate.interval or (math.nan, math.nan))])
        x, centre, low, high = numbers[:, None]
        return cls(label, Aggregate(x, centre, low, high, np.array([n])))


@dataclass(frozen=True)
class PaneAxes:
    x_label: str
    y_label: str
    log_x: bool
    log_y: bool
    x_limits: Limits
    y_limits: Limits


@dataclass(frozen=True, eq=False)
class Pane:
    title: str
    entries: tuple[ChartEntry, ...]
    axes: PaneAxes | None = None
    """None for those of its chart."""
    name: str = ""
    """What tells it from the others, where its title does not."""

    @property
    def key(self) -> str:
        return self.name or self.title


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
    names: Mapping[str, str] = field(default_factory=dict)
    """By label, where a shorter one is shown."""

    def axes_of(self, pane: Pane) -> PaneAxes:
        limits = self.x_range or NO_LIMITS, self.y_range or NO_LIMITS
        return pane.axes or PaneAxes(self.x_label, self.y_label, False, self.log_y, *limits)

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
                data, name = entry.data, self.names.get(entry.label, entry.label)
                columns = (column.tolist() for column in (data.x, data.centre, data.low, data.high, data.n))
                for numbers in zip(*columns, strict=True):
                    yield [pane.key, name, *(None if math.isnan(each) else each for each in numbers)]
                if entry.points and entry.joined:
                    for point in zip(*(column.tolist() for column in entry.points), strict=True):
                        yield [pane.key, f"{name} (points)", *point, None, None, 1]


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


def curves_note(entries: Sequence[ChartEntry], centre: Centre, band: Band, *smoothings: Smoothing) -> str:
    groups = [entry.data for entry in entries]
    counts = [data.n.max() for data in groups]
    most = max(counts, default=0)
    lines = describe_band(centre, band) if most >= fewest_for(band) else CENTRE_TITLES[centre]
    parts = [lines, band_caveat(band, counts)] if most > 1 else ["One run a line" * any(e.joined for e in entries)]
    if any(np.isfinite(data.centre_by_support()[1]).any() for data in groups):
        parts.append("Faint where under half of the runs count")
    if any(entry.points for entry in entries):
        parts.append("Dots are logged values")
    if any(smoothing.smoother() for smoothing in smoothings):
        texts = [each.description if each.smoother() else "none" for each in smoothings]
        parts.append(f"Smoothed: {texts[0]}" if len(set(texts)) == 1 else f"Smoothed, by panel: {'; '.join(texts)}")
    return " ".join(f"{part}." for part in parts if part)


def steps_label(curves: Iterable[Curve]) -> str:
    names = {UNIT_NAMES[curve.unit] for curve in curves}
    return "Steps of mixed units" if len(names) > 1 else "".join(names).capitalize()
