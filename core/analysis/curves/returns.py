"""How well a run was doing at given steps."""

from collections.abc import Sequence

from ...runs import Run, StepUnit
from ...runs.tags import EVALUATION_RETURN_TAGS, return_tag
from .axes import axis_steps, step_axis_unit


def return_tags(run: Run) -> list[str]:
    """The return in training, and in evaluation where the run has that too."""
    tags = return_tag(run), next((tag for tag in EVALUATION_RETURN_TAGS if tag in run.series), None)
    return list(dict.fromkeys(filter(None, tags)))


def values_at(run: Run, tag: str, steps: Sequence[float | None], unit: StepUnit | None) -> list[float | None]:
    """The last value logged at or before each step. Points that a restart superseded do not count."""
    series = run.series[tag]
    series_unit, order = step_axis_unit(run, series), series.current_positions()
    logged, values = axis_steps(run, series)[order], series.values

    def value_at(step: float | None) -> float | None:
        if step is not None and unit != series_unit:
            step = run.convert_step(step, unit, series_unit)
        earlier = 0 if step is None else int(logged.searchsorted(step, "right"))
        return float(values[order[earlier - 1]]) if earlier else None

    return [value_at(step) for step in steps]
