"""Hparams across runs, whichever way their formats stored them."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from typing import Any

import numpy as np

from ...base.progress import Progress
from ...formats.configs.parsing import literal_or_text
from ...runs import Run
from ...runs.tags import natural_key
from .metrics import Metric

_WORDS = {"true": True, "false": False, "null": None}
READABLE_DIGITS = 6
_LARGEST_EXACT = 2**53


class _Missing(Enum):
    MISSING = "missing"


MISSING = _Missing.MISSING
"""The value of a key that a run lacks. None is a value like any other."""


def plain_value(value: object) -> Any:
    """Hashable, and one for one setting: 64, 64.0 and "64"; [64, 64] and "[64, 64]"; 0.1 and its nearest float32."""
    if isinstance(value, str | float):
        return _plain_scalar(value)
    if value is None or value is MISSING or isinstance(value, int):
        return value
    if isinstance(value, list | tuple):
        return tuple(map(plain_value, value))
    return plain_value(value.tolist()) if hasattr(value, "tolist") else str(value)


@lru_cache(maxsize=1 << 14, typed=True)
def _plain_scalar(value: str | float) -> Hashable:
    if isinstance(value, str):
        literal = _WORDS[value] if value in _WORDS else literal_or_text(value)
        return value if isinstance(literal, str) else plain_value(literal)
    if math.isnan(value):
        return math.nan  # This one object, which sets and tuples take as equal to itself.
    if not abs(value) < _LARGEST_EXACT:
        return float(value)
    if value.is_integer():
        return int(value)
    narrow = np.float32(value)
    return float(str(narrow)) if float(narrow) == value else float(value)


def as_number(value: object) -> float | None:
    """Of a plain value. A whole number too large for a float is a label."""
    return float(value) if isinstance(value, float) or (isinstance(value, int) and abs(value) < 1e308) else None


def value_text(value: object, digits: int | None = None) -> str:
    """Of a plain value. It is exact, unless it is for people to read and so given `digits`."""
    if isinstance(value, tuple):
        return f"[{', '.join(value_text(each, digits) for each in value)}]"
    if digits and isinstance(value, float):
        rounded = float(f"{value:.{digits}g}")
        # A gamma of 0.9999999 is not 1.
        return value_text(value, 12) if rounded.is_integer() and digits < 12 else f"{value:.{digits}g}"
    return "" if value is MISSING else str(value)


def texts_of_pair(first: object, second: object) -> tuple[str, str]:
    """Two plain values, rounded no further than shows that they differ."""
    tries = ((value_text(first, digits), value_text(second, digits)) for digits in (READABLE_DIGITS, 12))
    return next(
        (pair for pair in tries if pair[0] != pair[1] or first == second), (value_text(first), value_text(second))
    )


def value_order(value: object) -> tuple[Any, ...]:
    """Numbers first, as numbers, and then the rest by their text."""
    number = as_number(value)
    return (1, natural_key(value_text(value))) if number is None or math.isnan(number) else (0, number)


@dataclass(frozen=True, eq=False)
class HparamTable:
    """Columns of plain values, with a row for each run."""

    runs: Sequence[Run]
    hparams: Mapping[str, Sequence[Any]]
    """In the order of their keys."""
    differing: frozenset[str]
    """A key that some runs lack differs. Runs without any hparams do not count."""
    metrics: Mapping[Metric, Sequence[Any]]


class HparamTableBuilder:
    """Remembers its work, so that runs which only grew cost little. For one thread at a time."""

    def __init__(self) -> None:
        self._configs: dict[str, tuple[Mapping[str, Any], dict[str, Hashable]]] = {}
        self._rows: list[dict[str, Hashable]] = []
        self._hparam_table = HparamTable((), {}, frozenset(), {})

    def build(
        self, runs: Sequence[Run], metrics: Sequence[Metric] = (), progress: Progress | None = None
    ) -> HparamTable:
        progress = progress or Progress()
        rows = [self._config(run) for run in progress.over(runs)]
        columns, differing = self._hparam_table.hparams, self._hparam_table.differing
        if list(map(id, rows)) != list(map(id, self._rows)):
            keys = sorted(set().union(*rows), key=lambda key: (natural_key(key), key))
            columns = {key: [row.get(key, MISSING) for row in rows] for key in progress.over(keys)}
            empty = sum(not row for row in rows)
            differing = frozenset(key for key in progress.over(keys) if _differs(columns[key], empty))
        numbers = {metric: [metric.of(run) for run in progress.over(runs)] for metric in metrics}
        scores = {metric: [MISSING if n is None else n for n in column] for metric, column in numbers.items()}
        self._rows, self._hparam_table = rows, HparamTable(runs, columns, differing, scores)
        return self._hparam_table

    def _config(self, run: Run) -> dict[str, Hashable]:
        known = self._configs.get(run.id)
        if not (known and known[0] is run.hparams):
            plain = {key: plain_value(value) for key, value in run.hparams.items()}
            known = self._configs[run.id] = run.hparams, known[1] if known and known[1] == plain else plain
        return known[1]


def _differs(column: list[Any], empty_rows: int) -> bool:
    return column.count(MISSING) > empty_rows or len({*column} - {MISSING}) > 1


@dataclass(frozen=True)
class Difference:
    """An hparam or a package, with its value in each of two runs."""

    key: str
    """The name of the hparam or the package."""
    first: Any
    """Its value or version in the first run."""
    second: Any
    """Its value or version in the second run."""

    @property
    def differs(self) -> bool:
        """Whether the two are unequal."""
        return len({self.first, self.second}) > 1


def config_diff(first: Run, second: Run) -> list[Difference]:
    """Every key of either run."""
    return [Difference(key, *values) for key, values in HparamTableBuilder().build([first, second]).hparams.items()]
