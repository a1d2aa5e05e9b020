"""Runs in threads take turns, two at a time, for as long as that proves faster than all running at once.

Small networks give up the interpreter lock every few microseconds, and handing it round among four threads wastes a
quarter of the time. Large networks and environments that wait do gain from running together. Only trying tells which.
"""

import math
import threading
from collections import Counter
from statistics import fmean

AT_A_TIME = 2
"""One can be in torch, without the lock, while the other is in Python."""
ROUND_S = 0.2
"""Every run has one turn in a round, so none waits longer."""
FEWEST_BEATS = 4
"""In a round. A run with fewer heartbeats is left alone."""
LEAD_STEP = math.log(1.15)
GREATEST_LEAD = 6
MOST_STEPS_A_TRIAL = 3
"""A round in which the machine stalled must not undo a clear lead."""


class ThreadScheduler:
    """Any thread may use it. A run is known by the number of its thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._round = 0
        self._beats: Counter[int] = Counter()
        self._last_beats: dict[int, int] = {}
        """Of the runs that take part, in the round before."""
        self._places: dict[int, int] = {}
        """Empty in a round where all run at once."""
        self._lead = 0.0
        """Above 0 where turns have proved faster. The other way is tried for one round in 2 ** abs(lead)."""
        self._rounds_since_trial = 0
        self._on_trial = False

    def wait_s(self, run: int, now: float) -> float:
        """Counts a heartbeat, and says how long the run should sleep."""
        number, phase = divmod(now / ROUND_S, 1)
        with self._lock:
            if number > self._round:
                self._begin_round(int(number))
            self._beats[run] += 1
            place, count = self._places.get(run), len(self._places)
        if place is None or (since_turn := (phase - place / count) % 1) < AT_A_TIME / count:
            return 0.0
        return min(1 - since_turn, 1 - phase) * ROUND_S

    def _begin_round(self, number: int) -> None:
        if self._on_trial and number == self._round + 1:
            self._judge_trial()
        self._last_beats = {run: beats for run, beats in self._beats.items() if beats >= FEWEST_BEATS}
        self._round, self._beats = number, Counter()
        is_crowded = len(self._last_beats) > AT_A_TIME
        self._on_trial = is_crowded and self._rounds_since_trial >= 2 ** abs(self._lead)
        self._rounds_since_trial = 0 if self._on_trial else self._rounds_since_trial + is_crowded
        in_turns = is_crowded and (self._lead > 0) != self._on_trial
        self._places = {run: place for place, run in enumerate(sorted(self._last_beats))} if in_turns else {}

    def _judge_trial(self) -> None:
        """Each run is compared with itself, since one's heartbeats may be worth many of another's."""
        gain = fmean(math.log(max(self._beats[run], 1) / before) for run, before in self._last_beats.items())
        steps = _within((gain if self._places else -gain) / LEAD_STEP, MOST_STEPS_A_TRIAL)
        self._lead = _within(self._lead + steps, GREATEST_LEAD)


def _within(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


turns = ThreadScheduler()
