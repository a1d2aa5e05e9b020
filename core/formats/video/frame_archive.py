"""The real frames that `EpisodeRecorder` keeps of an environment that does not repeat."""

import threading
from pathlib import Path

import numpy as np

from ..episode_log.frames import FPS_ENTRY
from .pixels import as_frame, byte_scale
from .source import Frame, FrameSource, check_frame_size


class ArchivedFrames(FrameSource):
    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.Lock()
        self._arrays = np.load(path, allow_pickle=False)
        self._fps, self._count = float(self._arrays[FPS_ENTRY]), len(self._arrays) - 1
        first = self._arrays["0"]
        self.height, self.width = first.shape[:2]
        check_frame_size(self.height, self.width)
        self._scale = byte_scale(first)

    def __len__(self) -> int:
        return self._count

    @property
    def fps(self) -> float:
        return self._fps

    def close(self) -> None:
        self._arrays.close()

    def _frame(self, index: int) -> Frame:
        with self._lock:
            return as_frame(self._arrays[str(index)][..., :3], self._scale)
