"""The last evidence of a lost `VecNormalize`, for an off-policy model whose zip alone does not tell.

Without one, the zip's two observations are a transition of the environment, or the second is a reset. With one, they
are the same observation, raw and normalised.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...envs.making import Env
from .state import Batch

RESETS = 20
STEPS = 200
FAR, VERY_FAR = 3, 10
"""As multiples of the largest change in a short trial."""


def is_no_transition(env: Env, act: Callable[[Any], Any], before: Batch, after: Batch) -> bool:
    """True only where `after` is far from what a step gives and from what a reset gives."""
    keys = sorted(key for key in before.keys() & after.keys() if after[key].dtype == np.float32)
    if not keys:
        return False

    def flat(observation: Any) -> NDArray[np.float64]:
        parts = observation if isinstance(observation, Mapping) else {"": observation}
        return np.concatenate([np.ravel(parts[key]) for key in keys], dtype=float)

    resets = np.array([flat(env.reset(seed=seed)[0]) for seed in range(RESETS)])
    largest = np.zeros(resets.shape[1])
    env.action_space.seed(0)
    for choose in act, lambda _: env.action_space.sample():  # the second as in warm-up
        observation = env.reset()[0]
        for _ in range(STEPS):
            was = flat(observation)
            observation, _, terminated, truncated, _ = env.step(choose(observation))
            largest = np.fmax(largest, abs(flat(observation) - was))
            if terminated or truncated:
                observation = env.reset()[0]
    first, second = (np.hstack([each[key].reshape(len(each[key]), -1) for key in keys]) for each in (before, after))
    jumps = abs(second - first) / np.where(largest > 0, largest, np.inf)
    strays = abs(second - resets.mean(axis=0)) > 1.5 * np.ptp(resets, axis=0) + 1e-6
    enough = max(2, np.count_nonzero(largest) / 2)
    is_no_step = ((jumps > FAR).sum(axis=1) >= enough) | (jumps > VERY_FAR).any(axis=1)
    return bool((is_no_step & (strays.sum(axis=1) >= enough)).mean() > 0.5)
