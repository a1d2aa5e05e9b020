"""Building a `StepMap` as a log grows."""

import numpy as np

from ..runs import Floats, Ints, StepMap
from ..runs.series import Column

LARGEST_STEP = 2.0**62


def as_steps(numbers: Floats) -> Ints:
    """The nearest whole numbers, with 0 for NaN."""
    return np.rint(np.nan_to_num(numbers).clip(-LARGEST_STEP, LARGEST_STEP)).astype(np.int64)


class StepMapBuffer:
    """Where either count goes back, the run was restarted, and the later attempt holds."""

    def __init__(self) -> None:
        self._counts = Column(np.empty(0, np.int64))
        self._env_steps = Column(np.empty(0, np.int64))

    def __len__(self) -> int:
        return len(self._counts)

    @property
    def map(self) -> StepMap:
        return StepMap(self._counts.array, self._env_steps.array)

    def extend(self, counts: Ints, env_steps: Floats) -> None:
        """Takes NaN where the environment step is not known."""
        known = np.isfinite(env_steps)
        last = slice(max(len(self) - 1, 0), None)
        self._counts.extend(counts[known])
        self._env_steps.extend(as_steps(env_steps[known]))
        every_count, every_step = self._counts.array, self._env_steps.array
        if (np.diff(every_count[last]) <= 0).any() or (np.diff(every_step[last]) < 0).any():
            standing = (every_count < _least_after(every_count)) & (every_step <= _least_after(every_step))
            self._counts, self._env_steps = Column(every_count[standing]), Column(every_step[standing])


def _least_after(numbers: Ints) -> Ints:
    return np.append(np.minimum.accumulate(numbers[:0:-1])[::-1], np.iinfo(np.int64).max)
