"""What a figure shows, as plain numbers. The window and the exported figure draw the same chart."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import numpy as np

from ..runs import Floats
from .bands import Aggregate
from .estimates import Estimate


class Form(Enum):
    LINES = auto()
    STAIRS = auto()
    INTERVALS = auto()
    """Each entry is one estimate on a row of its own."""


@dataclass(frozen=True, eq=False)
class Entry:
    label: str
    """Entries with one label have one colour, in whichever pane."""
    data: Aggregate

    @classmethod
    def of_line(cls, label: str, x: Floats, y: Floats) -> "Entry":
        no_band = np.full(len(x), np.nan)
        return cls(label, Aggregate(x, y, no_band, no_band, np.ones(len(x), np.int64)))

    @classmethod
    def of_estimate(cls, label: str, estimate: Estimate, n: int) -> "Entry":
        numbers = np.array([math.nan, estimate.value, *(estimate.interval or (math.nan, math.nan))])
        x, centre, low, high = numbers[:, None]
        return cls(label, Aggregate(x, centre, low, high, np.array([n])))


@dataclass(frozen=True, eq=False)
class Pane:
    title: str
    entries: tuple[Entry, ...]


@dataclass(frozen=True, eq=False)
class Chart:
    name: str
    form: Form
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

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(entry.label for pane in self.panes for entry in pane.entries))

    def rows(self) -> Iterator[list[Any]]:
        """The titles, then every plotted number. What is not drawn is None."""
        yield ["panel", "group", "x", "value", "low", "high", "n"]
        for pane in self.panes:
            for entry in pane.entries:
                data = entry.data
                columns = (column.tolist() for column in (data.x, data.centre, data.low, data.high, data.n))
                for numbers in zip(*columns, strict=True):
                    yield [pane.title, entry.label, *(None if math.isnan(each) else each for each in numbers)]
