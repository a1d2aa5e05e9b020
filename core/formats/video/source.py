"""What every kind of clip offers."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Self, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from ...base.errors import UnreadableError
from ...runs import Floats
from ..fileio.damage import errors_naming

Frame = NDArray[np.uint8]
"""Height x width x 3, RGB."""

DEFAULT_FPS = 30.0
LARGEST_FRAME_PIXELS = 8192 * 4320


def check_frame_size(height: int, width: int) -> None:
    if height * width > LARGEST_FRAME_PIXELS:
        raise UnreadableError(f"a frame of {width} x {height} is past the limit of {LARGEST_FRAME_PIXELS:,} pixels")


class VideoInfo(NamedTuple):
    frames: int
    fps: float
    cut_short: bool = False


class FrameSource(ABC):
    """The frames of a clip, as `open_video` gives them. Any thread may use it.

    `len(video)` counts the frames, and `video[i]` is exactly frame i, as a new height x width x 3 array of uint8.
    """

    path: Path
    """The file or folder that it reads."""
    height: int
    """In pixels."""
    width: int
    """In pixels."""

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def fps(self) -> float:
        """Frames a second, on average. `durations` has the timing of a clip whose rate varies."""

    @property
    def durations(self) -> Floats:
        """For how many seconds each frame is shown."""
        return np.full(len(self), 1 / self.fps)

    def outline(self) -> VideoInfo:
        """What a listing shows, as cheaply as it can be had."""
        return VideoInfo(len(self), self.fps)

    @abstractmethod
    def _frame(self, index: int) -> Frame: ...

    def __getitem__(self, index: SupportsIndex) -> Frame:
        position, count = operator.index(index), len(self)
        if not -count <= position < count:
            raise IndexError(f"frame {position} of a clip that has {count}")
        with errors_naming(self.path):
            return self._frame(position % count)

    def __iter__(self) -> Iterator[Frame]:
        return (self[index] for index in range(len(self)))

    def approach(self, index: int) -> Frame | None:
        """Works for a moment towards that frame. Gives the nearest one so far, or None once it is ready itself."""
        return None

    def prefetch(self, index: int, direction: int) -> bool:
        """Works for a moment on the frames that follow `index` in that direction, and says whether more is to do."""
        return False

    def close(self) -> None:  # noqa: B027 - most sources hold nothing open
        """Lets go of the file and the cached frames."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Video {self.path}: {len(self)} frames of {self.width} x {self.height}>"
