"""What a step counts, and how one count turns into another."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray


class StepUnit(StrEnum):
    """`None` in its place means that the log does not say."""

    ENV_STEP = "env_step"
    ITERATION = "iteration"
    EPISODE = "episode"
    INDEX = "index"


@dataclass(frozen=True, eq=False)
class StepMap:
    """Moments of one run at which both a count in some unit and the environment step are known. Both ascend."""

    counts: NDArray[np.int64]
    env_steps: NDArray[np.int64]

    def to_env_step(self, count: float) -> float | None:
        return _between(count, self.counts, self.env_steps)

    def from_env_step(self, env_step: float) -> float | None:
        return _between(env_step, self.env_steps, self.counts)


def _between(x: float, xs: NDArray[np.int64], ys: NDArray[np.int64]) -> float | None:
    """Interpolates, and never extrapolates."""
    if not len(xs) or not xs[0] <= x <= xs[-1]:
        return None
    after = int(np.searchsorted(xs, int(np.ceil(x))))
    near = slice(max(after - 1, 0), after + 1)
    return float(np.interp(x, xs[near], ys[near]))
