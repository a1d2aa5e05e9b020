"""The state of Gymnasium's wrappers that normalise rewards and observations within an environment."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.wrappers import NormalizeObservation, NormalizeReward

from ..base.errors import InputError
from .making import Env, layers_of

Moments = dict[str, Any]
"""The `mean`, `var` and `count` of one running normaliser."""


class WrapperStatistics:
    """The running statistics of one environment's `NormalizeObservation` and `NormalizeReward` wrappers."""

    def __init__(self, env: Env) -> None:
        layers = layers_of(env)
        self._observations = [layer for layer in layers if isinstance(layer, NormalizeObservation)]
        self._rewards = [layer for layer in layers if isinstance(layer, NormalizeReward)]

    def __bool__(self) -> bool:
        return bool(self._observations or self._rewards)

    def of_observations(self) -> list[Moments]:
        return [_moments(wrapper.obs_rms) for wrapper in self._observations]

    def state(self) -> dict[str, Any]:
        rewards = [
            _moments(wrapper.return_rms) | {"discounted": np.array(wrapper.discounted_reward)}
            for wrapper in self._rewards
        ]
        return {"observations": self.of_observations(), "rewards": rewards}

    def restore(self, state: Mapping[str, Any]) -> None:
        self._restore_observations(state["observations"])
        for wrapper, saved in zip(self._rewards, state["rewards"], strict=False):  # a fork may scale rewards otherwise
            _set_moments(wrapper.return_rms, saved)
            wrapper.discounted_reward = np.array(saved["discounted"])

    def freeze_at(self, observations: Sequence[Moments]) -> None:
        self._restore_observations(observations)
        for wrapper in self._observations:
            wrapper.update_running_mean = False

    def _restore_observations(self, saved: Sequence[Moments]) -> None:
        was, now = ([np.shape(each["mean"]) for each in side] for side in (saved, self.of_observations()))
        if was != now:
            raise InputError(
                f"the policy was trained under {_described(was)}, and this environment has {_described(now)}: "
                "make it as it was in training"
            )
        for wrapper, moments in zip(self._observations, saved, strict=True):
            _set_moments(wrapper.obs_rms, moments)


def has_observation_normalizer(env: Env) -> bool:
    return bool(WrapperStatistics(env).of_observations())


def pooled(copies: Sequence[Moments]) -> Moments:
    """The moments of all that several copies of an environment have seen."""
    first = copies[0]
    if all(np.array_equal(each[name], first[name]) for each in copies for name in first):  # the user's own, frozen
        return first
    means, variances = (np.array([each[name] for each in copies], np.float64) for name in ("mean", "var"))
    counts = [each["count"] for each in copies]
    mean = np.average(means, axis=0, weights=counts)
    variance = np.average(variances + (means - mean) ** 2, axis=0, weights=counts)
    dtype = first["mean"].dtype
    return {"mean": np.array(mean, dtype), "var": np.array(variance, dtype), "count": sum(counts)}


def _moments(running: Any) -> Moments:
    return {"mean": np.array(running.mean), "var": np.array(running.var), "count": float(running.count)}


def _set_moments(running: Any, moments: Moments) -> None:
    running.mean, running.var, running.count = np.array(moments["mean"]), np.array(moments["var"]), moments["count"]


def _described(shapes: Sequence[tuple[int, ...]]) -> str:
    return " and ".join(f"a NormalizeObservation of shape {shape}" for shape in shapes) or "no NormalizeObservation"
