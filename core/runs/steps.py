"""What a step counts, and how one count turns into another."""

import math
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray


class StepUnit(StrEnum):
    """What a step counts. `None` in its place means that the log does not say."""

    ENV_STEP = "env_step"
    """Steps of the environment, summed over all its copies."""
    ITERATION = "iteration"
    """Rounds of the training loop."""
    EPISODE = "episode"
    """Episodes played."""
    INDEX = "index"
    """Only the place in a sequence, such as the n-th row or video."""
    VECTOR_STEP = "vector_step"
    """One step of every environment at once."""
    SECOND = "second"
    """Seconds of running time."""


@dataclass(frozen=True, eq=False)
class StepMap:
    """Moments of one run at which both a count in some unit and the environment step are known.

    The counts ascend. The environment steps need not, since a script may log out of turn or go back to a checkpoint.
    """

    counts: NDArray[np.int64]
    env_steps: NDArray[np.int64]

    @staticmethod
    @lru_cache(maxsize=1024)
    def uniform(size: int, start: int = 0) -> "StepMap":
        """Where every count is `size` environment steps, and count 0 lies at `start`. Equal maps are one object."""
        counts = np.array([0, 1 << (52 - size.bit_length())], np.int64)  # as far as floats are exact
        return StepMap(counts, start + counts * size)

    def to_env_steps(self, counts: NDArray[np.float64]) -> NDArray[np.float64]:
        """Interpolates. Between two moments that go back it holds the first, and outside the map the nearest."""
        if not len(counts):
            return counts
        first, last = self.counts.searchsorted([math.floor(counts.min()), math.ceil(counts.max())])
        near = slice(max(first - 1, 0), last + 1)
        known, env_steps = self.counts[near], self.env_steps[near]
        between = np.interp(counts, known, env_steps)
        if (env_steps[1:] >= env_steps[:-1]).all():
            return between
        return np.maximum(between, env_steps[np.maximum(known.searchsorted(counts, "right") - 1, 0)])

    def to_env_step(self, count: float) -> float | None:
        """None outside the map."""
        if not len(self.counts) or not self.counts[0] <= count <= self.counts[-1]:
            return None
        return float(self.to_env_steps(np.array([count], np.float64))[0])

    def from_env_step(self, env_step: float) -> float | None:
        """The count at which the run last passed that step. None where it never did."""
        starts, lasts = self._rises
        passing = np.flatnonzero((self.env_steps[starts] <= env_step) & (env_step <= self.env_steps[lasts]))
        if not len(passing):
            return None
        rise = slice(starts[passing[-1]], lasts[passing[-1]] + 1)
        counts, env_steps = self.counts[rise], self.env_steps[rise]
        after = int(env_steps.searchsorted(math.ceil(env_step)))
        near = slice(max(after - 1, 0), after + 1)
        return float(np.interp(env_step, env_steps[near], counts[near]))

    @cached_property
    def _rises(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The first and last position of each span within which the environment step never goes back."""
        edges = np.ones(len(self.counts) + 1, np.bool_)
        edges[1:-1] = self.env_steps[1:] < self.env_steps[:-1]
        return np.flatnonzero(edges[:-1]), np.flatnonzero(edges[1:])
