"""Puts what an environment renders into its info."""

from typing import Any

import numpy as np

from ..base.errors import InputError
from .info_keys import PIXELS, Key, key_path, with_value
from .watcher import Watcher


class PixelRender(Watcher):
    """After each reset and step, `info[key]` is the frame; a tuple key nests. Observations stay as they are.

    Around a vector environment it is the frames of all copies, as one array.
    """

    def __init__(self, env: Any, key: Key = PIXELS) -> None:
        super().__init__(env)
        self._path = key_path(key)
        if env.render_mode != "rgb_array":
            raise InputError(f'PixelRender needs an environment with render_mode="rgb_array", not {env.render_mode!r}')

    def _watch(self, observation: Any, info: dict[str, Any], ended: bool) -> dict[str, Any]:
        frames = np.array(self.env.render())  # a copy, since an environment may draw on one canvas
        return with_value(info, self._path, frames, np.ones(len(frames), bool) if self._is_vector else None)
