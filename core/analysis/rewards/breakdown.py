"""A run's return, term by term, over training."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ...base.errors import InputError
from ...base.numbers import counted
from ...runs import Floats, Run, StepUnit
from ...runs.meanings import stacks_of
from ...runs.stacks import COUNTER_PREFIX
from ...runs.tags import natural_key
from ...runs.terms import TermTags, term_tags
from ..curves.axes import step_axis_unit
from ..curves.returns import return_tags
from .binning import Bins, TermPoints
from .endings import ending_shares
from .scaling import EXACT, Scaled, scaled_terms

if TYPE_CHECKING:
    import pandas as pd

REMAINDER = "Not in any term"
FEWEST_BINS, MOST_BINS = 20, 100
EPISODES_A_BIN = 10


@dataclass(frozen=True, eq=False, repr=False)
class RewardBreakdown:
    """What `reward_breakdown` found. Each array has a mean for each of `steps`."""

    bins: Bins
    step_unit: StepUnit | None
    """What `steps` count. None where the log does not say."""
    terms: Mapping[str, Floats]
    """By name, with penalties below zero."""
    return_tag: str | None
    """The logged return that the terms are set against. None unless they are on its scale."""
    returns: Floats | None
    """The curve of `return_tag`, where there is one."""
    remainder: Floats | None
    """What the terms do not account for. None where that is nothing, or unknown."""
    endings: Mapping[str, Floats]
    """Each cause's share of the episodes that ended."""
    notes: tuple[str, ...]
    """Sentences on how the terms were scaled, and what was left out."""

    @property
    def steps(self) -> Floats:
        """One for each stretch of training over which points were averaged."""
        return self.bins.steps

    @property
    def parts(self) -> dict[str, Floats]:
        """The terms, then the remainder if there is one."""
        return {**self.terms} | ({} if self.remainder is None else {REMAINDER: self.remainder})

    def shares(self, step: float | None = None) -> dict[str, float]:
        """Each part over the sum of all parts' sizes, so that a penalty's share is negative.

        :param step: Where in training, in `step_unit`. By default, at the end.
        """
        index = self.bins.index_at(step)
        values = {name: float(part[index]) for name, part in self.parts.items()}
        gross = float(np.nansum(np.abs(list(values.values()))))
        return {name: value / gross if gross else math.nan for name, value in values.items()}

    def table(self) -> "pd.DataFrame":
        """A row for each step, and a column for each part."""
        import pandas as pd

        return pd.DataFrame(self.parts, pd.Index(self.steps, name="step"))

    def __repr__(self) -> str:
        return f"<RewardBreakdown: {', '.join(self.terms)}>"


def reward_breakdown(run: Run, bins: int | None = None) -> RewardBreakdown:
    """What a run's return is made of over training, and how its episodes ended.

    :param run: One that logs reward terms, from `load`.
    :param bins: Into how many stretches to average the logged points, at most. By default 100, or fewer where
        each point is one episode and there are few.
    :raises InputError: If the run logs no terms.
    """
    if bins is not None and bins < 1:
        raise InputError("bins must be at least 1")
    if not (found := term_tags(run)):
        raise InputError(f"{run.name} logs no reward terms, such as reward/<term> or Episode_Reward/<term>")
    tags = {name: found.tags[name] for name in sorted(found.tags, key=natural_key)}
    unit = step_axis_unit(run, run.series[next(iter(tags.values()))])
    curves = {name: TermPoints.of(run, tag) for name, tag in tags.items()}
    totals = {tag: TermPoints.of(run, tag) for tag in _total_tags(run, found, unit)}
    episodes = next(iter(totals.values()), None) if _are_episode_sums(run, found) else None
    bins = bins or (min(max(len(episodes.steps) // EPISODES_A_BIN, FEWEST_BINS), MOST_BINS) if episodes else MOST_BINS)
    grid = Bins.over([*curves.values(), *([episodes] if episodes else [])], bins)
    if not len(grid.steps):
        raise InputError(f"a restart of {run.name} superseded all points of its reward terms")

    terms = {name: _means(grid, curve, episodes) for name, curve in curves.items()}
    means = {tag: grid.means(curve) for tag, curve in totals.items()}
    scaled, return_tag = scaled_terms(Scaled(terms, (), bool(episodes)), found.scale, run.hparams, means)
    returns, remainder, notes = None, None, list(scaled.notes)
    if return_tag is None and found.scale is None:
        notes.insert(0, "Only their names suggest that these are terms of one reward: no logged return is their sum.")
    elif return_tag is None:
        notes.append("The terms are not on the scale of any logged return, so no remainder is shown.")
    elif scaled.error(returns := means[return_tag]) <= EXACT:
        notes.append(f"The terms add up to {return_tag}.")
    else:
        remainder = returns - np.nansum(list(scaled.terms.values()), axis=0)
        notes.append(f"The remainder is {return_tag} less all terms.")
    if lost := sum(int((~np.isfinite(curve.values)).sum()) for curve in curves.values()):
        notes.append(f"Left out, as not finite: {counted(lost, 'value')}.")
    endings = ending_shares(run, grid, unit)
    return RewardBreakdown(grid, unit, scaled.terms, return_tag, returns, remainder, endings, tuple(notes))


def _total_tags(run: Run, found: TermTags, unit: StepUnit | None) -> list[str]:
    """Those that the terms may add up to, the run's main return first."""
    of_stacks = [tag for stack in stacks_of(run) for tag in (*stack.returns, *stack.plain_returns)]
    tags = dict.fromkeys([*return_tags(run), *found.totals, *of_stacks])
    return [tag for tag in tags if tag in run.series and step_axis_unit(run, run.series[tag]) == unit]


def _are_episode_sums(run: Run, found: TermTags) -> bool:
    reductions = (run.counter_reductions.get(tag.removeprefix(COUNTER_PREFIX), ()) for tag in found.tags.values())
    return all(list(each) == ["sum"] for each in reductions)


def _means(grid: Bins, curve: TermPoints, episodes: TermPoints | None) -> Floats:
    """An episode that does not report a term has earned nothing of it."""
    if episodes is None:
        return grid.means(curve)
    counts = grid.totals(episodes)[1]
    return grid.totals(curve)[0] / np.where(counts > 0, counts, np.nan)
