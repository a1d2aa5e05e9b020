"""How a plot of curves is drawn: the same on the screen and in a figure."""

import math
import re
from dataclasses import dataclass, replace
from datetime import datetime

from msgspec import Struct
from msgspec.structs import asdict

from ...base.errors import InputError
from ...base.saved_state import Finite
from .axes import AnyAxis, XAxis
from .smoothing import Smoothing

Limits = tuple[Finite | None, Finite | None]
"""Typed ends of an axis, as values. An end that is None follows the data."""
NO_LIMITS: Limits = None, None

_COUNT_UNITS = {"": 1, "k": 1e3, "K": 1e3, "M": 1e6, "B": 1e9, "G": 1e9}
_TIME_UNITS = {"": 1, "s": 1, "min": 60, "h": 3600, "d": 86_400}
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")


@dataclass(frozen=True)
class PlotStyle:
    smoothing: Smoothing
    axis: AnyAxis = XAxis.STEP
    log_y: bool = False
    ignore_outliers: bool = False
    log_x: bool = False
    x_limits: Limits = NO_LIMITS
    y_limits: Limits = NO_LIMITS

    @property
    def has_log_x(self) -> bool:
        """Dates have no zero, and so no logarithm."""
        return self.log_x and self.axis is not XAxis.WALL_TIME


class PlotOverrides(Struct, frozen=True, omit_defaults=True):
    """What one plot has of its own. For what is None, it has the setting for all."""

    smoothing: Smoothing | None = None
    axis: AnyAxis | None = None
    log_y: bool | None = None
    ignore_outliers: bool | None = None
    log_x: bool | None = None
    x_limits: Limits | None = None
    y_limits: Limits | None = None

    def applied_to(self, common: PlotStyle) -> PlotStyle:
        if self.axis not in (None, common.axis):  # limits that were typed for another quantity
            common = replace(common, x_limits=NO_LIMITS)
        return replace(common, **{name: value for name, value in asdict(self).items() if value is not None})


def parse_limits(low: str, high: str, axis: AnyAxis | None, log: bool) -> Limits:
    """As typed for `axis`, or with None for the y axis. An empty text is no limit."""
    limits = first, last = _parse_limit(low.strip(), axis), _parse_limit(high.strip(), axis)
    if first is not None and last is not None and not max(abs(first), abs(last), 1e-200) * 1e-12 < last - first:
        raise InputError("The second limit must be above the first")
    if log and any(limit is not None and limit <= 0 for limit in limits):
        raise InputError("The limits of a log axis must be above 0")
    return limits


def limit_text(limit: float | None, axis: AnyAxis | None) -> str:
    if limit is None:
        return ""
    if axis is XAxis.WALL_TIME and 0 <= limit < 3e10:
        return datetime.fromtimestamp(limit).isoformat(" ", "seconds")
    return f"{limit:,.15g}"


def _parse_limit(text: str, axis: AnyAxis | None) -> float | None:
    if not text:
        return None
    try:
        if axis is XAxis.WALL_TIME:
            return datetime.fromisoformat(text).timestamp()
        units = _TIME_UNITS if axis is XAxis.ELAPSED else _COUNT_UNITS
        unit = max(filter(text.endswith, units), key=len)
        number = text.removesuffix(unit).strip().replace("−", "-")
        value = float(number.replace(",", "") if _THOUSANDS.fullmatch(number) else number) * units[unit]
    except (ValueError, OverflowError, OSError):
        value = math.nan
    if not abs(value) < 1e300:
        examples: dict[object, str] = {XAxis.WALL_TIME: "2025-03-31 14:00", XAxis.ELAPSED: "45 s, 90 min or 2 h"}
        raise InputError(f"Cannot read “{text}”. Write it as {examples.get(axis, '-0.5, 3e-4, 250k or 1.5M')}")
    return value
