"""Makes the runs under the folder of a fork by command the children of its parent, on the parent's steps."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from ...formats.command_fork.reader import ForkRecordReader
from ...formats.command_fork.record import CONSOLE_FILE, FORK_FILE, UNKNOWN_UNIT, ChildSteps, ForkRecord
from ...formats.reader import RunKey
from ...runs import Checkpoint, Histogram, Image, Problem, Run, Series, StepMap, StepUnit, Text, TrainerCommand, Video
from ...runs.fork_names import shown_name
from ...runs.system import training_series
from ..source import Source

Offset = Callable[[StepUnit | None], int]
Filed = TypeVar("Filed", Video, Checkpoint)
Tagged = TypeVar("Tagged", Histogram, Image, Text)


class CommandForks:
    """`id_of` gives the id of a run whose writer gave it none."""

    def __init__(self, id_of: Callable[[RunKey], str]) -> None:
        self._id_of = id_of
        self._records: dict[Path, ForkRecord] = {}
        self._touched: set[Path] = set()
        self._runs: dict[Path, set[RunKey]] = {}
        self._lineages: dict[RunKey, dict[tuple[object, int], object]] = {}

    def take(self, source: Source, key: RunKey) -> None:
        if source.reader_class is ForkRecordReader:
            self._touched.add(key.path)
            self._records.pop(key.path, None)
            if (part := source.parts.get(key)) and (record := part.metadata.fork):
                self._records[key.path] = self._with_parent_found(key.path, record)

    def affected(self, changed: set[RunKey], merged: Mapping[RunKey, Run]) -> set[RunKey]:
        """With all runs of each fork whose record or runs have changed. They need no merging again."""
        if not (self._records or self._touched):
            return changed
        affected, folders = set(changed), self._touched
        for key in merged.keys() | changed if folders else changed:
            if (folder := self._folder_of(key.path)) and (key in changed or folder in folders):
                self._runs.setdefault(folder, set()).add(key)
                folders.add(folder)
        for folder in folders:
            keys = self._runs.pop(folder, set())
            affected |= keys
            if folder in self._records:
                self._runs[folder] = keys & merged.keys()
        self._lineages = {key: known for key, known in self._lineages.items() if key in merged}
        self._touched = set()
        return affected

    def as_child(self, key: RunKey, merged: Mapping[RunKey, Run]) -> Run | None:
        """The record alone stands for the fork only until the trainer has logged something."""
        run = merged[key]
        if not (self._records and (folder := self._folder_of(key.path))):
            return run
        record = self._records[folder]
        logged = [each for each in self._runs[folder] if merged[each].formats != (ForkRecordReader.format,)]
        if logged and key not in logged:
            return None
        name = shown_name(record.name, folder)
        if name and len(logged) > 1 and key.path != folder:
            name += f" ({key.path.name})"
        run = replace(
            run,
            name=name or run.name,
            parent=record.parent,
            status=record.status,
            error=record.error,
            console_logs=tuple(dict.fromkeys([*run.console_logs, folder / CONSOLE_FILE])),
            command=TrainerCommand(folder, record.created_at, record.exit_status),
        )

        def offset(unit: StepUnit | None) -> int:
            return record.parent_steps.get(unit or UNKNOWN_UNIT, 0)

        if not (record.parent.step and run.series):
            return run
        if not _begins_at_zero(run, record.child_steps, offset):
            by = _miscounted_steps(run, record)
            return self._shifted(key, run, lambda unit: by * (unit is StepUnit.ENV_STEP)) if by else run
        cause = "its steps begin again at 0" if record.child_steps is ChildSteps.AUTO else "you said it counts from 0"
        note = Problem(folder / FORK_FILE, f"{cause}, so its parent's {record.parent.step:,} are added to them")
        return replace(self._shifted(key, run, offset), problems=(*run.problems, note))

    def _folder_of(self, path: Path) -> Path | None:
        return next((folder for folder in (path, *path.parents) if folder in self._records), None)

    def _with_parent_found(self, folder: Path, record: ForkRecord) -> ForkRecord:
        if record.parent_path and os.path.exists(path := os.path.normpath(folder / record.parent_path)):  # noqa: PTH110
            return replace(record, parent=replace(record.parent, run_id=self._id_of(RunKey(Path(path)))))
        return record

    def _shifted(self, key: RunKey, run: Run, offset: Offset) -> Run:
        known, lineages = self._lineages.get(key, {}), {}

        def shifted(series: Series) -> Series:
            by = offset(series.step_unit)
            lineage = lineages[series.lineage, by] = known.get((series.lineage, by)) or object()
            restarts = tuple(restart._replace(step=restart.step + by) for restart in series.restarts)
            return replace(series, steps=series.steps + by, restarts=restarts, lineage=lineage)

        env_steps = offset(StepUnit.ENV_STEP)
        run = replace(
            run,
            series={tag: shifted(series) for tag, series in run.series.items()},
            step_maps={
                unit: StepMap(each.counts + offset(unit), each.env_steps + env_steps)
                for unit, each in run.step_maps.items()
            },
            videos=_files_shifted(run.videos, offset),
            superseded_videos=_files_shifted(run.superseded_videos, offset),
            checkpoints=_files_shifted(run.checkpoints, offset),
            histograms=_tagged_shifted(run.histograms, offset),
            images=_tagged_shifted(run.images, offset),
            texts=_tagged_shifted(run.texts, offset),
            kept_episodes=tuple(replace(batch, steps=batch.steps + env_steps) for batch in run.kept_episodes),
        )
        self._lineages[key] = lineages
        return run


def _begins_at_zero(run: Run, stated: ChildSteps, offset: Offset) -> bool:
    """Unless the user said, by whether most of its curves begin nearer to 0 than to the checkpoint."""
    if stated is not ChildSteps.AUTO:
        return stated is ChildSteps.FROM_ZERO
    curves = [series for series in training_series(run).values() if offset(series.step_unit)]
    return bool(curves) and bool(np.median([series.steps[0] / offset(series.step_unit) for series in curves]) < 0.5)


def _miscounted_steps(run: Run, record: ForkRecord) -> int:
    """What to add where a fork carries on its parent's count of iterations, which may have been of another size."""
    iteration, step = map(record.parent_steps.get, (StepUnit.ITERATION, StepUnit.ENV_STEP))
    step_map = run.step_maps.get(StepUnit.ITERATION)
    if iteration is None or step is None or step_map is None:
        return 0
    curves = training_series(run).values()
    first = min((series.steps[0] for series in curves if series.step_unit is StepUnit.ITERATION), default=-1)
    if first < iteration or any(series.step_unit is StepUnit.ENV_STEP for series in curves):
        return 0
    counted = step_map.to_env_step(iteration)
    return 0 if counted is None else round(step - counted)


def _files_shifted(items: Iterable[Filed], offset: Offset) -> tuple[Filed, ...]:
    """Their own `step` stays as the trainer wrote it."""
    return tuple(
        replace(item, placement=place._replace(step=place.step + offset(place.unit)))
        if (place := item.placement) and place.step is not None
        else item
        for item in items
    )


def _tagged_shifted(by_tag: Mapping[str, tuple[Tagged, ...]], offset: Offset) -> dict[str, tuple[Tagged, ...]]:
    return {
        tag: tuple(
            item if item.step is None else replace(item, step=item.step + offset(item.step_unit)) for item in items
        )
        for tag, items in by_tag.items()
    }
