"""How far a run has got, when it last wrote, and its return: what a list shows of it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from ...runs import Run, StepUnit
from ...runs.system import training_series
from ...runs.tags import return_tag
from ..hparams.metrics import Metric
from ..seeds.config_fingerprint import environment_of
from .axes import axis_steps, step_axis_unit


@dataclass(frozen=True)
class RunSummary:
    """NaN stands for what the log does not say."""

    step: float = math.nan
    unit: StepUnit | None = None
    written_at: float = math.nan
    score: float = math.nan
    """The mean of the last tenth of the return's points, as in the table of hparams."""
    tag: str | None = None
    """The return's."""
    environment: str = ""


_known: WeakKeyDictionary[Run, RunSummary] = WeakKeyDictionary()


def summary_of(run: Run) -> RunSummary:
    """The step is the furthest among the curves that count what the return counts, or else what the longest does."""
    if (known := _known.get(run)) is not None:
        return known
    if not (curves := [series for series in training_series(run).values() if len(series)]):
        return RunSummary()
    tag = return_tag(run)
    main = next((series for series in curves if series.tag == tag), None) or max(curves, key=len)
    furthest = max((each for each in curves if each.step_unit == main.step_unit), key=lambda each: each.steps[-1])
    score = Metric(tag).of(run) if tag else None
    known = _known[run] = RunSummary(
        float(axis_steps(run, furthest, len(furthest) - 1)[0]),
        step_axis_unit(run, furthest),
        _highest(float(series.wall_times[-1]) for series in curves),
        math.nan if score is None else score,
        tag,
        environment_of(run),
    )
    return known


def pooled(summaries: Sequence[RunSummary]) -> RunSummary:
    """The furthest step, the latest time and the mean score. Steps of two units or returns of two tasks give none."""
    stepped = [each for each in summaries if not math.isnan(each.step)]
    scored = [each for each in summaries if not math.isnan(each.score)]
    one_unit = len({each.unit for each in stepped}) == 1
    one_task = len({(each.tag, each.environment) for each in scored}) == 1
    return RunSummary(
        _highest(each.step for each in stepped) if one_unit else math.nan,
        stepped[0].unit if one_unit else None,
        _highest(each.written_at for each in summaries),
        sum(each.score for each in scored) / len(scored) if one_task else math.nan,
        scored[0].tag if one_task else None,
    )


def _highest(numbers: Iterable[float]) -> float:
    return max((number for number in numbers if not math.isnan(number)), default=math.nan)
