"""How long an environment lets an episode last."""

from numbers import Integral

import gymnasium as gym

from .making import Env, layers_of

LONGEST_EPISODE = 5000
"""Where an episode that has no limit of its own is cut off: a greedy policy may never end it."""

_LIMIT_ATTRIBUTES = ("max_episode_steps", "_max_episode_steps", "max_steps", "max_path_length", "horizon")
"""Where environments that count their own steps usually keep the limit."""


def step_limit(env: Env, max_episode_steps: int = 0) -> int:
    """A number of steps by which an episode has ended, or else is to be cut off."""
    if max_episode_steps:
        return max_episode_steps
    layers = layers_of(env)
    limits = [layer._max_episode_steps for layer in layers if isinstance(layer, gym.wrappers.TimeLimit)]
    limits += [(env.spec.max_episode_steps or 0) if env.spec else 0, _atari_limit(layers[-1])]
    if known := [limit for limit in limits if limit]:
        return int(max(known))  # a wrapper may go on past a limit beneath it
    # A name is weak evidence, so it only ever lengthens an episode.
    named = (getattr(layer, name, None) for layer in layers for name in _LIMIT_ATTRIBUTES)
    return max([LONGEST_EPISODE, *(int(limit) for limit in named if isinstance(limit, Integral))])


def _atari_limit(env: Env) -> int:
    """The emulator counts frames, of which a step takes a fixed number, or a random one within a range."""
    ale = getattr(env, "ale", None)
    if ale is None or not hasattr(ale, "getInt"):
        return 0
    skip = getattr(env, "_frameskip", 1)
    return int(-(-ale.getInt("max_num_frames_per_episode") // (skip[0] if isinstance(skip, tuple) else skip)))
