"""How episodes ended, as each cause's share of them."""

import json
import threading
from array import array
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from ...formats.fileio.tail import Tail
from ...formats.reader import Stamp
from ...formats.rollscope.layout import EPISODE_ROWS
from ...runs import Floats, Run, StepUnit
from ...runs.terms import cause_tags
from ..curves.axes import step_axis_unit
from .binning import Bins, TermPoints

TERMINATED, TRUNCATED = "terminated", "truncated"


def ending_shares(run: Run, bins: Bins, unit: StepUnit | None) -> dict[str, Floats]:
    """They add up to 1, whether the log has counts or fractions. NaN where no episode ended."""
    tags = {name: tag for name, tag in cause_tags(run).items() if step_axis_unit(run, run.series[tag]) == unit}
    causes = {name: bins.means(TermPoints.of(run, tag)) for name, tag in tags.items()}
    if not causes and "rollscope" in run.formats and len((points := _rows_at(run.path).points()).steps):
        terminated = bins.means(points)
        causes = {TERMINATED: terminated, TRUNCATED: 1 - terminated}
    everything = np.nansum(list(causes.values()), axis=0)
    return {name: values / np.where(everything > 0, everything, np.nan) for name, values in causes.items()}


class _EpisodeRows:
    """Follows which of a run folder's episodes terminated. No curve has that."""

    def __init__(self, file: Path) -> None:
        self._tail, self._lock = Tail(file), threading.Lock()
        self._pairs = array("d")

    def points(self) -> TermPoints:
        with self._lock:
            with suppress(FileNotFoundError):
                self._catch_up(Stamp.of(self._tail.path.stat()))
            steps, terminated = np.array(self._pairs).reshape(-1, 2).T
        order = steps.argsort(kind="stable")
        return TermPoints(steps[order], terminated[order])

    def _catch_up(self, stamp: Stamp) -> None:
        if self._tail.rewound(stamp):
            del self._pairs[:]
        for lines in self._tail.lines(stamp):
            for line in lines.splitlines():
                with suppress(ValueError, TypeError, LookupError):  # a damaged row, or one that does not say
                    row = json.loads(line)
                    self._pairs.extend((float(row["step"]), float(row["terminated"])))


@lru_cache(maxsize=4)
def _rows_at(folder: Path) -> _EpisodeRows:
    return _EpisodeRows(folder / EPISODE_ROWS)
