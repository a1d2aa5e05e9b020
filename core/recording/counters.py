"""Turns what an environment says in its `info` into counters."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np

from ..runs.agents import is_agents_return, split_agent_key
from ..runs.series import Floats
from .monitor import Monitor
from .values import as_number

LIFE_LOST = "rollscope.life_lost"
"""In the info of a step at which a learner's episode would have ended, though the game goes on."""

BOOKKEEPING = frozenset(
    {"episode", "final_info", "final_obs", "final_observation", "terminal_observation", "TimeLimit.truncated"}
    | {LIFE_LOST}
)
"""What gymnasium's and Stable-Baselines3's wrappers put into an info: it is not the environment speaking."""

UNKNOWN = "unknown"
"""The reduction of episodes that were logged without theirs."""

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_REWARD_WORDS = frozenset({"reward", "rewards", "rew", "rwd", "penalty", "penalties", "bonus", "cost", "costs"})
_TOTAL_WORDS = frozenset({"total", "sum", "cum", "cumulative", "accumulated", "episode", "episodic", "ep", "return"})
_STATISTIC_WORDS = frozenset({"mean", "avg", "average", "std", "max", "min", "best"})
_SETTING_WORDS = frozenset({"weight", "weights", "scale", "scales", "coef", "coeff", "factor", "threshold", "limit"})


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
    return _names_a_reward(name) and not _names_a_total(name)


@lru_cache(maxsize=4096)
def _names_a_reward(name: str) -> bool:
    """Of one step, or of the steps so far.

    A word marks a statistic or a setting only where it describes the reward: in `reward_limit`, but not in
    `joint_limit_penalty`, `reward_joint_limit` or `rewards/weight_shift`.
    """
    words = _words(name)
    if words[:1] == ["r"] and len(words) > 1:
        words[0] = "reward"
    at = next((index for index, word in enumerate(words) if word in _REWARD_WORDS), None)
    if at is None:
        return False
    before, after = words[:at], words[at + 1 :]
    if not _STATISTIC_WORDS.isdisjoint(before[-1:] + after[-1:]):
        return False
    if after and after[-1] in _SETTING_WORDS and (len(after) == 1 or after[-1] != "limit"):
        return False
    group = name.rpartition("/")[0]  # all within `reward_scales` are settings
    return _names_a_reward(group) or _REWARD_WORDS.isdisjoint(_words(group)) if group else True


def _rewards_among(names: Collection[str]) -> list[str]:
    """Beside `l_hip`, `r_hip` is the right one."""
    return [name for name in names if _names_a_reward(name) and not (name[:2] == "r_" and f"l{name[1:]}" in names)]


def _names_a_total(name: str) -> bool:
    text = " ".join(_words(name))
    return not _TOTAL_WORDS.isdisjoint(text.split()) or "so far" in text or "running rew" in text


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORDS.findall(name)]


def _is_close(first: float, second: float) -> bool:
    """An environment may add up in float32."""
    return math.isclose(first, second, rel_tol=1e-4, abs_tol=1e-6)


class _Tally:
    """One number over an episode, and the evidence on whether it is an amount or a running total."""

    def __init__(self) -> None:
        self.total = self.last = 0.0
        self.is_reward = self.is_return = True
        """Whether it has equalled the step's reward, and the return so far, at every step."""

    def add(self, value: float, skipped: float, reward: float, episode_return: float) -> None:
        self.total, self.last = self.total + skipped + value, value
        self.is_reward = self.is_reward and _is_close(skipped + value, reward)
        self.is_return = self.is_return and _is_close(value, episode_return)


