"""Where a new run goes. Nothing is written."""

import os
import time
from itertools import count
from pathlib import Path

from ...base.home import data_folder
from ...recording.run_folder import check_new_folder

PathLike = str | os.PathLike[str]

_reserved: set[Path] = set()
"""Default folders that were handed out. A job makes its folder only once it is set up, seconds later."""


def absolute(path: PathLike) -> Path:
    return Path(path).expanduser().resolve()


def new_folder(out: PathLike | None, label: str) -> Path:
    if out is None:
        return default_folder(label)
    check_new_folder(folder := absolute(out))
    return folder


def default_folder(label: str) -> Path:
    name = "".join(letter if letter.isalnum() or letter in "-_" else "-" for letter in label)[:80]
    stem = f"{name}_{time.strftime('%Y%m%d-%H%M%S')}"
    candidates = (data_folder("runs") / (f"{stem}_{number}" if number > 1 else stem) for number in count(1))
    folder = next(each for each in candidates if not each.exists() and each not in _reserved)
    _reserved.add(folder)
    return folder
