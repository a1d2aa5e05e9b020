"""Where a run's numbers first became NaN or infinite. Many loggers also write NaN for "nothing to report"."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...runs import Run, Series, StepUnit
from ...runs.meanings import quantities_of, stacks_of
from ...runs.stack import Quantity
from ...runs.system import training_series
from ..curves.axes import axis_steps, step_axis_unit

_LOSS = re.compile(r"loss|td_error", re.IGNORECASE)


class NonFinite(NamedTuple):
    tag: str
    step: float
    unit: StepUnit | None
    value: float

    @property
    def text(self) -> str:
        return f"{self.tag} became {'NaN' if np.isnan(self.value) else 'infinite'} at step {self.step:,.0f}"


def non_finite_curves(run: Run) -> list[NonFinite]:
    """The earliest first."""
    suspects = [series for series in training_series(run).values() if not np.isfinite(series.values).all()]
    if not suspects:
        return []
    quantities = quantities_of(run)
    of_episodes = {stack.episodes.return_tag for stack in stacks_of(run) if stack.episodes}
    found = []
    for series in suspects:
        quantity = quantities.get(series.tag)
        # That is NaN whenever all returns are equal.
        if quantity is not Quantity.EXPLAINED_VARIANCE and "explained_var" not in series.tag:
            is_vital = bool(quantity or series.tag in of_episodes or _LOSS.search(series.tag))
            found += _first_in(run, series, is_vital)
    return sorted(found, key=lambda each: each.step)


def _first_in(run: Run, series: Series, is_vital: bool) -> list[NonFinite]:
    current = series.current_positions()
    at = _onset(np.isfinite(series.values[current]), is_vital)
    if at is None:
        return []
    step, value = axis_steps(run, series)[current[at]], series.values[current[at]]
    return [NonFinite(series.tag, float(step), step_axis_unit(run, series), float(value))]


def _onset(finite: NDArray[np.bool_], is_vital: bool) -> int | None:
    """One such value is a fault in a loss. Any other curve must stay that way: mixed precision overflows at times."""
    if not finite.any():
        return 0 if is_vital and len(finite) > 1 else None
    onsets = np.flatnonzero(finite[:-1] & ~finite[1:]) + 1
    ends = np.flatnonzero(~finite[:-1] & finite[1:]) + 1
    if not len(onsets):
        return None
    comes_and_goes = len(onsets) > 2 and finite[: onsets[-1]].mean() < 0.9
    if is_vital and not comes_and_goes:
        return int(onsets[0])
    gaps = ends[ends > onsets[0]] - onsets[: len(onsets) - (not finite[-1])]
    # RLlib gives its constants once, and NaN from then on.
    lasts = not finite[-1] and finite.sum() > 1 and len(finite) - onsets[-1] > 2 * gaps.max(initial=0)
    return int(onsets[-1]) if lasts else None
