"""One pass over a dataset, an episode at a time: the spread of its numbers, and the episodes that stand out.

Signals have no known units, so an episode is judged against the dataset's typical one.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ...base.progress import Progress
from ...formats.datasets.opening import open_store
from ...formats.datasets.store import Array, EpisodeStore
from ...runs import Floats
from ...runs.dataset import EpisodeDataset
from ...runs.signals import LAST_FRAME_REPEATS, EpisodeSignals
from ..frame_signals import is_picture
from ..signal_plots import ACTION, named_elements
from ..table import LENGTH, RETURN, Episodes
from .listing import FLAG_NAMES, FLAGS, SUCCESS, DatasetRows

STILL_SHARE = 0.1
JERKY_FACTOR = 3.0
SATURATED_SHARE = 0.5
ODD_LENGTH_FACTOR, ODD_LENGTH_DEVIATIONS = 1.5, 3.5
FLAG_MEANINGS = {
    "damaged": "It cannot be read",
    "non-finite": "An action, observation or reward is NaN or infinite",
    "still": f"Its state moves less than {STILL_SHARE:.0%} as much a step as the median episode's",
    "jerky": f"Its continuous actions change pace over {JERKY_FACTOR:g} times as much as the median episode's",
    "saturated": f"An action is at its limit in over {SATURATED_SHARE:.0%} of the steps",
    "odd length": "It is far longer or shorter than the others",
}

_PILOT_EPISODES = 32
_SAMPLED_STEPS = 100_000
_MOST_ACTIONS, _BINS = 64, 24
_MOST_SWITCH_POSITIONS = 3
_SHOWN_EVERY_S = 1.0


@dataclass(frozen=True, eq=False)
class Distribution:
    name: str
    counts: Array
    """In bins of equal width from `low` to `high`."""
    low: float
    median: float
    high: float
    is_sampled: bool = False

    @classmethod
    def of(cls, name: str, values: Floats, extent: Sequence[float] = (), is_sampled: bool = False) -> "Distribution":
        """`values` are finite. `extent` is that of all values, where these are a sample."""
        low, high = map(float, extent or (values.min(), values.max()))
        are_whole = high - low < _BINS and bool((values == values.round()).all())
        bins = int(high - low) + 1 if are_whole else _BINS
        shares = (values / 2 - low / 2) / ((high / 2 - low / 2) or 1)  # halved, so that no difference overflows
        counts = np.bincount(np.minimum(shares * bins, bins - 1).astype(int), minlength=bins)
        return cls(name, counts, low, float(np.median(values)), high, is_sampled)


@dataclass(frozen=True, eq=False)
class DatasetSurvey:
    episodes: Episodes
    actions: Sequence[Distribution] = ()
    is_complete: bool = False
    """Until then, some rows are blank, and the flags that compare episodes are missing."""
    distributions: list[Distribution] = field(init=False)

    def __post_init__(self) -> None:
        known = {name: (column := self.episodes.columns[name])[np.isfinite(column)] for name in (RETURN, LENGTH)}
        own = [Distribution.of(name, values) for name, values in known.items() if len(values)]
        object.__setattr__(self, "distributions", [*own, *self.actions])

    @property
    def successes(self) -> tuple[int, int]:
        """How many succeeded, and of how many that is known."""
        column = self.episodes.columns[SUCCESS]
        return int(np.nansum(column)), int(np.isfinite(column).sum())

    @property
    def flag_counts(self) -> dict[str, int]:
        flags = np.nan_to_num(self.episodes.columns[FLAGS]).astype(int)
        return {name: count for bit, name in enumerate(FLAG_NAMES) if (count := int((flags >> bit & 1).sum()))}


def survey(
    dataset: EpisodeDataset, progress: Progress, on_part: Callable[[DatasetSurvey], object] | None = None
) -> DatasetSurvey:
    """`on_part` is given what is known so far: at once, and then every second."""
    rows, show = DatasetRows(dataset), on_part or (lambda _: None)
    show(DatasetSurvey(rows.table()))
    with open_store(dataset.format, dataset.path) as store, np.errstate(all="ignore"):
        checks, due = _Checks(rows, store, progress), time.monotonic() + _SHOWN_EVERY_S / 4
        for row in progress.over(range(len(dataset.numbers))):
            if episode := rows.attempt(row, store.read):
                rows.fill(row, episode.outline)
                checks.take(row, episode.signals)
            if on_part and time.monotonic() > due:
                show(DatasetSurvey(rows.table()))
                due = time.monotonic() + _SHOWN_EVERY_S
        checks.flag_outliers()
        return DatasetSurvey(rows.table(), checks.distributions(), is_complete=True)


class _Checks:
    """A few episodes from all over the dataset are read first, for the scale of each element."""

    def __init__(self, rows: DatasetRows, store: EpisodeStore, progress: Progress) -> None:
        self._rows, count = rows, len(rows.flags)
        self._motion, self._jerk = np.full((2, count), np.nan)
        self._held: list[tuple[int, int, float, float]] = []
        """Rows and elements that stay at their own highest or lowest value, with that value and its share."""
        self._sample: list[Floats] = []
        self._names: list[str] = []
        self._steps, actions, states = 0, [], []
        for row in np.unique(np.linspace(0, count - 1, min(count, _PILOT_EPISODES)).astype(int)).tolist():
            progress.check()
            if episode := rows.attempt(row, store.read):
                self._names = self._names or list(named_elements(episode.signals.actions, episode.signals, ACTION))
                self._layout = {key: array[0].size for key, array in episode.signals.actions.items()}
                actions.append(_side_by_side(episode.signals.actions, episode.signals.steps))
                states.append(_spread(_state(episode.signals)))
        typical_length = np.mean([len(each) for each in actions] or [0])
        self._stride = max(1, round(count * typical_length / _SAMPLED_STEPS))
        self._state_scale = _scale(states)
        self._action_scale = _scale(list(map(_spread, actions)))
        width = len(self._action_scale)
        pilot = np.concatenate([np.empty((0, width)), *(each for each in actions if each.shape[1] == width)])
        # A gripper that only opens and closes is always at a limit, and always jumps.
        self._is_continuous = np.array([len(np.unique(each)) > _MOST_SWITCH_POSITIONS for each in pilot.T], bool)
        self._low, self._high = np.full(width, np.inf), np.full(width, -np.inf)
        self._bounds = np.full((2, width), np.nan)
        if actions and store.action_bounds.keys() == self._layout.keys():
            bounds = np.concatenate([store.action_bounds[key] for key in self._layout], axis=1)
            self._bounds = bounds if bounds.shape == (2, width) else self._bounds

    def take(self, row: int, signals: EpisodeSignals) -> None:
        arrays = [signals.rewards, *signals.actions.values(), *signals.observations.values()]
        if not all(np.isfinite(array).all() for array in arrays if array.dtype.kind == "f"):
            self._rows.flag("non-finite", row)
        state, actions = _state(signals), _side_by_side(signals.actions, signals.steps)
        if len(state) > 1 and state.shape[1] == len(self._state_scale) > 0:
            self._motion[row] = np.mean(abs(np.diff(state, axis=0)) / self._state_scale)
        if actions.shape[1] != len(self._action_scale):
            return
        self._sample.append(actions[-self._steps % self._stride :: self._stride, :_MOST_ACTIONS].copy())
        self._steps += len(actions)
        finite = np.where(np.isfinite(actions), actions, np.nan)
        low, high = np.fmin.reduce(finite), np.fmax.reduce(finite)
        self._low, self._high = np.fmin(self._low, low), np.fmax(self._high, high)
        if (
            len(actions) < 4
            or not self._is_continuous.any()
            or all(it.dtype.kind != "f" for it in signals.actions.values())
        ):
            return
        self._jerk[row] = np.mean((abs(np.diff(actions, 2, axis=0)) / self._action_scale)[:, self._is_continuous])
        margin = 0.005 * np.nan_to_num(self._bounds[1] - self._bounds[0], posinf=0)
        at_bound = (actions <= self._bounds[0] + margin) | (actions >= self._bounds[1] - margin)
        if (at_bound.mean(axis=0) > SATURATED_SHARE)[self._is_continuous].any():
            self._rows.flag("saturated", row)
        stays = ((actions == low) | (actions == high)).mean(axis=0) > SATURATED_SHARE
        for element in np.flatnonzero(stays & self._is_continuous & np.isnan(self._bounds[0])).tolist():
            ends = {float(end[element]): (actions[:, element] == end[element]).mean() for end in (low, high)}
            self._held += [(row, element, end, share) for end, share in ends.items()]

    def flag_outliers(self) -> None:
        rows = self._rows
        rows.flag("still", (self._motion == 0) | (self._motion < STILL_SHARE * _median(self._motion)))
        if (usual := _median(self._jerk)) > 0:
            rows.flag("jerky", (self._jerk > JERKY_FACTOR * usual) & np.isfinite(self._jerk))
        # Where no limits are declared, the farthest that any episode goes stands for them.
        shares: dict[tuple[int, int], float] = defaultdict(float)
        for row, element, end, share in self._held:
            shares[row, element] += share * (end in (self._low[element], self._high[element]))
        rows.flag("saturated", np.array([row for (row, _), share in shares.items() if share > SATURATED_SHARE], int))
        gaps = abs((lengths := np.log(rows.columns[LENGTH])) - _median(lengths))
        rows.flag("odd length", gaps > max(np.log(ODD_LENGTH_FACTOR), ODD_LENGTH_DEVIATIONS * 1.48 * _median(gaps)))

    def distributions(self) -> list[Distribution]:
        if not self._sample or len(self._names) != len(self._low):
            return []
        return [
            Distribution.of(name, values[np.isfinite(values)], (low, high), self._stride > 1)
            for name, values, low, high in zip(
                self._names, np.concatenate(self._sample).T, self._low, self._high, strict=False
            )
            if np.isfinite(values).any()
        ]


def _side_by_side(arrays: Mapping[str, Array], rows: int) -> Floats:
    numbers = [array[:rows] for array in arrays.values() if array.dtype.kind in "biuf" and not is_picture(array)]
    return np.concatenate([np.empty((rows, 0)), *(array.reshape(rows, -1) for array in numbers)], axis=1)


def _state(signals: EpisodeSignals) -> Floats:
    return _side_by_side(signals.observations, signals.steps + (not signals.details.get(LAST_FRAME_REPEATS)))


def _spread(values: Floats) -> Floats:
    return np.asarray(np.nan_to_num(values.std(axis=0), posinf=0), float)


def _scale(spreads: Sequence[Floats]) -> Floats:
    """For each element, how far it typically ranges within an episode."""
    alike = [each for each in spreads if len(each) == len(spreads[0])]
    scale = np.median(alike, axis=0) if alike else np.empty(0)
    return np.where(scale > 0, scale, np.mean(alike, axis=0) + (np.max(alike, axis=0) == 0)) if alike else scale


def _median(values: Floats) -> float:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) else np.nan
