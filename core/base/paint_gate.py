"""Lets the window paint without fighting worker threads for Python's interpreter lock."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

LONGEST_WAIT_S = 0.1
BETWEEN_EVENTS_S = 0.0005
"""A paint follows its cause at once. Workers that set off between the two would be in its way."""


class PaintGate:
    """Workers wait here while the GUI thread is busy.

    A frame gives up the interpreter lock again and again, and a busy worker then keeps it for milliseconds. The wait
    is bounded, so a stuck window slows a worker but cannot stop it. Hold no lock while waiting.
    """

    def __init__(self) -> None:
        self._open = threading.Event()
        self._open.set()
        self._depth = 0
        self.closed_s = 0.0
        """How long it has been closed in all."""

    def wait(self) -> None:
        if self._open.is_set() or threading.current_thread() is threading.main_thread():
            return
        deadline = time.monotonic() + LONGEST_WAIT_S
        while not self._open.is_set() and self._open.wait(deadline - time.monotonic()):
            time.sleep(BETWEEN_EVENTS_S)

    def open(self) -> None:
        """For the GUI thread, before it waits for workers: they would crawl, and it with them."""
        self._open.set()

    @contextmanager
    def closed(self) -> Iterator[None]:
        """For the GUI thread only. It may nest."""
        self._depth += 1
        self._open.clear()
        since = time.monotonic()
        try:
            yield
        finally:
            self._depth -= 1
            if not self._depth:
                self.closed_s += time.monotonic() - since
                self._open.set()


paint_gate = PaintGate()
