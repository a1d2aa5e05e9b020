"""What a run's stack says of its steps: how its counts convert, what its files' numbers count, and whether it ended."""

import math
import re
from dataclasses import replace

import numpy as np

from ...runs import Checkpoint, Run, Series, Status, StepMap, StepUnit, Video
from ...runs.meanings import setting, stacks_of
from ...runs.stack import Counting, Stack

_RATE_POINTS = 64
_FLOAT32_ERROR = 2.0**-22
_VECTOR_VIDEO = re.compile(r"-step-[0-9]+$")


def with_stack_steps(run: Run) -> Run:
    stack = next((stack for stack in stacks_of(run) if stack.counting), None)
    if not (stack and (counting := stack.counting)):
        return run
    if stack.step_unit and "torchrl" in run.formats:  # its CSV logger is given the same steps as event files are
        series = {tag: each if each.step_unit else each.in_unit(stack.step_unit) for tag, each in run.series.items()}
        run = replace(run, series=series)
    # A tracker that was given the same tags may number them its own way.
    own = [series for series in run.series.values() if series.step_unit == stack.step_unit]
    if not own:
        return run
    first = min(int(series.steps[0]) for series in own) if counting.resumes_its_count else 0
    run = replace(
        run,
        step_maps={**_step_maps(run, counting, first), **run.step_maps},
        checkpoints=tuple(sorted((_checkpoint(item, counting) for item in run.checkpoints), key=_order)),
        videos=tuple(map(_video, run.videos)),
    )
    return replace(run, status=Status.FINISHED) if not run.status and _is_complete(run, stack, own, first) else run


def _step_maps(run: Run, counting: Counting, first_iteration: int) -> dict[StepUnit, StepMap]:
    length, envs = setting(run, counting.rollout_length_keys), setting(run, counting.env_count_keys)
    size, start = (length * envs if length and envs else None), 0
    if counted := _counted_rollout(run.series.get(counting.counter_tag)):
        size, start = counted
    elif counting.counter_tag:
        return {}
    elif counting.rate_tags:
        factors = filter(None, (size, length, 1))
        size = next(filter(None, (_timed_rollout(run, counting.rate_tags, factor) for factor in factors)), size)
    maps = {StepUnit.ITERATION: StepMap.uniform(size, start)} if size else {}
    if size and length and size % length == 0:
        envs = size // length  # those of all GPUs
    # A recorder counts from the launch. Where a resumed launch began is not always logged.
    if envs and not setting(run, counting.resume_keys) and (size or not first_iteration):
        maps[StepUnit.VECTOR_STEP] = StepMap.uniform(envs, first_iteration * (size or 0))
    return maps


def _counted_rollout(counter: Series | None) -> tuple[int, int] | None:
    """The environment steps in an iteration, and those at iteration 0, from a curve of one against the other."""
    if counter is None or len(counter) < 2:
        return None
    steps, values = (column[[0, 1, -1]].astype(np.float64) for column in (counter.steps, counter.values))
    iterations, env_steps = (steps, values) if counter.step_unit == StepUnit.ITERATION else (values, steps)
    with np.errstate(all="ignore"):
        size = (env_steps[1] - env_steps[0]) / (iterations[1] - iterations[0])
        start = env_steps[0] - size * iterations[0]
        is_steady = math.isclose(start + size * iterations[2], env_steps[2], rel_tol=_FLOAT32_ERROR)
    is_whole = 1 <= size < 2**40 and size.is_integer() and abs(start) < 2**52
    return (int(size), int(start)) if is_steady and is_whole else None


def _timed_rollout(run: Run, rate_tags: tuple[str, ...], factor: int) -> int | None:
    """The one multiple of `factor` that gives the logged rates, which were rounded down. No config counts the GPUs."""
    if not all(tag in run.series for tag in rate_tags):
        return None
    rate, *times = (run.series[tag] for tag in rate_tags)
    count = min(_RATE_POINTS, len(rate), *map(len, times))
    rates, seconds = rate.values[:count], np.sum([each.values[:count] for each in times], axis=0)
    with np.errstate(all="ignore"):
        least = float((rates * seconds).max()) * (1 - _FLOAT32_ERROR) / factor
        most = float(((rates + 1) * seconds).min()) * (1 + _FLOAT32_ERROR) / factor
    if not 0 < least <= most < 2**40 / factor or math.ceil(least) != math.floor(most):
        return None
    return math.ceil(least) * factor


def _checkpoint(checkpoint: Checkpoint, counting: Counting) -> Checkpoint:
    if checkpoint.step_unit is None:
        for pattern, unit in counting.checkpoint_names.items():
            if found := re.fullmatch(pattern.replace("#", "([0-9]{1,18})"), checkpoint.file.name):
                return replace(checkpoint, step=int(found[1]), step_unit=unit)
    return checkpoint


def _order(checkpoint: Checkpoint) -> tuple[bool, int]:
    return checkpoint.step is None, checkpoint.step or 0


def _video(video: Video) -> Video:
    """These stacks wrap the whole vector of environments in the recorder. Playing a policy counts from 0 again."""
    if video.byte_range or not _VECTOR_VIDEO.search(video.file.stem):
        return video
    return replace(video, step_unit=StepUnit.INDEX if video.file.parent.name == "play" else StepUnit.VECTOR_STEP)


def _is_complete(run: Run, stack: Stack, own: list[Series], first: int) -> bool:
    """Whether it got as far as its config planned. These stacks write nothing else of how they ended."""
    reached: list[tuple[int, StepUnit | None]] = [(max(int(series.steps[-1]) for series in own), stack.step_unit)]
    reached += [(item.step, item.step_unit) for item in run.checkpoints if item.step is not None]
    for key, unit in stack.counting.planned_keys.items() if stack.counting else ():
        if planned := setting(run, (key,)):
            # Where curves count iterations, the first is 0.
            last = first + planned - (unit == stack.step_unit == StepUnit.ITERATION)
            if any((run.convert_step(step, own_unit, unit) or 0) >= last for step, own_unit in reached):
                return True
    return False
