"""The curves of a group as one line with a band."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import pairwise
from typing import cast

import numpy as np

from ...base.progress import Progress
from ...runs import Floats, Ints
from ..curves.downsampling import Line, Pyramid
from .binning import bin_extremes, bin_means, grid_for
from .estimates import (
    CENTRE_TITLES,
    ENOUGH_TO_RESAMPLE,
    FEWEST_SEEDS,
    Centre,
    centre_of,
    confidence_interval,
    interval_of,
    resampled_centres,
)

CURVE_RESAMPLES = 200, 2000
DRAWS = 50_000
"""Large groups have narrow bands, and are resampled less often so that they still draw at once."""


class Band(StrEnum):
    INTERVAL = "ci"
    BOOTSTRAP = "bootstrap"
    STANDARD_ERROR = "stderr"
    DEVIATION = "std"
    RANGE = "range"


BAND_TITLES = {
    Band.INTERVAL: "95% confidence interval",
    Band.BOOTSTRAP: "95% bootstrap interval",
    Band.STANDARD_ERROR: "± standard error",
    Band.DEVIATION: "± standard deviation",
    Band.RANGE: "min to max",
}


@dataclass(frozen=True, eq=False)
class Aggregate:
    """Where no run covers x, the centre is NaN. Where too few do, so are `low` and `high`."""

    x: Floats
    centre: Floats
    low: Floats
    high: Floats
    n: Ints

    @cached_property
    def edges(self) -> list[Line]:
        """Those of the band that there are."""
        present = np.isfinite(self.low) & np.isfinite(self.high)
        return [Pyramid().line(self.x[present], edge[present]) for edge in (self.low, self.high) if present.any()]

    def falls(self) -> Ints:
        """The last point before each fall in the number of runs, leaving out those near the very end."""
        before = np.flatnonzero(np.diff(self.n) < 0)
        return cast(Ints, before[self.x[before] < self.x[-1] - (self.x[-1] - self.x[0]) * 0.02])

    def fall_labels(self, falls: Iterable[int], least_gap: float) -> dict[int, str]:
        """Falls closer together in x than `least_gap` share a label, which then says how low n goes before the next."""
        places: list[int] = []
        for place in falls:
            if not places or self.x[place] - self.x[places[-1]] > least_gap:
                places.append(place)
        labels = {}
        for place, end in pairwise([*places, _finish_of(self.x)]):
            counts = self.n[place + 1 : max(end, place + 1) + 1]
            labels[place] = f"n={counts[0]}" + f"→{counts.min()}" * int(counts.min() < counts[0])
        return labels

    def centre_by_support(self) -> tuple[Floats, Floats]:
        """The centre where at least half of the runs count, and the rest, which joins on to it. NaN elsewhere."""
        few = (self.n > 0) & (self.n < self.n.max() / 2)
        beside_few = few | np.append(few[1:], False) | np.append(False, few[:-1])
        return np.where(few, np.nan, self.centre), np.where(beside_few, self.centre, np.nan)

    def extent_after(self, place: int) -> tuple[float, float]:
        """The lowest and highest of what is drawn just after a point, for a label to stay clear of."""
        near = slice(place, place + len(self.x) // 12 + 2)
        heights = np.concatenate([self.centre[near], self.low[near], self.high[near]])
        return float(np.fmin.reduce(heights)), float(np.fmax.reduce(heights))


def describe_band(centre: Centre, band: Band) -> str:
    title = BAND_TITLES[band]
    return f"{CENTRE_TITLES[centre]}{' ' if title.startswith('±') else ', '}{title}"


def fewest_for(band: Band) -> int:
    """The range claims nothing about seeds that were not run, so two will do."""
    return 2 if band is Band.RANGE else FEWEST_SEEDS


def band_caveat(band: Band, counts: Iterable[int]) -> str:
    """About groups of these sizes."""
    least = min(counts, default=ENOUGH_TO_RESAMPLE)
    if least < fewest_for(band):
        return f"No band with fewer than {fewest_for(band)} seeds"
    narrow = least < ENOUGH_TO_RESAMPLE and band is Band.BOOTSTRAP
    return f"With fewer than {ENOUGH_TO_RESAMPLE} seeds a bootstrap interval is too narrow" if narrow else ""


def aggregate(
    lines: Sequence[Line],
    centre: Centre,
    band: Band,
    focus: tuple[float, float] | None = None,
    seeds: Sequence[Hashable] = (),
    progress: Progress | None = None,
) -> Aggregate:
    """No line may be empty. Each counts from its first point to its last only. The bins are finer within `focus`.

    Lines with the same of `seeds` are reruns, which count as one, by their mean.
    """
    progress = progress or Progress()
    x = grid_for(lines, focus, progress)
    heights = _one_row_a_seed([bin_means(line, x) for line in progress.over(lines)], seeds or range(len(lines)))
    heights.sort(axis=0)
    n = np.isfinite(heights).sum(axis=0)
    middle, low, high = np.full((3, len(x)), np.nan)
    with np.errstate(over="ignore", invalid="ignore"):
        for count in np.unique(n[n > 0]):
            progress.check()
            where = n == count
            values = heights[:count, where]
            middle[where] = centre_of(values, centre)
            if count >= fewest_for(band):
                low[where], high[where] = _edges(values, middle[where], centre, band)
    if band is Band.RANGE:
        for line in progress.over(lines):
            lowest, highest = bin_extremes(line, x)
            low, high = np.where(lowest < low, lowest, low), np.where(highest > high, highest, high)
    elif focus is None or focus[0] <= x[_finish_of(x)]:
        # The band of the last few to stop would stand as a spike, and set the plot's scale.
        finish = _finish_of(x)
        stragglers = finish + np.flatnonzero(n[finish:] < n[finish])
        low[stragglers] = high[stragglers] = np.nan
    return Aggregate(x, middle, low, high, n)


def true_spans(present: np.ndarray) -> list[slice]:
    """Each unbroken span of true values."""
    edges = np.flatnonzero(np.diff(present, prepend=False, append=False))
    return [slice(start, stop) for start, stop in edges.reshape(-1, 2)]


def _finish_of(x: Floats) -> int:
    """Where runs of one length begin to stop. They do so a few steps apart, which is no fall to tell of."""
    return int(x.searchsorted(x[-1] - (x[-1] - x[0]) * 0.005))


def _edges(values: Floats, middle: Floats, centre: Centre, band: Band) -> Floats:
    resamples = int(np.clip(DRAWS // len(values), *CURVE_RESAMPLES))
    if band is Band.RANGE:
        return values[[0, -1]]
    if band is Band.INTERVAL:
        return confidence_interval(values, centre)
    if band is Band.BOOTSTRAP:
        return interval_of(resampled_centres(values, centre, resamples))
    if band is Band.DEVIATION:
        reach = values.std(axis=0, ddof=1)
    elif centre is Centre.MEAN:
        reach = values.std(axis=0, ddof=1) / np.sqrt(len(values))
    else:
        reach = resampled_centres(values, centre, resamples).std(axis=0, ddof=1)
    return np.array([middle - reach, middle + reach])


def _one_row_a_seed(rows: Sequence[Floats], seeds: Iterable[Hashable]) -> Floats:
    reruns = defaultdict(list)
    for row, seed in zip(rows, seeds, strict=True):
        reruns[seed].append(row)
    if len(reruns) == len(rows):
        return np.array(rows)
    with np.errstate(invalid="ignore"):
        return np.array([np.nansum(same, axis=0) / np.isfinite(same).sum(axis=0) for same in reruns.values()])
