"""A run's playable episodes of one kind, in the order in which they ended."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..runs import Floats, Ints


@dataclass(frozen=True, eq=False)
class EpisodeTimeline:
    rows: Ints
    """Of the run's table. Those of one step are in the table's order."""
    steps: Floats

    @classmethod
    def of(cls, rows: Ints, steps_by_row: Floats) -> Self:
        rows = rows[np.isfinite(steps_by_row[rows])]
        rows = rows[np.argsort(steps_by_row[rows], kind="stable")]
        return cls(rows, steps_by_row[rows])

    def __len__(self) -> int:
        return len(self.rows)

    def nearest(self, step: float | None) -> Ints:
        """Those that ended at the nearest step, or with None at the last."""
        if not len(self):
            return self.rows
        start = len(self) - 1 if step is None else max(int(self.steps.searchsorted(step)) - 1, 0)
        found = min(self.steps[start : start + 2].tolist(), key=lambda each: abs(each - (step or 0)))
        return self.rows[self.steps.searchsorted(found) : self.steps.searchsorted(found, "right")]

    def between(self, after: float, until: float) -> Ints:
        return self.rows[self.steps.searchsorted(after, "right") : self.steps.searchsorted(until, "right")]

    def beside(self, row: int, step: float, direction: int) -> int | None:
        """The one after (1) or before (-1) a row that ended at `step`, which need not be one of these."""
        start, stop = self.steps.searchsorted(step), self.steps.searchsorted(step, "right")
        at = start + self.rows[start:stop].searchsorted(row, "right" if direction > 0 else "left") - (direction < 0)
        return int(self.rows[at]) if 0 <= at < len(self) else None
