"""A `.float` file: rows of a big-endian step and value, with nothing between them to find one's place by."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...runs import Floats, Ints

_ROW = np.dtype([("step", ">i8"), ("value", ">f8")])
_LARGEST_STEP = 2**48


class FloatRows(NamedTuple):
    steps: Ints
    values: Floats
    damaged_row: int | None
    """The first, from 1. A last row that is cut short is not damaged."""


def float_rows(data: bytes) -> FloatRows:
    count, extra = divmod(len(data), _ROW.itemsize)
    rows, damaged = np.frombuffer(data, _ROW, count), []
    if extra and count:
        # A writer that was killed within a row, and then resumed, has shifted all rows after it.
        shifted = np.frombuffer(data, _ROW, count, extra)
        if (torn := _torn_row(rows["step"], shifted["step"])) < count:
            rows, damaged = np.concatenate([rows[:torn], shifted[torn:]]), [torn]
    steps, values = rows["step"].astype(np.int64), rows["value"].astype(np.float64)
    valid = (steps >= 0) & (steps < _LARGEST_STEP)
    # A crash can leave zeros in place of what was not yet on disk.
    valid &= (steps != 0) | (values != 0) | (np.maximum.accumulate(steps) <= 0)
    damaged += np.flatnonzero(~valid)[:1].tolist()
    return FloatRows(steps[valid], values[valid], min(damaged) + 1 if damaged else None)


def _torn_row(aligned: NDArray[np.int64], shifted: NDArray[np.int64]) -> int:
    """Where to change from one reading to the other so that the steps jump least. The length, to keep the first."""
    before, after = (np.log1p(np.abs(steps.astype(np.float64))) for steps in (aligned, shifted))
    # The first row is taken to be whole.
    jumps_before = np.append(0, np.cumsum(np.abs(np.diff(before))))
    jumps_after = np.append(np.cumsum(np.abs(np.diff(after[1:]))[::-1])[::-1], 0)[: len(before) - 1]
    costs = jumps_before[:-1] + np.abs(after[1:] - before[:-1]) + jumps_after
    is_torn = len(costs) and costs.min() + np.log(2) < jumps_before[-1]
    return int(costs.argmin()) + 1 if is_torn else len(aligned)
