"""The signals that ask a program to end, and which of them mean "do not wait"."""

import os
import signal
import sys
import time
from contextlib import suppress
from typing import NoReturn

from .crashes import stop_recording_crashes

HANG_UP: tuple[int, ...] = (signal.SIGHUP,) if sys.platform != "win32" else ()
STOP_SIGNALS: tuple[int, ...] = (signal.SIGINT, signal.SIGTERM, *HANG_UP)
REPEAT_WITHIN_S = 2.0


def obeyed_signals() -> list[int]:
    """Without those that the program was started to ignore, as by nohup."""
    return [number for number in STOP_SIGNALS if signal.getsignal(number) not in (None, signal.SIG_IGN)]


class StopRequests:
    def __init__(self) -> None:
        self.first: int | None = None
        self._first_at = 0.0

    def insists(self, number: int) -> bool:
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
