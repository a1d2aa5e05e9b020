"""A run's curves and settings by what they mean, reduced to what the doctor's rules compare."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...base.numbers import rough_text
from ...runs import Floats, Run, StepUnit
from ...runs.meanings import quantities_of, stacks_of
from ...runs.stack import Hparam, Quantity, Stack
from ...runs.stacks import ROLLSCOPE
from ...runs.tags import return_tag
from ..curves.axes import axis_steps, step_axis_unit
from .blocks import Blocks, bounded, scatter, windows
from .findings import Fault, Symptom

MOST_BLOCKS = 40
LEAST_GAIN = 0.08
"""Of the return's size."""
GAIN_DEVIATIONS = 3.0
LEAST_KEPT = 0.4
"""Of the best gain so far. With less left, the return has collapsed."""


@dataclass(frozen=True, eq=False)
class Trend:
    """A curve's finite points in order of step. There is at least one."""

    tag: str
    unit: StepUnit | None
    steps: Floats
    values: Floats

    @classmethod
    def of(cls, run: Run, tag: str | None, sign: int = 1) -> "Trend | None":
        if not (series := run.series.get(tag or "")):
            return None
        kept = series.current_positions()
        kept = kept[np.isfinite(series.values[kept])]
        if not len(kept):
            return None
        values = sign * bounded(series.values[kept])
        return cls(series.tag, step_axis_unit(run, series), axis_steps(run, series)[kept], values)

    def __len__(self) -> int:
        return len(self.steps)

    @cached_property
    def blocks(self) -> Blocks:
        return Blocks.of(self.steps, self.values, MOST_BLOCKS)

    @cached_property
    def level(self) -> Floats:
        """For each block, with lone outliers left out."""
        return np.median(windows(self.blocks.means, 3), axis=1) if len(self.blocks) >= 8 else self.blocks.means

    @property
    def late(self) -> float:
        return float(self.level[-max(len(self.level) // 6, 1) :].mean())

    @property
    def noise(self) -> float:
        return scatter(self.blocks.means) if len(self.blocks) >= 5 else 0.0

    def level_at(self, step: float) -> float:
        return float(np.interp(step, self.blocks.steps, self.level))

    def symptom(self, fault: Fault, step: float, evidence: str, *others: "Trend | None") -> Symptom:
        tags = tuple(each.tag for each in (self, *others) if each)
        return Symptom(fault, float(step), self.unit, evidence, tags)


def first_lasting(holds: NDArray[np.bool_], count: int) -> int | None:
    """Where it first holds for that many in a row."""
    starts = np.flatnonzero(np.convolve(holds, np.ones(count), "valid") == count)
    return int(starts[0]) if len(starts) else None


class RunSetting(NamedTuple):
    name: str
    """As the stack's users know it."""
    key: str | None
    """Among the run's hparams. None where the run did not record it."""
    value: Any

    @property
    def number(self) -> float | None:
        with suppress(TypeError, ValueError):  # some trackers store all settings as text
            return float(self.value) if math.isfinite(float(self.value)) else None
        return None


class RunTrends:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.quantities = quantities_of(run)
        self.returns = Trend.of(run, return_tag(run))

    def of(self, quantity: Quantity, negated: Quantity | None = None) -> list[Trend]:
        """There may be several, as one for each agent."""
        signs = {tag: 1 if it is quantity else -1 for tag, it in self.quantities.items() if it in (quantity, negated)}
        return [trend for tag, sign in signs.items() if (trend := Trend.of(self.run, tag, sign))]

    @cached_property
    def is_off_policy(self) -> bool:
        has_q = not {Quantity.Q_VALUE, Quantity.NEGATIVE_Q_VALUE}.isdisjoint(self.quantities.values())
        return has_q or "rollout/exploration_rate" in self.run.series

    @cached_property
    def has_actor(self) -> bool:
        return any("actor" in tag or "policy" in tag.lower() for tag in self.run.series)

    @cached_property
    def stack(self) -> Stack | None:
        """The one that trained it, which need not be the one that wrote its folder."""
        stacks = [stack for stack in stacks_of(self.run) if stack.hparams]
        return min(stacks, key=lambda stack: stack is ROLLSCOPE, default=None)

    def setting(self, role: Hparam) -> RunSetting | None:
        """None where the stack has no such setting, or the run's algorithm has not."""
        known = self.stack.hparams if self.stack else {}
        names = [name for name, its_role in known.items() if its_role is role]
        for name in names:
            if key := self._key(name):
                return RunSetting(name, key, self.run.hparams[key])
        is_recorded = sum(bool(self._key(name)) for name in known) > len(known) / 3
        return RunSetting(names[0], None, None) if names and not is_recorded else None

    def number(self, role: Hparam) -> float | None:
        return found.number if (found := self.setting(role)) else None

    @cached_property
    def is_learning(self) -> bool:
        """Whether the return has risen, and has kept its gain. A run that goes on from another need only keep it."""
        if not (returns := self.returns) or len(returns.blocks) < 2:
            return False
        level, early = returns.level, self._early_return(returns)
        least = max(LEAST_GAIN * abs(early), GAIN_DEVIATIONS * returns.noise)
        if (self.run.parent and self.run.parent.step) or returns.steps[0] > 0.3 * returns.steps[-1]:
            return bool(level.max() - returns.late <= max(least, (1 - LEAST_KEPT) * abs(level.max())))
        return bool(returns.late - early > max(least, LEAST_KEPT * (level.max() - early)))

    @property
    def return_text(self) -> str:
        if not (returns := self.returns):
            return "no return is logged"
        early, best, late = map(rough_text, (self._early_return(returns), returns.level.max(), returns.late))
        has_peaked = returns.level.max() - returns.late > max(0.4 * np.ptp(returns.level), 0.2 * abs(returns.late))
        return f"the return went from {early} to {late}" + f", after a best of {best}" * bool(has_peaked)

    def _early_return(self, returns: Trend) -> float:
        return float(returns.blocks.means[: max(len(returns.blocks) // 10, 1)].mean())

    def _key(self, name: str) -> str | None:
        return min((key for key in self.run.hparams if f".{key}".endswith(f".{name}")), key=len, default=None)
