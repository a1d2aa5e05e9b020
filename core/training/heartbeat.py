"""Tells a slow run from a hung one. The training thread itself writes a file, which anyone may watch."""

import math
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

HEARTBEAT_FILE = ".heartbeat"
WRITE_EVERY_S = 1.0

UNRESPONSIVE_AFTER_S = 10.0
HUNG_AFTER_S = 30.0
SLOWNESS_FACTOR = 3
"""Both wait longer for a slow run: this many times the longest gap between its heartbeats so far."""
USUAL_SAVE_S = 200.0
"""Stands for that gap while a checkpoint is written."""
LEAST_WAIT_S = 5.0
"""A run that was suspended until just now needs a moment to show that it lives."""


class HeartbeatWriter:
    def __init__(self) -> None:
        self._last_beat: float | None = None
        self._next_write = -math.inf
        self._longest_gap_s = 0.0

    def beat(self, folder: Path) -> None:
        now = time.monotonic()
        if self._last_beat is not None:
            self._longest_gap_s = max(self._longest_gap_s, now - self._last_beat)
        self._last_beat = now
        if now >= self._next_write:
            self._next_write = now + WRITE_EVERY_S
            _write(folder, self._longest_gap_s)

    @contextmanager
    def saving(self, folder: Path) -> Iterator[None]:
        _write(folder, max(self._longest_gap_s, USUAL_SAVE_S))
        yield
        self._last_beat, self._next_write = None, -math.inf
        self.beat(folder)


class HeartbeatWatch:
    """Reads the disk. A run that is being set up has no heartbeat, and is silent since the watch began."""

    def __init__(self, folder: Path | Callable[[], Path]) -> None:
        self._folder: Callable[[], Path] = (lambda: folder) if isinstance(folder, Path) else folder
        self._began = self._last_seen = time.monotonic()
        self._written_at: float | None = None
        self._longest_gap_s = 0.0

    def unresponsive_s(self) -> float | None:
        """For how long it has been silent, once that is unusual for it."""
        silent_s = self._silent_s(UNRESPONSIVE_AFTER_S)
        return None if self._written_at is None else silent_s

    def is_hung(self) -> bool:
        """For a watch that began when the run was asked to stop: whether to wait no longer."""
        return self._silent_s(HUNG_AFTER_S) is not None and time.monotonic() - self._began >= LEAST_WAIT_S

    def _silent_s(self, least_s: float) -> float | None:
        with suppress(OSError, ValueError):  # not yet written, or only half
            when, gap, host = (self._folder() / HEARTBEAT_FILE).read_text(encoding="utf-8").split(" ", 2)
            written_at, self._longest_gap_s = float(when), float(gap)
            if written_at != self._written_at:
                # Another machine's clock may be off.
                age_s = max(time.time() - written_at, 0) if host == socket.gethostname() else 0
                self._written_at, self._last_seen = written_at, time.monotonic() - age_s
        silent_s = time.monotonic() - self._last_seen
        return silent_s if silent_s > max(least_s, SLOWNESS_FACTOR * self._longest_gap_s) else None


def _write(folder: Path, longest_gap_s: float) -> None:
    with suppress(OSError):  # the logs tell of a full disk
        text = f"{time.time():.3f} {longest_gap_s:.3f} {socket.gethostname()}"
        (folder / HEARTBEAT_FILE).write_text(text, encoding="utf-8")
