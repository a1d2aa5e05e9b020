"""Brings local copies up to date by the fewest bytes that are sure to make them right."""

import filecmp
import os
import shutil
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path

from ..base.files import written_whole
from ..base.progress import Progress
from .connections import HostConnection
from .kinds import FileKind, kind_of
from .transport import Entry, Span

SMALL_BYTES = 16 << 10
"""Up to here, fetching a file again costs less than asking what changed."""
LARGEST_CHECKED_BYTES = 16 << 20
"""A larger log that grew is judged by its start and its former end, so that the host need not read it at each poll."""
OVERLAP_BYTES = 1 << 10
SMALLEST_BLOCK_BYTES = 64 << 10
MOST_COMPARED_BLOCKS = 32

_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))

Pieces = Iterable[tuple[Span, bytes]]


class _RewrittenError(Exception):
    """What seemed to have grown is another file."""


class _UnchangedError(Exception):
    """Drops a draft that equals the copy, which its reader already knows."""


@dataclass
class Copy:
    """One file to bring up to date."""

    path: str
    entry: Entry
    local: Path
    target: Path | None = None
    """Where to put the result, if not in place."""
    spans: tuple[Span, ...] = ()
    appends: bool = False

    @property
    def whole(self) -> tuple[Span]:
        return (Span(self.path, 0, self.entry.size, is_last=True),)


def update_copies(
    connection: HostConnection, copies: list[Copy], progress: Progress, on_bytes: Callable[[int, int], object]
) -> dict[str, OSError]:
    """Gives what could not be read or written. `on_bytes` gets the bytes that have come, and the total."""
    _plan(connection, copies)
    failures: dict[str, OSError] = {}
    while copies:
        by_path, copies = {copy.path: copy for copy in copies}, []
        spans = [span for copy in by_path.values() for span in copy.spans]
        results = _counted(connection.read(spans, progress), sum(span.size for span in spans), on_bytes)
        for path, pieces in groupby(results, lambda result: result[0].path):
            copy = by_path[path]
            try:
                (_append if copy.appends else _replace)(copy, _or_raise(pieces))
            except _RewrittenError:
                copy.spans, copy.appends = copy.whole, False
                copies.append(copy)
            except OSError as error:
                failures[path] = error
    return failures


def cksum(data: bytes) -> int:
    """POSIX's CRC is zlib's with the bits in the other order, over the data and then its length."""
    length = len(data).to_bytes((len(data).bit_length() + 7) // 8, "little")
    crc = zlib.crc32(length.translate(_REVERSED_BITS), zlib.crc32(data.translate(_REVERSED_BITS), 0xFFFFFFFF))
    return int(f"{crc:032b}"[::-1], 2)


def _plan(connection: HostConnection, copies: list[Copy]) -> None:
    blocks: dict[str, list[Span]] = {}
    for copy in copies:
        copy.spans, held, size = copy.whole, _size_or_zero(copy.local), copy.entry.size
        has_grown = size > held and not copy.target
        if held and has_grown and kind_of(copy.path) is FileKind.APPEND_ONLY:
            copy.spans, copy.appends = (_from_overlap(copy, held),), True
        elif min(held, size) > SMALL_BYTES:
            if has_grown:
                copy.spans, copy.appends = (Span(copy.path, 0, OVERLAP_BYTES), _from_overlap(copy, held)), True
            if not has_grown or held <= LARGEST_CHECKED_BYTES:
                blocks[copy.path] = _blocks(copy.path, min(held, size), held if has_grown else SMALLEST_BLOCK_BYTES)
    asked = list(chain(*blocks.values()))
    if asked and (sums := connection.call(lambda transport: transport.checksums(asked))):
        on_host = dict(zip(asked, sums, strict=True))
        for copy in copies:
            if copy.path in blocks:
                with suppress(OSError):
                    _plan_by_checksums(copy, blocks[copy.path], on_host)


def _plan_by_checksums(copy: Copy, blocks: list[Span], on_host: Mapping[Span, int | None]) -> None:
    with copy.local.open("rb") as file:
        differing = [block for block in blocks if cksum(file.read(block.size)) != on_host[block]]
    end = blocks[-1].start + blocks[-1].size
    if copy.appends and not differing:
        copy.spans = copy.spans[1:]
    else:
        copy.spans, copy.appends = (*differing, Span(copy.path, end, copy.entry.size - end, is_last=True)), False


def _blocks(path: str, size: int, smallest: int) -> list[Span]:
    step = max(smallest, -(-size // MOST_COMPARED_BLOCKS))
    return [Span(path, start, min(step, size - start)) for start in range(0, size, step)]


def _from_overlap(copy: Copy, held: int) -> Span:
    start = max(held - OVERLAP_BYTES, 0)
    return Span(copy.path, start, copy.entry.size - start, is_last=True)


def _append(copy: Copy, pieces: Pieces) -> None:
    """In place, so that its reader goes on from where it was. It stops at the listed size, which the time is of."""
    with copy.local.open("r+b") as file:
        for span, data in pieces:
            file.seek(span.start)
            held = file.read(span.size)
            if len(data) < span.size or not data.startswith(held):
                raise _RewrittenError
            file.write(data[len(held) : span.size])
    set_time(copy.local, copy.entry)


def _replace(copy: Copy, pieces: Pieces) -> None:
    pieces = iter(pieces)
    span, data = first = next(pieces)
    if span.is_last and not span.start and not copy.target and _size_or_zero(copy.local) in range(1, len(data) + 1):
        with suppress(_RewrittenError):
            return _append(copy, [(span._replace(size=len(data)), data)])
    with suppress(_UnchangedError), written_whole(copy.target or copy.local) as draft:
        if copy.spans != copy.whole:
            shutil.copyfile(copy.local, draft)
        with draft.open("r+b" if draft.exists() else "wb") as file:
            for span, data in chain([first], pieces):
                file.seek(span.start)
                file.write(data)
                if len(data) < span.size:  # it has shrunk, which the next listing shows
                    break
            file.truncate()
        if not copy.target and _size_or_zero(copy.local) and filecmp.cmp(draft, copy.local, shallow=False):
            set_time(copy.local, copy.entry)
            raise _UnchangedError
        set_time(draft, copy.entry)
    return None


def set_time(file: Path, entry: Entry) -> None:
    if file.stat().st_mtime_ns != entry.modified_ns:
        os.utime(file, ns=(entry.modified_ns, entry.modified_ns))


def _size_or_zero(file: Path) -> int:
    with suppress(OSError):
        return file.stat().st_size
    return 0


def _or_raise(results: Iterable[tuple[Span, bytes | OSError]]) -> Pieces:
    for span, data in results:
        if isinstance(data, OSError):
            raise data
        yield span, data


def _counted(
    results: Iterable[tuple[Span, bytes | OSError]], total: int, on_bytes: Callable[[int, int], object]
) -> Iterator[tuple[Span, bytes | OSError]]:
    done = 0
    for result in results:
        yield result
        done += result[0].size
        on_bytes(done, total)
