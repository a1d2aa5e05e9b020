"""What lies in a mirror for a file that is still on the host, and reading the few parts that describe that file.

A placeholder is a short text with the file's time. It is not a sparse file, whose zeros could be taken for data.
"""

import hashlib
import io
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from ..base.errors import UnreadableError
from ..base.files import written_whole
from ..base.numbers import size_text
from ..base.progress import Progress
from .address import Address, address_of, store_folder
from .kinds import FileKind, kind_of
from .transport import Span, UnreachableError

BLOCK_BYTES = 32 << 10
MOST_BLOCKS = 16
"""Of one file. What takes more to describe is listed by its name until it is fetched."""

_TEXT = b"This file is on another machine. rollscope.fetch(path) puts it here. Its size in bytes: "
_DIGITS = 20
_SIZE = len(_TEXT) + _DIGITS


class NotFetchedError(UnreadableError):
    """The bytes are on another machine, and were not asked for."""

    @classmethod
    def of(cls, path: Path) -> "NotFetchedError":
        way = f"open {address_of(path)} by itself to fetch it"
        return cls(f"{path}: its {size_text(size_of(path))} are still on the host: {way}")


def size_on_host(path: Path, local_size: int | None = None) -> int | None:
    """None unless it is a placeholder."""
    if local_size in (_SIZE, None) and address_of(path):
        with suppress(OSError, ValueError), path.open("rb") as file:
            if file.read(len(_TEXT)) == _TEXT:
                return int(file.read(_DIGITS))
    return None


def size_of(path: Path, local_size: int | None = None) -> int:
    """The size of the real file, wherever it is."""
    local_size = path.stat().st_size if local_size is None else local_size
    return size_on_host(path, local_size) or local_size


def refuse_unfetched_data(path: Path, local_size: int) -> None:
    """For readers that open files themselves, and would take a placeholder for a damaged file."""
    if size_on_host(path, local_size) and kind_of(path.as_posix()) is FileKind.DATA:
        raise NotFetchedError.of(path)


@contextmanager
def keeping_time(folder: Path) -> Iterator[None]:
    """A file that is fetched or dropped must not make its run look as if it had been written to."""
    before = folder.stat()
    try:
        yield
    finally:
        with suppress(OSError):
            os.utime(folder, ns=(before.st_atime_ns, before.st_mtime_ns))


def write_placeholder(path: Path, size: int, modified_ns: int) -> None:
    with written_whole(path) as draft:
        draft.write_bytes(b"%s%*d" % (_TEXT, _DIGITS, size))
        os.utime(draft, ns=(modified_ns, modified_ns))


def open_bytes(path: Path) -> IO[bytes]:
    """Like `path.open("rb")`. Reading much of a file that is still on its host raises `NotFetchedError`."""
    return io.BufferedReader(RemoteBytes(path), 1024) if size_on_host(path) else path.open("rb")


class FetchedBlocks:
    """The parts of one version of a file that have been read, which are kept for when the host is away."""

    def __init__(self, address: Address, size: int, modified_ns: int) -> None:
        self.address, self.size = address, size
        self._folder = _blocks_folder(address.local) / f"{size}-{modified_ns // 1000}"

    @property
    def ends(self) -> list[Span]:
        """Where headers and indexes are."""
        return self._spans({0, max(self.size - BLOCK_BYTES // 4, 0) // BLOCK_BYTES, (self.size - 1) // BLOCK_BYTES})

    def keep(self, span: Span, data: bytes | OSError) -> None:
        if isinstance(data, bytes) and len(data) == span.size:
            with written_whole(self._folder / str(span.start // BLOCK_BYTES)) as draft:
                draft.write_bytes(data)

    def read(self, start: int, end: int) -> bytes:
        numbers = range(start // BLOCK_BYTES, (end - 1) // BLOCK_BYTES + 1)
        try:
            if len(numbers) > MOST_BLOCKS:
                raise NotFetchedError.of(self.address.local)
            if missing := [number for number in numbers if not (self._folder / str(number)).exists()]:
                self._fetch(missing)
            data = b"".join((self._folder / str(number)).read_bytes() for number in numbers)
        except (UnreachableError, FileNotFoundError):
            raise NotFetchedError.of(self.address.local) from None
        return data[start % BLOCK_BYTES :][: end - start]

    def _fetch(self, numbers: list[int]) -> None:
        from .connections import connection_to

        held = {int(file.name) for file in self._folder.glob("[0-9]*")}
        if (spare := MOST_BLOCKS - len(numbers) - len(held)) < 0:
            raise NotFetchedError.of(self.address.local)
        if {numbers[0] - 1, numbers[0] - 2} <= held:  # it is being read through
            following = range(numbers[-1] + 1, min(numbers[-1] + 1 + spare // 2, -(-self.size // BLOCK_BYTES)))
            numbers = [*numbers, *(number for number in following if number not in held)]
        for span, data in connection_to(self.address).read(self._spans(numbers), Progress()):
            self.keep(span, data)

    def _spans(self, numbers: Iterable[int]) -> list[Span]:
        starts = (number * BLOCK_BYTES for number in sorted(numbers))
        return [Span(self.address.path, start, min(BLOCK_BYTES, self.size - start)) for start in starts]


def forget_blocks(path: Path) -> None:
    shutil.rmtree(_blocks_folder(path), ignore_errors=True)


def _blocks_folder(path: Path) -> Path:
    return store_folder() / "blocks" / hashlib.sha256(os.fsencode(path)).hexdigest()[:24]


class RemoteBytes(io.RawIOBase):
    """The file that a placeholder stands for. With `ends_at_limit`, it keeps its `refusal` instead of raising it."""

    def __init__(self, path: Path, ends_at_limit: bool = False) -> None:
        if not (address := address_of(path)):
            raise ValueError(f"{path} lies in no mirror")
        self._blocks, self._position = FetchedBlocks(address, size_of(path), path.stat().st_mtime_ns), 0
        self._ends_at_limit = ends_at_limit
        self.refusal: NotFetchedError | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._blocks.size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        end = min(self._position + len(buffer), self._blocks.size)
        try:
            data = self._blocks.read(self._position, end) if end > self._position else b""
        except NotFetchedError as refusal:
            if not self._ends_at_limit:
                raise
            self.refusal, data = refusal, b""
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
