"""Turns what an environment says in its `info` into counters."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np

from ..runs.series import Floats
from .monitor import Monitor
from .values import as_number

BOOKKEEPING = frozenset(
    {"episode", "final_info", "final_obs", "final_observation", "terminal_observation", "TimeLimit.truncated"}
)
"""What gymnasium's and Stable-Baselines3's wrappers put into an info: it is not the environment speaking."""

UNKNOWN = "unknown"
"""The reduction of episodes that were logged without theirs."""

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_REWARD_WORDS = frozenset({"reward", "rewards", "rew", "penalty", "penalties", "bonus", "cost", "costs"})
_NO_AMOUNT_WORDS = frozenset(
    {"total", "sum", "cum", "cumulative", "accumulated", "running", "episode", "episodic", "ep", "return"}
    | {"mean", "avg", "average", "std", "max", "min", "best"}
    | {"weight", "scale", "coef", "coeff", "factor", "threshold", "limit"}
)
"""Beside a reward's name, they mark a running total, a statistic or a setting, which it would be wrong to add up."""


class CounterRow(dict[str, float]):
    """Each counter's value for one episode."""

    def __init__(self, values: Mapping[str, float], reductions: Mapping[str, str]) -> None:
        super().__init__(values)
        self.reductions = {name: reductions[name] for name in values}
        """How each came from the values of the episode's steps: one of `REDUCTIONS`."""


def with_reductions(
    known: Mapping[str, list[str]], counters: Mapping[str, float], has_episodes: bool
) -> dict[str, list[str]] | None:
    """A run's record of how its counters were reduced, if this episode adds to it.

    `has_episodes` is whether an earlier writer logged some. With no record, its reward terms may be last values.
    """
    if not isinstance(counters, CounterRow):
        return None
    earlier = [UNKNOWN] if has_episodes and not known else []
    added = {
        name: [*known.get(name, earlier if is_reward_term(name) else ()), reduction]
        for name, reduction in counters.reductions.items()
        if reduction not in known.get(name, ())
    }
    return {**known, **added} if added else None


@lru_cache(maxsize=4096)
def is_reward_term(name: str) -> bool:
    """Whether it names what one step earned or cost, as MuJoCo's `reward_survive` does."""
    words = {word.lower() for word in _WORDS.findall(name)}
    return not words.isdisjoint(_REWARD_WORDS) and words.isdisjoint(_NO_AMOUNT_WORDS)


class EpisodeCounters:
    """Follows one environment's episodes through its infos: the keys of a Monitor, and any plain number.

    Nested keys are joined with "/". To ignore a key is to ignore all that is nested in it.
    """

    def __init__(self, ignore: Iterable[str] = ()) -> None:
        self._ignored = frozenset([ignore] if isinstance(ignore, str) else ignore)
        self._numbers: dict[str, float] = {}
        self._sums: dict[str, float] = {}
        self._monitors: dict[str, Monitor] = {}

    def begin(self, info: Mapping[Any, Any]) -> None:
        """Takes the info of a reset, at which nothing is earned."""
        self._gather(info, "")
        self._sums = dict.fromkeys(self._sums, 0.0)

    def observe(self, info: Mapping[Any, Any]) -> None:
        """Takes the info of a step."""
        self._numbers.update(dict.fromkeys(self._sums, 0.0))  # a term that a step leaves out earned nothing in it
        self._gather(info, "")

    def current(self) -> dict[str, float]:
        """The values after the last observed step."""
        return self._with_numbers({prefix: monitor.current() for prefix, monitor in self._monitors.items()})

    def finish(self) -> CounterRow:
        """The row of the episode that has ended. A reward term gives its sum, any other plain number its last value."""
        self._numbers |= self._sums
        values = self._with_numbers({prefix: monitor.summary() for prefix, monitor in self._monitors.items()})
        reductions = {name: "sum" if name in self._sums else "last" for name in self._numbers}
        for prefix, monitor in self._monitors.items():
            reductions |= {f"{prefix}{key}": reduction for key, reduction in monitor._reductions().items()}
        self._numbers, self._sums, self._monitors = {}, {}, {}
        return CounterRow(values, reductions)

    def _gather(self, info: Mapping[Any, Any], prefix: str) -> None:
        for key, value in info.items():
            name = f"{prefix}{key}"
            if name in BOOKKEEPING:
                continue
            if isinstance(value, Monitor):
                self._monitors[prefix if key == "monitor" else f"{name}/"] = value
            elif _is_number(value):
                number = self._numbers[name] = as_number(value, name)
                if is_reward_term(name):
                    self._sums[name] = self._sums.get(name, 0.0) + number
            elif isinstance(value, Mapping):
                self._gather(value, f"{name}/")

    def _with_numbers(self, monitored: Mapping[str, Mapping[str, float]]) -> dict[str, float]:
        values = self._numbers | {
            f"{prefix}{key}": float(value) for prefix, keys in monitored.items() for key, value in keys.items()
        }
        nested = tuple(f"{name}/" for name in self._ignored)
        return {name: value for name, value in values.items() if not f"{name}/".startswith(nested)}


def _is_number(value: Any) -> bool:
    """An array or a tensor counts if it holds just one."""
    if isinstance(value, np.ndarray | np.generic):
        return value.size == 1 and value.dtype.kind in "biuf"
    return isinstance(value, float | int | Real) or (hasattr(value, "detach") and value.numel() == 1)


def counter_columns(steps: Sequence[Mapping[str, float]]) -> dict[str, Floats]:
    """A column for each counter in a list of `current()` values, with NaN before the counter first appears."""
    names = dict.fromkeys(name for values in steps for name in values)
    return {name: np.array([values.get(name, np.nan) for values in steps], np.float64) for name in names}
