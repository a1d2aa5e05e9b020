"""What moved first: a run's series, ranked by how sharply and how early they left their trend. It proves no cause."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ...base.progress import Progress
from ...runs import Floats, Run, StepUnit
from ...runs.meanings import quantities_of
from ...runs.stack import Quantity
from ...runs.system import training_series
from ...runs.tags import is_return_like
from ..curves.axes import step_axis_unit
from ..curves.builder import Curve, as_logged
from .blocks import LARGEST, Blocks, bounded, scatter
from .incidents import Incident

MOST_BLOCKS = 80
FEWEST_BEFORE = 5
LEAST_SHARPNESS = 4.0
_LENGTH = re.compile(r"length|len(?![a-z])|^monitor/l$", re.IGNORECASE)
_SETTING = re.compile(r"(?<![a-z])(lr|learning_?rate|clip_range|coeff?|epsilon)(?![a-z])", re.IGNORECASE)
_CLOCK = re.compile(r"(?<![a-z])(time|timers?|perf|fps|sps|throughput|system)(?![a-z])|per_sec", re.IGNORECASE)


@dataclass(frozen=True)
class StepSelection:
    """A part of training that the user asks about, picked on the curve of `tag`."""

    run_id: str
    tag: str
    start: float
    end: float
    unit: StepUnit | None
    incident: Incident | None = None

    @classmethod
    def around(cls, run_id: str, curve: Curve, incident: Incident) -> "StepSelection":
        """Begins well before the incident, since that is where its cause would be."""
        first, last = (curve.steps[0], curve.steps[-1]) if len(curve.steps) else (incident.start, incident.end)
        lead_in = min(0.12 * (last - first), (incident.start - first) / 3)
        end = max(min(incident.end + 0.02 * (last - first), last), incident.end)
        return cls(run_id, curve.series.tag, float(incident.start - lead_in), float(end), curve.unit, incident)


@dataclass(frozen=True, eq=False)
class ChangePoint:
    tag: str
    onset: float
    """The first step at which it was off its trend."""
    sharpness: float
    """How far off it got, in standard deviations of its earlier noise. Infinite where it had been constant."""
    before: float
    after: float
    """At its furthest. NaN or infinite where it stopped being a number."""
    steps: Floats
    values: Floats
    """A sketch of the selected range and of what came before."""

    @property
    def is_faint(self) -> bool:
        """Among dozens of series, noise alone gets one this far now and then."""
        return self.sharpness < 1.5 * LEAST_SHARPNESS


@dataclass(frozen=True)
class ChangePoints:
    selected: StepSelection
    points: list[ChangePoint]
    """The likeliest cause first."""
    steady: int
    unjudged: int
    """Series with too few points there, or whose steps count something else."""
    quantities: Mapping[str, Quantity] = field(default_factory=dict)
    """By tag, what the run's stack means by it."""


def what_moved_first(run: Run, selected: StepSelection, progress: Progress | None = None) -> ChangePoints:
    points, steady, unjudged = [], 0, 0
    others = [series for series in training_series(run).values() if series.tag != selected.tag]
    for series in (progress or Progress()).over(others):
        sketch = None
        # A log that does not say what its steps count is drawn on the axis of environment steps.
        if len(series) and (step_axis_unit(run, series) or StepUnit.ENV_STEP) == (selected.unit or StepUnit.ENV_STEP):
            curve = as_logged(run, series)
            sketch = _sketch(curve, selected)
        point = sketch and (_departure(series.tag, *sketch) or _breakdown(curve, selected, *sketch))
        if point:
            points.append(point)
        else:
            steady, unjudged = steady + bool(sketch), unjudged + (not sketch)
    points.sort(key=lambda it: (not _is_changed_setting(it, selected), -_score(it, selected), -it.sharpness, it.tag))
    return ChangePoints(selected, points, steady, unjudged, quantities_of(run))


