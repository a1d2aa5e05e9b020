"""Counters that an environment keeps about one episode."""

import operator
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

from ..base.errors import InputError
from ..runs.agents import agent_key
from .values import as_number

if TYPE_CHECKING:
    import pandas as pd

REDUCTIONS = ("last", "sum", "mean", "max")


@dataclass(slots=True)
class _Counter:
    reduce: str = "last"
    level: float = 0
    levels: dict[int, float] = field(default_factory=dict)
    """The value after the last write of each step."""
    amounts: dict[int, float] = field(default_factory=dict)
    """The same, had the value started from 0 in each step. Both are kept, since `declare` may come last."""
    parts: tuple[str, ...] = ()
    """The keys of the agents' counters whose sum it is."""

    @property
    def written(self) -> dict[int, float]:
        return self.amounts if self.reduce == "sum" else self.levels

    def over(self, steps: range) -> list[float]:
        if self.reduce == "sum":
            return [self.amounts.get(step, 0) for step in steps]
        level: float = 0
        return [level := self.levels.get(step, level) for step in steps]

    def reduced(self, steps: range) -> float:
        if not self.levels:
            return 0
        if self.reduce == "last":
            return self.levels[max(self.levels)]
        if self.reduce == "sum":
            return sum(self.amounts.values())
        values = self.over(steps)
        return max(values) if self.reduce == "max" else sum(values) / len(values)


@dataclass(init=False, repr=False)
class Monitor:
    """Counts what happens in an episode, such as collisions. Make one for each, and hand it over as `info["monitor"]`.

    Every key starts at 0 and keeps its value until the next write. The exception is a key declared as a "sum": it
    counts what happens within a step, so it starts from 0 in each.

    In a PettingZoo environment, put the same one into every agent's info. What is written with `agent` goes under
    "agents/AGENT/KEY", and the key itself holds the team's sum.
    """

    _step: int
    _counters: dict[str, _Counter]

    def __init__(self) -> None:
        self._step = 0
        self._counters = {}

    def __repr__(self) -> str:
        return f"<Monitor at step {self._step}: {self.current()}>"

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Vector environments copy every info, and the general way visits each number."""
        copy = object.__new__(type(self))
        copy.__dict__.update(self.__dict__)
        copy._counters = {
            key: _Counter(counter.reduce, counter.level, counter.levels.copy(), counter.amounts.copy(), counter.parts)
            for key, counter in self._counters.items()
        }
        return copy

    def declare(self, key: str, reduce: str = "last", *, agents: Iterable[Hashable] = ()) -> None:
        """Says how a counter's steps become one value for the episode. If it is never written, it reports 0.

        :param key: The counter's name.
        :param reduce: "last", "sum", "mean" or "max". A counter that is not declared takes "last".
        :param agents: Those who each report it, even if they never write it.
        """
        if reduce not in REDUCTIONS:
            raise InputError(f"reduce must be one of {', '.join(REDUCTIONS)}, not {reduce!r}")
        for agent in agents:
            self._part(key, agent)
        for each in (key, *self._counter(key).parts):
            self._counter(each).reduce = reduce

    def tick(self) -> None:
        """Moves the default step on by one. Call it once in each step of the environment."""
        self._step += 1

    def add(self, key: str, value: float = 1, step: int | None = None, *, agent: Hashable = None) -> float:
        """Raises a counter, and returns its new value.

        :param key: The counter's name. A new one starts at 0.
        :param value: By how much.
        :param step: The step of the episode that it counts for. By default, the number of `tick` calls so far.
        :param agent: Whose counter it is, where there are several agents.
        """
        value, step = _number(key, value), self._filed_under(step)
        counter = self._part(key, agent)
        counter.level = counter.levels[step] = counter.level + value
        counter.amounts[step] = counter.amounts.get(step, 0) + value
        if agent is not None:
            self._add_up(key, step)
        return counter.written[step]

    def remove(self, key: str, value: float = 1, step: int | None = None, *, agent: Hashable = None) -> float:
        """Lowers a counter, below 0 too, and returns its new value.

        :param key: The counter's name. A new one starts at 0.
        :param value: By how much.
        :param step: As for `add`.
        :param agent: As for `add`.
        """
        return self.add(key, -_number(key, value), step, agent=agent)

    def set(self, key: str, value: float, step: int | None = None, *, agent: Hashable = None) -> float:
        """Replaces a counter's value, and returns it.

        :param key: The counter's name.
        :param value: A number, or an array or tensor that holds one.
        :param step: As for `add`.
        :param agent: As for `add`.
        """
        value, step = _number(key, value), self._filed_under(step)
        counter = self._part(key, agent)
        counter.level = counter.levels[step] = counter.amounts[step] = value
        if agent is not None:
            self._add_up(key, step)
        return value

    def current(self) -> dict[str, float]:
        """Each key's value in the newest step."""
        newest = max([self._step - 1, *(next(reversed(c.levels)) for c in self._counters.values() if c.levels)])
        return {
            key: counter.amounts.get(newest, 0) if counter.reduce == "sum" else counter.level
            for key, counter in self._counters.items()
        }

    def summary(self) -> dict[str, float]:
        """Each key's value for the episode, reduced as declared."""
        steps = self._steps()
        return {key: counter.reduced(steps) for key, counter in self._counters.items()}

    def to_dict(self) -> dict[str, dict[int, float]]:
        """`{key: {step: value}}`, for the steps in which the key was written."""
        return {key: dict(sorted(counter.written.items())) for key, counter in self._counters.items()}

    def to_pd_dataframe(self) -> "pd.DataFrame":
        """A row for each step and a column for each key, with no gaps."""
        import pandas as pd

        steps = self._steps()
        columns = {key: counter.over(steps) for key, counter in self._counters.items()}
        return pd.DataFrame(columns, index=pd.RangeIndex(steps.start, steps.stop, name="step"))

    def _reductions(self) -> dict[str, str]:
        return {key: counter.reduce for key, counter in self._counters.items()}

    def _counter(self, key: str) -> _Counter:
        if key not in self._counters:
            self._counters[key] = _Counter()
        return self._counters[key]

    def _part(self, key: str, agent: Hashable) -> _Counter:
        """An agent's counter, or without one the key's own."""
        whole = self._counter(key)
        if agent is None:
            return whole
        if (own := agent_key(agent, key)) not in whole.parts:
            whole.parts += (own,)
            self._counter(own).reduce = whole.reduce
        return self._counters[own]

    def _add_up(self, key: str, step: int) -> None:
        whole = self._counters[key]
        parts = [self._counters[own] for own in whole.parts]
        whole.level = whole.levels[step] = sum(part.level for part in parts)
        whole.amounts[step] = sum(part.amounts.get(step, 0) for part in parts)

    def _has_agents(self) -> bool:
        return any(counter.parts for counter in self._counters.values())

    def _filed_under(self, step: int | None) -> int:
        return self._step if step is None else operator.index(step)

    def _steps(self) -> range:
        """Some environments tick as a step begins and others as it ends, so an empty step at either end is left out."""
        ends = [end(counter.levels) for counter in self._counters.values() if counter.levels for end in (min, max)]
        if self._step > 1:
            ends += [1, self._step - 1]
        return range(min(ends), max(ends) + 1) if ends else range(0)


def _number(key: str, value: object) -> float:
    """Arrays and tensors become plain numbers, which cannot overflow or change later."""
    if isinstance(value, int):
        return int(value)
    if not hasattr(value, "__float__"):
        raise InputError(f"the counter {key!r} takes a number, not {value!r}")
    return as_number(value, f"the counter {key!r}")
