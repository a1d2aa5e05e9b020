"""When to look at which folder. Change notifications miss NFS and sshfs, so following is by polling."""

import math
import time
from collections import deque
from collections.abc import Collection, Iterator
from itertools import islice

from ..base.refresh_throttle import RefreshThrottle
from .directory import Directory

POLL_S = 0.25
QUICK_POLL_S, QUICK_FOR_S, QUICK_POLLING_SHARE = 0.095, 1.0, 0.05
"""For a while after a change, polls come this often, if they then take no more than this share of a core."""
ACTIVE_FOR_S = 300.0
DORMANT_POLL_S = 30.0
DORMANT_FOLDERS_PER_POLL = 25
"""A small library is looked at whole within a second or two; a large one at least every `DORMANT_POLL_S`."""
MOST_DORMANT_FOLDERS_PER_POLL = 200
"""A home folder takes longer than that, rather than a whole core."""
MOST_ACTIVE_FOLDERS_PER_POLL = 200
RESTING_FILES_A_SECOND, RESTING_FILES_A_SECOND_ON_SLOW_DISK = 1000, 200
"""How many settled pictures, videos and checkpoints are checked. Logs are checked at every look at their folder."""
LONGEST_POLL_S = 0.05
"""The folders that are left are the first in the next poll."""
FOLLOWING_SHARE = 0.2
"""Of the time, for polls and the reading of their changes, while a first reading waits."""


class PollPace:
    """How long to wait between two polls. For the thread that makes them."""

    def __init__(self) -> None:
        self._throttle = RefreshThrottle(QUICK_POLL_S, POLL_S)
        self._changed_at, self._used_s = -math.inf, time.thread_time()

    def next_interval_s(self, has_changes: bool) -> float:
        """Call after each poll."""
        used_before_s, self._used_s = self._used_s, time.thread_time()
        if has_changes:
            self._changed_at = time.monotonic()
        is_live = time.monotonic() < self._changed_at + QUICK_FOR_S
        affordable_s = min((self._used_s - used_before_s) / QUICK_POLLING_SHARE, POLL_S) if is_live else POLL_S
        return max(self._throttle.next_interval_s(), affordable_s)


class PollSchedule:
    def __init__(self) -> None:
        self._active: dict[Directory, None] = {}
        self._queue: deque[Directory] = deque()
        self._rest_until = 0.0

    @property
    def has_used_its_share(self) -> bool:
        return time.monotonic() < self._rest_until

    def note_following(self, since: float) -> None:
        """Call after a poll, or the reading of a change, that began at this monotonic time."""
        self._rest_until = max(self._rest_until, since) + (time.monotonic() - since) / FOLLOWING_SHARE

    def note(self, directory: Directory) -> None:
        """Call after each look at a folder. It then goes to the back of the line."""
        self._active.pop(directory, None)
        if directory.parent is None or time.time() - directory.changed_at < ACTIVE_FOR_S:
            self._active[directory] = None

    def due(self, watched: Collection[Directory]) -> Iterator[Directory]:
        """The folders to look at in one poll. Each kind has its own time, so that neither starves the other."""
        for directories in self._due_active(watched), self._due_dormant(watched):
            deadline = time.monotonic() + LONGEST_POLL_S
            for directory in directories:
                yield directory
                if time.monotonic() > deadline:
                    break

    def _due_active(self, watched: Collection[Directory]) -> Iterator[Directory]:
        for directory in list(islice(self._active, MOST_ACTIVE_FOLDERS_PER_POLL)):
            if directory in watched:
                yield directory
            else:
                del self._active[directory]

    def _due_dormant(self, watched: Collection[Directory]) -> Iterator[Directory]:
        if not self._queue:
            self._queue.extend(watched)
        share = max(DORMANT_FOLDERS_PER_POLL, int(len(watched) * POLL_S / DORMANT_POLL_S) + 1)
        for _ in range(min(share, MOST_DORMANT_FOLDERS_PER_POLL, len(self._queue))):
            directory = self._queue.popleft()
            if directory in watched and directory not in self._active:
                yield directory


def round_s(files: int, is_slow: bool) -> float:
    """In how long each resting file is checked once. 0, for at every look, where there are few."""
    seconds = files / (RESTING_FILES_A_SECOND_ON_SLOW_DISK if is_slow else RESTING_FILES_A_SECOND)
    return seconds if seconds > POLL_S else 0.0
