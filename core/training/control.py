"""Steering a run through its folder, whichever thread, process or machine it is on."""

import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from ..base.errors import InputError
from ..base.paint_gate import paint_gate
from ..formats.rollscope.writer_file import has_writer
from ..remote.address import refuse_mirror
from .heartbeat import HEARTBEAT_FILE, HeartbeatWriter

# Empty files, which even a full disk has room for.
_PAUSE_FILE = ".pause"
_STOP_FILE = ".stop"

POLL_EVERY_S = 0.05


def pause_run(folder: Path) -> None:
    _request(folder, _PAUSE_FILE)


def continue_run(folder: Path) -> None:
    (folder / _PAUSE_FILE).unlink(missing_ok=True)


def stop_run(folder: Path) -> None:
    """The run finishes its step, saves a checkpoint and ends. It can be resumed."""
    _request(folder, _STOP_FILE)


def clear_requests(folder: Path) -> None:
    for name in _PAUSE_FILE, _STOP_FILE, HEARTBEAT_FILE:
        (folder / name).unlink(missing_ok=True)


def _request(folder: Path, name: str) -> None:
    refuse_mirror(folder, "pause or stop the run there")
    if not has_writer(folder):
        raise InputError(f"{folder} is not being trained")
    (folder / name).touch()


class StepAbandoned(BaseException):
    """Raised in a step that outlasts a request to stop. It passes a Trainable's own `except Exception`."""


class RunControl:
    """The run's side: it obeys the requests in its folder, and a switch that its own process holds."""

    def __init__(
        self, folder: Callable[[], Path], stop_switch: threading.Event, on_pause: Callable[[bool], None]
    ) -> None:
        self._folder = folder
        self._stop_switch = stop_switch
        self._on_pause = on_pause
        self._next_poll = 0.0
        self._paused_s = 0.0
        self._stopping_since: float | None = None
        self._heartbeat = HeartbeatWriter()

    def clock(self) -> float:
        """Seconds, which stand still during a pause."""
        return time.monotonic() - self._paused_s

    @property
    def stopping_for_s(self) -> float | None:
        return None if self._stopping_since is None else time.monotonic() - self._stopping_since

    def saving(self) -> AbstractContextManager[None]:
        """A checkpoint may take long without a heartbeat, and must not be taken for a hang."""
        return self._heartbeat.saving(self._folder())

    def check_requests(self) -> bool:
        """Waits for the window to paint and for a pause to end. Says whether it looked at the folder."""
        paint_gate.wait()
        if time.monotonic() < self._next_poll and not self._stop_switch.is_set():
            return False
        self._heartbeat.beat(self._folder())
        if self._must_pause():
            self._pause()
        paint_gate.note_training()
        self._next_poll = time.monotonic() + POLL_EVERY_S
        return True

    def _must_pause(self) -> bool:
        if self._stopping_since is None and (self._stop_switch.is_set() or (self._folder() / _STOP_FILE).exists()):
            self._stopping_since = time.monotonic()
        return self._stopping_since is None and (self._folder() / _PAUSE_FILE).exists()

    def _pause(self) -> None:
        start = time.monotonic()
        self._on_pause(True)
        while self._must_pause():
            time.sleep(POLL_EVERY_S)
            self._heartbeat.beat(self._folder())
        self._on_pause(False)
        self._paused_s += time.monotonic() - start
