"""Smoothing that looks only backwards, so that new points never change what was drawn."""

from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import Protocol, cast

import numpy as np

from ...base.saved_state import Finite
from ...runs import Floats

_ROW = 64


class SmoothingKind(StrEnum):
    EMA = "ema"
    ROLLING = "rolling"


class Smoother(Protocol):
    def feed(self, values: Floats) -> Floats:
        """Smooths the next finite values."""
        ...


@dataclass(frozen=True)
class Smoothing:
    kind: SmoothingKind = SmoothingKind.EMA
    amount: Finite = 0.0
    """The weight of the past, from 0 to below 1, or the number of points in the window."""

    @property
    def description(self) -> str:
        return f"EMA {self.amount:g}" if self.kind is SmoothingKind.EMA else f"mean of {self.amount:g} points"

    def smoother(self) -> Smoother | None:
        """None where it would change nothing."""
        if self.kind is SmoothingKind.EMA:
            return DebiasedEma(self.amount) if self.amount > 0 else None
        return RollingMean(int(self.amount)) if self.amount >= 2 else None

    def apply(self, values: Floats) -> Floats:
        """Values that are not finite stay as they are, and do not count."""
        smoothed, finite = values.copy(), np.isfinite(values)
        if smoother := self.smoother():
            smoothed[finite] = smoother.feed(values[finite])
        return smoothed


class DebiasedEma:
    """The mean of all points so far, each weighing `weight` times as much as the next."""

    def __init__(self, weight: float) -> None:
        self._weight = weight
        self._count = 0
        self._level = 0.0

    def feed(self, values: Floats) -> Floats:
        if not len(values):
            return values
        inflow = values * (1 - self._weight)
        inflow[0] += self._weight * self._level
        levels = _decaying_sums(inflow, self._weight)
        counts = np.arange(self._count + 1, self._count + len(values) + 1)
        self._level, self._count = levels[-1], counts[-1]
        return cast(Floats, levels / -np.expm1(counts * np.log(self._weight)))


class RollingMean:
    """The mean of the last `window` points, or of all while there are fewer."""

    def __init__(self, window: int) -> None:
        self._window = window
        self._recent = np.empty(0)

    def feed(self, values: Floats) -> Floats:
        window, known = self._window, len(self._recent)
        every = np.concatenate([self._recent, values])
        self._recent = every[-(window - 1) :].copy()
        # A window is the end of one row and the start of the next. One running sum over everything would let a
        # single huge value wipe out the precision of all that follows.
        rows = np.pad(every / window, (0, -len(every) % window)).reshape(-1, window)
        sums = np.cumsum(rows, axis=1)
        sums[1:, :-1] += np.cumsum(rows[:-1, :0:-1], axis=1)[:, ::-1]
        counts = np.minimum(np.arange(known + 1, len(every) + 1), window)
        return cast(Floats, sums.ravel()[known : len(every)] * (window / counts))


def _decaying_sums(inflow: Floats, weight: float) -> Floats:
    """y[i] = weight * y[i - 1] + inflow[i], a row at a time. SciPy's filter does this but takes a second to import."""
    rows = np.zeros((-(-len(inflow) // _ROW), _ROW))
    rows.ravel()[: len(inflow)] = inflow
    decay = _decay_along_a_row(weight)
    rows = rows @ decay
    if len(rows) > 1:
        carried = weight * decay[0]
        rows[1:] += _decaying_sums(rows[:-1, -1], carried[-1])[:, None] * carried
    return rows.ravel()[: len(inflow)]


@lru_cache(maxsize=16)
def _decay_along_a_row(weight: float) -> Floats:
    """What is left at place j of a unit that came in at place i. It costs more than smoothing a short line."""
    return np.triu(weight ** abs(np.arange(_ROW) - np.arange(_ROW)[:, None]))
