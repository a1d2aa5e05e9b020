"""What a curve is drawn against."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from ...runs import Floats, Run, Series, StepUnit
from ...runs.meanings import setting, stacks_of
from ...runs.series import unwrapped
from ...runs.stacks import CLEANRL, ROLLSCOPE, SB3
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
    EPISODE = "episode"
    ITERATION = "iteration"
    WALL_TIME = "wall_time"
    ELAPSED = "elapsed"


@dataclass(frozen=True)
class TagAxis:
    """What the same run logged under `tag` at each point's step."""

    tag: str


AnyAxis = XAxis | TagAxis

AXIS_TITLES: dict[AnyAxis, str] = {
    XAxis.STEP: "Step",
    XAxis.EPISODE: "Episode",
    XAxis.ITERATION: "Iteration",
    XAxis.WALL_TIME: "Wall time",
    XAxis.ELAPSED: "Elapsed time",
}
_COUNTED = {XAxis.EPISODE: StepUnit.EPISODE, XAxis.ITERATION: StepUnit.ITERATION}
_PPO_KEYS = {
    CLEANRL: ("num_envs", "num_steps", "clip_coef"),
    ROLLSCOPE: ("n_envs", "n_steps", "n_epochs"),
    SB3: ("n_envs", "n_steps", "n_epochs"),
}
"""Two hparams whose product is an iteration, and one that shows PPO: elsewhere `n_steps` means n-step returns."""


def axis_title(axis: AnyAxis) -> str:
    return axis.tag if isinstance(axis, TagAxis) else AXIS_TITLES[axis]


def step_axis_unit(run: Run, series: Series) -> StepUnit | None:
    """Environment steps wherever the run can convert the series from end to end, so that tools compare."""
    if series.step_unit in (None, StepUnit.ENV_STEP):
        return series.step_unit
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


def axis_source(run: Run, axis: AnyAxis) -> Series | None:
    """The curve from which `axis` is read, if it takes one."""
    if isinstance(axis, TagAxis):
        return run.series.get(axis.tag)
    tags = (stack.episodes.return_tag for stack in stacks_of(run) if stack.episodes) if axis is XAxis.EPISODE else ()
    return next((run.series[tag] for tag in tags if tag in run.series), None)


def is_looked_up(axis: AnyAxis) -> bool:
    """Whether x comes from elsewhere in the run than the point's own step and time."""
    return isinstance(axis, TagAxis) or axis in _COUNTED


def looked_up_x(run: Run, series: Series, axis: AnyAxis) -> Floats:
    """For each point of `series`. NaN where the log does not say."""
    steps, unit, source = axis_steps(run, series), step_axis_unit(run, series), axis_source(run, axis)
    counted = None if isinstance(axis, TagAxis) else _COUNTED[axis]
    if counted and series.step_unit == counted:
        return unwrapped(series.steps).astype(np.float64)
    if source and step_axis_unit(run, source) == unit and len(order := source.current_positions()):
        known = axis_steps(run, source)
        paired = np.array_equal(known, steps)  # even where several points share a step
        if not counted:
            return source.values if paired else np.interp(steps, known[order], source.values[order], np.nan, np.nan)
        ended = known[order].searchsorted(steps, "right").astype(np.float64)
        if paired:
            ended[order] = np.arange(1, len(order) + 1)
        return ended
    if counted and unit == StepUnit.ENV_STEP:
        if (step_map := run.step_maps.get(counted)) and len(step_map.counts):
            # Where the run went back, its last pass counts.
            last_pass = step_map.env_steps <= np.minimum.accumulate(step_map.env_steps[::-1])[::-1]
            return np.interp(steps, step_map.env_steps[last_pass], step_map.counts[last_pass], np.nan, np.nan)
        if counted is StepUnit.ITERATION and (size := _iteration_size(run)):
            return steps / size
    return np.full(len(series), np.nan)


def _iteration_size(run: Run) -> int:
    """In environment steps, or 0. A fork's settings say nothing of the iterations before it."""
    for envs, length, sign in filter(None, map(_PPO_KEYS.get, stacks_of(run))):
        if sign in run.hparams and not run.parent:
            return (setting(run, (envs,)) or 0) * (setting(run, (length,)) or 0)
    return 0
