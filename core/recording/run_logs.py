"""The files of a run that only grow, and cutting them back to an earlier moment."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO, Self

from ..base.files import drop_half_line
from ..formats.own import layout
from ..formats.own.documents import plain
from ..formats.own.video_index import parse_video_entries

_OWN_EVENT_FILES = "events.out.tfevents.*.rollscope.*"
_OWN_EPISODE_FILE = re.compile(r"[0-9]{6,}-\w*-step--?[0-9]+\.(mp4|npz)")


class JsonLinesLog:
    """Appends to a file, which it makes at the first line."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: BinaryIO | None = None
        self.count = drop_half_line(path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._file:
            self._file.close()

    def add(self, row: object) -> None:
        self._file = self._file or self._path.open("ab")
        self._file.write(json.dumps(plain(row)).encode() + b"\n")
        self.count += 1

    def flush(self) -> None:
        if self._file:
            self._file.flush()


def log_sizes(folder: Path) -> dict[str, int]:
    logs = [*sorted(folder.glob(_OWN_EVENT_FILES)), folder / layout.EPISODE_ROWS, folder / layout.VIDEO_INDEX]
    return {log.relative_to(folder).as_posix(): log.stat().st_size for log in logs if log.exists()}


def cut_logs_back(folder: Path, sizes: Mapping[str, int]) -> None:
    """Drops all that was logged since `log_sizes` gave these. If it is interrupted, the next call finishes the job."""
    for name, size in log_sizes(folder).items():
        if name not in sizes:
            (folder / name).unlink()
        elif sizes[name] < size:
            os.truncate(folder / name, sizes[name])
    index = folder / layout.VIDEO_INDEX
    entries = parse_video_entries(index.read_bytes(), index) if index.exists() else []
    kept = {name for entry in entries for name in (entry.file, entry.signals_file)}
    for file in index.parent.glob("*"):
        if _OWN_EPISODE_FILE.fullmatch(file.name) and file.name not in kept:
            file.unlink()
