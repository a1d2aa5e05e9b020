"""Whether a remedy helped: a fork that has it, against one that has not."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from itertools import permutations

import numpy as np

from ...base.numbers import rough_text
from ...runs import Floats, Run, Status
from ...runs.tags import return_tag
from ..curves.axes import start_time
from .blocks import Blocks
from .doctor import diagnose
from .findings import Finding
from .trends import Trend

COMPARED_SHARE = 1 / 3
COMPARED_BLOCKS = 6
LAST_POINTS = 8
LEAST_ERRORS = 3.0
LEAST_DIFFERENCE = 0.2
"""Of the returns' size. Two forks drift this far apart whatever their settings."""


class FixVerdict(StrEnum):
    """How the fork with the remedy did beside the control."""

    HELPED = "helped"
    """Its return is clearly higher, or only the control failed."""
    UNCLEAR = "unclear"
    """The returns are within noise of each other, or cannot be compared."""
    WORSE = "worse"
    """Its return is clearly lower, or only it failed."""
    PENDING = "pending"
    """One of the two is still training."""


@dataclass(frozen=True)
class FixResult:
    """What `try_fix` found."""

    fix: Run
    """The fork with the remedy."""
    control: Run
    """The fork without it, from the same checkpoint."""
    verdict: FixVerdict
    """By the mean training return over the last third of the steps that both made."""
    fault_is_gone: bool
    """Whether the fault shows in the control and not in the fork with the remedy."""
    text: str
    """All of that in words and numbers."""


def find_trial(finding: Finding, runs: Iterable[Run]) -> tuple[Run, Run] | None:
    """The newest two forks from one step that differ just in the remedy. Nothing else marks them as a trial."""
    parent, changes = finding.run, finding.changes
    forks = [run for run in runs if changes and run.parent and run.parent.run_id == parent.id]
    pairs = [
        (fix, control)
        for fix, control in permutations(forks, 2)
        if fix.parent == control.parent
        and all(fix.hparams.get(key) == new for key, new in changes.items())
        and all(control.hparams.get(key) == parent.hparams[key] for key in changes)
        and {**control.hparams, **changes} == fix.hparams
    ]
    return max(pairs, key=lambda pair: np.nan_to_num(list(map(start_time, pair)), nan=math.inf).tolist(), default=None)


def judge_fix(finding: Finding, fix: Run, control: Run) -> FixResult:
    if {fix.status, control.status} & {Status.RUNNING, Status.PAUSED}:
        return FixResult(fix, control, FixVerdict.PENDING, False, "The fix and its control are still training.")
    verdict, text = _compared(fix, control)
    in_fix, in_control = (any(each.name is finding.name for each in diagnose(run)) for run in (fix, control))
    if in_fix:
        text += " The fault is still there."
    else:
        text += " The fault is gone." if in_control else " The control does not show the fault either."
    return FixResult(fix, control, verdict, in_control and not in_fix, text)


def _compared(fix: Run, control: Run) -> tuple[FixVerdict, str]:
    if fix.status is Status.FAILED:
        if control.status is Status.FAILED:
            return FixVerdict.UNCLEAR, "The fix failed, as did its control."
        return FixVerdict.WORSE, "It did worse: the fix failed, and its control did not."
    if control.status is Status.FAILED and fix.status is Status.FINISHED:
        return FixVerdict.HELPED, "It helped: the control failed, and the fix did not."
    curves = [curve for run in (fix, control) if (curve := Trend.of(run, return_tag(run)))]
    have_ended = fix.status is control.status is Status.FINISHED
    if not (samples := _samples(curves, have_ended) if len(curves) == 2 else None):
        return FixVerdict.UNCLEAR, "Too few episodes ended to compare the two."
    ours, theirs, where = samples
    gain, size = ours.mean() - theirs.mean(), max(abs(ours.mean()), abs(theirs.mean()))
    error = math.sqrt(sum(means.var(ddof=1) / len(means) for means in (ours, theirs)))
    numbers = (
        f"a return of {rough_text(ours.mean())} against the control's {rough_text(theirs.mean())} {where}, on one seed."
    )
    if abs(gain) <= max(LEAST_ERRORS * error, LEAST_DIFFERENCE * size):
        return FixVerdict.UNCLEAR, f"No clear difference: {numbers}"
    return (FixVerdict.HELPED, f"It helped: {numbers}") if gain > 0 else (FixVerdict.WORSE, f"It did worse: {numbers}")


def _samples(curves: list[Trend], have_ended: bool) -> tuple[Floats, Floats, str] | None:
    end = min(curve.steps[-1] for curve in curves)
    start = end - COMPARED_SHARE * (end - max(curve.steps[0] for curve in curves))
    ours, theirs = (_means(curve, start, end) for curve in curves)
    if min(len(ours), len(theirs)) >= 3:
        return ours, theirs, f"from step {start:,.0f} to {end:,.0f}"
    # Episodes that last to the time limit end seldom, and all at once.
    if have_ended and min(map(len, curves)) >= LAST_POINTS:
        ours, theirs = (curve.values[-LAST_POINTS:] for curve in curves)
        return ours, theirs, f"in the last {LAST_POINTS} points of each"
    return None


def _means(curve: Trend, start: float, end: float) -> Floats:
    """Of spans, since neighbouring episodes are not independent."""
    inside = (curve.steps >= start) & (curve.steps <= end)
    return Blocks.of(curve.steps[inside], curve.values[inside], COMPARED_BLOCKS).means if inside.any() else np.empty(0)
