"""Copies what a plugin's reader yields into values that the rest of Rollscope can trust, or refuses it."""

import json
import reprlib
from collections.abc import Mapping
from enum import StrEnum
from numbers import Integral, Real
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar

import numpy as np

from ...base.errors import UnreadableError
from ...runs import Checkpoint, Problem, Restart, Series, Status, StepUnit
from ...runs.hparams import flatten
from ..configs.parsing import parse_json
from ..reader import Change, Clear, RunKey, Update

Choice = TypeVar("Choice", bound=StrEnum)


def checked_change(change: Change) -> Change:
    _expect(change, Update | Clear, "what it yields", "an Update or a Clear")
    if isinstance(change, Clear):
        return Clear(None if change.run is None else _run_key(change.run))
    for name in "series", "checkpoints", "problems":
        _expect(getattr(change, name), list | tuple, name, "a list")
    for name in "error", "name", "run_id":
        _expect(getattr(change, name), str | None, name, "text")
    _expect(change.hparams, Mapping, "hparams", "a dict")
    return Update(
        _run_key(change.run),
        series=list(map(_series, change.series)),
        hparams=parse_json(json.dumps(flatten(change.hparams), default=_plain)),
        checkpoints=list(map(_checkpoint, change.checkpoints)),
        problems=list(map(_problem, change.problems)),
        status=_choice(change.status, Status, "status"),
        error=change.error,
        name=change.name,
        run_id=change.run_id,
        step_unit=_choice(change.step_unit, StepUnit, "step_unit"),
    )


def _run_key(key: RunKey) -> RunKey:
    _expect(key, RunKey, "run", "a RunKey")
    _expect(key.id, str | None, "a RunKey's id", "text")
    return RunKey(_path(key.path, "a RunKey's path"), key.id)


def _series(series: Series) -> Series:
    _expect(series, Series, "each of series", "a Series")
    _expect(series.tag or None, str, "a tag", "text that is not empty")
    # Copies, since a reader may fill its arrays again.
    columns = steps, values, times = [np.array(each) for each in (series.steps, series.values, series.wall_times)]
    if any(column.ndim != 1 or column.dtype.kind not in "biuf" for column in columns):
        raise UnreadableError(f"the steps, values and wall times of {series.tag} must be flat lists of numbers")
    if not len(steps) == len(values) == len(times):
        raise UnreadableError(
            f"{series.tag} has {len(steps):,} steps, {len(values):,} values and {len(times):,} wall times"
        )
    if not (np.abs(steps.astype(np.float64)) < 2.0**63).all() or np.isinf(times).any():
        raise UnreadableError(f"{series.tag} has a step or a wall time that is not finite")
    for restart in series.restarts:
        _expect(restart, Restart, "each restart", "a Restart")
    return Series.of(
        series.tag, steps, values, times, _choice(series.step_unit, StepUnit, "step_unit"), series.restarts
    )


def _checkpoint(item: Checkpoint) -> Checkpoint:
    _expect(item, Checkpoint, "each of checkpoints", "a Checkpoint")
    _expect(item.size_bytes, Integral, "a checkpoint's size_bytes", "a whole number")
    _expect(item.saved_at, Real, "a checkpoint's saved_at", "a number")
    for name in "step", "parameters":
        _expect(getattr(item, name), Integral | None, f"a checkpoint's {name}", "a whole number")
    step, parameters = (None if count is None else int(count) for count in (item.step, item.parameters))
    file, unit = _path(item.file, "a checkpoint's file"), _choice(item.step_unit, StepUnit, "step_unit")
    return Checkpoint(file, step, unit, parameters, int(item.size_bytes), float(item.saved_at))


def _problem(problem: Problem) -> Problem:
    _expect(problem, Problem, "each of problems", "a Problem")
    return Problem(_path(problem.file, "a problem's file"), str(problem.message))


def _path(path: Path, what: str) -> Path:
    _expect(path, Path | str, what, "a path")
    if not Path(path).is_absolute():
        raise UnreadableError(f"{what} must be absolute, not {path}")
    return Path(path)


def _choice(value: object, choices: type[Choice], what: str) -> Choice | None:
    if value is None:
        return None
    if not (isinstance(value, str) and value in list(choices)):
        raise UnreadableError(f"{what} must be one of {', '.join(choices)}, not {reprlib.repr(value)}")
    return choices(value)


def _plain(value: object) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)


def _expect(value: object, kind: type | UnionType, what: str, wanted: str) -> None:
    if not isinstance(value, kind):
        raise UnreadableError(f"{what} must be {wanted}, not {reprlib.repr(value)}")
