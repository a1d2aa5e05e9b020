"""The health of every open run, and the doctor's findings for those that are asked about."""

import logging
import math
import time
from collections.abc import Iterable
from typing import NamedTuple

from psygnal import Signal

from ..analysis.diagnosis.findings import Finding
from ..analysis.diagnosis.health import Health, HealthState, health
from ..base.errors import describe
from ..base.progress import Progress
from ..runs import Run
from .background import LatestTask
from .open_runs import OpenRuns

CHANGED_INTERVAL_S = 2.0
"""A run that keeps changing is judged no more often than this."""
RECHECK_S = {HealthState.LIVE: 5.0, HealthState.IDLE: 900.0, HealthState.SILENT: 900.0}
"""Silence, and a traceback in a console log, come without any change to the run."""
BATCH_S = 0.5
"""Of processor time, so that a busy machine does not multiply the refreshes that follow each batch."""

log = logging.getLogger(__name__)


class Judged(NamedTuple):
    run: Run
    at: float
    health: Health
    findings: list[Finding] | None
    failure: str = ""
    """Why there are no findings, where looking for them failed."""


class Diagnoses:
    """Judges the runs in `task`, once they have been read and again as they change or stay silent."""

    changed = Signal()

    def __init__(self, runs: OpenRuns, task: LatestTask) -> None:
        self._workspace, self._task = runs, task
        self.health: dict[str, Health] = {}
        """By run id. A run that has just come is missing for a moment."""
        self._judged: dict[str, Judged] = {}
        self._wanted: dict[str, None] = {}
        self._waiting: list[tuple[Run, bool]] = []
        self._due_at = math.inf
        runs.runs_changed.connect(self._look)
        runs.loading_changed.connect(self._look)
        runs.follower.watchers.append(self._watch)

    def findings(self, run_id: str) -> list[Finding] | None:
        """The newest that are known. None until `want` has led to some."""
        return judged.findings if (judged := self._judged.get(run_id)) else None

    def judged(self, run_id: str) -> Judged | None:
        """Its health, with the state of the run and the monotonic time that it is of."""
        return self._judged.get(run_id)

    def want(self, run_ids: Iterable[str]) -> None:
        """Keeps the findings of these runs up to date from now on, in this order, in place of those asked before."""
        if list(wanted := dict.fromkeys(run_ids)) != list(self._wanted):
            self._wanted = wanted
            self._look()

    def _watch(self, *_: object) -> None:
        """On the follower's thread, whose polls are the only clock that a workspace has."""
        if time.monotonic() >= self._due_at:
            self._due_at = math.inf
            self._workspace.post(self._look)

    def _look(self) -> None:
        if self._workspace.loading:  # reading comes first
            return
        runs, now = self._workspace.runs, time.monotonic()
        if not self._judged.keys() <= runs.keys():
            self._judged = {run_id: judged for run_id, judged in self._judged.items() if run_id in runs}
            self._publish()
        due = {run_id: self._due(runs[run_id]) for run_id in self._wanted | runs if run_id in runs}
        self._due_at = min((at for at in due.values() if at > now), default=math.inf)
        # Reversed, since they are taken from the end.
        self._waiting = [(runs[run_id], run_id in self._wanted) for run_id in reversed(due) if due[run_id] <= now]
        if self._waiting:
            self._task.run(self._judge, self._take)

    def _due(self, run: Run) -> float:
        judged = self._judged.get(run.id)
        if judged is None or (judged.findings is None and run.id in self._wanted):
            return -math.inf
        if judged.run is not run:
            return judged.at + CHANGED_INTERVAL_S * (judged.run.status is run.status)
        return judged.at + RECHECK_S.get(judged.health.state, math.inf)

    def _judge(self, progress: Progress) -> list[Judged]:
        """In a worker, for a short while, so that results show as they come and the newest wish goes first."""
        from ..analysis.diagnosis.doctor import diagnose  # late, so that the window shows early

        waiting, found, start = self._waiting, [], time.thread_time()
        while waiting and time.thread_time() < start + BATCH_S:
            progress.check()
            run, is_wanted = waiting.pop()
            began, state = time.monotonic(), None
            try:
                state = health(run)
                found.append(Judged(run, began, state, diagnose(run) if is_wanted else None))
            except Exception as error:  # one odd run must not cost the others their health
                log.exception("Judging %s failed", run.name)
                failure = f"it could not be judged: {describe(error)}"
                found.append(Judged(run, began, state or Health(HealthState.IDLE, failure), [], failure))
        return found

    def _take(self, found: list[Judged]) -> None:
        runs = self._workspace.runs
        self._judged |= {judged.run.id: judged for judged in found if judged.run.id in runs}
        self._publish(has_findings=any(judged.findings is not None for judged in found))
        if found:
            self._look()

    def _publish(self, has_findings: bool = False) -> None:
        before, self.health = self.health, {run_id: judged.health for run_id, judged in self._judged.items()}
        if self.health != before:
            self._workspace.selection.take_health(self.health)
        if has_findings or self.health != before:
            self.changed.emit()
