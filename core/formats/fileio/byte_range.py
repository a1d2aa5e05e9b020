"""A span of bytes in a file, a zip member or memory, read only when asked for."""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, Self

from ...base.errors import IncompleteError
from ...remote.placeholders import open_bytes, size_of
from ..reader import Stamp


@dataclass(frozen=True)
class ByteRange:
    """Holds no file open, and maps none: a mapped file that its writer truncates would kill the process."""

    origin: Path | bytes = field(repr=False)
    start: int
    size: int
    stamp: Stamp | None = None
    shift: Callable[[], int] = field(default=int, repr=False, compare=False)
    """What to add to `start`, where finding that out is put off until the bytes are read."""

    @classmethod
    def of_file(cls, path: Path) -> Self:
        stamp = Stamp.of(path.stat())
        return cls(path, 0, size_of(path, stamp.size), stamp)

    @classmethod
    def of_bytes(cls, data: bytes) -> Self:
        return cls(data, 0, len(data))

    def part(self, start: int, size: int) -> Self:
        if start < 0 or size < 0 or start + size > self.size:
            raise IncompleteError("it ends before the data that it announces")
        return type(self)(self.origin, self.start + start, size, self.stamp, self.shift)

    def head(self, size: int) -> bytes:
        return self.part(0, min(size, self.size)).read()

    def read(self) -> bytes:
        with self._open_origin() as file:
            file.seek(self.start + self.shift())
            data = file.read(self.size)
        if len(data) < self.size:
            raise IncompleteError("it ends early")
        return data

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self._open_origin() as file:
            yield io.BufferedReader(_Window(file, self.start + self.shift(), self.size))

    def _open_origin(self) -> IO[bytes]:
        if isinstance(self.origin, bytes):
            return io.BytesIO(self.origin)
        file = open_bytes(self.origin)
        # What is still on its host is read in parts, and has no handle.
        is_local = isinstance(getattr(file, "raw", None), io.FileIO)
        if self.stamp and Stamp.of(os.fstat(file.fileno()) if is_local else self.origin.stat()) != self.stamp:
            file.close()
            raise IncompleteError("it has changed since it was opened")
        return file


class _Window(io.RawIOBase):
    def __init__(self, file: IO[bytes], start: int, size: int) -> None:
        self._file, self._start, self._size = file, start, size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._start + min(self._position, self._size))
        data = self._file.read(max(0, min(len(buffer), self._size - self._position)))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
