"""Finds the event files of the training whose Stable-Baselines3 monitor files lie in another folder.

They are one training where each mean return in the events is that of the episodes which had ended by its time.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from ...formats.reader import Belonging, RunKey
from ...runs import Floats, Series
from ..source import Source

_MEANS, _RETURNS = "rollout/ep_rew_mean", "monitor/r"
_WINDOW = 100
"""How many episodes a mean is of, by default."""
_POINTS = 8


class MonitorPairs:
    def __init__(self) -> None:
        self._holders: dict[str, dict[RunKey, set[Source]]] = {_MEANS: defaultdict(set), _RETURNS: defaultdict(set)}
        self._hosts: dict[RunKey, RunKey] = {}
        self._is_outdated = False

    def host_of(self, key: RunKey) -> RunKey:
        """The run that the parts with this key belong to."""
        return self._hosts.get(key, key) if self._hosts else key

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
        means, returns = self._holders[_MEANS], self._holders[_RETURNS]
        monitored = returns.keys() - means.keys()
        self._hosts = _paired(
            {key: _first(_RETURNS, key, returns[key]) for key in monitored},
            {key: _first(_MEANS, key, means[key]) for key in (means.keys() - returns.keys() if monitored else ())},
        )
        return {key: before.get(key, key) for key, _ in before.items() ^ self._hosts.items()}


def _first(tag: str, key: RunKey, sources: set[Source]) -> Series:
    return min(sources, key=lambda source: source.first_path).parts[key].buffers[tag].series


def _paired(returns: Mapping[RunKey, Series], means: Mapping[RunKey, Series]) -> dict[RunKey, RunKey]:
    """Where several fit, as copies do, none is taken."""
    fitting = list(_fitting(returns, means)) if means else []
    uses = Counter(key for pair in fitting for key in pair)
    return {guest: host for guest, host in fitting if uses[guest] == uses[host] == 1}


def _fitting(returns: Mapping[RunKey, Series], means: Mapping[RunKey, Series]) -> Iterator[tuple[RunKey, RunKey]]:
    hosts = list(means)
    first_times, first_values = np.array([(each.wall_times[0], each.values[0]) for each in means.values()]).T
    for guest, episodes in returns.items():
        for place in np.flatnonzero(_are_means(episodes, first_times, first_values)).tolist():
            logged = means[hosts[place]]
            # The events may have been read a moment later, or go on after the last episode.
            within = int(logged.wall_times.searchsorted(episodes.wall_times[-1]))
            some = np.linspace(0, max(within - 1, 0), _POINTS).astype(int)
            # Returns that never vary fit any later training. Episodes that end at once may be in either order.
            is_during = within > 0 or (len(logged) == 1 and np.ptp(episodes.values) > 0)
            if is_during and _are_means(episodes, logged.wall_times[some], logged.values[some]).mean() > 0.7:
                yield guest, hosts[place]


def _are_means(episodes: Series, times: Floats, values: Floats) -> np.ndarray:
    ended = episodes.wall_times.searchsorted(times, "right")
    sums, begun = np.concatenate([[0], np.cumsum(episodes.values[: ended.max()])]), np.maximum(ended - _WINDOW, 0)
    with np.errstate(all="ignore"):
        return np.isfinite(times) & np.isclose((sums[ended] - sums[begun]) / (ended - begun), values, 1e-5, 1e-6)
