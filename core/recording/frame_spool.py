"""Frames that wait to become a video."""

import zlib
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile

import numpy as np

from ..base.errors import InputError
from ..formats.video.source import Frame

IN_MEMORY_BYTES = 4 << 20
_FASTEST = 1


class FrameSpool:
    """Keeps frames of one size without loss: compressed, and beyond a few megabytes in a temporary file."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115 (see `close`)
        self._sizes: list[int] = []
        self._shape: tuple[int, ...] = ()

    def __len__(self) -> int:
        return len(self._sizes)

    def __iter__(self) -> Iterator[Frame]:
        position = 0
        for size in self._sizes:
            self._file.seek(position)
            position += size
            yield np.frombuffer(zlib.decompress(self._file.read(size)), np.uint8).reshape(self._shape)

    def append(self, frame: Frame) -> None:
        if self._sizes and frame.shape != self._shape:
            raise InputError(f"the frames of a video must have one size, but {frame.shape} follows {self._shape}")
        self._shape = frame.shape
        self._file.seek(0, 2)
        self._sizes.append(self._file.write(zlib.compress(frame.tobytes(), _FASTEST)))

    def close(self) -> None:
        self._file.close()
