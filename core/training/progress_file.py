"""How far a run is and how fast it goes, told through its folder."""

import time
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ..base.errors import InputError
from ..base.followed_folder import FollowedFolder
from ..formats.rollscope.documents import read_document, write_document
from .results import COUNTERS, SECONDS, Result

_PROGRESS_FILE = ".pace.json"
WRITE_EVERY_S = 0.25
AVERAGED_WRITES = 60


@dataclass(frozen=True)
class TrainingProgress:
    step: int
    total: int | None = None
    """None where the run does not end at a number of steps."""
    fraction: float | None = None
    steps_per_second: float | None = None
    seconds_left: float | None = None


def read_progress(folder: Path) -> TrainingProgress | None:
    """As of the run's last step. None before its first."""
    try:
        return read_document(folder / _PROGRESS_FILE, TrainingProgress)
    except (InputError, OSError):
        return None


class ProgressWriter:
    def __init__(self, folder: FollowedFolder, stop: Mapping[str, float], start: Result) -> None:
        self._folder = folder
        self._limits = {key: limit for key, limit in stop.items() if key in COUNTERS and 0 < limit < float("inf")}
        self._recent = deque([start], AVERAGED_WRITES)
        self._next_write = 0.0

    def note(self, result: Result, step_key: str, *, last: bool = False) -> None:
        if time.monotonic() < self._next_write and not last:
            return
        self._next_write = time.monotonic() + WRITE_EVERY_S
        self._recent.append(result)
        limits = self._limits.items()
        left = [max(limit - result[key], 0) / rate for key, limit in limits if (rate := self._rate(key))]
        progress = TrainingProgress(
            step=int(result.get(step_key, 0)),
            total=int(self._limits[step_key]) if step_key in self._limits else None,
            fraction=max((min(result.get(key, 0) / limit, 1.0) for key, limit in limits), default=None),
            steps_per_second=self._rate(step_key),
            seconds_left=min(left, default=None),
        )
        write_document(self._folder.for_writing / _PROGRESS_FILE, progress)

    def _rate(self, key: str) -> float | None:
        first, last = self._recent[0], self._recent[-1]
        seconds = last.get(SECONDS, 0) - first.get(SECONDS, 0)
        return (last.get(key, 0) - first.get(key, 0)) / seconds if seconds > 0 else None
