"""Raises the alerts of the open runs, for the window and for `rollscope watch`."""

import math
import time
from collections import deque
from pathlib import Path

from msgspec import Struct
from psygnal import Signal

from ..alerts.detection import Alert, AlertKind, RunHistory
from ..analysis.curves.run_summary import summary_of
from ..analysis.diagnosis.health import Health, HealthState
from ..analysis.expressions.conditions import Condition
from ..base.progress import Progress
from ..remote.following import MirrorPhase
from ..runs import Run
from .background import LatestTask
from .diagnoses import Diagnoses
from .open_runs import OpenRuns

CONFIRM_SILENCE_S = 15.0
"""After a laptop's sleep or a dropped connection, the clock is ahead of the logs for a moment."""
MOST_KEPT = 200


class AlertSettings(Struct, frozen=True):
    muted: tuple[AlertKind, ...] = ()
    conditions: tuple[str, ...] = ()


class Alerts:
    """Tells once of what happens to a run after its folder has been read. It takes their health from `diagnoses`."""

    raised = Signal(list)
    """With the alerts that came together."""

    def __init__(self, runs: OpenRuns, diagnoses: Diagnoses, task: LatestTask) -> None:
        self._workspace, self._diagnoses, self._task = runs, diagnoses, task
        self.settings = AlertSettings()
        self.recent: deque[tuple[float, Alert]] = deque(maxlen=MOST_KEPT)
        """With their Unix times."""
        self.is_behind = False
        """Whether a folder or a run is still to be looked at."""
        self._conditions: list[Condition] = []
        self._read_at: dict[Path, tuple[float, float]] = {}
        """When each folder had been read whole, by the monotonic clock and in Unix seconds."""
        self._there_before: set[str] = set()
        self._histories: dict[str, RunHistory] = {}
        self._seen: dict[str, tuple[Run, Health]] = {}
        self._quiet_since: dict[str, float] = {}
        self._is_working = False
        for signal in runs.runs_changed, runs.loading_changed, diagnoses.changed:
            signal.connect(self.look)
        runs.follower.watchers.append(self._watch)

    def configure(self, settings: AlertSettings) -> None:
        self._conditions, self.settings = list(map(Condition.parsed, settings.conditions)), settings
        self._seen.clear()
        self.look()

    def _watch(self, *_: object) -> None:
        """On the follower's thread."""
        if self.is_behind or self._quiet_since:
            self._workspace.post(self.look)

    def look(self) -> None:
        """It follows each change by itself."""
        workspace = self._workspace
        self.is_behind = True
        if self._is_working or workspace.busy:
            return
        cut_off = {each.address.local for each in workspace.mirrors if each.phase is not MirrorPhase.LIVE}
        self._note_folders(cut_off)
        quiet_since, self._quiet_since, self.is_behind = self._quiet_since, {}, False
        due, now = [], time.monotonic()
        for run in workspace.runs.values():
            if run.root in cut_off or run.root not in self._read_at:
                continue
            judged = self._diagnoses.judged(run.id)
            self.is_behind |= not judged or judged.run is not run
            if not judged or (judged.run is not run and judged.at < self._read_at[run.root][0]):
                continue
            if self._seen.get(run.id) == (judged.run, judged.health):
                continue
            if judged.health.state in (HealthState.SILENT, HealthState.IDLE) and run.id in self._histories:
                since = quiet_since.get(run.id, now)
                if now - since < CONFIRM_SILENCE_S or judged.run is not run:
                    self._quiet_since[run.id] = since
                    continue
            self._seen[run.id] = judged.run, judged.health
            due.append((judged.run, judged.health, self._history_of(run), workspace.selection.annotation(run.id)))
        conditions = self._conditions

        def work(progress: Progress) -> list[Alert]:
            found = []
            for run, health, history, notes in progress.over(due):
                holding = {each.text: each.holds(run, notes.tags, notes.note) for each in conditions}
                found += history.news(run, health, holding)
            return found

        if due:
            self._is_working = self.is_behind = True
            self._task.run(work, self._take)

    def _note_folders(self, cut_off: set[Path]) -> None:
        """What a mirror held before it was connected is out of date, so that does not count as read."""
        workspace, before = self._workspace, self._read_at
        roots = [root for root in workspace.roots if root not in workspace.cancelled_roots]
        now = time.monotonic(), time.time()
        self._read_at = {root: before.get(root, now) for root in roots if root in before or root not in cut_off}
        if before.keys() != self._read_at.keys():
            self._histories = {key: it for key, it in self._histories.items() if key in workspace.runs}
            self._seen = {key: it for key, it in self._seen.items() if key in workspace.runs}
            self._there_before.update(run.id for run in workspace.runs.values() if run.root not in before)

    def _history_of(self, run: Run) -> RunHistory:
        """A run whose parts have been joined goes on from theirs. An old one that is copied in is not new."""
        ids = run.id, *run.aliases
        if not (history := next(filter(None, map(self._histories.get, ids)), None)):
            is_new = self._there_before.isdisjoint(ids)
            if is_new and not math.isnan(written_at := summary_of(run).written_at):
                is_new = written_at >= self._read_at[run.root][1]
            history = RunHistory(is_new)
        self._histories[run.id] = history
        return history

    def _take(self, found: list[Alert]) -> None:
        self._is_working = False
        if alerts := [alert for alert in found if alert.kind not in self.settings.muted]:
            self.recent += ((time.time(), alert) for alert in alerts)
            self.raised.emit(alerts)
        self.look()
