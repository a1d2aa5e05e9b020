"""A trial's `result.json`: an object for each training iteration."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...base.progress import Progress
from ...runs import Histogram, Problem, Restart, Series, StepUnit, Text
from ..internal import FileLabel, InternalUpdate
from ..reader import File, RunKey
from ..step_maps import as_steps
from ..tables.json_lines import JsonLines, rows_of
from .counters import Counters

ITERATION = StepUnit.ITERATION
BOOKKEEPING = (
    "checkpoint_dir_name",
    "config",
    "date",
    "done",
    "experiment_id",
    "experiment_tag",
    "hostname",
    "node_ip",
    "pid",
    "should_checkpoint",
    "trial_id",
)
HISTOGRAM_BINS = 30
_CONTAINERS = frozenset({dict, list})
_NUMBERS = frozenset({int, float})


class Results:
    def __init__(self, path: Path) -> None:
        self.lines = JsonLines(path)
        self.config: dict[str, Any] = {}
        """The latest, which a scheduler may have changed."""
        self.done = False
        self._path, self._folder = path, path.parent
        self._too_large: set[str] = set()
        self._count = 0
        self._counters = Counters()
        self._tags: dict[str, None] = {}

    def updates(self, file: File) -> Iterator[InternalUpdate]:
        for results in self.lines.objects(file):
            update = InternalUpdate(RunKey(self._folder), problems=self.lines.damage.new_problems())
            if results:
                self._take(results, update, file.progress)
            yield update

    def _take(self, results: list[dict[str, Any]], update: InternalUpdate, progress: Progress) -> None:
        self.done = results[-1].get("done") is True
        self.config = next((item["config"] for item in results[::-1] if type(item.get("config")) is dict), self.config)
        checkpoints = {row: name for row, item in enumerate(results) if (name := item.get("checkpoint_dir_name"))}
        for item in results:
            for key in BOOKKEEPING:
                item.pop(key, None)
        rows = rows_of(results, progress)
        columns = dict(rows.columns)

        def take_out(tag: str) -> np.ndarray:
            return columns.pop(tag).spread(rows.count) if tag in columns else np.full(rows.count, np.nan)

        iterations, wall_times = take_out("training_iteration"), take_out("timestamp")
        logged = as_steps(np.where(np.isnan(iterations), self._count + 1 + np.arange(rows.count), iterations))
        self._count += rows.count
        steps, restarted_rows = self._counters.take(logged, columns)
        if restarted_rows:  # a restart holds for the tags that the new attempt has not logged too
            silent = [tag for tag in self._tags if tag not in columns]
            restarts = [Restart(int(steps[row])) for row in restarted_rows]
            update.series += [Series.of(tag, [], [], restarts=restarts) for tag in silent]
        self._tags |= dict.fromkeys(columns)
        for tag, cells in columns.items():
            own = tuple(Restart(int(steps[row]), int(cells.rows.searchsorted(row))) for row in restarted_rows)
            times = wall_times[cells.rows]
            update.series.append(Series(tag, steps[cells.rows], cells.values, times, ITERATION, restarts=own))
            update.texts += [Text(tag, int(steps[row]), text, ITERATION) for row, text in cells.texts.items()]
        for step, item in zip(steps.tolist(), results, strict=True):
            for tag, values in _samples(item):
                if histogram := _histogram(tag, values, step):
                    update.histograms.append(histogram)
                elif tag not in self._too_large:
                    self._too_large.add(tag)
                    cause = (
                        f"{tag} lists a number that is too large, first at iteration {step:,}; such lists are left out"
                    )
                    update.problems.append(Problem(self._path, cause))
        update.labels = {
            self._folder / str(name): FileLabel(int(steps[row]), ITERATION) for row, name in checkpoints.items()
        }
        if step_map := self._counters.step_map:
            update.step_maps[ITERATION] = step_map


def _samples(result: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, list[float]]]:
    """A list of numbers is a sample, such as the returns of the latest episodes."""
    if _CONTAINERS.isdisjoint(map(type, result.values())):
        return
    for key, value in result.items():
        if type(value) is dict:
            yield from _samples(value, f"{prefix}{key}/")
        elif type(value) is list and value and _NUMBERS.issuperset(map(type, value)):
            yield prefix + key, value


def _histogram(tag: str, values: list[float], step: int) -> Histogram | None:
    """None for numbers that no float can hold."""
    try:
        sample = np.array(values, np.float64)
    except OverflowError:
        return None
    sample = sample[np.isfinite(sample)]
    try:
        with np.errstate(all="ignore"):
            counts, edges = np.histogram(sample, HISTOGRAM_BINS)
    except (ValueError, OverflowError, IndexError):  # too far apart, or too close together, for so many bins
        low, high = float(sample.min()), float(sample.max())
        ends = (low, high) if low < high else sorted([low, math.nextafter(low, 0)])
        counts, edges = np.array([len(sample)]), np.array(ends)
    return Histogram(tag, step, edges, counts.astype(np.float64), ITERATION)
