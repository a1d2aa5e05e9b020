"""Putting what a W&B run logged on the x axes that it declared."""

import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from ...runs import Floats, Histogram, Image, Restart, Series, StepMap, StepUnit, Text
from ...runs.series import Steps
from ..internal import FileLabel, InternalUpdate
from ..reader import RunKey
from ..samples.sniffing import wandb_table_holds_samples
from ..step_maps import StepMapBuffer, as_axis, as_steps
from .resuming import Earlier, Evidence, Resumption
from .rows import STEP, History

LOGGER_STEP = "logger/step"
"""The axis that Rollscope's own W&B logger declares: whatever step its user passed."""
BOOKKEEPING = frozenset({STEP, LOGGER_STEP, "_runtime", "_timestamp"})
ENV_STEP_TAGS = ("global_step", "trainer/step", "train/step")
"""Where these are logged, they say which environment step each `_step` stands for."""
TRAINER_STEP, TRAINER_EPOCH = "train/global_step", "train/epoch"
"""Hugging Face's Trainer logs both. Its steps are the optimizer's."""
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


class WandbTimeline:
    """Of one launch. `before` is that of the launch before, which takes no more rows."""

    def __init__(
        self, key: RunKey, media_folder: Path, axes: Axes, evidence: Evidence, before: "WandbTimeline | None" = None
    ) -> None:
        self._key, self._media_folder, self._axes, self._evidence = key, media_folder, axes, evidence
        self._used_axes: dict[str, str] = {}
        self._latest: dict[str, float] = dict(before._latest) if before else {}
        """The last finite value of every tag, since any may be declared an axis later."""
        self._step_maps: dict[str, StepMapBuffer] = (
            before._step_maps if before else {tag: StepMapBuffer() for tag in ENV_STEP_TAGS}
        )
        self.skipped_histogram: tuple[str, int] | None = None
        """The tag and step of the first that cannot be drawn."""
        self._rows = 0
        self._last_count: int = before._last_count if before else -1
        self._ended_s: float = before._ended_s if before else -math.inf
        self._earlier = Earlier(self._last_count, self._ended_s, self._step_map) if self._last_count >= 0 else None
        self._earlier_axes: dict[str, str] = before._earlier_axes | before._used_axes if before else {}
        self._taken_up: set[str] = set()
        """The tags of which it is known where this launch took them up."""
        self._resumption: Resumption | None = None

    @property
    def outdated(self) -> bool:
        """Whether points were placed by what later records have overturned."""
        resumed_otherwise = self._resumption not in (None, self._evidence.resumption(self._earlier))
        return resumed_otherwise or any(self._axes.of(tag) != axis for tag, axis in self._used_axes.items())

    @property
    def _step_map(self) -> StepMap | None:
        return next((buffer.map for buffer in self._step_maps.values() if len(buffer)), None)

    def place(self, history: History) -> InternalUpdate:
        update, wall_times = InternalUpdate(self._key), history.spread("_timestamp")
        if not history.count:
            return update
        counts = self._carried_forward(history, STEP)
        env_steps = np.full(history.count, np.nan)
        if self._earlier:
            env_steps = history.spread(next((tag for tag, it in self._step_maps.items() if len(it)), ENV_STEP_TAGS[0]))
            self._evidence.take(self._rows, counts, env_steps, wall_times)
        resumption = self._resumption = self._resumption or self._evidence.resumption(self._earlier)
        steps_on = {STEP: as_steps(counts + resumption.shift)}

        def axis_of(tag: str) -> tuple[Steps, StepUnit | None]:
            if tag not in self._used_axes:
                self._used_axes[tag] = self._axes.of(tag)
            axis = self._used_axes[tag]
            if axis not in steps_on:
                steps_on[axis] = as_axis(self._carried_forward(history, axis))
            if axis == TRAINER_STEP and (TRAINER_EPOCH in history.numbers or TRAINER_EPOCH in self._latest):
                return steps_on[axis], StepUnit.ITERATION
            return steps_on[axis], StepUnit.INDEX if axis == STEP else _unit_of(axis)

        for tag, cells in history.numbers.items():
            if tag not in BOOKKEEPING and not tag.startswith("_wandb"):
                axis, unit = axis_of(tag)
                steps, times = axis[cells.rows], wall_times[cells.rows]
                if steps.dtype.kind == "f":  # this tag may be logged at whole values only
                    steps = as_axis(steps)
                restarts = self._restarts(history, tag, steps, env_steps) if resumption.may_supersede else ()
                update.series.append(Series(tag, steps, cells.values, times, unit, restarts=restarts))
        for row, tag, value in history.others:
            axis, unit = axis_of(tag)
            self._add_other(update, tag, round(axis[row].item()), unit, value)

        for tag in self._step_maps.keys() & history.numbers.keys():
            self._step_maps[tag].extend(steps_on[STEP], history.spread(tag))
        if step_map := self._step_map:
            update.step_maps[StepUnit.INDEX] = step_map
        for tag, cells in history.numbers.items():
            if len(finite := cells.values[np.isfinite(cells.values)]):
                self._latest[tag] = float(finite[-1])
        self._rows += history.count
        self._last_count = max(self._last_count, int(steps_on[STEP].max()))
        self._ended_s = float(np.fmax.reduce(wall_times, initial=self._ended_s))
        return update

    def _restarts(self, history: History, tag: str, steps: Steps, env_steps: Floats) -> tuple[Restart, ...]:
        """A new launch supersedes a curve from where it takes it up. Within a launch, nothing does."""
        axis, rows = self._used_axes[tag], history.numbers[tag].rows
        if tag in self._taken_up or self._earlier_axes.get(tag) != axis or not (self._earlier and self._resumption):
            return ()
        is_shifted = axis == STEP and self._resumption.shift > 0
        logged = (env_steps if is_shifted else history.spread(self._tag_of(history, axis)))[rows]
        # A script may log at step 0 before it loads its checkpoint.
        if not len(places := np.flatnonzero(logged > 0)):
            return ()
        self._taken_up.add(tag)
        first = int(places[0])
        if not is_shifted:
            return (Restart(steps[first].item(), first),)
        count = self._earlier.count_reaching(logged[first])
        return (Restart(count, first),) if count <= self._earlier.last_count else ()

    def _tag_of(self, history: History, axis: str) -> str:
        return axis if axis in history.numbers or axis in self._latest else _slashed(axis)

    def _carried_forward(self, history: History, axis: str) -> Floats:
        """The axis in each row. A row without it takes the latest value, or 0 before the first."""
        tag = self._tag_of(history, axis)
        values = np.append(self._latest.get(tag, 0.0), history.spread(tag))
        latest_known = np.maximum.accumulate(np.where(np.isfinite(values), np.arange(len(values)), 0))
        return values[latest_known][1:]

    def _add_other(self, update: InternalUpdate, tag: str, step: int, unit: StepUnit | None, value: Any) -> None:
        match value:
            case str():
                update.texts.append(Text(tag, step, value, unit))
            case {"_type": "histogram"}:
                if histogram := histogram_of(value, tag, step, unit):
                    update.histograms.append(histogram)
                else:
                    self.skipped_histogram = self.skipped_histogram or (tag, step)
            case {"_type": "image-file" | "images/separated"}:
                update.images += [Image(file, tag, step, unit) for file in self._files(value)]
            case {"_type": "table-file" | "incremental-table-file"}:
                tables = filter(wandb_table_holds_samples, self._files(value))
                update.texts += [Text(tag, step, "", unit, file) for file in tables]
            case {"_type": "video-file" | "videos"}:
                update.labels |= dict.fromkeys(self._files(value), FileLabel(step, unit, tag))

    def _files(self, media: object) -> Iterator[Path]:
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


def histogram_of(logged: Mapping[str, Any], tag: str, step: int, unit: StepUnit | None) -> Histogram | None:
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
