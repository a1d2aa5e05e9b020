"""Lets the window paint without fighting worker threads for the GIL.

The GUI closes the gate. Long work waits at it in `Progress.check`, and training in its heartbeat.
"""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

LONGEST_WAIT_S = 0.1
BETWEEN_EVENTS_S = 0.0005
"""A paint follows its cause at once. Workers that set off between the two would be in its way."""
TRAINING_TIMEOUT_S = 3.0
GIVING_WAY_S, GIVING_WAY_EVERY_S = 0.0001, 0.005


class PaintGate:
    """Workers wait here while the GUI thread is busy.

    A frame releases the GIL again and again, and a busy worker then keeps it for milliseconds. The wait is
    bounded, so a stuck window slows a worker but cannot stop it. Hold no lock while waiting.
    """

    def __init__(self) -> None:
        self._open = threading.Event()
        self._open.set()
        self._depth = 0
        self._trained_at = self._gave_way_at = -math.inf
        self.closed_s = 0.0
        """How long it has been closed in all."""

    @property
    def delays_training(self) -> bool:
        """Whether a run is training in this process, and so stands still whenever the gate is closed."""
        return time.monotonic() - self._trained_at <= TRAINING_TIMEOUT_S

    def note_training(self) -> None:
        self._trained_at = time.monotonic()

    def wait(self) -> None:
        if self._open.is_set() or threading.current_thread() is threading.main_thread():
            return
        deadline = time.monotonic() + LONGEST_WAIT_S
        while not self._open.is_set() and self._open.wait(deadline - time.monotonic()):
            time.sleep(BETWEEN_EVENTS_S)

    def give_way(self) -> None:
        """For busy workers: lets go of the GIL now and then for long enough that the GUI thread can take it.

        Python forces a switch only after 5 ms in which nobody let go. numpy lets go all the time, but for less than
        it takes a thread to wake, and so can keep the window waiting for half a second.
        """
        has_window = self.closed_s > 0
        if has_window and time.monotonic() > self._gave_way_at + GIVING_WAY_EVERY_S:
            time.sleep(GIVING_WAY_S)
            self._gave_way_at = time.monotonic()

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
