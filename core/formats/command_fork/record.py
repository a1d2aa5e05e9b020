"""`rollscope-fork.json`: where a fork came from, and how its command ended. It never holds the command."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from ...runs import Parent, Status
from ..rollscope.documents import read_document
from ..rollscope.writer_file import has_writer

FORK_FILE = "rollscope-fork.json"
CONSOLE_FILE = "console.log"
UNKNOWN_UNIT = "unknown"


class ChildSteps(StrEnum):
    """How the trainer numbers its steps after it has loaded a checkpoint."""

    AUTO = "auto"
    CARRY_ON = "carry_on"
    FROM_ZERO = "from_zero"


@dataclass(frozen=True, kw_only=True)
class ForkRecord:
    name: str
    parent: Parent
    parent_path: str | None = None
    """Relative to the fork's folder. A run whose id comes from its path is found by it after both have moved."""
    checkpoint: str
    changes: dict[str, str] = field(default_factory=dict)
    parent_steps: dict[str, int] = field(default_factory=dict)
    """Where the checkpoint lies, by what is counted: a `StepUnit`, or `UNKNOWN_UNIT`."""
    child_steps: ChildSteps = ChildSteps.AUTO
    created_at: float
    status: Status = Status.RUNNING
    exit_status: int | None = None
    """Negative for a signal."""
    error: str | None = None


def current_fork_record(folder: Path) -> ForkRecord:
    """As stored, except that one which claims to run without a supervisor is interrupted."""
    is_supervised = has_writer(folder)  # first, since the supervisor writes its last word before it goes
    record = read_document(folder / FORK_FILE, ForkRecord)
    if record.status is Status.RUNNING and not (is_supervised or has_writer(folder)):
        return replace(record, status=Status.INTERRUPTED)
    return record
