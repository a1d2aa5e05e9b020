"""Putting what a W&B run logged on the x axes that it declared."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from ...runs import Histogram, Image, Ints, Series, StepUnit, Text
from ..reader import Label, RunKey, Update
from ..step_maps import StepMapBuffer, as_steps
from .rows import STEP, History

LOGGER_STEP = "logger/step"
"""The axis that Rollscope's own W&B logger declares: whatever step its user passed."""
BOOKKEEPING = frozenset({STEP, LOGGER_STEP, "_runtime", "_timestamp"})
ENV_STEP_TAGS = ("global_step", "trainer/step", "train/step")
"""Where these are logged, they say which environment step each `_step` stands for."""
AXIS_UNITS = {
    StepUnit.ITERATION: re.compile(r"epoch|iter|update|grad|batch|trainer/global_step"),
    StepUnit.ENV_STEP: re.compile(r"step|frame"),
    StepUnit.EPISODE: re.compile(r"episode"),
}
"""What an axis counts, by the first of these that occurs in its name."""


class Axes:
    """Which logged value is the x axis of which tag."""

    def __init__(self) -> None:
        self.declarations = 0
        self._by_name: dict[str, str] = {}
        self._by_prefix: dict[str, str] = {}

    def declare(self, name: str, glob: str, axis: str) -> None:
        self.declarations += 1
        if glob:
            self._by_prefix[_slashed(glob.removesuffix("*"))] = axis
        else:
            self._by_name[_slashed(name)] = axis

    def of(self, tag: str) -> str:
        tag = _slashed(tag)
        if tag in self._by_name:
            return self._by_name[tag]
        prefix = max(filter(tag.startswith, self._by_prefix), key=len, default=None)
        return STEP if prefix is None else self._by_prefix[prefix]


class Timeline:
    def __init__(self, key: RunKey, media_folder: Path, axes: Axes) -> None:
        self._key, self._media_folder, self._axes = key, media_folder, axes
        self._used_axes: dict[str, str] = {}
        self._latest: dict[str, float] = {}
        """The last finite value of every tag, since any may be declared an axis later."""
        self._step_maps = {tag: StepMapBuffer() for tag in ENV_STEP_TAGS}

    @property
    def outdated(self) -> bool:
        """Whether a tag was given another axis after its points had been placed."""
        return any(self._axes.of(tag) != axis for tag, axis in self._used_axes.items())

    def place(self, history: History) -> Update:
        steps_on: dict[str, Ints] = {}

        def axis_of(tag: str) -> tuple[Ints, StepUnit | None]:
            if tag not in self._used_axes:
                self._used_axes[tag] = self._axes.of(tag)
            axis = self._used_axes[tag]
            if axis not in steps_on:
                steps_on[axis] = self._carried_forward(history, axis)
            return steps_on[axis], StepUnit.INDEX if axis == STEP else _unit_of(axis)

        update, wall_times = Update(self._key), history.spread("_timestamp")
        for tag, cells in history.numbers.items():
            if tag not in BOOKKEEPING and not tag.startswith("_wandb"):
                steps, unit = axis_of(tag)
                # An axis is declared in order to log out of turn, so only `_step` going back marks a restart.
                rewinds = self._used_axes[tag] == STEP
                update.series.append(
                    Series(tag, steps[cells.rows], cells.values, wall_times[cells.rows], unit, rewinds)
                )
        for row, tag, value in history.others:
            steps, unit = axis_of(tag)
            self._add_other(update, tag, int(steps[row]), unit, value)

        for tag in self._step_maps.keys() & history.numbers.keys():
            self._step_maps[tag].extend(self._carried_forward(history, STEP), history.spread(tag))
        if buffer := next(filter(len, self._step_maps.values()), None):
            update.step_maps[StepUnit.INDEX] = buffer.map
        for tag, cells in history.numbers.items():
            if len(finite := cells.values[np.isfinite(cells.values)]):
                self._latest[tag] = float(finite[-1])
        return update

    def _carried_forward(self, history: History, axis: str) -> Ints:
        """The axis in each row. A row without it takes the latest value, or 0 before the first."""
        tag = axis if axis in history.numbers or axis in self._latest else _slashed(axis)
        values = np.append(self._latest.get(tag, 0.0), history.spread(tag))
        latest_known = np.maximum.accumulate(np.where(np.isfinite(values), np.arange(len(values)), 0))
        return as_steps(values[latest_known][1:])

    def _add_other(self, update: Update, tag: str, step: int, unit: StepUnit | None, value: Any) -> None:
        match value:
            case str():
                update.texts.append(Text(tag, step, value, unit))
            case {"_type": "histogram"}:
                if histogram := _histogram(value, tag, step, unit):
                    update.histograms.append(histogram)
            case {"_type": "image-file" | "images/separated"}:
                update.images += [Image(file, tag, step, unit) for file in self._files(value)]
            case {"_type": "video-file" | "videos"}:
                update.labels |= dict.fromkeys(self._files(value), Label(step, unit, tag))

    def _files(self, media: Any) -> Iterator[Path]:
        match media:
            case {"path": inner} | {"filenames": inner} | {"videos": inner}:
                yield from self._files(inner)
            case list():
                for item in media:
                    yield from self._files(item)
            case str():
                path = PurePosixPath(media.replace("\\", "/"))
                if not path.is_absolute() and ".." not in path.parts:
                    yield self._media_folder / path


def _slashed(name: str) -> str:
    """`define_metric` joins nested keys with dots, and may escape a key's own. Our tags join them with slashes."""
    return name.replace("\\.", ".").replace(".", "/")


def _unit_of(axis: str) -> StepUnit | None:
    if axis == LOGGER_STEP:
        return None
    return next((unit for unit, words in AXIS_UNITS.items() if words.search(axis.lower())), None)


def _histogram(logged: Mapping[str, Any], tag: str, step: int, unit: StepUnit | None) -> Histogram | None:
    try:
        counts = np.array(logged["values"], np.float64)
        if packed := logged.get("packedBins"):
            with np.errstate(all="ignore"):
                edges = float(packed["min"]) + float(packed["size"]) * np.arange(len(counts) + 1.0)
        else:
            edges = np.array(logged["bins"], np.float64)
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
    fits = counts.ndim == 1 and edges.shape == (len(counts) + 1,)
    can_be_drawn = fits and len(counts) and np.isfinite(edges).all() and np.isfinite(counts).all()
    return Histogram(tag, step, edges, counts, unit) if can_be_drawn else None
