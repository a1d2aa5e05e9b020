"""Replays that were checked, kept in Rollscope's cache folder within a size limit."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from ..base.files import remove_whole, write_text_whole
from ..base.home import cache_folder
from ..formats.episode_log.records import read_header
from ..runs import KeptEpisode
from .repeating import Repeated

LIMIT_BYTES = 1 << 30
VIDEO_FILE, SIGNALS_FILE = "episode.mp4", "episode.npz"
_RESULT_FILE = "result.json"
_DRAWING_VARIABLES = "MUJOCO_GL", "DISPLAY"
"""A replay that could not render is tried again once these have changed."""


def entry_for(kept: KeptEpisode) -> Path:
    """The folder of its replay. It goes by what the log holds, so a run that is moved keeps its replays."""
    header = read_header(kept.file)
    drawing = [os.environ.get(name) for name in _DRAWING_VARIABLES]
    facts = header.get("created_at"), header.get("env"), kept.offset, kept.length, kept.episode_return, drawing
    # Hidden, so that opening a folder above it does not show replays as runs.
    return cache_folder() / ".replays" / hashlib.sha256(ascii(facts).encode()).hexdigest()[:24]


def stored_result(entry: Path) -> Repeated | None:
    with suppress(OSError, ValueError, TypeError):
        result = Repeated(**json.loads((entry / _RESULT_FILE).read_bytes()))
        if (entry / VIDEO_FILE).is_file() and (entry / SIGNALS_FILE).is_file():
            os.utime(entry)
            return result
    return None


def store_result(entry: Path, result: Repeated) -> None:
    """Makes the entry count, and removes those that were used longest ago."""
    write_text_whole(entry / _RESULT_FILE, json.dumps(asdict(result)))
    entries = []
    for each in entry.parent.iterdir():
        with suppress(OSError):  # another window is at work there
            entries.append((each.stat().st_mtime_ns, sum(file.stat().st_size for file in each.iterdir()), each))
    total = sum(size for _, size, _ in entries)
    for _, size, each in sorted(entries):
        if total > LIMIT_BYTES and each != entry:
            with suppress(OSError):
                remove_whole(each)
            total -= size
