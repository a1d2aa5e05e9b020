"""The part of the plane that shows some curves well."""

import math
from collections.abc import Iterable

import numpy as np

from .builder import Curve
from .downsampling import Line
from .style import Limits

Range = tuple[float, float]

OUTLIER_SHARE = 0.03
_SAMPLE = 2048
_LARGEST = 1e300


def x_range(curves: Iterable[Curve], marks: Iterable[float] = ()) -> Range:
    extents = [extent for curve in curves if (extent := curve.x_extent)] + [(x, x) for x in marks]
    if not extents:
        return 0.0, 1.0
    low, high = min(low for low, _ in extents), max(high for _, high in extents)
    return _padded(low, high, 0.02) if low < high else (low - 1, high + 1)


def log_x_range(curves: Iterable[Curve], marks: Iterable[float] = ()) -> Range:
    """Of what lies above 0."""
    ends = [x for x in marks if x > 0]
    for curve in curves:
        for x in curve.raw.x, curve.non_finite_x:
            if len(x) and x[-1] > 0:
                ends += [x[x.searchsorted(0, "right")], x[-1]]
    low, high = math.log10(min(ends, default=1)), math.log10(max(ends, default=10))
    return _powers(_padded(low, high, 0.02) if high - low > 1e-9 else _around_level(high, 0.5))


def limited(fitted: Range, limits: Limits, log: bool = False) -> Range:
    """`fitted` with the typed ends. With `log` it is in powers of ten, and limits of 0 or less do not count."""
    low, high = (math.log10(each) if log and each and each > 0 else None if log else each for each in limits)
    left, right = fitted[0] if low is None else low, fitted[1] if high is None else high
    if left < right:
        return left, right
    reach = max(fitted[1] - fitted[0], abs(left) * 1e-6, abs(right) * 1e-6)  # all data lies beyond the one limit
    return (right - reach, right) if low is None else (left, left + reach)


def limited_x(fitted: Range, limits: Limits, log: bool = False) -> Range:
    """The same for x, which is given as values on a log axis too."""
    return _powers(limited(_logs(fitted), limits, log)) if log else limited(fitted, limits)


def band_focus(x: Range, log: bool, is_limited: bool) -> Range | None:
    """The part of the view in which bands should be finer than over the whole."""
    if log:
        return x[0], min(x[1], max(x[1] / 20, x[0] * 20))
    return x if is_limited else None


def panned(view: Range, share: float, log: bool = False) -> Range:
    """By a share of its width."""
    low, high = _logs(view) if log else view
    moved = low + (high - low) * share, high + (high - low) * share
    return (_powers(moved) if max(map(abs, moved)) < 300 else view) if log else moved


def range_around(arrays: Iterable[np.ndarray], margin: float = 0.07) -> Range:
    values = np.concatenate([array[np.isfinite(array)] for array in arrays])
    low, high = (max(values.min(), -_LARGEST), min(values.max(), _LARGEST)) if len(values) else (0, 1)
    return _padded(low, high, margin) if high - low > abs(high) * 1e-14 else _around_level(high, abs(high) * 0.1 or 0.5)


def lines_of(curves: Iterable[Curve]) -> list[Line]:
    return [line for curve in curves for line in (curve.raw, *curve.superseded) if len(curve.raw)]


def y_range(lines: Iterable[Line], x: Range, log: bool = False, ignore_outliers: bool = False) -> Range:
    """Of the points within `x`. On a log axis, in powers of ten."""
    lowest, highest = math.inf, -math.inf
    for line in lines:
        left, right, low, high = line.bounds
        if right < x[0] or left > x[1] or (lowest <= low and high <= highest):
            continue
        start, stop = line.span(*x)
        if line.is_within(start, stop, lowest, highest):
            continue
        low, high = line.extent(start, stop)
        if ignore_outliers or (log and low <= 0):
            sample = line.y[start : stop : (stop - start) // _SAMPLE + 1]
            sample = np.sort(sample[sample > 0] if log else sample)
            if not len(sample):
                continue
            low = sample[0] if log and low <= 0 else low
            if ignore_outliers:
                low, high = _without_outliers(sample)
        lowest, highest = min(lowest, low), max(highest, high)
    if lowest > highest:
        return 0.0, 1.0
    low, high = max(lowest, -_LARGEST), min(highest, _LARGEST)
    if log:
        low, high = np.log10(low), np.log10(high)
    if high - low <= abs(high) * 1e-14:
        return _around_level(high, 0.5 if log or not high else abs(high) * 0.1)
    return _padded(low, high, 0.07)


def zoomed(view: Range, centre: float, factor: float, log: bool = False) -> Range:
    """Stops where floating point could no longer tell pixels apart."""
    edges, centre = (_logs(view), math.log10(centre)) if log else (view, centre)
    low, high = (centre + (edge - centre) * factor for edge in edges)
    low, high = _powers((low, high)) if log else (low, high)
    return (low, high) if max(abs(low), abs(high), 1e-200) * 1e-12 < high - low < _LARGEST else view


def _without_outliers(ordered: np.ndarray) -> Range:
    """An outlier lies further from the bulk than half of the bulk's own height."""
    cut = int(np.ceil(len(ordered) * OUTLIER_SHARE)) if len(ordered) > 4 else 0
    low, high = ordered[cut], ordered[-1 - cut]
    reach = high / 2 - low / 2
    inside = ordered[(ordered >= low - reach) & (ordered <= high + reach)]
    return inside[0], inside[-1]


def _logs(view: Range) -> Range:
    return math.log10(view[0]), math.log10(view[1])


def _powers(view: Range) -> Range:
    return 10.0 ** min(max(view[0], -307), 306), 10.0 ** min(max(view[1], -306), 307)


def _around_level(level: float, margin: float) -> Range:
    return float(level - margin), float(level + margin)


def _padded(low: float, high: float, share: float) -> Range:
    return float(low - (high - low) * share), float(high + (high - low) * share)
