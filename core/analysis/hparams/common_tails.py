"""The tails of many runs' curves, taken at a common step so that they can be ranked."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from ...base.numbers import counted
from ...base.progress import Progress
from ...runs import Floats, Run, Series, StepUnit
from ..curves.axes import axis_steps, step_axis_unit
from ..seeds.common_step import Shortfall, StepRange, common_step, steps_text
from .metrics import Metric, current_points, tail_of

_spans: WeakKeyDictionary[Series, tuple[StepUnit | None, StepRange]] = WeakKeyDictionary()


def common_tails(
    runs: Sequence[Run], environments: Sequence[str], metric: Metric, progress: Progress
) -> tuple[list[float | None], str]:
    """None for a run without the curve, and NaN for one without a score. The note says what was done."""
    spans: dict[tuple[str, StepUnit], dict[Run, StepRange]] = defaultdict(dict)
    for run, environment in zip(progress.over(runs), environments, strict=True):
        if series := run.series.get(metric.tag):
            unit = step_axis_unit(run, series)
            spans[environment, unit or StepUnit.ENV_STEP][run] = _span_of(run, series, unit)
    tails: dict[Run, float | None] = {}
    cut_at, unscored = {}, Counter[Shortfall]()
    for (environment, _), span_of in spans.items():
        step = common_step([span] for span in span_of.values())
        for run, span in progress.over(list(span_of.items())):
            if shortfall := span.shortfall(step):
                tails[run] = math.nan
                unscored[shortfall] += 1
            elif span.last > step:
                steps, values = _points(run, run.series[metric.tag])
                tails[run], cut_at[environment] = tail_of(values[steps <= step]), step
            else:
                tails[run] = metric.of(run)
    parts = [f"taken at {steps_text(cut_at)}, where the shortest run ends"] if cut_at else []
    parts += [f"no value for {counted(count, 'run')} {why.value}" for why, count in unscored.items()]
    return [tails.get(run) for run in runs], f"{metric.title}: {'; '.join(parts)}." * bool(parts)


def _span_of(run: Run, series: Series, unit: StepUnit | None) -> StepRange:
    if series not in _spans or _spans[series][0] != unit:
        steps, values = _points(run, series)
        _spans[series] = unit, StepRange.of(steps[np.isfinite(values)], steps[~np.isfinite(values)], None)
    return replace(_spans[series][1], status=run.status)


def _points(run: Run, series: Series) -> tuple[Floats, Floats]:
    current = current_points(series)
    return axis_steps(run, current) if len(current) else np.empty(0), current.values
