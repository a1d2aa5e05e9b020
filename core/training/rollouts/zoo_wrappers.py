"""What RL Zoo's settings put around an environment. Making a wrapper runs the code that they name."""

from collections.abc import Callable, Mapping
from pkgutil import resolve_name
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import StackedObservations

from ...base.errors import InputError, describe
from ...envs.making import Env


def wrapped(env: Env, name: str, kwargs: Mapping[str, Any]) -> Env:
    try:
        return resolve_name(name)(env, **kwargs)
    except Exception as error:
        raise InputError(
            f"the run's wrapper {name} cannot be made: {describe(error)}. "
            "Install its package, or name an environment that has it built in (--env)"
        ) from error


def stacking_axis(space: spaces.Space[Any]) -> int:
    """The space is that of one frame."""
    if not isinstance(space, spaces.Box):
        raise InputError(f"the run sets frame_stack, which Rollscope applies to a Box, not a {type(space).__name__}")
    return StackedObservations.compute_stacking(1, space)[3]


class FrameStack(gym.ObservationWrapper[Any, Any, Any]):
    """As `VecFrameStack`. The Zoo stacks what is already normalised, so its zeros are `unnormalized` here."""

    def __init__(self, env: Env, count: int, unnormalized: Callable[[Any], Any]) -> None:
        super().__init__(env)
        single: Any = env.observation_space
        self._axis = stacking_axis(single)
        self.observation_space = StackedObservations(1, count, single).stacked_observation_space
        self._frames = self._blanks = [unnormalized(np.zeros(single.shape)).astype(single.dtype)] * count

    def reset(self, **how: Any) -> Any:
        self._frames = self._blanks
        return super().reset(**how)

    def observation(self, observation: Any) -> Any:
        self._frames = [*self._frames[1:], np.array(observation)]
        return np.concatenate(self._frames, self._axis)
