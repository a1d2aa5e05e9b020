"""`checkpoint.json`: with it, a checkpoint's folder is enough to go on from."""

from dataclasses import dataclass, field
from pathlib import Path

from ...base.errors import InputError
from ...runs import StepUnit
from .documents import read_document
from .layout import CHECKPOINT_FILE
from .recipe import Recipe


@dataclass(frozen=True, kw_only=True)
class CheckpointRecord:
    run_id: str
    step: int
    step_unit: StepUnit
    saved_at: float
    score: float | None = None
    parameters: int | None = None
    result: dict[str, bool | int | float] = field(default_factory=dict)
    """The numbers of the last step, with the counters. Each keeps its type."""
    log_sizes: dict[str, int] = field(default_factory=dict)
    """How long each of the run's logs was. A resume supersedes what came after."""
    timed: bool = False
    """Saved only because minutes had passed. It lasts until there is a newer one."""
    recipe: Recipe


def read_checkpoint_file(folder: Path) -> CheckpointRecord:
    try:
        return read_document(folder / CHECKPOINT_FILE, CheckpointRecord)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        cause = f"it has no {CHECKPOINT_FILE}" if folder.exists() else "there is no such folder"
        raise InputError(f"{folder} is not a Rollscope checkpoint: {cause}") from None
