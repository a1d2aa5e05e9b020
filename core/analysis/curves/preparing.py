"""The work that a plot has done off the GUI thread: its curves, and the bands of its groups."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...base.progress import Progress
from ...runs import Run, Series
from ..seeds.bands import Aggregate, Band, aggregate
from ..seeds.estimates import Centre
from ..seeds.grouping import Group
from .axes import AnyAxis
from .builder import Curve, CurveBuilder, inherited
from .plots import Plot
from .ranges import Range
from .smoothing import Smoothing

Key = tuple[str, str]
"""A run's id and a tag."""


class Bands(NamedTuple):
    groups: Sequence[Group]
    name_of: Mapping[str, str]
    centre: Centre
    band: Band
    focus: Range | None


@dataclass(frozen=True)
class Pooling:
    names: Mapping[Key, tuple[str, str]]
    """A group's name and what follows it in a label. Curves with the same make one band."""
    centre: Centre
    band: Band
    focus: Range | None
    reruns: Mapping[str, str]
    """For each run whose seed ran more than once, the id of the first of them."""


@dataclass(frozen=True)
class Prepared:
    axis: AnyAxis
    curves: Mapping[Key, Curve]
    aggregates: Mapping[Key, Aggregate]
    """The same one for all curves of a band."""
    pooling: Pooling | None = None


class Preparer:
    """Touched by one runner's jobs only."""

    def __init__(self, axis: AnyAxis, smoothing: Smoothing) -> None:
        self.choice = axis, smoothing
        self._builders: dict[Key, CurveBuilder] = {}
        self._aggregates: dict[tuple[object, ...], Aggregate] = {}

    def prepare(self, wanted: Sequence[tuple[Run, Series]], pooling: Pooling | None, progress: Progress) -> Prepared:
        known, self._builders = self._builders, {}
        curves: dict[Key, Curve] = {}
        for run, series in progress.over(sorted(wanted, key=_parents_first)):
            key = run.id, series.tag
            self._builders[key] = known.get(key) or CurveBuilder(*self.choice)
            curves[key] = self._builders[key].curve(run, series, inherited(run, series.tag, curves))
        return Prepared(self.choice[0], curves, self._pool(curves, pooling, progress) if pooling else {}, pooling)

    def _pool(self, curves: Mapping[Key, Curve], pooling: Pooling, progress: Progress) -> dict[Key, Aggregate]:
        members = defaultdict(list)
        for key, name in pooling.names.items():
            if len(curves[key].smooth):
                members[name].append(key)
        known, self._aggregates = self._aggregates, {}
        found: dict[Key, Aggregate] = {}
        how = pooling.centre, pooling.band, pooling.focus
        for keys in progress.over([keys for keys in members.values() if len(keys) > 1]):
            lines = tuple(curves[key].smooth for key in keys)
            seeds = tuple(pooling.reruns.get(run_id, run_id) for run_id, _ in keys)
            data = known.get((lines, how, seeds)) or aggregate(lines, *how, seeds, progress)
            self._aggregates[lines, how, seeds] = data
            found |= dict.fromkeys(keys, data)
        return found


def pooling_of(plot: Plot, bands: Bands, wanted: Sequence[tuple[Run, Series]]) -> Pooling:
    one_thing = plot.first_only or len(plot.tags) == 1
    names = {
        (run.id, series.tag): (bands.name_of[run.id], "" if one_thing else f" · {series.tag}")
        for run, series in wanted
        if run.id in bands.name_of
    }
    reruns = {run_id: same[0] for group in bands.groups for same in group.reruns for run_id in same}
    return Pooling(names, bands.centre, bands.band, bands.focus, reruns)


def _parents_first(wanted: tuple[Run, Series]) -> int:
    """A fork smooths on from where its parent was."""
    parent = wanted[0].parent
    return (parent.step or 0) if parent else 0
