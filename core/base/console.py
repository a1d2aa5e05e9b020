"""Printing to a terminal or pipe that has gone must not end a training."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO


class _TolerantStream:
    def __init__(self, stream: TextIO) -> None:
        self.original = stream

    def __getattr__(self, name: str) -> object:
        return getattr(self.original, name)

    def write(self, text: str) -> int:
        with self._tolerating():
            return self.original.write(text)
        return len(text)

    def flush(self) -> None:
        with self._tolerating():
            self.original.flush()

    @contextmanager
    def _tolerating(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno not in (errno.EIO, errno.EPIPE):
                raise
            discard_output(self.original)


def discard_output(stream: TextIO) -> None:
    """From here on, and what it still buffers, which Python would try again at exit."""
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


@contextmanager
def lost_console_tolerated() -> Iterator[None]:
    """Writes fail as soon as the terminal closes, which is before SIGHUP comes, if it does."""
    streams = {name: _TolerantStream(stream) for name in ("stdout", "stderr") if (stream := getattr(sys, name))}
    for name, stream in streams.items():
        setattr(sys, name, stream)
    try:
        yield
    finally:
        for name, stream in streams.items():
            if getattr(sys, name) is stream:
                setattr(sys, name, stream.original)
