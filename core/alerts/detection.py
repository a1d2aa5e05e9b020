"""What has newly happened to a run."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from ..analysis.curves.builder import as_logged
from ..analysis.curves.run_summary import summary_of
from ..analysis.diagnosis.health import Health, HealthState
from ..analysis.diagnosis.incidents import Incident, IncidentKind, incidents_in
from ..base.numbers import number_text
from ..base.redaction import masked
from ..runs import Floats, Run, Status

FEWEST_BEFORE, FEWEST_AFTER, MOST_COMPARED = 8, 3, 10
LEAST_FALL_SHARE, LEAST_FALL_DEVIATIONS = 0.25, 2.0


class AlertKind(StrEnum):
    FINISHED = "finished"
    FAILED = "failed"
    SILENT = "silent"
    IDLE = "idle"
    """It was seen to grow and no longer does, and its log does not say whether it is done."""
    NON_FINITE = "non_finite"
    COLLAPSE = "collapse"
    CONDITION = "condition"


WORDING = {
    AlertKind.FINISHED: "has finished",
    AlertKind.FAILED: "has failed",
    AlertKind.SILENT: "has gone silent",
    AlertKind.IDLE: "has stopped logging",
    AlertKind.NON_FINITE: "has turned NaN or infinite",
    AlertKind.COLLAPSE: "has collapsed",
    AlertKind.CONDITION: "meets a condition",
}
_ENDINGS = {
    HealthState.FINISHED: AlertKind.FINISHED,
    HealthState.FAILED: AlertKind.FAILED,
    HealthState.SILENT: AlertKind.SILENT,
    HealthState.IDLE: AlertKind.IDLE,
}
_Key = tuple[AlertKind, str]
"""With the text of a condition."""


@dataclass(frozen=True)
class Alert:
    run_id: str
    run_name: str
    kind: AlertKind
    detail: str
    step: float | None
    """The last that the run had logged."""

    @property
    def title(self) -> str:
        return f"{self.run_name} {WORDING[self.kind]}"

    @property
    def text(self) -> str:
        return f"{self.title}: {self.detail}" if self.detail else self.title

    @property
    def is_trouble(self) -> bool:
        return self.kind not in (AlertKind.FINISHED, AlertKind.IDLE, AlertKind.CONDITION)


@dataclass
class RunHistory:
    """What was true of a run when it was first seen, and what has been told since."""

    is_new: bool
    """Whether it began while its folder was watched, so that all about it is news."""
    _last: Run | None = None
    _first_step: float = -math.inf
    _conditions: frozenset[str] = frozenset()
    _old: set[_Key] = field(default_factory=set)
    _told: set[_Key] = field(default_factory=set)

    def news(self, run: Run, health: Health, conditions: Mapping[str, bool]) -> list[Alert]:
        """`conditions` says of each whether it holds. One that holds when it is first given is no news."""
        last, step = self._last, summary_of(run).step
        if last is None and not self.is_new and not math.isnan(step):
            self._first_step = step
        if last and run.status is Status.RUNNING and last.status not in (None, Status.RUNNING, Status.PAUSED):
            self._told = {key for key in self._told if key[0] not in _ENDINGS.values()}  # resumed, so it can end again
        facts = dict(self._facts(run, health))
        facts |= {(AlertKind.CONDITION, text): text for text, holds in conditions.items() if holds}
        self._old &= facts.keys()
        if last:
            self._old |= {key for key in facts if key[0] is AlertKind.CONDITION and key[1] not in self._conditions}
        elif not self.is_new:
            self._old = set(facts)
        self._last, self._conditions = run, frozenset(conditions)
        fresh = [key for key in facts if key not in self._old and key not in self._told]
        self._told.update(fresh)
        known_step = None if math.isnan(step) else int(step) if step.is_integer() else step
        return [Alert(run.id, run.name, key[0], masked(facts[key]), known_step) for key in fresh]

    def _facts(self, run: Run, health: Health) -> Iterator[tuple[_Key, str]]:
        summary = summary_of(run)
        has_grown = summary.step > self._first_step
        if health.non_finite:
            yield (AlertKind.NON_FINITE, ""), health.non_finite.text
        if has_grown and summary.tag and (AlertKind.COLLAPSE, "") not in self._told:
            curve = as_logged(run, run.series[summary.tag])
            for incident in incidents_in(curve.steps, curve.raw.y):
                if incident.end > self._first_step and is_clear_collapse(incident, curve.steps, curve.raw.y):
                    yield (AlertKind.COLLAPSE, ""), f"{summary.tag} {incident.text}"
        if health.state is HealthState.FINISHED and math.isfinite(summary.score):
            yield (AlertKind.FINISHED, ""), f"{summary.tag} ended at about {number_text(summary.score, 4)}"
        elif health.state in _ENDINGS and (has_grown or health.state is not HealthState.IDLE):
            yield (_ENDINGS[health.state], ""), health.reason


def is_clear_collapse(incident: Incident, steps: Floats, values: Floats) -> bool:
    """A growing curve is judged again and again, and an alert cannot be taken back, so it needs more than a mark."""
    before, after = values[steps <= incident.start][-MOST_COMPARED:], values[steps >= incident.end][:MOST_COMPARED]
    if incident.kind is not IncidentKind.COLLAPSE or len(before) < FEWEST_BEFORE or len(after) < FEWEST_AFTER:
        return False
    with np.errstate(all="ignore"):
        top, noise = np.median(before), np.sqrt((before.var() + after.var()) / 2)
        return bool(top - np.median(after) > max(LEAST_FALL_DEVIATIONS * noise, LEAST_FALL_SHARE * abs(top)))
