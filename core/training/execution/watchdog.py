"""Ends a child process once its parent has gone, however that ended.

It is a small program of its own, since a thread cannot act in a child that hangs while it holds the interpreter lock.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

from .processes import kill_with_children, module_command, start_detached

LOOK_EVERY_S = 0.2
ENDING_S = 30.0
"""For a run that is not writing its folder: it is being set up, or closes its environments and mirrors."""


class Watchdog:
    """A detached child that trains in `run_folder` gets the time to save. Close it when the child has ended."""

    def __init__(self, pid: int, run_folder: Path | None = None) -> None:
        command = [*module_command(__name__), str(pid), *([str(run_folder)] if run_folder else [])]
        self._process = start_detached(command, subprocess.PIPE, subprocess.DEVNULL, subprocess.DEVNULL)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()


def _stop_and_wait(pid: int, folder: Path) -> None:
    from ...base.errors import InputError
    from ..control import stop_run
    from ..heartbeat import HeartbeatWatch

    watch, was_training = HeartbeatWatch(folder), False
    with suppress(InputError, OSError):  # nothing is writing there
        while not watch.is_hung():
            stop_run(folder)
            was_training = True
            time.sleep(LOOK_EVERY_S)
        return
    if sys.platform == "win32":
        time.sleep(10 * LOOK_EVERY_S)
        return
    deadline = time.monotonic() + ENDING_S
    with suppress(ProcessLookupError):
        if not was_training:
            os.kill(pid, signal.SIGTERM)
        while time.monotonic() < deadline:
            time.sleep(LOOK_EVERY_S)
            os.kill(pid, 0)


def _watch(pid: str, run_folder: str | None = None) -> None:
    sys.stdin.buffer.read()  # The system closes the pipe with the parent.
    if not run_folder:
        with suppress(OSError):
            os.kill(int(pid), getattr(signal, "SIGKILL", signal.SIGTERM))
        return
    try:
        _stop_and_wait(int(pid), Path(run_folder))
    finally:
        kill_with_children(int(pid))


if __name__ == "__main__":
    _watch(*sys.argv[1:])
