"""Where the values of an hparam or a metric stand along an axis."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np

from ...base.numbers import number_text, tick_texts
from ...runs import Floats, Ints
from .table import MISSING, READABLE_DIGITS, as_number, value_order, value_text

MOST_CATEGORIES = 12
"""With more values than this, the numbers in a column get a numeric axis even beside text."""
MOST_OWN_TICKS = 6
"""A grid's few values label their own axis."""


class ScaleKind(StrEnum):
    LINEAR = "linear"
    LOG = "log"
    CATEGORICAL = "categorical"


@dataclass(frozen=True, eq=False)
class Scale:
    title: str
    kind: ScaleKind
    values: Sequence[Any]
    positions: Floats
    """From 0 to 1 for each run, and NaN where it has no value that this kind of axis can show."""
    ticks: Sequence[tuple[float, str]]
    kinds: tuple[ScaleKind, ...]
    """Those that suit the values."""

    def text_of(self, row: int) -> str:
        value = self.values[row]
        return (
            "missing"
            if value is MISSING
            else number_text(value)
            if isinstance(value, float)
            else value_text(value, READABLE_DIGITS)
        )


def finite_numbers(values: Sequence[object]) -> Floats:
    """NaN for whatever is not one. True and False are no numbers here."""
    if set(map(type, values)) != {float}:
        known = {value: as_number(value) for value in set(values)}
        values = [None if isinstance(value, bool) else known[value] for value in values]
    numbers = np.array(values, np.float64)
    return np.where(np.abs(numbers) < 1e300, numbers, np.nan)


def is_numeric(values: Sequence[object], numbers: Floats) -> bool:
    """Whether numbers are all there is, or too many to list while most of what there is."""
    kinds = Counter(map(type, values))
    given = len(values) - kinds[type(MISSING)]
    words = given - kinds[int] - kinds[float]
    distinct = len(np.unique(numbers[~np.isnan(numbers)]))
    return distinct > 0 and (not words or (distinct > MOST_CATEGORIES and words < given / 2))


def scale_of(title: str, values: Sequence[object], wanted: ScaleKind | None = None) -> Scale:
    """Of the wanted kind if that suits the values, and otherwise of the kind that spreads them best."""
    numbers = finite_numbers(values)
    distinct = np.unique(numbers[~np.isnan(numbers)])
    numeric = [ScaleKind.LINEAR] * (len(distinct) > 0) + [ScaleKind.LOG] * bool(len(distinct) and distinct[0] > 0)
    kinds = (*numeric, ScaleKind.CATEGORICAL)
    if wanted is not None and wanted in kinds:
        kind = wanted
    elif is_numeric(values, numbers):
        kind = ScaleKind.LOG if _spans_magnitudes(distinct) else ScaleKind.LINEAR
    else:
        kind = ScaleKind.CATEGORICAL
    placed = _categories(values) if kind is ScaleKind.CATEGORICAL else _numbers(numbers, distinct, kind)
    return Scale(title, kind, values, *placed, kinds)


def _spans_magnitudes(distinct: Floats) -> bool:
    low, middle, high = distinct[0], np.median(distinct), distinct[-1]
    return bool(low > 0 and high / 8 >= low and middle - low < 0.3 * (high - low))


def categories_of(values: Sequence[object]) -> tuple[list[Any], Ints]:
    """The distinct values as they first occur, and each value's number among them. True is not 1 here."""
    numbers: dict[tuple[Any, bool], int] = {}
    codes = [numbers.setdefault((value, isinstance(value, bool)), len(numbers)) for value in values]
    return [value for value, _ in numbers], np.array(codes, np.int64)


def _categories(values: Sequence[object]) -> tuple[Floats, list[tuple[float, str]]]:
    names, codes = categories_of(values)
    order = sorted(
        (code for code, name in enumerate(names) if name is not MISSING), key=lambda code: value_order(names[code])
    )
    places = np.full(len(names), np.nan)
    places[order] = np.arange(len(order)) / (len(order) - 1) if len(order) > 1 else 0.5
    return places[codes], [(float(places[code]), value_text(names[code], READABLE_DIGITS)) for code in order]


def _numbers(numbers: Floats, distinct: Floats, kind: ScaleKind) -> tuple[Floats, list[tuple[float, str]]]:
    warp = np.log10 if kind is ScaleKind.LOG else np.positive
    low, high = warp(distinct[[0, -1]])

    def place(values: Floats) -> Floats:
        return (warp(values) - low) / (high - low) if high > low else values * 0 + 0.5

    marks, texts = distinct[[0, -1]], None
    if len(distinct) <= MOST_OWN_TICKS:
        marks = distinct
    elif kind is ScaleKind.LOG and high - low >= 1:
        powers = np.arange(
            max(math.floor(low), -307), math.ceil(high) + 1, math.ceil((high - low) / 8), dtype=np.float64
        )
        marks = np.outer(10**powers, [1, 3] if high - low < 3.5 else [1]).ravel()
    elif (span := distinct[-1] - distinct[0]) > max(1e-9 * np.abs(distinct).max(), 1e-290):
        power = 10.0 ** math.floor(math.log10(span / 6))
        spacing = next(step * power for step in (1, 2, 5, 10) if step * power >= span / 6.01)
        marks = np.arange(math.ceil(distinct[0] / spacing), math.floor(distinct[-1] / spacing) + 1) * spacing
        texts = tick_texts(marks.tolist(), spacing)
    ticks = zip(place(marks).tolist(), texts or [number_text(mark, 4) for mark in marks.tolist()], strict=True)
    return place(numbers), [(position, text) for position, text in ticks if -1e-9 <= position <= 1 + 1e-9]


def brushed(brushes: Sequence[tuple[Floats, float, float]], count: int) -> np.ndarray:
    """Which of the runs lie within every brush: positions, and the two ends of a span of them."""
    inside = np.ones(count, bool)
    for positions, start, end in brushes:
        inside &= (positions >= min(start, end)) & (positions <= max(start, end))
    return inside


def sidesteps(positions: Floats) -> Floats:
    """From -0.5 to 0.5: how far each run steps aside from others at its position, so that none hides another."""
    _, groups, sizes = np.unique(positions, return_inverse=True, return_counts=True)
    order = np.argsort(groups, kind="stable")
    places = np.empty(len(order))
    places[order] = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[groups[order]]
    return (places + 0.5) / sizes[groups] - 0.5


def medians(across: Floats, up: Floats) -> list[tuple[float, float]]:
    """Of `up`, at each position that three or more runs share."""
    known = ~np.isnan(across + up)
    positions, sizes = np.unique(across[known], return_counts=True)
    return [(at, float(np.median(up[known & (across == at)]))) for at in positions[sizes >= 3].tolist()]
