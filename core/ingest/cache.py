"""What large sources said, kept so that the second opening need not read them. Any entry may vanish or rot."""

import hashlib
import os
import pickle
import struct
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO, NamedTuple

import google_crc32c
import numpy as np

from .. import formats, runs
from ..base.files import written_whole
from ..base.home import cache_folder
from .source import Source

SMALLEST_SOURCE_BYTES = 256 << 10
LARGEST_CACHE_BYTES = 4 << 30
_SECTION = struct.Struct("<QQ")  # length and checksum


class CacheEntry(NamedTuple):
    path: Path
    """One for each source, so that a file that keeps changing does not push the others out."""
    fingerprint: bytes
    """Of everything that the contents depend on."""


class SourceCache:
    """An entry is its fingerprint and a row of checksummed sections: a pickle, and the arrays that it refers to.

    Entries are pickles that Rollscope wrote in the user's own cache folder; nothing in a log is ever unpickled here.
    """

    def __init__(self, folder: Path | None = None, limit_bytes: int = LARGEST_CACHE_BYTES) -> None:
        self._folder = folder or cache_folder() / "sources"
        self._limit_bytes = limit_bytes
        self._stored_bytes: int | None = None

    def entry_for(self, source: Source, options: Mapping[str, str]) -> CacheEntry | None:
        if not source.reader_class.cacheable or source.size < SMALLEST_SOURCE_BYTES:
            return None
        files = [(str(path), stamp) for path, (_, stamp) in sorted(source.files.items())]
        # Which run a file belongs to can depend on its neighbours.
        folder = source.files[min(source.files)][0]
        neighbours = [sorted(above.files) for above in folder.ancestry()]
        code = _reading_code_version(), source.reader_class.code_version
        facts = (code, files, source.has_settled(), neighbours, sorted(options.items()))
        return CacheEntry(self._folder / _digest(source.reader_class.__name__, files[0][0]).hex(), _digest(*facts))

    def holds(self, entry: CacheEntry) -> bool:
        with suppress(OSError), entry.path.open("rb") as file:
            return _begins_as(file, entry)
        return False

    def load(self, entry: CacheEntry, source: Source) -> bool:
        """Gives the source what it said before, if that is known."""
        try:
            with entry.path.open("rb") as file:
                if not _begins_as(file, entry):
                    return False
                skeleton, *arrays = _sections_in(file)
            parts, reader = pickle.loads(skeleton, buffers=arrays)
        except Exception:  # missing or damaged: the source is read instead
            return False
        source.adopt(parts, reader)
        with suppress(OSError):
            os.utime(entry.path)
        return True

    def store(self, entry: CacheEntry, source: Source) -> None:
        pickled = _pickled((source.parts, source.reader)) or _pickled((source.parts, None))
        sections = [np.frombuffer(data, np.uint8) for data in pickled]
        size = sum(_SECTION.size + len(section) for section in sections)
        if not pickled or size > self._limit_bytes:
            return
        with suppress(OSError):  # a full or read-only cache only costs time
            with written_whole(entry.path) as draft, draft.open("wb") as file:
                file.write(entry.fingerprint)
                for section in sections:
                    header = _SECTION.pack(len(section), _checksum(section))
                    file.writelines([header, section.data, _padding(len(section))])
            if self._stored_bytes is None or self._stored_bytes + size > self._limit_bytes:
                self._evict()
            else:
                self._stored_bytes += size

    def _evict(self) -> None:
        """Deletes the entries that were used longest ago, until the rest fit."""
        entries = sorted(((path.stat(), path) for path in self._folder.iterdir()), key=lambda pair: pair[0].st_mtime_ns)
        self._stored_bytes = sum(stat.st_size for stat, _ in entries)
        for stat, path in entries:
            if self._stored_bytes <= self._limit_bytes:
                break
            path.unlink(missing_ok=True)
            self._stored_bytes -= stat.st_size


def _digest(*facts: object) -> bytes:
    return hashlib.sha256(ascii(facts).encode()).digest()[:16]


def _pickled(contents: object) -> list[memoryview]:
    """A pickle and its arrays, uncopied. Nothing for what cannot be pickled."""
    buffers: list[pickle.PickleBuffer] = []
    try:
        skeleton = pickle.dumps(contents, protocol=5, buffer_callback=buffers.append)
    except (pickle.PicklingError, TypeError, AttributeError, RecursionError):
        return []
    return [memoryview(skeleton), *(buffer.raw() for buffer in buffers)]


def _begins_as(file: BinaryIO, entry: CacheEntry) -> bool:
    return file.read(len(entry.fingerprint)) == entry.fingerprint


def _sections_in(file: BinaryIO) -> Iterator[memoryview]:
    """All in one block of memory, which the system provides far sooner than many small ones."""
    rest = np.fromfile(file, np.uint8)
    while len(rest):
        length, checksum = _SECTION.unpack_from(rest.data)
        section, rest = rest[_SECTION.size :][:length], rest[_SECTION.size + length + len(_padding(length)) :]
        if len(section) != length or _checksum(section) != checksum:
            raise ValueError("damaged cache entry")
        yield section.data


def _padding(length: int) -> bytes:
    """Keeps the arrays aligned."""
    return bytes(-length % _SECTION.size)


def _checksum(section: np.ndarray) -> int:
    view = section.view()
    view.flags.writeable = False
    return int(google_crc32c.value(view))


@cache
def _reading_code_version() -> list[tuple[int, int]]:
    """Differs after any change to the code that makes or defines what is cached."""
    stats = (stat for file in (formats.__file__, runs.__file__, __file__) for stat in _modules_in(Path(file).parent))
    return sorted((stat.st_size, stat.st_mtime_ns) for stat in stats)


def _modules_in(folder: Path) -> Iterator[os.stat_result]:
    for entry in list(os.scandir(folder)):  # `rglob` takes four times as long, before the first log is read
        if entry.name.endswith(".py"):
            yield entry.stat()
        elif entry.name != "__pycache__" and entry.is_dir():
            yield from _modules_in(Path(entry))
