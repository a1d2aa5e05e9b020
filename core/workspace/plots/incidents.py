"""The collapses, spikes, NaNs and stalls that have been found in the plotted curves."""

import math
import time
from collections.abc import Sequence

from psygnal import Signal

from ...analysis.curves.builder import Curve
from ...analysis.diagnosis.incidents import Incident, find_incidents, is_watched
from ...base.progress import Progress
from ...runs import Run, Status
from ..background import LatestTask
from ..open_runs import OpenRuns

LIVE_INTERVAL_S = 2.0
"""A run in training is searched no more often than this."""
_Key = tuple[str, str]
"""A run's id and a tag."""


class IncidentTracker:
    """Searches a curve of `runs` in `task` when it is first asked about, and again after its run has changed."""

    changed = Signal()

    def __init__(self, runs: OpenRuns, task: LatestTask) -> None:
        self._workspace, self._task = runs, task
        self.marking = True
        self._found: dict[_Key, list[Incident]] = {}
        self._asked: dict[_Key, tuple[Run, float]] = {}
        self._waiting: dict[_Key, Run] = {}
        runs.runs_changed.connect(self._forget_closed_runs)

    def toggle_marking(self) -> None:
        self.marking = not self.marking
        self.changed.emit()

    def found_in(self, run: Run, curve: Curve) -> Sequence[Incident]:
        """Those known so far in `curve` of `run`. `changed` follows when a newer state of the run shows others."""
        if not (self.marking and curve.x_extent and is_watched(run, curve.series.tag)):
            return ()
        key, now = (run.id, curve.series.tag), time.monotonic()
        asked, when = self._asked.get(key, (None, -math.inf))
        if asked is not run and (run.status is not Status.RUNNING or now - when > LIVE_INTERVAL_S):
            self._asked[key], self._waiting[key] = (run, now), run
            self._task.run(self._search, self._take)
        return self._found.get(key, ())

    def _search(self, progress: Progress) -> dict[_Key, list[Incident]]:
        """In a worker."""
        found = {}
        for key in progress.over(list(self._waiting)):
            found[key] = find_incidents(self._waiting.pop(key), key[1])
        return found

    def _take(self, found: dict[_Key, list[Incident]]) -> None:
        before = self._found
        self._found = {key: incidents for key, incidents in (before | found).items() if incidents}
        self._forget_closed_runs()
        if self._found != before:
            self.changed.emit()

    def _forget_closed_runs(self) -> None:
        runs = self._workspace.runs
        self._asked = {key: asked for key, asked in self._asked.items() if key[0] in runs}
        self._found = {key: incidents for key, incidents in self._found.items() if key[0] in runs}
