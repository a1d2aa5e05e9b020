"""The part of the plane that shows some curves well."""

from collections.abc import Iterable

import numpy as np

from .builder import Curve
from .downsampling import Line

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


def range_around(arrays: Iterable[np.ndarray], margin: float = 0.07) -> Range:
    values = np.concatenate([array[np.isfinite(array)] for array in arrays])
    low, high = (max(values.min(), -_LARGEST), min(values.max(), _LARGEST)) if len(values) else (0, 1)
    return _padded(low, high, margin) if high - low > abs(high) * 1e-14 else _around_level(high, abs(high) * 0.1 or 0.5)


def lines_of(curves: Iterable[Curve]) -> list[Line]:
    return [line for curve in curves for line in (curve.raw, *curve.superseded) if len(curve.raw)]


def y_range(lines: Iterable[Line], x: Range, log: bool = False, ignore_outliers: bool = False) -> Range:
    """Of the points within `x`. On a log axis, in powers of ten."""
    lows, highs = [], []
    for line in lines:
        if line.x[-1] < x[0] or line.x[0] > x[1]:
            continue
        start, stop = line.span(*x)
        low, high = line.extent(start, stop)
        if ignore_outliers or (log and low <= 0):
            sample = line.y[start : stop : (stop - start) // _SAMPLE + 1]
            sample = np.sort(sample[sample > 0] if log else sample)
            if not len(sample):
                continue
            low = sample[0] if log and low <= 0 else low
            if ignore_outliers:
                low, high = _without_outliers(sample)
        lows.append(low)
        highs.append(high)
    if not lows:
        return 0.0, 1.0
    low, high = max(min(lows), -_LARGEST), min(max(highs), _LARGEST)
    if log:
        low, high = np.log10(low), np.log10(high)
    if high - low <= abs(high) * 1e-14:
        return _around_level(high, 0.5 if log or not high else abs(high) * 0.1)
    return _padded(low, high, 0.07)


def zoomed(view: Range, centre: float, factor: float) -> Range:
    """Stops where floating point could no longer tell pixels apart."""
    low, high = (centre + (edge - centre) * factor for edge in view)
    return (low, high) if max(abs(low), abs(high), 1e-200) * 1e-12 < high - low < _LARGEST else view


def _without_outliers(ordered: np.ndarray) -> Range:
    """An outlier lies further from the bulk than half of the bulk's own height."""
    cut = int(np.ceil(len(ordered) * OUTLIER_SHARE)) if len(ordered) > 4 else 0
    low, high = ordered[cut], ordered[-1 - cut]
    reach = high / 2 - low / 2
    inside = ordered[(ordered >= low - reach) & (ordered <= high + reach)]
    return inside[0], inside[-1]


def _around_level(level: float, margin: float) -> Range:
    return float(level - margin), float(level + margin)


def _padded(low: float, high: float, share: float) -> Range:
    return float(low - (high - low) * share), float(high + (high - low) * share)
