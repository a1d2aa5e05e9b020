"""Doing a job on the calling thread, where Ctrl-C and SIGTERM end it with a checkpoint."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ..base.progress import Progress
from ..runs import Status
from .jobs import Job
from .loop import execute
from .plugins import refuse_within_plugin


def run_in_foreground(job: Job, progress: Progress | None = None) -> Status:
    refuse_within_plugin()
    stop_switch = threading.Event()
    with signals_held_back(stop_switch):
        return execute(job, stop_switch, progress)


@contextmanager
def signals_held_back(stop_switch: threading.Event) -> Iterator[None]:
    """The first signal only sets the switch, and takes its usual effect after the block. A second acts at once."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    usual = {number: handler for number, handler in usual.items() if handler not in (None, signal.SIG_IGN)}
    received: list[int] = []

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def hold_back(number: int, _frame: object) -> None:
        received.append(number)
        restore()
        stop_switch.set()

    for number in usual:
        signal.signal(number, hold_back)
    try:
        yield
    finally:
        restore()
    if received:
        signal.raise_signal(received[0])
