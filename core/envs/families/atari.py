"""The standard preprocessing of Atari games."""

from typing import Any

import gymnasium as gym
from gymnasium.wrappers import FrameStackObservation, ReshapeObservation

from ...base.errors import InputError
from ...base.extras import require_extra

_USUAL_SKIP = 4


def shows_atari_screen(env: gym.Env[Any, Any]) -> bool:
    """Whether it is a game with a joystick's actions, whose colour screen no wrapper has changed."""
    bare, space = env.unwrapped, env.observation_space
    is_screen = space == bare.observation_space and len(space.shape or ()) == 3
    return hasattr(bare, "ale") and is_screen and isinstance(env.action_space, gym.spaces.Discrete)


def AtariFrames(env: gym.Env[Any, Any], stack: int = 4, **options: Any) -> gym.Env[Any, Any]:
    """Stable-Baselines3's `AtariWrapper`, which takes the `options`, and then its last frames, channels first.

    It takes over the emulator's own frame skip, which would multiply with the wrapper's and hide the frames to pool.
    """
    if not shows_atari_screen(env):
        raise InputError(f"it takes the colour screen of an Atari game, not {env.observation_space}")
    for module in "stable_baselines3", "cv2":
        require_extra(module, "atari", "Atari's preprocessing")
    from stable_baselines3.common.atari_wrappers import AtariWrapper

    emulator = vars(env.unwrapped)
    if isinstance(own_skip := emulator["_frameskip"], int):
        emulator["_frameskip"], skip = 1, own_skip if own_skip > 1 else _USUAL_SKIP
    else:  # a random skip is part of the game, as in Pong-v4
        skip = 1
    env = AtariWrapper(env, **{"frame_skip": skip, **options})
    frame = (env.observation_space.shape or ())[:2]
    return FrameStackObservation(ReshapeObservation(env, frame), stack, padding_type="zero")
