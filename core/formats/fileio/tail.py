"""Following a file that grows, reading only its new bytes."""

import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...base.errors import UnreadableError
from ..reader import Stamp

CHUNK_BYTES = 8 << 20
LARGEST_RECORD_BYTES = 512 << 20
_FINGERPRINT_BYTES = 512


class _Meter(threading.local):
    """How far this thread's tails have moved in all. It shows progress within a large file, whichever its reader."""

    consumed_bytes = 0


meter = _Meter()


class Tail:
    """Lets a `Reader` read only new bytes: a position in a file, and enough of what came before to notice a rewrite.

    :param path: The file.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.offset: int = 0
        """How many bytes from the start of the file have been consumed."""
        self._stamp: Stamp | None = None
        self._chunk = memoryview(b"")
        self._first_bytes = b""
        self._last_bytes = b""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_chunk": b""}

    def rewound(self, stamp: Stamp) -> bool:
        """Goes back to the start, and says so, if the file has changed in another way than by growing.

        :param stamp: The file's `File.stamp`.
        """
        if not self.offset:
            return False
        if stamp == self._stamp:
            return False
        if self._stamp and stamp.inode == self._stamp.inode and stamp.size > self._stamp.size:
            with self.path.open("rb") as file:
                first_bytes = file.read(len(self._first_bytes))
                file.seek(self.offset - len(self._last_bytes))
                if (first_bytes, file.read(len(self._last_bytes))) == (self._first_bytes, self._last_bytes):
                    return False
        self.offset = 0
        self._first_bytes = self._last_bytes = b""
        return True

    def chunks(self, stamp: Stamp, size: int = CHUNK_BYTES, largest: int = LARGEST_RECORD_BYTES) -> Iterator[bytes]:
        """Unread bytes, from `offset` on. `consume` the whole records of each; the rest comes again, with more.

        :param stamp: The file's `File.stamp`. Nothing beyond its size is read.
        :param size: How many bytes to read at a time.
        :param largest: A record that is longer than this many bytes is an error.
        """
        self._stamp = stamp
        wanted = size
        while self.offset < stamp.size:
            start = self.offset
            with self.path.open("rb") as file:
                file.seek(start)
                chunk = file.read(min(wanted, stamp.size - start))
            self._chunk = memoryview(chunk)
            yield chunk
            self._chunk = memoryview(b"")
            if len(chunk) < wanted or start + len(chunk) == stamp.size:
                break
            if self.offset == start and wanted >= largest:
                raise UnreadableError(f"a record at byte {start:,} is longer than {largest >> 20} MB")
            wanted = size if self.offset > start else min(wanted * 4, largest)

    def lines(self, stamp: Stamp, size: int = CHUNK_BYTES, largest: int = LARGEST_RECORD_BYTES) -> Iterator[bytes]:
        """Blocks of whole lines, consumed as they are yielded. A last line waits for its line end.

        :param stamp: The file's `File.stamp`. Nothing beyond its size is read.
        :param size: How many bytes to read at a time.
        :param largest: A line that is longer than this many bytes is an error.
        """
        for chunk in self.chunks(stamp, size, largest):
            if end := chunk.rfind(b"\n") + 1:
                self.consume(end)
                yield chunk[:end]

    def consume(self, count: int) -> None:
        """Moves on in the current chunk.

        :param count: How many bytes have been dealt with.
        """
        # Even an empty view would keep the whole chunk in memory.
        consumed, self._chunk = self._chunk[:count], self._chunk[count:] or memoryview(b"")
        self.offset += count
        meter.consumed_bytes += count
        self._first_bytes += consumed[: _FINGERPRINT_BYTES - len(self._first_bytes)]
        self._last_bytes = (self._last_bytes + consumed[-_FINGERPRINT_BYTES:])[-_FINGERPRINT_BYTES:]
