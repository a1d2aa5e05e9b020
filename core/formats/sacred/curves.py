"""The curves in Sacred's `metrics.json`, and those that scripts such as PyMARL keep in `info.json`."""

import math
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...runs import Floats, Series, StepUnit
from ...runs.hparams import flatten
from ..step_maps import LARGEST_STEP, as_axis

STEPS_SUFFIX = "_T"


class SacredCurve(NamedTuple):
    series: Series
    skipped: int
    """How many of its entries were no points."""


def metric_curves(metrics: Mapping[str, Any]) -> Iterator[SacredCurve]:
    for tag, metric in metrics.items():
        match metric:
            case {"steps": list(steps), "values": list(values)} if len(steps) == len(values):
                times = metric.get("timestamps")
                has_clock = isinstance(times, list) and len(times) == len(values)
                yield _curve(tag, steps, values, list(map(unix_time, times)) if has_clock else None, None)
            case _:
                yield SacredCurve(Series.of(tag, [], []), 1)


def info_curves(info: Mapping[str, object]) -> Iterator[SacredCurve]:
    """A list of numbers without steps counts its entries."""
    lists = {tag: value for tag, value in flatten(info, "/").items() if isinstance(value, list)}
    for tag, values in lists.items():
        if (steps := lists.get(tag + STEPS_SUFFIX)) is not None:
            # The step is appended first, and Sacred's thread may save between the two.
            if len(steps) - len(values) in (0, 1):
                yield _curve(tag, steps[: len(values)], values, None, StepUnit.ENV_STEP)
            else:
                yield SacredCurve(Series.of(tag, [], []), max(len(values), 1))
        elif not tag.endswith(STEPS_SUFFIX) and len(values) > 1 and _numbers(values)[1].all():
            yield _curve(tag, list(range(len(values))), values, None, StepUnit.INDEX)


def unix_time(text: Any) -> float:
    """Sacred writes UTC without saying so. NaN for anything but a date."""
    try:
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (TypeError, ValueError):
        return math.nan


def _curve(
    tag: str, steps: list[Any], values: list[Any], times: list[float] | None, unit: StepUnit | None
) -> SacredCurve:
    (axis, has_step), (numbers, has_value) = _numbers(steps), _numbers(values)
    kept = has_step & has_value & (np.abs(axis) < LARGEST_STEP)
    clock = None if times is None else np.array(times)[kept]
    skipped = len(values) - int(kept.sum()) - values.count(None)
    return SacredCurve(Series.of(tag, as_axis(axis[kept]), numbers[kept], clock, unit), skipped)


def _numbers(items: list[Any]) -> tuple[Floats, NDArray[np.bool_]]:
    """And which of the items are numbers."""
    found = [type(item) is float or (isinstance(item, int) and abs(item) < 1e308) for item in items]
    numbers = [item if is_number else math.nan for item, is_number in zip(items, found, strict=True)]
    return np.array(numbers, np.float64), np.array(found, np.bool_)
