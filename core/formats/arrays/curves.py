"""From named arrays to curves. Where no array gives the steps, a point's step is its place."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...runs import FileOption, Floats, Problem, Series, StepUnit
from ..internal import InternalUpdate
from ..step_maps import LARGEST_STEP, as_axis
from ..tables.names import STEP_UNITS, plain

MOST_CURVES_IN_AN_ARRAY = 200

_AXIS_OPTION = "curves"
_UNANSWERED = "(not chosen)"
_CURVE_AXES = {"rows": 1, "columns": 0}
"""The axis along which training goes."""
_RANKS = {name: rank for rank, name in enumerate(STEP_UNITS)}


class NamedArray(NamedTuple):
    file: Path
    tag: str
    name: str
    """As the script gave it."""
    values: Floats
    """With one axis or two."""


class _Axis(NamedTuple):
    steps: Floats
    unit: StepUnit | None


def add_curves(update: InternalUpdate, arrays: list[NamedArray], options: Mapping[str, str]) -> None:
    counters = sorted(filter(_is_counter, arrays), key=lambda array: _RANKS[_step_name(array)])
    used: set[str] = set()
    for array in [each for each in arrays if not _is_counter(each)]:
        fitting = [each for each in counters if array.values.shape.count(len(each.values)) == 1]
        counter = max(fitting, key=lambda each: _kinship(each, array), default=None)
        axis = _Axis(counter.values, STEP_UNITS[_step_name(counter)]) if counter else None
        used |= {counter.tag} if counter else set()
        update.series += _curves_in(array, axis, update, options)
    # One that is the axis of nothing is a curve like any other.
    update.series += [_series(each.tag, each.values, None) for each in counters if each.tag not in used]


def _curves_in(
    array: NamedArray, axis: _Axis | None, update: InternalUpdate, options: Mapping[str, str]
) -> Iterator[Series]:
    values = array.values
    if values.ndim == 1:
        yield _series(array.tag, values, axis)
        return
    if axis:
        along: int | None = values.shape.index(len(axis.steps))
    elif pairs := next(([each] for each in (values.T, values) if _are_steps_and_values(each)), None):
        yield _series(array.tag, pairs[0][1], _Axis(pairs[0][0], None))
        return
    else:
        answer = options.get(_AXIS_OPTION, _UNANSWERED)
        update.options.append(FileOption(array.file, _AXIS_OPTION, "Curves", answer, (_UNANSWERED, *_CURVE_AXES)))
        along = _CURVE_AXES.get(answer)
    if along is None:
        cause = f"{array.name!r} has {values.shape[0]:,} rows and {values.shape[1]:,} columns, and no steps"
        update.problems.append(Problem(array.file, f"{cause}; say with the option 'Curves' which of them to draw"))
        return
    curves = values if along else values.T
    with np.errstate(all="ignore"):
        yield _series(f"{array.tag}/mean", curves.mean(axis=0), axis)
    if len(curves) > MOST_CURVES_IN_AN_ARRAY:
        cause = f"{array.name!r} has more than {MOST_CURVES_IN_AN_ARRAY} curves"
        update.problems.append(Problem(array.file, f"{cause}; only their mean is shown"))
    else:
        prefix = f"{array.tag}/{'row' if along else 'column'}"
        yield from (_series(f"{prefix} {number}", curve, axis) for number, curve in enumerate(curves))


def _series(tag: str, values: Floats, axis: _Axis | None) -> Series:
    if axis is None:
        return Series.of(tag, np.arange(len(values)), values, step_unit=StepUnit.INDEX)
    return Series.of(tag, as_axis(axis.steps), values, step_unit=axis.unit)


def _step_name(array: NamedArray) -> str:
    """Empty unless it is named like a table's step column, perhaps after a word such as "eval"."""
    first, _, rest = array.name.partition("_")
    names = [array.name, *([rest] if first.lower() in ("train", "training", "eval", "test") else [])]
    return next((each for name in names for each in (plain(name), plain(name)[:-1]) if each in STEP_UNITS), "")


def _is_counter(array: NamedArray) -> bool:
    """`steps` that go up and down are the lengths of episodes."""
    return array.values.ndim == 1 and bool(_step_name(array)) and _counts_up(array.values, strictly=False)


def _kinship(counter: NamedArray, array: NamedArray) -> tuple[bool, bool]:
    return counter.file == array.file, counter.name.partition("_")[0] == array.name.partition("_")[0]


def _are_steps_and_values(rows: Floats) -> bool:
    if len(rows) != 2 or rows.shape[1] < 3 or not _counts_up(rows[0], strictly=True):
        return False
    return bool((rows[0] == np.rint(rows[0])).all())


def _counts_up(values: Floats, strictly: bool) -> bool:
    if not len(values) or not ((values >= 0) & (values < LARGEST_STEP)).all():
        return False
    rises = np.diff(values)
    return bool((rises > 0).all() if strictly else (rises >= 0).all() and (len(values) == 1 or rises.any()))
