"""What the watchdog of a run's worker does once their parent has died, before it kills the worker."""

import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

from ...base.errors import InputError
from ..control import stop_run
from ..heartbeat import HeartbeatWatch

POLL_EVERY_S = 0.2
ENDING_S = 30.0
"""For a run that is not writing its folder: it is being set up, or closes its environments and mirrors."""


def stop_and_wait(folder: Path, pid: int) -> None:
    """Gives the process `pid`, which trains in `folder`, the time to save and end, unless it hangs."""
    watch, was_training = HeartbeatWatch(folder), False
    with suppress(InputError, OSError):  # nothing is writing there
        while not watch.is_hung():
            stop_run(folder)
            was_training = True
            time.sleep(POLL_EVERY_S)
        return
    if sys.platform == "win32":
        time.sleep(10 * POLL_EVERY_S)
        return
    deadline = time.monotonic() + ENDING_S
    with suppress(ProcessLookupError):
        if not was_training:
            os.kill(pid, signal.SIGTERM)
        while time.monotonic() < deadline:
            time.sleep(POLL_EVERY_S)
            os.kill(pid, 0)
