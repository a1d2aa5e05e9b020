"""The standard preprocessing of Atari games, and quick seeding."""

import struct
import sys
import weakref
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import FrameStackObservation, ReshapeObservation, TimeLimit

from ...base.errors import InputError
from ...base.extras import require_extra
from ..making import layers_of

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
        for layer in layers_of(env):
            if isinstance(layer, TimeLimit):  # it counts single frames from now on
                layer._max_episode_steps *= own_skip
    else:  # a random skip is part of the game, as in Pong-v4
        skip = 1
    env = AtariWrapper(env, **{"frame_skip": skip, **options})
    frame = (env.observation_space.shape or ())[:2]
    return FrameStackObservation(ReshapeObservation(env, frame), stack, padding_type="zero")


def speed_up_seeding(env: gym.Env[Any, Any]) -> None:
    """Does nothing unless it is an Atari game."""
    bare = env.unwrapped
    if type(bare).__module__ == "ale_py.env" and "load_game" not in vars(bare):
        vars(bare)["load_game"] = _QuickLoad(bare)


class _QuickLoad:
    """Stands in for the loading of the game, which a seeded reset does only to seed the emulator's generator.

    A loaded game is always the same but for that generator, so it is restored with the seed's in it, 20 times faster.
    The first two loads are real. Unless the first predicts the second to the byte, all are.
    """

    _BODY_LENGTH_AT = 24
    """A saved state has six 32-bit numbers before its body. A text has its length before it."""

    def __init__(self, bare: Any) -> None:
        self._bare: Any = weakref.proxy(bare)
        self._first: tuple[bytes, bytes] | None = None
        """A loaded state, and its generator."""
        self._predicts: bool | None = None

    def __call__(self) -> None:
        ale = self._bare.ale
        # Numpy's legacy generator is C++'s mt19937, which is saved as its words.
        words = np.random.RandomState(ale.getInt("random_seed") % 2**32).get_state(legacy=False)["state"]["key"]
        generator = " ".join(map(str, words.tolist())).encode()
        if self._predicts:
            ale.restoreState(sys.modules["ale_py"].ALEState(self._state_with(generator)))
            return
        self._bare.__class__.load_game(self._bare)
        state = ale.cloneState(include_rng=True).serialize()
        if self._first is None:
            self._first = state, generator
        elif self._predicts is None and generator != self._first[1]:
            self._predicts = self._state_with(generator) == state

    def _state_with(self, generator: bytes) -> bytes:
        assert self._first
        state, old = self._first
        changed = bytearray(state.replace(old, generator))
        for place in (self._BODY_LENGTH_AT, state.find(old) - 4) if old in state else ():
            (length,) = struct.unpack_from("<i", state, place)
            struct.pack_into("<i", changed, place, length + len(generator) - len(old))
        return bytes(changed)
