"""When to look at which folder. Change notifications miss NFS and sshfs, so following is by polling."""

import time
from collections import deque
from collections.abc import Collection, Iterator

from .directory import Directory

POLL_S = 0.25
ACTIVE_FOR_S = 300.0
DORMANT_POLL_S = 30.0
DORMANT_FOLDERS_PER_POLL = 25
"""A small library is looked at whole within a second or two; a large one at least every `DORMANT_POLL_S`."""
MOST_DORMANT_FOLDERS_PER_POLL = 200
"""A home folder takes longer than that, rather than a whole core."""
MOST_ACTIVE_FOLDERS_PER_POLL = 200


class PollSchedule:
    def __init__(self) -> None:
        self._active: dict[Directory, None] = {}
        self._queue: deque[Directory] = deque()

    def note(self, directory: Directory) -> None:
        """Call after each look at a folder. It then goes to the back of the line."""
        self._active.pop(directory, None)
        if directory.parent is None or time.time() - directory.changed_at < ACTIVE_FOR_S:
            self._active[directory] = None

    def due(self, watched: Collection[Directory]) -> Iterator[Directory]:
        """The folders to look at in one poll."""
        for directory in list(self._active)[:MOST_ACTIVE_FOLDERS_PER_POLL]:
            if directory in watched:
                yield directory
            else:
                del self._active[directory]
        if not self._queue:
            self._queue.extend(watched)
        share = max(DORMANT_FOLDERS_PER_POLL, int(len(watched) * POLL_S / DORMANT_POLL_S) + 1)
        for _ in range(min(share, MOST_DORMANT_FOLDERS_PER_POLL, len(self._queue))):
            directory = self._queue.popleft()
            if directory in watched and directory not in self._active:
                yield directory
