"""The bounds that an environment's actions really have."""

from typing import Any

import gymnasium as gym
from gymnasium.wrappers import ClipAction

from .making import Env, layers_of


def bounded_action_space(env: Env) -> gym.Space[Any]:
    """`ClipAction` advertises no bounds, though nothing beyond those beneath it has any effect."""
    for layer in layers_of(env):
        if layer.action_space != env.action_space:
            break
        if isinstance(layer, ClipAction):
            return bounded_action_space(layer.env)
        if isinstance(layer, gym.ActionWrapper):
            break
    return env.action_space
