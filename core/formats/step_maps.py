"""Steps from logged numbers, and building a `StepMap` as a log grows."""

from typing import cast

import numpy as np

from ..runs import Floats, Ints, StepMap
from ..runs.series import GrowingArray, Steps

LARGEST_STEP = 2.0**62


def as_steps(numbers: Floats) -> Ints:
    """The nearest whole numbers, with 0 for NaN."""
    return cast(Ints, np.rint(_bounded(numbers)).astype(np.int64))


def as_axis(numbers: Floats) -> Steps:
    """As `as_steps`, but where any has a fraction they all stay floats."""
    exact = _bounded(numbers)
    whole = exact.astype(np.int64)
    return whole if np.array_equal(whole, exact) else exact


def _bounded(numbers: Floats) -> Floats:
    """On short arrays, this takes a fraction of the time of `nan_to_num` and `clip`."""
    return np.where(np.isnan(numbers), 0.0, np.minimum(np.maximum(numbers, -LARGEST_STEP), LARGEST_STEP))


class StepMapBuffer:
    """Every count keeps the environment step that was logged with it. Of a count that repeats, the last holds."""

    def __init__(self) -> None:
        self._counts = GrowingArray(np.empty(0, np.int64))
        self._env_steps = GrowingArray(np.empty(0, np.int64))

    def __len__(self) -> int:
        return len(self._counts)

    @property
    def map(self) -> StepMap:
        return StepMap(self._counts.array, self._env_steps.array)

    def extend(self, counts: Ints, env_steps: Floats) -> None:
        """Takes NaN where the environment step is not known."""
        known = np.isfinite(env_steps)
        last = max(len(self) - 1, 0)
        self._counts.extend(counts[known])
        self._env_steps.extend(as_steps(env_steps[known]))
        if (np.diff(self._counts.array[last:]) <= 0).any():
            distinct, from_end = np.unique(self._counts.array[::-1], return_index=True)
            self._counts, self._env_steps = GrowingArray(distinct), GrowingArray(self._env_steps.array[::-1][from_end])
