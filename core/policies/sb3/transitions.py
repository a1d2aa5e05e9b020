"""Compares the last observations that a model remembers with a short trial in its environment.

Without `VecNormalize`, an off-policy zip's two observations are a transition of the environment, or the second is a
reset. With it, they are the same observation, raw and normalised.
"""

from collections.abc import Callable, Mapping, Sequence
from math import erf, prod, sqrt
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ...envs.making import Env
from .state import Batch, angles, leave_circle

RESETS = 20
STEPS = 200
NEAR, FAR, VERY_FAR = 1.5, 3, 10
"""As multiples of the largest change in the trial."""
MOST_CHANCE = 0.01
"""That normalised values would pass for the environment's, where they are taken for that."""

Floats = NDArray[np.float64]


class EnvironmentTrial:
    """Some resets, and some steps of the policy and of random actions. It looks at the given keys of observations."""

    def __init__(self, env: Env, act: Callable[[Any], Any], keys: Sequence[str]) -> None:
        def flat(observation: Any) -> Floats:
            parts = observation if isinstance(observation, Mapping) else {"": observation}
            return np.concatenate([np.ravel(parts[key]) for key in keys], dtype=float)

        self._keys = keys
        self._resets = np.array([flat(env.reset(seed=seed)[0]) for seed in range(RESETS)])
        transitions = []
        env.action_space.seed(0)
        for choose in act, lambda _: env.action_space.sample():  # the second as in warm-up
            observation = env.reset()[0]
            for _ in range(STEPS):
                was = flat(observation)
                observation, _, terminated, truncated, _ = env.step(choose(observation))
                transitions.append((was, flat(observation)))
                if terminated or truncated:
                    observation = env.reset()[0]
        before, after = map(np.array, zip(*transitions, strict=True))
        self._largest = np.nan_to_num(np.fmax.reduce(abs(after - before)))
        self._visited = np.vstack([self._resets, after])

    def is_no_transition(self, before: Batch, after: Batch, in_most: bool = False) -> bool:
        """True only where `after` is far from what a step gives and from what a reset gives.

        With `in_most`, one number that is very far is not enough: a contact that the trial missed may explain it.
        """
        jumps, strays = self._jumps(before, after), self._strays(after)
        enough = max(2, np.count_nonzero(self._largest) / 2)
        is_no_step = ((jumps > FAR).sum(axis=1) >= enough) | ((jumps > VERY_FAR).any(axis=1) & (not in_most))
        return bool((is_no_step & (strays.sum(axis=1) >= enough)).mean() > 0.5)

    def is_transition(self, before: Batch, after: Batch) -> bool:
        """True only where `after` is what a step or a reset gives, and normalised values would hardly be that."""
        is_near = self._jumps(before, after) <= NEAR
        is_step = (~is_near).sum(axis=1) <= np.count_nonzero(self._largest) / 4
        chances = map(_chance, self._rows(before), is_near * NEAR * self._largest)
        is_step &= np.array([chance < MOST_CHANCE for chance in chances])
        is_reset = ~self._strays(after).any(axis=1)
        is_reset &= _chance(self._resets.mean(axis=0), np.ptp(self._resets, axis=0)) < MOST_CHANCE
        return bool((is_step | is_reset).mean() >= 0.5)

    def cannot_give(self, observations: Batch) -> bool:
        """True only where they are far from all that the trial saw, or lack its cosines and sines."""
        rows, low, high = self._rows(observations), self._visited.min(axis=0), self._visited.max(axis=0)
        if (on_circle := angles(self._visited)) and leave_circle(rows, on_circle):
            return True
        is_far = (high > low) & (np.maximum(low - rows, rows - high) > FAR * (high - low))
        return bool((is_far.sum(axis=1) >= max(2, np.count_nonzero(high > low) / 2)).mean() > 0.5)

    def _rows(self, batch: Batch) -> Floats:
        return np.hstack([batch[key].reshape(len(batch[key]), -1) for key in self._keys], dtype=float)

    def _jumps(self, before: Batch, after: Batch) -> Floats:
        return abs(self._rows(after) - self._rows(before)) / np.where(self._largest > 0, self._largest, np.inf)

    def _strays(self, batch: Batch) -> NDArray[np.bool_]:
        return cast(
            NDArray[np.bool_],
            abs(self._rows(batch) - self._resets.mean(axis=0)) > 1.5 * np.ptp(self._resets, axis=0) + 1e-6,
        )


def _chance(centres: Floats, reaches: Floats) -> float:
    """That standard normal values all lie within reach. A number that never changes tells nothing."""
    pairs = zip(centres / sqrt(2), reaches / sqrt(2), strict=True)
    return prod((erf(centre + reach) - erf(centre - reach)) / 2 for centre, reach in pairs if reach)
