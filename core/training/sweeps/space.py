"""The values that a swept setting takes, as people type them."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from random import Random
from typing import Any

from ...base.errors import InputError

RANGE_FORMS = "uniform(LOW,HIGH), loguniform(LOW,HIGH) or choice(A,B,…)"

_CALL = re.compile(r"\s*(uniform|log[-_ ]?uniform|choice)\s*\((.*)\)\s*", re.IGNORECASE | re.DOTALL)
_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|.', re.DOTALL)


def split_values(text: str) -> list[str]:
    """At commas, except within brackets or quotes: "[64,64],[128]" is two values."""
    values, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token in "([{") - (token in ")]}")
        if token == "," and not depth:
            values.append("")
        else:
            values[-1] += token
    return [value.strip() for value in values if value.strip()]


def listed_values(key: str, given: object) -> list[Any]:
    if isinstance(given, str) and _CALL.fullmatch(given):
        raise InputError(f"{key}={given} is a range for random search, not a list of values")
    several = split_values(given) if isinstance(given, str) else given
    values = list(several) if isinstance(several, Iterable) else [several]
    if not values:
        raise InputError(f"{key} needs at least one value, as in {key}=A,B")
    return values


@dataclass(frozen=True)
class ValueList:
    values: list[Any]

    def draw(self, random: Random, whole: bool) -> Any:
        return self.values[int(random.random() * len(self.values))]


@dataclass(frozen=True)
class ValueRange:
    low: float
    high: float
    logarithmic: bool

    @property
    def values(self) -> list[float]:
        """If the setting allows these, it allows all."""
        return [self.low, self.high]

    def draw(self, random: Random, whole: bool) -> float:
        """Rounded to a thousandth or so of its scale, so that it reads well in names and legends."""
        low, high, share = self.low, self.high + whole, random.random()
        value = low * (high / low) ** share if self.logarithmic else low + (high - low) * share
        if whole:
            return min(int(value // 1), int(self.high))
        scale = min(high - low, value) if self.logarithmic else high - low
        return min(max(round(value, 3 - math.floor(math.log10(scale))), low), high)


def read_range(key: str, given: object) -> ValueList | ValueRange:
    """A list is a choice."""
    if not isinstance(given, str):
        return ValueList(listed_values(key, given))
    if not (call := _CALL.fullmatch(given)):
        raise InputError(f"the range of {key} must be {RANGE_FORMS}, not {given!r}")
    kind = call[1].lower()
    if kind == "choice":
        return ValueList(listed_values(key, call[2]))
    try:
        low, high = map(float, split_values(call[2]))
    except ValueError:
        raise InputError(f"the range of {key} needs two numbers, LOW and HIGH, not {call[2]!r}") from None
    if not (low < high and math.isfinite(high - low)):
        raise InputError(f"the range of {key} must go from a lower number to a higher one, not {low:g} to {high:g}")
    if kind != "uniform" and low <= 0:
        raise InputError(f"the log-uniform range of {key} must begin above 0, not at {low:g}")
    return ValueRange(low, high, logarithmic=kind != "uniform")