def _sketch(curve: Curve, selected: StepSelection) -> tuple[Blocks, int] | None:
    """The selected range and up to twice as much before it, and how many of those blocks show the usual trend."""
    steps = curve.steps
    inside, stop = int(steps.searchsorted(selected.start)), int(steps.searchsorted(selected.end, "right"))
    first = min(int(steps.searchsorted(3 * selected.start - 2 * selected.end)), max(inside - 3 * FEWEST_BEFORE, 0))
    if stop - inside < 20:  # a point of a sparse series tells of the steps before it
        stop = min(int(steps.searchsorted(selected.end + (selected.end - selected.start) / 2, "right")), stop + 1)
    if stop - first < FEWEST_BEFORE:
        return None
    blocks = Blocks.of(steps[first:stop], bounded(curve.raw.y[first:stop]), MOST_BLOCKS)
    usual = max(int(blocks.steps.searchsorted(selected.start)), FEWEST_BEFORE, len(blocks) // 6)
    return (blocks, usual) if usual < len(blocks) or len(curve.non_finite_x) else None


def _course(steps: Floats, values: Floats, usual: slice) -> tuple[float, Floats]:
    """The noise about a line through the usual values, erring on the high side where they are few, and that line."""
    x, y = steps - steps[usual].mean(), values[usual]
    trend = y.mean() + x * (x[usual] * (y - y[0])).sum() / (x[usual] ** 2).sum()
    noise = float(np.sqrt(((y - trend[usual]) ** 2).sum() / (len(y) - 2)))
    # Slow wandering carries a series further than its scatter about a fitted line suggests.
    wander = float(np.clip(noise / (scatter(y) or np.inf), 1, 1.5))
    return noise * wander * (1 + 3 / (len(y) - 2)), trend


def _departure(tag: str, blocks: Blocks, usual: int) -> ChangePoint | None:
    """Off course is away both from the earlier trend and from the last level: going on, or levelling off, is not."""
    y = blocks.means
    if usual >= len(y):
        return None
    # The upheaval at the start of training says nothing of the noise later on, so a calmer, later part may stand in.
    firsts = {min(int(usual * share), usual - FEWEST_BEFORE) for share in (0, 0.25, 0.5)}
    courses = [_course(blocks.steps, y, slice(first, usual)) for first in sorted(firsts)]
    noise, trend = min(courses, key=lambda course: course[0])
    level = float(np.median(y[:usual][-3:]))
    off = (y - np.clip(y, np.minimum(trend, level), np.maximum(trend, level)))[usual:]
    rounding = 1e-6 * float(abs(y[:usual]).max()) + 1 / LARGEST
    deviations = abs(off) / max(noise, rounding)
    # A small shift that lasts counts as much as a large one that does not.
    lasting = np.minimum(deviations, np.minimum(np.roll(deviations, -1), np.roll(deviations, -2)))
    lasting[-2:] = 0
    evidence = np.maximum(deviations, 1.5 * lasting)
    if evidence.max() < LEAST_SHARPNESS:
        return None
    onset = int(np.argmax(evidence >= max(LEAST_SHARPNESS, min(evidence.max() / 10, 3 * LEAST_SHARPNESS))))
    while onset and deviations[onset - 1] > 2 and off[onset - 1] * off[onset] > 0:
        onset -= 1
    sharpness = np.inf if np.ptp(y[:usual]) <= rounding else float(evidence.max())
    after = float(y[usual + deviations.argmax()])
    return ChangePoint(tag, float(blocks.steps[usual + onset]), sharpness, level, after, blocks.steps, y)


def _breakdown(curve: Curve, selected: StepSelection, blocks: Blocks, usual: int) -> ChangePoint | None:
    """The first value that is no number, where none came since the sketch began."""
    at = int(curve.non_finite_x.searchsorted(blocks.steps[0]))
    if at == len(curve.non_finite_x) or not selected.start <= curve.non_finite_x[at] <= selected.end:
        return None
    step, value = float(curve.non_finite_x[at]), float(curve.non_finite_values[at])
    return ChangePoint(
        curve.series.tag, step, np.inf, float(blocks.means[:usual][-1]), value, blocks.steps, blocks.means
    )


def _is_changed_setting(point: ChangePoint, selected: StepSelection) -> bool:
    """A setting that had been constant is no symptom, as a loss may be, so it leads unless it came too late."""
    end = (selected.incident or selected).end
    return bool(_SETTING.search(point.tag) and np.isinf(point.sharpness) and point.onset <= end)


def _score(point: ChangePoint, selected: StepSelection) -> float:
    """Sharpness counts until a change is beyond doubt; from there on, the earlier one wins."""
    earliness = 1 - 0.7 * min((point.onset - selected.start) / max(selected.end - selected.start, 1), 1.3)
    certainty = 1 - 0.6 * LEAST_SHARPNESS / point.sharpness
    # Other returns and episode lengths repeat the question, and clocks tell of the machine.
    repeats = is_return_like(selected.tag) and (is_return_like(point.tag) or _LENGTH.search(point.tag))
    aside = repeats or _CLOCK.search(point.tag)
    return earliness * certainty * (0.25 if aside else 1)
