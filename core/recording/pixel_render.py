"""Puts what an environment renders into its info."""

from typing import Any

import numpy as np

from ..base.errors import InputError
from .info_keys import PIXELS, Key, key_path, with_value
from .watcher import Watcher


class PixelRender(Watcher):
    """Wraps an environment so that `info` holds the rendered frame after each reset and step.

    Observations stay as they are. Around a vector environment, it holds the frames of all copies as one array.

    :param env: A Gymnasium environment or vector environment, made with `render_mode="rgb_array"`.
    :param key: Where in `info` the frame goes. A tuple nests it.
    """

    def __init__(self, env: Any, key: Key = PIXELS) -> None:
        super().__init__(env)
        self._path = key_path(key)
        if env.render_mode != "rgb_array":
            raise InputError(f'PixelRender needs an environment with render_mode="rgb_array", not {env.render_mode!r}')

    def _watch(self, observation: object, info: dict[str, Any], ended: bool) -> dict[str, Any]:
        frames = np.array(self.env.render())  # a copy, since an environment may draw on one canvas
        return with_value(info, self._path, frames, np.ones(len(frames), bool) if self._is_vector else None)
