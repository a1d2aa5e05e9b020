"""Finds the event files of the training whose Stable-Baselines3 monitor files lie in another folder.

They are one training where each mean return in the events is that of the episodes which had ended by its time.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from ...formats.reader import Belonging, RunKey
from ...runs import Floats, Series
from ..source import Source
from .trainings import MEANS, RETURNS

_WINDOWS = 100, 10, 20, 50, 1000, 1
"""How many episodes a mean is of: the default, and the usual choices of `stats_window_size`."""
_POINTS = 8
_FEWEST_UNTIMED = 3
_MOST_EPISODES = 10_000


class MonitorPairs:
    def __init__(self) -> None:
        self._holders: dict[str, dict[RunKey, set[Source]]] = {MEANS: defaultdict(set), RETURNS: defaultdict(set)}
        self._hosts: dict[RunKey, RunKey] = {}
        self._is_outdated = False

    def host_of(self, key: RunKey) -> RunKey:
        """The run that the parts with this key belong to."""
        return self._hosts.get(key, key) if self._hosts else key

    def by_host(self) -> dict[RunKey, RunKey]:
        return {host: monitors for monitors, host in self._hosts.items()}

    def take(self, source: Source, key: RunKey) -> None:
        if key.belonging is not Belonging.OWN or source.reader_class.format not in ("sb3", "tensorboard", "table"):
            return
        part = source.parts.get(key)
        for tag, holders in self._holders.items():
            if part and tag in part.buffers:
                holders[key].add(source)
                self._is_outdated = True
            elif source in holders.get(key, ()):
                holders[key].remove(source)
                self._is_outdated = True
                if not holders[key]:
                    del holders[key]

    def pair_again(self) -> dict[RunKey, RunKey]:
        """Gives the keys whose host has changed, each with its former one."""
        if not self._is_outdated:
            return {}
        before, self._is_outdated = self._hosts, False
        means, returns = self._holders[MEANS], self._holders[RETURNS]
        monitored = returns.keys() - means.keys()
        self._hosts = _paired(
            {key: _first(RETURNS, key, returns[key]) for key in monitored},
            {key: _first(MEANS, key, means[key]) for key in (means.keys() - returns.keys() if monitored else ())},
        )
        return {key: before.get(key, key) for key, _ in before.items() ^ self._hosts.items()}


def _first(tag: str, key: RunKey, sources: set[Source]) -> Series:
    return min(sources, key=lambda source: source.first_path).parts[key].buffers[tag].series


def _paired(returns: Mapping[RunKey, Series], means: Mapping[RunKey, Series]) -> dict[RunKey, RunKey]:
    """Where several fit, as copies do, none is taken."""
    timed = {key: series for key, series in means.items() if np.isfinite(series.wall_times[0])}
    untimed = {key: series for key, series in means.items() if key not in timed}
    fitting: set[tuple[RunKey, RunKey]] = set()
    for window in _WINDOWS:
        taken = {guest for guest, _ in fitting}
        left = {key: series for key, series in returns.items() if key not in taken}
        fitting.update(_fitting(left, timed, window) if timed else ())
        fitting.update(_fitting_by_value(left, untimed, window) if untimed and window > 1 else ())
    uses = Counter(key for pair in fitting for key in pair)
    return {guest: host for guest, host in fitting if uses[guest] == uses[host] == 1}


def _fitting(
    returns: Mapping[RunKey, Series], means: Mapping[RunKey, Series], window: int
) -> Iterator[tuple[RunKey, RunKey]]:
    hosts = list(means)
    first_times, first_values = np.array([(each.wall_times[0], each.values[0]) for each in means.values()]).T
    for guest, episodes in returns.items():
        for place in np.flatnonzero(_are_means(episodes, first_times, first_values, window)).tolist():
            logged = means[hosts[place]]
            # The events may have been read a moment later, or go on after the last episode.
            within = int(logged.wall_times.searchsorted(episodes.wall_times[-1]))
            some = np.linspace(0, max(within - 1, 0), _POINTS).astype(int)
            # Returns that never vary fit any later training. Episodes that end at once may be in either order.
            is_during = within > 0 or (len(logged) == 1 and np.ptp(episodes.values) > 0)
            if is_during and _are_means(episodes, logged.wall_times[some], logged.values[some], window).mean() > 0.7:
                yield guest, hosts[place]


def _fitting_by_value(
    returns: Mapping[RunKey, Series], means: Mapping[RunKey, Series], window: int
) -> Iterator[tuple[RunKey, RunKey]]:
    """A table of progress has no clock. Its means must vary, and each be that of some episodes in a row."""
    varying = {host: series.values[:_POINTS] for host, series in means.items() if np.ptp(series.values[:_POINTS]) > 0}
    hosts, seconds = list(varying), np.array([values[1] for values in varying.values()])
    for guest, episodes in returns.items():
        sums = np.cumsum(episodes.values[:_MOST_EPISODES])
        sums[window:] = sums[window:] - sums[:-window]
        rolling = np.sort(sums / np.minimum(np.arange(len(sums)) + 1, window))
        for place in np.flatnonzero(_are_among(seconds, rolling)).tolist():
            if len(values := varying[hosts[place]]) >= _FEWEST_UNTIMED and _are_among(values, rolling).all():
                yield guest, hosts[place]


def _are_among(values: Floats, rising: Floats) -> np.ndarray:
    margins = 1e-6 * (1 + np.abs(values))
    return np.asarray(rising.searchsorted(values - margins) < rising.searchsorted(values + margins))


def _are_means(episodes: Series, times: Floats, values: Floats, window: int) -> np.ndarray:
    ended = episodes.wall_times.searchsorted(times, "right")
    sums, begun = np.concatenate([[0], np.cumsum(episodes.values[: ended.max()])]), np.maximum(ended - window, 0)
    with np.errstate(all="ignore"):
        means = (sums[ended] - sums[begun]) / (ended - begun)
        return np.asarray(np.isfinite(times) & np.isclose(means, values, 1e-5, 1e-6))
