"""Stable-Baselines3 makes a folder such as `PPO_1` for each `learn`. Its event files name the process that did."""

import os
import re
import struct
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from ..reader import Folder
from ..tensorboard.records import HEADER
from ..tensorboard.run_assignment import has_event_files

MOST_FOLDERS = 100
"""Beside a recorder's. So many are other runs, and listing them for each would be slow."""

_NUMBERED = re.compile(r".+_[0-9]+")
_HOLDS_LOGS = re.compile(r"runs|logs?|.*tensorboard.*|(.*[-_])?tb(logs?)?([-_].*)?", re.IGNORECASE)
_EVENT_FILE = re.compile(r"events\.out\.tfevents\.(?P<time>[0-9]+)\..*\.(?P<pid>[0-9]+)\.[0-9]+")
_FIRST_TIME = struct.Struct(f"<{HEADER.size}xcd")


def logs_of_process(folder: Folder, pids: Collection[int]) -> list[tuple[float, Path]]:
    """The numbered folders in or beside this one to which those processes logged, each time that one began to."""
    for near in filter(None, (folder, folder.parent)):
        if has_event_files(near) or (near is not folder and len(near.subfolders) > MOST_FOLDERS):
            break
        if logs := sorted(log for each in _numbered_folders(near) for log in _logs_in(each, pids)):
            return logs
    return []


def _numbered_folders(folder: Folder) -> Iterator[Path]:
    for name in folder.subfolders:
        if _NUMBERED.fullmatch(name):
            yield folder.path / name
        elif _HOLDS_LOGS.fullmatch(name):
            yield from (folder.path / name / each for each in _names(folder.path / name) if _NUMBERED.fullmatch(each))


def _logs_in(folder: Path, pids: Collection[int]) -> Iterator[tuple[float, Path]]:
    for name in _names(folder):
        if (named := _EVENT_FILE.fullmatch(name)) and int(named["pid"]) in pids:
            yield _first_time_s(folder / name) or float(named["time"]), folder


def _first_time_s(file: Path) -> float | None:
    """The name has only whole seconds."""
    with suppress(OSError, struct.error), file.open("rb") as stream:
        field, time_s = _FIRST_TIME.unpack(stream.read(_FIRST_TIME.size))
        return float(time_s) if field == b"\x09" else None
    return None


def _names(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208 - names alone are quicker
    except OSError:
        return []
