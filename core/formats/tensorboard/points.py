"""The scalars of an event file on their way from the order of the file into a series for each tag."""

from collections import defaultdict
from collections.abc import Iterable, KeysView

import numpy as np

from ...runs import Restart, Series
from .columns import Columns, new_columns


class HeldPoints:
    """Held back until `take_series`, so that many chunks make few, long arrays."""

    def __init__(self, known_tags: Iterable[str]) -> None:
        self._columns: Columns | None = None
        self._taken = dict.fromkeys(known_tags, 0)
        self._restarts: dict[str, list[Restart]] = defaultdict(list)

    @property
    def columns(self) -> Columns:
        """There are none while nothing is held, so that a reader at rest is small and can be pickled."""
        self._columns = self._columns or new_columns()
        return self._columns

    def tags(self) -> KeysView[str]:
        """All so far, held or taken."""
        return (self._taken | self._counts()).keys()

    def restart(self, step: int) -> None:
        """Supersedes the points added so far, from `step` on."""
        counts = self._counts()
        for tag in self._taken | counts:
            held, taken = counts.get(tag, 0), self._taken.get(tag, 0)
            if held or taken:
                self._restarts[tag].append(Restart(step, held, -taken))

    def take_series(self, suffix: str) -> list[Series]:
        counts, restarts = self._counts(), self._restarts
        # The tags share a block, as the system provides a large one far sooner than many small ones.
        block = np.empty((3, sum(counts.values())))
        self.columns.copy_into(block)
        self._columns, self._restarts = None, defaultdict(list)
        steps, values, wall_times = block[0].view(np.int64), block[1], block[2]
        series, own = [], slice(0)
        for tag, count in counts.items():
            own = slice(own.stop, own.stop + count)
            self._taken[tag] = self._taken.get(tag, 0) + count
            its_restarts = tuple(restarts.pop(tag, ()))
            series.append(Series(tag + suffix, steps[own], values[own], wall_times[own], restarts=its_restarts))
        return series + [Series.of(tag + suffix, [], [], restarts=left) for tag, left in restarts.items()]

    def _counts(self) -> dict[str, int]:
        return self._columns.counts() if self._columns else {}
