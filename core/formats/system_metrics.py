"""A tracker's samples of the machine's load, as curves. They have no step, so they count seconds from the first."""

from collections.abc import Iterable, Mapping

import numpy as np

from ..runs import Floats, Series, StepUnit
from ..runs.system import SYSTEM_PREFIX
from .step_maps import as_steps
from .tables.rows import Cells


class SystemMetrics:
    def __init__(self, scripts_tags: set[str], origin_s: float | None = None) -> None:
        self.scripts_tags = scripts_tags
        """Those under our prefix that the training script logs itself. They keep their names."""
        self.origin_s = origin_s
        self._tags: set[str] = set()

    @property
    def outdated(self) -> bool:
        """Whether the script has since logged a tag that was given to samples."""
        return not self._tags.isdisjoint(self.scripts_tags)

    def avoid(self, tags: Iterable[str]) -> None:
        self.scripts_tags.update(tag for tag in tags if tag.startswith(SYSTEM_PREFIX))

    def series(self, wall_times: Floats, columns: Mapping[str, Cells]) -> list[Series]:
        if self.origin_s is None:
            self.origin_s = next(iter(wall_times[np.isfinite(wall_times)].tolist()), None)
        steps, series = as_steps(wall_times - (self.origin_s or 0)), []
        for name, cells in columns.items():
            tag = SYSTEM_PREFIX + name
            while tag in self.scripts_tags:
                tag += "/sampled"
            self._tags.add(tag)
            series.append(Series(tag, steps[cells.rows], cells.values, wall_times[cells.rows], StepUnit.SECOND))
        return series
