"""Moving a brush along a scale in steps, as keys do. Each step takes in or lets go of at least one run."""

import numpy as np

from ...runs import Floats

MOST_STEPS = 20
OVERHANG = 0.02
"""How far a brush may reach past either end of its scale."""

Brush = tuple[float, float]
"""The positions of the end that stays and of the end that moves."""


def stretched(brush: Brush | None, positions: Floats, direction: int) -> Brush | None:
    """A new one starts at the end of the scale that it moves away from. One that shrinks to nothing is gone."""
    stops = _stops(positions)[::direction]
    start, end = brush or (stops[0], stops[0])
    end = next((stop for stop in stops if (stop - end) * direction > 0), end)
    return None if start == end else (start, end)


def slid(brush: Brush, positions: Floats, direction: int) -> Brush:
    stops = _stops(positions)[::direction]
    start, end = (next((stop for stop in stops if (stop - edge) * direction > 0), None) for edge in brush)
    return brush if start is None or end is None or start == end else (start, end)


def _stops(positions: Floats) -> list[float]:
    """Halfway between neighbouring values, from the lowest up."""
    values = np.unique(positions[~np.isnan(positions)])
    stride = len(values) // MOST_STEPS + 1
    return [-OVERHANG, *((values[:-1] + values[1:]) / 2)[stride - 1 :: stride].tolist(), 1 + OVERHANG]
