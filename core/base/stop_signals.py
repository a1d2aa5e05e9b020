"""The signals that ask a program to end, and which of them mean "do not wait"."""

import os
import re
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from .crashes import stop_recording_crashes

HANG_UP: tuple[int, ...] = ()
WARNINGS: tuple[int, ...] = ()
"""What a scheduler such as Slurm sends ahead of a time limit. They end a program that does not handle them."""
if sys.platform != "win32":
    HANG_UP, WARNINGS = (signal.SIGHUP,), (signal.SIGUSR1, signal.SIGUSR2)
STOP_SIGNALS: tuple[int, ...] = (signal.SIGINT, signal.SIGTERM, *HANG_UP)
REPEAT_WITHIN_S = 2.0


def handled_signals() -> list[int]:
    """Without those that the program was started to ignore, as by nohup, or the warnings that it handles itself."""
    stops = [number for number in STOP_SIGNALS if signal.getsignal(number) not in (None, signal.SIG_IGN)]
    return stops + [number for number in WARNINGS if _is_unhandled(number)]


def _is_unhandled(number: int) -> bool:
    """Python does not know of native handlers, such as that of `faulthandler.register`, but Linux does."""
    caught = 0
    with suppress(OSError):
        if found := re.search(rb"^SigCgt:\s*([0-9a-f]+)", Path("/proc/self/status").read_bytes(), re.MULTILINE):
            caught = int(found[1], 16)
    return signal.getsignal(number) is signal.SIG_DFL and not caught >> (number - 1) & 1


class StopRequests:
    def __init__(self) -> None:
        self.first: int | None = None
        self._first_at = 0.0

    def is_repeat(self, number: int) -> bool:
        """Notes a signal, and says whether it is a second request rather than an echo of the first.

        A closing terminal and its shell each send SIGHUP. `timeout` and schedulers send SIGTERM to a process and to
        its group, and a worker hears from its parent as well.
        """
        if self.first is None:
            self.first, self._first_at = number, time.monotonic()
            return False
        is_late = time.monotonic() - self._first_at > REPEAT_WITHIN_S
        return number == signal.SIGINT or (number == signal.SIGTERM and is_late)


def exit_now(status: int, message: str = "") -> NoReturn:
    """Without waiting for threads, as Python's own exit would."""
    stop_recording_crashes()
    if message:
        with suppress(OSError):
            os.write(2, f"rollscope: {message}\n".encode(errors="backslashreplace"))
    os._exit(status)


def kill_group(pid: int) -> None:
    """Kills a process that leads a session, with what it has started, such as a simulator."""
    with suppress(OSError):  # it has ended
        if sys.platform == "win32":
            import subprocess

            subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True, check=False)
        else:
            os.killpg(pid, signal.SIGKILL)
