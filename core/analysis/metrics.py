"""One number from a curve, to set beside a run's hparams."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from ..runs import Floats, Run, Series
from ..runs.tags import return_tag
from .axes import unwrapped
from .curves import surviving
from .expressions.syntax import spelled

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
            _known[series] = _summaries(standing_points(series).values)
        return _known[series][self.summary]


def usual_tag(runs: Sequence[Run]) -> str | None:
    """The return, as most of the runs call it; without one, any curve."""
    tags = [tag for run in runs[:: len(runs) // 20 + 1] if (tag := return_tag(run))]
    return max(tags, key=tags.count, default=None) or next((tag for run in runs for tag in run.series), None)


def standing_points(series: Series) -> Series:
    """In the order of their steps, and without those that a restart took back."""
    steps = unwrapped(series.steps)
    if (steps[1:] >= steps[:-1]).all():
        return replace(series, steps=steps)
    kept = np.flatnonzero(surviving(steps)) if series.rewinds else np.arange(len(steps))
    kept = kept[np.argsort(steps[kept], kind="stable")] if len(kept) else np.array([len(steps) - 1])
    return replace(series, steps=steps[kept], values=series.values[kept], wall_times=series.wall_times[kept])


def _summaries(values: Floats) -> dict[str, float]:
    """All but the last value pass over NaN and infinity. A run that ends in nothing else has a tail of NaN."""
    finite, tail = (part[np.isfinite(part)] for part in (values, values[-math.ceil(len(values) / 10) :]))
    with np.errstate(all="ignore"):
        found = {"last": values[-1]} | ({"tail": tail.mean()} if len(tail) else {})
        found |= {"highest": finite.max(), "lowest": finite.min(), "mean": finite.mean()} if len(finite) else {}
    return {summary: float(found.get(summary, math.nan)) for summary in SUMMARIES}
