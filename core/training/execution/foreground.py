"""Doing a job on the calling thread, where Ctrl-C, SIGTERM and SIGHUP end it with a checkpoint."""

import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress

from ...base.console import lost_console_tolerated
from ...base.crashes import stop_recording_crashes
from ...base.plugins import refuse_within_plugin
from ...base.progress import Progress
from ...base.stop_signals import StopRequests, exit_now, handled_signals
from ...runs import Status
from ..heartbeat import HeartbeatWatch
from ..jobs.job import Job
from ..loop import execute

POLL_EVERY_S = 0.5


def run_in_foreground(job: Job, progress: Progress | None = None) -> Status:
    refuse_within_plugin()
    stop_switch = threading.Event()
    fatal = {number for number in handled_signals() if signal.getsignal(number) is signal.SIG_DFL}
    with signals_held_back(stop_switch), _exiting_if_hung(job, fatal):
        return execute(job, stop_switch, progress)


@contextmanager
def signals_held_back(
    stop_switch: threading.Event, kill: Callable[[], object] = lambda: None, but: Collection[int] = ()
) -> Iterator[None]:
    """The first signal only sets the switch, and takes its usual effect after the block.

    A second calls `kill`, and acts at once.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    usual = {number: signal.getsignal(number) for number in handled_signals() if number not in but}
    requests = StopRequests()

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def pass_on(number: int) -> None:
        if usual[number] is signal.SIG_DFL:
            stop_recording_crashes()
        signal.raise_signal(number)

    def hold_back(number: int, _frame: object) -> None:
        if requests.is_repeat(number):
            restore()
            kill()
            pass_on(number)
        else:
            stop_switch.set()

    for number in usual:
        signal.signal(number, hold_back)
    try:
        with lost_console_tolerated():
            yield
    finally:
        restore()
    if requests.first:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            with suppress(OSError, ValueError):
                stream.flush()
        pass_on(requests.first)


@contextmanager
def _exiting_if_hung(job: Job, fatal: Collection[int]) -> Iterator[None]:
    """Holding back a signal that would have ended the program must not keep a hung one alive for ever.

    Python's handlers never run while the main thread is stuck in native code, but its wakeup socket is written to.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    receiver, sender = socket.socketpair()
    with receiver, sender:
        sender.setblocking(False)
        before = signal.set_wakeup_fd(sender.fileno(), warn_on_full_buffer=False)
        watcher = threading.Thread(target=_watch, args=(receiver, job, fatal), name="rollscope-signals", daemon=True)
        watcher.start()
        try:
            yield
        finally:
            signal.set_wakeup_fd(before)
            sender.shutdown(socket.SHUT_WR)
            watcher.join()


def _watch(receiver: socket.socket, job: Job, fatal: Collection[int]) -> None:
    requests, watch = StopRequests(), None
    receiver.settimeout(None)
    while True:
        with suppress(TimeoutError):
            if not (received := receiver.recv(1)):
                return
            if received[0] in fatal:
                if requests.is_repeat(received[0]):
                    time.sleep(POLL_EVERY_S)  # Python's handler goes first, where it can.
                    exit_now(128 + received[0])
                watch = watch or HeartbeatWatch(job.present_folder)
                receiver.settimeout(POLL_EVERY_S)
        if requests.first and watch and watch.is_hung():
            folder = job.present_folder()
            exit_now(128 + requests.first, f"{folder} does not respond, so it was ended without a new checkpoint")
