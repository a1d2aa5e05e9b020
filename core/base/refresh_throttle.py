"""Makes live views update less often while they would take too much from training, or from reading a folder."""

import math
import time

from .paint_gate import PaintGate, paint_gate

DRAWING_SHARE = 0.12
"""Of the time, as far as `MOST_STRETCH` allows. Training waits while the window draws."""
MOST_STRETCH = 4.0
REVIEW_EVERY_S = 1.0
TRAINING_LAPSES_S = 3.0

NEWS_EVERY_S = 0.25
LOADING_DRAWING_SHARE, LONGEST_LOADING_WAIT_S = 0.25, 5.0
"""Reading waits too, so redrawing for every few runs of a large folder would starve it."""


class RefreshThrottle:
    """Any thread may use it."""

    def __init__(self, gate: PaintGate) -> None:
        self._gate = gate
        self._trained_at = -math.inf
        self._review = -math.inf, 0.0, 1.0
        """When it last was, the gate's count then, and the stretch since."""

    def note_training(self) -> None:
        self._trained_at = time.monotonic()

    def stretched(self, interval: float) -> float:
        """How long to wait between two updates, given the wait where there is time to spare."""
        now, (then, closed_s, stretch) = time.monotonic(), self._review
        if now - self._trained_at > TRAINING_LAPSES_S:
            stretch = 1.0
        elif now - then < REVIEW_EVERY_S:
            return interval * stretch
        else:
            share = (self._gate.closed_s - closed_s) / (now - then)
            # The root keeps one busy second from making the views swing between fast and slow.
            stretch = min(max(stretch * math.sqrt(share / DRAWING_SHARE), 1.0), MOST_STRETCH)
        self._review = now, self._gate.closed_s, stretch
        return interval * stretch


class NewsPace:
    """When the window may next take in what was read: once the drawing that the last news caused is paid for."""

    def __init__(self, gate: PaintGate) -> None:
        self._gate = gate
        self._taken_at, self._closed_s = -math.inf, gate.closed_s

    def note_taken(self) -> None:
        self._taken_at, self._closed_s = time.monotonic(), self._gate.closed_s

    def wait_s(self, *, loading: bool, training: bool) -> float:
        """Ask again after waiting, since drawing may have gone on."""
        drawn_s, interval = self._gate.closed_s - self._closed_s, NEWS_EVERY_S
        if training:
            interval = max(interval, min(drawn_s / DRAWING_SHARE, NEWS_EVERY_S * MOST_STRETCH))
        if loading:
            interval = max(interval, min(drawn_s / LOADING_DRAWING_SHARE, LONGEST_LOADING_WAIT_S))
        return max(self._taken_at + interval - time.monotonic(), 0.0)


thrift = RefreshThrottle(paint_gate)
