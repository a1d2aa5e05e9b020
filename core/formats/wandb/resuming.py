"""How a launch of a W&B run goes on from the launches before it.

Online, a resumed run's `_step` goes on by itself. Offline it begins at 0 again, whether or not the training does.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...runs import Floats, StepMap


class Earlier(NamedTuple):
    """Where the launches before this one ended."""

    last_count: int
    """The highest `_step`."""
    ended_s: float
    step_map: StepMap | None

    def count_reaching(self, env_step: float) -> int:
        """The `_step` from which on they stayed at or beyond this environment step."""
        if self.step_map is None or env_step > self.step_map.env_steps[-1]:
            return self.last_count + 1
        below = np.flatnonzero(self.step_map.env_steps < env_step)
        return int(self.step_map.counts[below[-1] + 1 if len(below) else 0])


class Resumption(NamedTuple):
    shift: int = 0
    """Added to each `_step`, so that a count that began again goes on instead."""
    may_supersede: bool = False
    """Whether a curve that goes back in this launch is a restart."""


@dataclass
class Evidence:
    """What a launch's rows have shown so far. It outlasts a pass, so that the next knows it from the first row on."""

    own_steps: bool = False
    """Whether the script passed `step=`. If not, `_step` only counts the rows."""
    first_count: float = math.nan
    began_s: float = math.nan
    first_moment: tuple[float, float] | None = None
    """The first `_step` that has an environment step above 0, and that step."""

    def take(self, rows_before: int, counts: Floats, env_steps: Floats, wall_times: Floats) -> None:
        if len(counts) and not rows_before:
            self.first_count, self.began_s = float(counts[0]), float(wall_times[0])
        # Damage may cost a row now and then, but a script's own steps leave wider gaps.
        self.own_steps |= bool((counts > 2 * (rows_before + np.arange(len(counts)))).any())
        if self.first_moment is None and len(rows := np.flatnonzero(env_steps > 0)):
            self.first_moment = float(counts[rows[0]]), float(env_steps[rows[0]])

    def resumption(self, earlier: Earlier | None) -> Resumption:
        if earlier is None:
            return Resumption()
        at_once = self.began_s < earlier.ended_s
        began_again, goes_on = not self.own_steps and not (at_once and self.first_moment is None), False
        if self.first_moment and earlier.step_map:
            count, env_step = self.first_moment
            goes_on = bool(env_step >= earlier.step_map.env_steps[-1])
            began_again |= earlier.count_reaching(env_step) > 2 * count + 1
        overlaps = self.first_count <= earlier.last_count
        return Resumption(earlier.last_count + 1 if overlaps and began_again else 0, not (at_once or goes_on))
