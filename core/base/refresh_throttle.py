"""Makes live views refresh less often while drawing them would slow training, or the reading of a folder.

Both need the GIL, and wait while the window draws.
"""

import math
import time
from collections import deque

from .paint_gate import PaintGate, paint_gate

DRAWING_SHARE = 0.11
"""Of the time. With the workers that it keeps busy, it costs training in this process about a fifth of its speed."""
MOST_SLOWDOWN = 4.0
"""Beside training in this process, an interval may grow to this many times its usual longest."""
LOADING_DRAWING_SHARE, LONGEST_LOADING_WAIT_S = 0.25, 5.0
"""Redrawing for every few runs of a large folder would starve its reading."""
AVERAGED_OVER_S = 1.0
"""So that one costly frame does not make a replay stutter."""


class RefreshThrottle:
    """Spaces the refreshes of one view by how long the window draws between them. For one thread.

    :param shortest_s: The time between two refreshes where there is time to spare.
    :param longest_s: The same where there is none, unless a run trains or a folder is being read.
    :param share: Of the time, for all drawing. The view with the larger one slows down last.
    :param gate: The one that the window closes while it draws.
    """

    def __init__(
        self, shortest_s: float, longest_s: float, share: float = DRAWING_SHARE, gate: PaintGate = paint_gate
    ) -> None:
        self._shortest_s, self._longest_s, self._share, self._gate = shortest_s, longest_s, share, gate
        self._refreshes: deque[tuple[float, float]] = deque()
        """When each recent one was, and how long the gate had been closed by then."""

    def note_refresh(self) -> None:
        now = time.monotonic()
        self._refreshes.append((now, self._gate.closed_s))
        while len(self._refreshes) > 1 and self._refreshes[0][0] < now - AVERAGED_OVER_S:
            self._refreshes.popleft()

    def wait_s(self, *, loading: bool = False) -> float:
        """How long until the next refresh is due. Ask again after waiting, since drawing may have gone on.

        :param loading: Whether a folder is being read for the first time.
        """
        last = self._refreshes[-1][0] if self._refreshes else -math.inf
        return max(last + self._stretched_s(loading) - time.monotonic(), 0.0)

    def next_interval_s(self) -> float:
        """For a view on a timer: notes a refresh, and says how long to wait for the next."""
        interval_s = self._stretched_s(loading=False)
        self.note_refresh()
        return interval_s

    def _stretched_s(self, loading: bool) -> float:
        refreshes = self._refreshes
        drawn_s = (self._gate.closed_s - refreshes[0][1]) / len(refreshes) if refreshes else 0.0
        longest_s = self._longest_s * (MOST_SLOWDOWN if self._gate.delays_training else 1)
        interval_s = min(max(drawn_s / self._share, self._shortest_s), longest_s)
        if loading:
            interval_s = max(interval_s, min(drawn_s / LOADING_DRAWING_SHARE, LONGEST_LOADING_WAIT_S))
        return interval_s
