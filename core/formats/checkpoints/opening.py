"""Opening a checkpoint, whoever wrote it."""

import os
from dataclasses import replace
from pathlib import Path

from ...base.progress import Progress
from ...runs import Checkpoint, StepUnit
from ...runs.placement import PlacedBy, Placement
from .files import read_file
from .folders import read_folder
from .weights import Weights


def open_weights(path: str | os.PathLike[str], progress: Progress | None = None) -> Weights:
    """Lists the tensors in a checkpoint file or folder, without reading their values or running anything."""
    path, progress = Path(path).expanduser(), progress or Progress()
    return read_folder(path, progress) if path.is_dir() else read_file(path, progress)


def checkpoint_of(weights: Weights, step: int | None = None, step_unit: StepUnit | None = None) -> Checkpoint:
    """Without a step, it has the one stored inside, if any."""
    if step is None:
        step, step_unit = weights.step, weights.step_unit
    parameters = weights.parameters if weights.tensors else None
    logged = None
    if weights.logged_step is not None:
        logged = Placement(weights.logged_step, step_unit, PlacedBy.LOG, "its trainer's count of logged steps")
    listed = Checkpoint.of(weights.path, step, step_unit)
    return replace(listed, parameters=parameters, library=weights.library, placement=logged)
