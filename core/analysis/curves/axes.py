"""What a curve is drawn against."""

from enum import StrEnum

import numpy as np

from ...runs import Floats, Run, Series, StepUnit
from ...runs.series import unwrapped
from ...runs.system import training_series

UNIT_NAMES = {
    StepUnit.ENV_STEP: "environment steps",
    StepUnit.ITERATION: "iterations",
    StepUnit.EPISODE: "episodes",
    StepUnit.INDEX: "entries",
    StepUnit.VECTOR_STEP: "vector steps",
    StepUnit.SECOND: "seconds",
    None: "steps",
}


class XAxis(StrEnum):
    STEP = "step"
    WALL_TIME = "wall_time"
    ELAPSED = "elapsed"


def step_axis_unit(run: Run, series: Series) -> StepUnit | None:
    """Environment steps wherever the run can convert the series from end to end, so that tools compare."""
    ends = series.steps[[0, -1]].tolist()
    if all(run.convert_step(step, series.step_unit, StepUnit.ENV_STEP) is not None for step in ends):
        return StepUnit.ENV_STEP
    return series.step_unit


def axis_steps(run: Run, series: Series, start: int = 0) -> Floats:
    """The steps from point `start` on, in `step_axis_unit`."""
    steps = unwrapped(series.steps[start:]).astype(np.float64)
    if series.step_unit is None or series.step_unit == step_axis_unit(run, series):
        return steps
    return run.step_maps[series.step_unit].to_env_steps(steps)


def start_time(run: Run) -> float:
    """The time of the run's first point, or NaN where it has no clock."""
    return float(np.fmin.reduce([np.nan, *(series.wall_times[0] for series in training_series(run).values())]))
