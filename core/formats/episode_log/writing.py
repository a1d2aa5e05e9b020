"""Appends episodes to a log."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .records import COUNTERS_KEY, FIRST_LINE, REDUCTIONS_KEY, EpisodeTrace, episode_record, header_record


class EpisodeLogWriter:
    """Makes a file of its own, so that writers share a folder without a lock. Nothing is held back in a buffer."""

    def __init__(self, path: Path, header: dict[str, Any]) -> None:
        """Raises `FileExistsError` if the name is taken. `header["env"]` says how to make the environment again."""
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path, self._created_at, self._size = path, time.time(), 0
        self._reductions: dict[str, str] = {}
        # Twice, since no episode can be played without it.
        beginning = FIRST_LINE + 2 * header_record({"created_at": self._created_at, **header})
        self._file = path.open("xb", buffering=0)
        self._write(beginning)

    def add(self, trace: EpisodeTrace, step: int, env: int = 0) -> int:
        """Gives the record's offset. `step` is that of its end, and `env` tells apart the copies of a vector."""
        return self._write(episode_record(trace, env, step, time.time() - self._created_at))

    def add_counters(self, offset: int, values: Mapping[str, float], reductions: Mapping[str, str]) -> None:
        """Those of the episode at `offset`."""
        if not reductions.items() <= self._reductions.items():
            self._reductions |= reductions
            self.amend(**{REDUCTIONS_KEY: self._reductions})
        self.amend(**{COUNTERS_KEY: {"offset": offset, "values": values}})

    def amend(self, **header: object) -> None:
        """Adds to the header what has been learnt since."""
        self._write(header_record(header))

    def close(self) -> None:
        self._file.close()

    def _write(self, data: bytes) -> int:
        offset = self._size
        while data:
            written = self._file.write(data)
            self._size, data = self._size + written, data[written:]
        return offset
