"""`run.json`: what a run is, and its status."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ...base.errors import InputError
from ...runs import Parent, Status, StepUnit
from .documents import read_document
from .layout import RUN_FILE
from .recipe import Recipe
from .writer_file import has_writer

LIVE = (Status.RUNNING, Status.PAUSED)


@dataclass(frozen=True, kw_only=True)
class RunRecord:
    id: str
    status: Status
    created_at: float
    step_unit: StepUnit | None = None
    error: str | None = None
    notes: list[str] = field(default_factory=list)
    """What the user should know, such as why a resume was not exact."""
    parent: Parent | None = None
    hparams: dict[str, Any] = field(default_factory=dict)
    recipe: Recipe | None = None
    """None where the user's own code trains, and only logs here."""
    versions: dict[str, str] = field(default_factory=dict)
    counter_reductions: dict[str, list[str]] = field(default_factory=dict)
    """How each counter's steps became its episode's value: "last", "sum", "mean" or "max"; several if that changed."""


def read_run_file(folder: Path) -> RunRecord:
    try:
        return read_document(folder / RUN_FILE, RunRecord)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        cause = f"it has no {RUN_FILE}" if folder.is_dir() else "there is no such folder"
        raise InputError(f"{folder} is not a Rollscope run: {cause}") from None


def current_record(folder: Path) -> RunRecord:
    """As stored, except that a run which claims to be alive without a writer is interrupted."""
    record = read_run_file(folder)
    if record.status not in LIVE or has_writer(folder):
        return record
    # The writer may have ended properly between the two looks.
    record = read_run_file(folder)
    return replace(record, status=Status.INTERRUPTED) if record.status in LIVE else record