class EpisodeCounters:
    """Follows one environment's episodes through its infos: the keys of a Monitor, and any plain number.

    Nested keys are joined with "/". To ignore a key is to ignore all that is nested in it.
    """

    def __init__(self, ignore: Iterable[str] = ()) -> None:
        self._ignored = frozenset([ignore] if isinstance(ignore, str) else ignore)
        self._numbers: dict[str, float] = {}
        self._terms: dict[str, _Tally] = {}
        self._return = 0.0
        self.running_totals: dict[str, bool] = {}
        """Whether a reward term is one, where an episode has shown that."""
        self._monitors: dict[str, Monitor] = {}

    def begin(self, info: Mapping[Any, Any]) -> None:
        """Takes the info of a reset, at which nothing is earned."""
        self._monitors, self._return = {}, 0.0
        self._numbers = self._numbers_in(info)
        self._terms = {name: _Tally() for name in _rewards_among(self._numbers) if is_reward_term(name)}

    def observe(
        self, info: Mapping[Any, Any], reward: float = math.nan, inner: Sequence[Mapping[Any, Any]] = ()
    ) -> None:
        """Takes the info and the task's reward of a step. Under a frame skip, `inner` has the infos of its frames."""
        frames = [self._numbers_in(each) for each in inner] if len(inner) > 1 else []
        numbers = self._numbers_in(info)
        # A term that a step leaves out earned nothing in it.
        self._numbers |= dict.fromkeys(filter(is_reward_term, self._terms), 0.0) | numbers
        self._return += reward
        for name in _rewards_among(dict.fromkeys(chain(numbers, *frames)) if frames else numbers):
            term, value = self._terms.get(name) or self._terms.setdefault(name, _Tally()), numbers.get(name, 0.0)
            # Where it is not the last frame's, a wrapper has added it up or changed it.
            is_last_frames = bool(frames) and frames[-1].get(name, 0.0) == value
            skipped = sum(frame.get(name, 0.0) for frame in frames[:-1]) if is_last_frames else 0.0
            term.add(value, skipped, reward, self._return)
            self._numbers[name] = value if term.is_return else value + skipped

    def current(self) -> dict[str, float]:
        """The values after the last observed step."""
        return self._with_numbers({prefix: monitor.current() for prefix, monitor in self._monitors.items()})

    def finish(self) -> CounterRow:
        """The row of the episode that has ended."""
        row = self.row()
        self.begin({})
        return row

    def row(self) -> CounterRow:
        """Of the episode so far. A reward term gives its sum, any other plain number its last value."""
        sums = {name: term.total for name, term in self._terms.items() if not self._is_running_total(name, term)}
        self._numbers |= {name: term.last for name, term in self._terms.items()} | sums
        values = self._with_numbers({prefix: monitor.summary() for prefix, monitor in self._monitors.items()})
        reductions = {name: "sum" if name in sums or is_agents_return(name) else "last" for name in self._numbers}
        for prefix, monitor in self._monitors.items():
            reductions |= {f"{prefix}{key}": reduction for key, reduction in monitor._reductions().items()}
        of_team = {split_agent_key(name)[1]: reduction for name, reduction in reductions.items()}
        return CounterRow(values, of_team | reductions)

    def _is_running_total(self, name: str, term: _Tally) -> bool:
        """The data decides where it is just one of the reward and the return. Else the name does."""
        if term.is_return != term.is_reward and term.total:
            self.running_totals[name] = term.is_return
        elif not term.is_return and term.total and self.running_totals.get(name):
            del self.running_totals[name]
        return self.running_totals.get(name, _names_a_total(name))

    def _numbers_in(self, info: Mapping[Any, Any], prefix: str = "") -> dict[str, float]:
        """It notes the Monitors that it meets."""
        numbers = {}
        for key, value in info.items():
            name = f"{prefix}{key}"
            if name in BOOKKEEPING:
                continue
            if isinstance(value, Monitor):
                self._monitors[prefix if key == "monitor" else f"{name}/"] = value
            elif _is_number(value):
                numbers[name] = as_number(value, name)
            elif isinstance(value, Mapping):
                numbers |= self._numbers_in(value, f"{name}/")
        return numbers

    def _with_numbers(self, monitored: Mapping[str, Mapping[str, float]]) -> dict[str, float]:
        values = self._team_totals(monitored) | self._numbers
        values |= {f"{prefix}{key}": float(value) for prefix, keys in monitored.items() for key, value in keys.items()}
        nested = tuple(f"{name}/" for name in self._ignored)
        return {name: value for name, value in values.items() if not f"{name}/".startswith(nested)}

    def _team_totals(self, monitored: Mapping[str, Mapping[str, float]]) -> dict[str, float]:
        """Where each agent has a Monitor of its own. Their maxima do not add up, as they come at different steps."""
        totals: dict[str, float] = {}
        for prefix, values in monitored.items():
            agent, within = split_agent_key(prefix)
            for key, reduction in self._monitors[prefix]._reductions().items() if agent else ():
                if reduction != "max":
                    totals[within + key] = totals.get(within + key, 0.0) + values[key]
        return totals


def _is_number(value: Any) -> bool:
    """An array or a tensor counts if it holds just one."""
    if isinstance(value, np.ndarray | np.generic):
        return value.size == 1 and value.dtype.kind in "biuf"
    return isinstance(value, float | int | Real) or (hasattr(value, "detach") and value.numel() == 1)


def counter_columns(steps: Sequence[Mapping[str, float]]) -> dict[str, Floats]:
    """A column for each counter in a list of `current()` values, with NaN before the counter first appears."""
    names = dict.fromkeys(name for values in steps for name in values)
    return {name: np.array([values.get(name, np.nan) for values in steps], np.float64) for name in names}
