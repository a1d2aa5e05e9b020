"""A trial's `result.json`: an object for each training iteration."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...runs import Histogram, Series, StepUnit, Text
from ..reader import File, Label, RunKey, Update
from ..step_maps import StepMapBuffer, as_steps
from ..tables.json_lines import JsonLines, rows_of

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
ENV_STEP_TAGS = ("num_env_steps_sampled_lifetime", "timesteps_total")
HISTOGRAM_BINS = 30
_CONTAINERS = frozenset({dict, list})
_NUMBERS = frozenset({int, float})


class Results:
    def __init__(self, path: Path) -> None:
        self.lines = JsonLines(path)
        self.config: dict[str, Any] = {}
        """The latest, which a scheduler may have changed."""
        self.done = False
        self._folder = path.parent
        self._count = 0
        self._step_maps = {tag: StepMapBuffer() for tag in ENV_STEP_TAGS}

    def updates(self, file: File) -> Iterator[Update]:
        for results in self.lines.objects(file):
            update = Update(RunKey(self._folder), problems=self.lines.damage.news())
            if results:
                self._take(results, update)
            yield update

    def _take(self, results: list[dict[str, Any]], update: Update) -> None:
        self.done = results[-1].get("done") is True
        self.config = next((item["config"] for item in results[::-1] if type(item.get("config")) is dict), self.config)
        checkpoints = {row: name for row, item in enumerate(results) if (name := item.get("checkpoint_dir_name"))}
        for item in results:
            for key in BOOKKEEPING:
                item.pop(key, None)
        rows = rows_of(results)
        columns = dict(rows.columns)

        def take_out(tag: str) -> np.ndarray:
            return columns.pop(tag).spread(rows.count) if tag in columns else np.full(rows.count, np.nan)

        iterations, wall_times = take_out("training_iteration"), take_out("timestamp")
        steps = as_steps(np.where(np.isnan(iterations), self._count + 1 + np.arange(rows.count), iterations))
        self._count += rows.count
        for tag, cells in columns.items():
            update.series.append(Series(tag, steps[cells.rows], cells.values, wall_times[cells.rows], ITERATION, True))
            update.texts += [Text(tag, int(steps[row]), text, ITERATION) for row, text in cells.texts.items()]
        for step, item in zip(steps.tolist(), results, strict=True):
            update.histograms += _histograms(item, step)
        update.labels = {
            self._folder / str(name): Label(int(steps[row]), ITERATION) for row, name in checkpoints.items()
        }

        for tag in self._step_maps.keys() & columns.keys():
            self._step_maps[tag].extend(steps, columns[tag].spread(rows.count))
        if buffer := next(filter(len, self._step_maps.values()), None):
            update.step_maps[ITERATION] = buffer.map


def _histograms(result: dict[str, Any], step: int, prefix: str = "") -> Iterator[Histogram]:
    """A list of numbers is a sample, such as the returns of the latest episodes."""
    if _CONTAINERS.isdisjoint(map(type, result.values())):
        return
    for key, value in result.items():
        if type(value) is dict:
            yield from _histograms(value, step, f"{prefix}{key}/")
        elif type(value) is list and value and _NUMBERS.issuperset(map(type, value)):
            try:
                sample = np.array(value, np.float64)
                with np.errstate(all="ignore"):
                    counts, edges = np.histogram(sample[np.isfinite(sample)], HISTOGRAM_BINS)
            except (ValueError, OverflowError, IndexError):  # too large, or too close together, to be put in bins
                continue
            yield Histogram(prefix + key, step, edges, counts.astype(np.float64), ITERATION)
