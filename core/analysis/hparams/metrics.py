"""One number from a curve, to set beside a run's hparams."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from ...runs import Floats, Run, Series
from ...runs.series import unwrapped
from ...runs.system import training_series
from ...runs.tags import return_tag
from ..expressions.syntax import spelled
from ..seeds.common_step import StepRange

SUMMARIES = {
    "tail": "Mean of last 10%",
    "last": "Last value",
    "highest": "Highest value",
    "lowest": "Lowest value",
    "mean": "Mean",
}

_known: WeakKeyDictionary[Series, dict[str, float]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Metric:
    tag: str
    summary: str = "tail"

    @property
    def title(self) -> str:
        """As a filter spells it."""
        return f"{self.summary}({spelled(self.tag)})"

    def of(self, run: Run) -> float | None:
        if (series := run.series.get(self.tag)) is None:
            return None
        if series not in _known:
            _known[series] = _summaries(current_points(series))
        return _known[series][self.summary]


def usual_tag(runs: Sequence[Run]) -> str | None:
    """The return, as most of the runs call it; without one, any curve."""
    tags = [tag for run in runs[:: len(runs) // 20 + 1] if (tag := return_tag(run))]
    return max(tags, key=tags.count, default=None) or next((tag for run in runs for tag in training_series(run)), None)


def current_points(series: Series) -> Series:
    """In the order of their steps, and without those that a restart took back."""
    steps = unwrapped(series.steps)
    if not series.restarts and (steps[1:] >= steps[:-1]).all():
        return replace(series, steps=steps)
    kept = series.current_positions()
    return Series(series.tag, steps[kept], series.values[kept], series.wall_times[kept], series.step_unit)


def tail_of(values: Floats) -> float:
    tail = values[-math.ceil(len(values) / 10) :]
    with np.errstate(all="ignore"):
        return float(tail[np.isfinite(tail)].mean()) if np.isfinite(tail).any() else math.nan


def _summaries(series: Series) -> dict[str, float]:
    """All but the last value pass over NaN and infinity. A run that diverged has a tail of NaN."""
    values, is_finite = series.values, np.isfinite(series.values)
    finite, steps = values[is_finite], series.steps.astype(np.float64)
    found = {"last": values[-1]} if len(values) else {}
    if is_finite.all() or not StepRange.of(steps[is_finite], steps[~is_finite], None).diverged:
        found["tail"] = tail_of(values)
    with np.errstate(all="ignore"):
        found |= {"highest": finite.max(), "lowest": finite.min(), "mean": finite.mean()} if len(finite) else {}
    return {summary: float(found.get(summary, math.nan)) for summary in SUMMARIES}
