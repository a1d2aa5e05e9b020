"""The runs of a comparison, scored at a common step, and what there is to say about a group of them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...base.numbers import counted
from ...base.progress import Progress
from ...runs import Run, Status, StepUnit
from ...runs.system import training_series
from ..curves.builder import Curve, as_logged
from ..curves.plots import Plot
from .common_step import FAR_SHORTER, Shortfall, StepRange, common_step
from .config_fingerprint import environment_of, fingerprint_of
from .grouping import Group
from .scores import Score, mean_score, score_of


@dataclass(frozen=True)
class Scoring:
    last: int | None = None
    threshold: float | None = None
    at: float | None = None
    """The step to compare at. None for the last that the runs have in common."""


@dataclass(frozen=True, eq=False)
class GroupMember:
    run: Run
    environment: str
    seed: str
    """The same for reruns of one seed."""
    curve: Curve | None
    """None if it failed before it logged a finite value."""
    span: StepRange
    step: float
    """At which it is compared."""
    score: Score | None
    shortfall: Shortfall | None
    """Why it has no score."""
    steps_to_threshold: float
    """Also of a run without a score. Infinite if it never got there."""

    @property
    def failed(self) -> bool:
        """Also if that was after the step at which it is scored."""
        return bool(self.span.failure or (self.shortfall and self.shortfall.is_failure))


def members_of(
    runs: Sequence[Run], groups: Sequence[Group], plot: Plot, scoring: Scoring, progress: Progress
) -> dict[str, GroupMember]:
    """By run id. Each environment has its own step, and so has each unit of steps."""
    group_of = {run_id: group for group in groups for run_id in group.run_ids}
    curves: dict[str, Curve] = {}
    spans: dict[tuple[str, StepUnit], dict[str, dict[Run, StepRange]]] = defaultdict(lambda: defaultdict(dict))
    furthest: dict[str, float] = defaultdict(float)
    for run in runs:
        if plot.series_of(run):
            furthest[group_of[run.id].name] = max(furthest[group_of[run.id].name], _last_step(run))
    for run in progress.over(runs):
        curve = next((as_logged(run, series) for series in plot.series_of(run) if len(series)), None)
        if curve:
            span = StepRange.of(curve.raw.x, curve.non_finite_x, run.status)
            span = replace(span, slack=0, diverged=True) if _loss_diverged(run) else span
            curves |= {run.id: curve} if len(curve.raw) else {}
        elif run.status is Status.FAILED or (
            run.status is not Status.FINISHED and _last_step(run) < FAR_SHORTER * furthest[group_of[run.id].name]
        ):  # it ended before its first point
            span = StepRange.of(np.empty(0), np.empty(0), run.status)
        else:
            continue
        spans[environment_of(run), (curve and curve.unit) or StepUnit.ENV_STEP][group_of[run.id].name][run] = span
    members = {}
    for (environment, _), by_group in spans.items():
        step = common_step([*each.values()] for each in by_group.values()) if scoring.at is None else scoring.at
        for run, span in (pair for each in by_group.values() for pair in each.items()):
            curve, shortfall = curves.get(run.id), span.shortfall(step)
            so_far = _score_until(curve, step, scoring) if curve else None
            members[run.id] = GroupMember(
                run,
                environment,
                group_of[run.id].seed_of(run.id),
                curve,
                span,
                step,
                None if shortfall else so_far,
                shortfall,
                so_far.steps_to_threshold if so_far else math.inf,
            )
    return members


def _last_step(run: Run) -> float:
    return max((float(series.steps[-1]) for series in training_series(run).values() if len(series)), default=0)


def _loss_diverged(run: Run) -> bool:
    """Whether a loss became NaN or infinite and stayed so. One that comes and goes has gaps and no fault."""
    for tag, series in run.series.items():
        if len(series) and not math.isfinite(series.values[-1]) and "loss" in tag.rpartition("/")[2].lower():
            finite = np.isfinite(series.values[series.current_positions()])
            if np.count_nonzero(finite[:-1] & ~finite[1:]) == 1 and not finite[-1]:
                return True
    return False


def seed_scores(members: Iterable[GroupMember]) -> list[Score]:
    """One for each seed that has a score."""
    reruns = defaultdict(list)
    for member in members:
        if member.score:
            reruns[member.seed].append(member.score)
    return [same[0] if len(same) == 1 else mean_score(same) for same in reruns.values()]


def remarks(members: Sequence[GroupMember], last: int) -> list[str]:
    """On one group."""
    scored = [(member, member.curve) for member in members if member.score and member.curve]
    unscored = Counter(member.shortfall for member in members if member.shortfall)
    later = Counter(member.span.failure for member, _ in scored if member.span.failure)
    furthest = max((member.span.last for member, _ in scored), default=0)
    short = sum(not member.span.reaches(furthest) for member, _ in scored)
    environments = len({member.environment for member in members})
    went_on = environments == 1 and any(member.step < FAR_SHORTER * furthest for member, _ in scored)
    sparse = sum(curve.raw.x.searchsorted(member.step, "right") < last for member, curve in scored)
    repeats = Counter(member.seed for member in members)
    again = {fingerprint_of(member.run).seed: repeats[member.seed] for member in members if repeats[member.seed] > 1}
    reruns = ", ".join(f"seed {seed} ran {count} times" for seed, count in again.items())
    parts = [
        *(f"no score for {counted(count, 'run')} {why.value}" for why, count in unscored.items()),
        *(f"{counted(count, 'run')} {why.value} after the step compared" for why, count in later.items()),
        f"{reruns}: reruns count as one seed" * bool(again),
        f"pools {environments} environments" * (environments > 1),
        "mixes units of steps" * (len({curve.unit for _, curve in scored} - {None}) > 1),
        f"{counted(short, 'run')} shorter than the rest" * (short > 0 and environments == 1),
        f"goes on to step {furthest:,.10g}" * went_on,
        f"{counted(int(sparse), 'run')} with fewer than {last:,} points" * bool(sparse),
    ]
    return [part for part in parts if part]


def _score_until(curve: Curve, step: float, scoring: Scoring) -> Score | None:
    count = curve.raw.x.searchsorted(step, "right")
    return score_of(curve.raw.x[:count], curve.raw.y[:count], scoring.last, scoring.threshold) if count else None
