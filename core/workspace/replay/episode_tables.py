"""The tables of episodes of the runs in use, read in the background and shared by all that needs them."""

import threading
from collections.abc import Container
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from psygnal import Signal

from ...base.errors import InputError, describe
from ...base.progress import Progress
from ...episodes.sources import EpisodeFinder
from ...episodes.table import Episodes
from ...runs import Run
from ..background import LatestTask

MOST_RUNS = 24


class TableOfRun(NamedTuple):
    run: Run
    video_factor: float | None
    episodes: Episodes


@dataclass
class _Slot:
    finder: EpisodeFinder = field(default_factory=EpisodeFinder)
    lock: threading.Lock = field(default_factory=threading.Lock)
    table: TableOfRun | None = None


class EpisodeTables:
    changed = Signal()

    def __init__(self, task: LatestTask) -> None:
        self._task = task
        self._slots: dict[str, _Slot] = {}
        self._slots_lock = threading.Lock()
        self._wanted: dict[str, tuple[Run, float | None]] = {}

    def last_read(self, run: Run) -> TableOfRun | None:
        """It may be of the run as it was earlier."""
        slot = self._slots.get(run.id)
        return slot.table if slot else None

    def keep_only(self, run_ids: Container[str]) -> None:
        with self._slots_lock:
            self._slots = {run_id: slot for run_id, slot in self._slots.items() if run_id in run_ids}

    def request(self, run: Run, video_factor: float | None) -> None:
        """Does not wait. `changed` follows, unless the table is up to date."""
        table, wanted = self.last_read(run), (run, video_factor)
        if (table and table[:2] == wanted) or self._wanted.get(run.id) == wanted:
            return
        self._wanted[run.id] = wanted
        batch = list(self._wanted.values())

        def read_all(progress: Progress) -> None:
            for each in batch:
                self.read(*each, progress)

        def done(_: None) -> None:
            self._wanted = {run_id: each for run_id, each in self._wanted.items() if each not in batch}
            self.changed.emit()

        self._task.run(read_all, done)

    def read(self, run: Run, video_factor: float | None, progress: Progress) -> Episodes:
        """For a worker. What cannot be read is the table's `problem`."""
        with self._slots_lock:
            self._slots[run.id] = slot = self._slots.get(run.id) or _Slot()
            while len(self._slots) > MOST_RUNS:
                del self._slots[next(run_id for run_id in self._slots if run_id != run.id)]
        with slot.lock:
            if not (slot.table and slot.table[:2] == (run, video_factor)):
                try:
                    episodes = slot.finder.episodes(run, video_factor, progress)
                except (InputError, OSError) as error:
                    episodes = replace(Episodes.blank(0), problem=describe(error))
                _ = episodes.trained  # sorted here, and not on the GUI thread
                slot.table = TableOfRun(run, video_factor, episodes)
            return slot.table.episodes
