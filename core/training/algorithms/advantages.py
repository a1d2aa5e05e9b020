"""Generalised advantage estimation (Schulman et al. 2016)."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray


def estimate_advantages(
    rewards: NDArray[Any],
    values: NDArray[Any],
    next_values: NDArray[Any],
    ended: NDArray[np.bool_],
    gamma: float,
    gae_lambda: float,
) -> NDArray[Any]:
    """All are (time, environments). `next_values` are those of the states reached: 0 where an episode terminated."""
    advantages = rewards + gamma * next_values - values
    carried = np.where(ended, 0.0, gamma * gae_lambda)
    for step in reversed(range(len(rewards) - 1)):
        advantages[step] += carried[step] * advantages[step + 1]
    return cast(NDArray[Any], advantages)
