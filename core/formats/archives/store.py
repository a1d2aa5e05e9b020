"""The unpacked archives in the cache. Each has its place by its own path, so the ids of its runs never change."""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakSet

from ...base.files import DRAFT_PREFIX, remove_whole, written_whole
from ...base.home import unpacked_folder
from ...runs import Problem
from ..reader import File
from .unpacking import Unpacking

LARGEST_STORE_BYTES = 16 << 30
_RECORD = ".unpacked.json"
_ABANDONED_AFTER_S = 24 * 3600
_MACOS_LEFTOVERS = ("__MACOSX", ".DS_Store", "._")


@dataclass(frozen=True, eq=False)
class UnpackedArchive:
    archive: Path
    folder: Path
    """What stands for the archive: the one folder that was packed, or else the one that holds its files."""
    problems: tuple[Problem, ...]

    def place_of(self, path: Path) -> Path:
        """An unpacked path as a user would write it, such as `logs.zip/seed1`."""
        return self.archive / path.relative_to(self.folder) if path.is_relative_to(self.folder) else path

    def release(self) -> None:
        """From now on it may have to make room for others."""
        _in_use.discard(self)


_in_use: WeakSet[UnpackedArchive] = WeakSet()


def unpack(file: File, stem: str) -> Generator[UnpackedArchive | None, None, None]:
    """Yields None often, and the result last. Closing it leaves nothing behind. `stem` names the folder."""
    entry = unpacked_folder() / hashlib.sha256(os.fsencode(file.path)).hexdigest()[:16]
    if (messages := _reused(entry, stem, file)) is None:
        with suppress(FileNotFoundError):
            remove_whole(entry)
        try:
            with written_whole(entry) as draft:
                unpacking = Unpacking(file, draft / stem)
                yield from unpacking.steps()
                messages = [problem.message for problem in unpacking.damage.all()]
                record = {
                    "stamp": file.stamp,
                    "sizes": _sizes(draft / stem),
                    "bytes": unpacking.size_bytes,
                    "problems": messages,
                }
                (draft / _RECORD).write_text(json.dumps(record), encoding="utf-8")
        except OSError:
            if (messages := _reused(entry, stem, file)) is None:  # or else another process was quicker
                raise
    unpacked = UnpackedArchive(file.path, _top(entry / stem), tuple(Problem(file.path, text) for text in messages))
    _in_use.add(unpacked)
    _evict()
    yield unpacked


def _reused(entry: Path, stem: str, file: File) -> list[str] | None:
    """The problems of an earlier unpacking of this very file, if that is still whole."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        record = json.loads((entry / _RECORD).read_bytes())
        if record["stamp"] == list(file.stamp) and record["sizes"] == _sizes(entry / stem):
            os.utime(entry)
            return [str(message) for message in record["problems"]]
    return None


def _sizes(folder: Path) -> list[int]:
    """The number of files, and of their bytes. Not of hidden ones, such as the hold that a fork leaves."""
    sizes = [
        Path(above, name).stat().st_size for above, _, names in os.walk(folder) for name in names if name[0] != "."
    ]
    return [len(sizes), sum(sizes)]


def _top(folder: Path) -> Path:
    inside = [path for path in folder.iterdir() if not path.name.startswith(_MACOS_LEFTOVERS)]
    return inside[0] if len(inside) == 1 and inside[0].is_dir() else folder


def _evict() -> None:
    """Deletes those that were used longest ago, until the rest fit."""
    store, total = unpacked_folder(), 0
    wanted = {each.folder.relative_to(store).parts[0] for each in list(_in_use) if store in each.folder.parents}
    with suppress(OSError):  # another process is at it
        times = {entry: entry.stat().st_mtime for entry in store.iterdir()}
        for entry in sorted(times, key=lambda entry: (entry.name not in wanted, -times[entry])):
            if entry.name.startswith(DRAFT_PREFIX):
                if time.time() - times[entry] > _ABANDONED_AFTER_S:
                    shutil.rmtree(entry, ignore_errors=True)
            elif (total := total + _stored_bytes(entry)) > LARGEST_STORE_BYTES and entry.name not in wanted:
                remove_whole(entry)


def _stored_bytes(entry: Path) -> int:
    try:
        return int(json.loads((entry / _RECORD).read_bytes())["bytes"])
    except (OSError, ValueError, LookupError, TypeError):
        return _sizes(entry)[1]
