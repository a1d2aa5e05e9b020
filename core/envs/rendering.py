"""Frames from environments, in any thread, without a display."""

import os
import sys
import threading
from typing import Any
from weakref import WeakSet

import gymnasium as gym

from .opengl import check_thread, choose_backend, simplify_without_gpu
from .team.env import is_team

_lock = threading.RLock()
_drawing: WeakSet[gym.Env[Any, Any]] = WeakSet()
_waiting_to_close: list[gym.Env[Any, Any]] = []
_mujoco_failures: list[Exception] = []
"""Once MuJoCo has failed to load OpenGL, a second try aborts the process, whichever environment makes it."""


def keep_sdl_headless() -> None:
    """pygame starts SDL's video even to draw into an array, and macOS aborts when a worker thread does that."""
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")


class GuardedRendering(gym.Wrapper[Any, Any, Any, Any]):
    """Closing one environment quits pygame for the whole process, so it waits until the others are done with it."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env)
        self.draws_slowly = False
        """Whether it has turned out to be MuJoCo without a GPU."""
        if is_team(env.observation_space):  # PettingZoo's load their fonts when they are made, and quit undrawn too
            with _lock:
                _drawing.add(self)

    def render(self) -> Any:
        with _lock:
            _drawing.add(self)
            renderer = getattr(self.unwrapped, "mujoco_renderer", None)
            if renderer and _mujoco_failures:
                raise _mujoco_failures[0].with_traceback(None)
            # A viewer that is there already may be drawing the observations.
            is_first = renderer and renderer.viewer is None
            if is_first:
                check_thread()
                choose_backend()
            try:
                frame = self.env.render()
                if renderer and is_first and simplify_without_gpu(renderer.viewer):
                    self.draws_slowly, frame = True, self.env.render()
                return frame
            except Exception as error:
                if renderer and isinstance(error, sys.modules["mujoco"].FatalError) and renderer.viewer is None:
                    _mujoco_failures.append(error)
                raise

    def close(self) -> None:
        with _lock:
            drew = self in _drawing
            _drawing.discard(self)
            if drew and _drawing and "pygame" in sys.modules:
                _waiting_to_close.append(self.env)
                return
            self.env.close()
            while _waiting_to_close and not _drawing:
                _waiting_to_close.pop().close()
