"""Overlaps the calls to a disk on which each takes milliseconds, as on NFS or sshfs."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from threading import Thread
from typing import TypeVar

CALLS_AT_ONCE = 32
SLOW_CALL_S = 0.001
CALLS_JUDGED = 4

T = TypeVar("T")


class DiskLatency:
    """On a quick disk, threads would only fight over the GIL."""

    def __init__(self) -> None:
        self._waits_s: deque[float] = deque(maxlen=CALLS_JUDGED)

    @property
    def is_slow(self) -> bool:
        """Goes by the quickest of the latest calls, since any one may have waited for the processor instead."""
        return min(self._waits_s, default=0.0) >= SLOW_CALL_S

    def for_each(self, call: Callable[[T], object], items: Sequence[T]) -> None:
        """Makes calls that each ask the disk something: in turn, and overlapped once it proves slow."""
        for done, item in enumerate(items, 1):
            # Only a call by itself is timed: overlapped ones wait for each other, and would keep any disk slow.
            start = time.perf_counter() - time.thread_time()
            call(item)
            self._waits_s.append(time.perf_counter() - time.thread_time() - start)
            if self.is_slow:
                overlapped(call, items[done:])
                return


def overlapped(call: Callable[[T], object], items: Sequence[T]) -> None:
    """Calls it for all items, many at a time, and returns when all are done. The first exception is raised again."""
    waiting, errors = iter(items), []

    def work() -> None:
        try:
            for item in waiting:
                call(item)
        except Exception as error:
            errors.append(error)

    # Not a pool of `concurrent.futures`, whose threads would keep the program from ending on a dead mount.
    threads = [Thread(target=work, name="rollscope-disk", daemon=True) for _ in items[1:CALLS_AT_ONCE]]
    for thread in threads:
        thread.start()
    work()
    for thread in threads:
        thread.join()
    if errors:
        raise errors[0]
