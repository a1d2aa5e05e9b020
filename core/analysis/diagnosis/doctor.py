"""Names what went wrong in a run, for any stack whose tags are known."""

import re
from collections.abc import Iterator

from ...base.errors import InputError
from ...runs import Run, StepUnit
from ...runs.system import training_series
from ...runs.tags import return_tag
from ..curves.axes import axis_steps, step_axis_unit
from . import learning_rules, reward_rules
from .findings import Fault, Finding, Symptom
from .health import Health, HealthState, health
from .remedies import remedy_for
from .trends import RunTrends

RULES = (
    learning_rules.updates_too_large,
    learning_rules.q_diverged,
    learning_rules.critic_diverged,
    learning_rules.dormant_units,
    learning_rules.entropy_collapse,
    learning_rules.critic_not_learning,
    reward_rules.success_falls,
    reward_rules.reward_term_takeover,
)
_NON_FINITE_ERROR = re.compile(r"\b(nans?|infinite|non-finite)\b|expects all elements of std", re.IGNORECASE)
_STEP_IN_ERROR = re.compile(r"at step ([0-9][0-9,]{0,24})")


def diagnose(run: Run, now: float | None = None) -> list[Finding]:
    """What went wrong in a run, the likeliest cause first. Each fault is named once at most.

    :param run: Of any format, from `load`. Faults of learning are found where the run's stack is known.
    :param now: The moment to judge its silence at, in Unix seconds. By default, the present.
    """
    if not isinstance(run, Run):
        raise InputError("diagnose takes a run, as rollscope.load(folder) lists them")
    trends = RunTrends(run)
    symptoms = [symptom for rule in RULES if (symptom := min(rule(trends), key=_onset, default=None))]
    symptoms += _of_health(health(run, now), run)
    symptoms.sort(key=lambda symptom: list(Fault).index(symptom.fault))
    return [Finding(run, *symptom, *remedy_for(symptom, trends)) for symptom in symptoms]


def has_learning_curves(run: Run) -> bool:
    """Without any, having no finding says little."""
    return bool(RunTrends(run).quantities)


def _onset(symptom: Symptom) -> float:
    return symptom.step or 0


def _end_of(run: Run) -> tuple[float | None, StepUnit | None, tuple[str, ...]]:
    """The last step on the axis of its main curve, and that curve's tag."""
    curves = {tag: series for tag, series in training_series(run).items() if len(series)}
    if (main := curves.get(return_tag(run) or next(iter(curves), ""))) is None:
        return None, None, ()
    alike = (series for series in curves.values() if series.step_unit == main.step_unit)
    last = max(alike, key=lambda series: series.steps[-1])
    return float(axis_steps(run, last, len(last) - 1)[0]), step_axis_unit(run, last), (main.tag,)


def _of_health(found: Health, run: Run) -> Iterator[Symptom]:
    if first := found.non_finite:
        yield Symptom(Fault.NON_FINITE, first.step, first.unit, first.text, (first.tag,))
    if found.state not in (HealthState.FAILED, HealthState.SILENT):
        return
    step, unit, tags = _end_of(run)
    if found.state is HealthState.SILENT:
        yield Symptom(Fault.SILENT, step, unit, found.reason[0].upper() + found.reason[1:], tags)
    elif not _NON_FINITE_ERROR.search(found.reason):
        yield Symptom(Fault.FAILED, step, unit, f"It ended with {found.reason or 'an error'}", tags)
    elif not first:  # Rollscope's trainer, and torch's distributions, stop before such a value is logged
        named = _STEP_IN_ERROR.search(found.reason) if "rollscope" in run.formats else None
        step = float(named[1].replace(",", "")) if named else step
        yield Symptom(Fault.NON_FINITE, step, unit, f"It failed: {found.reason}", tags)
