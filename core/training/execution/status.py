"""Where one training stands, by its folder and by what the window has asked of it."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from ...base.errors import InputError
from ...base.numbers import duration_text, number_text
from ...formats.rollscope.recipe import Recipe
from ...formats.rollscope.run_file import LIVE, RunRecord, current_record
from ...runs import Status
from ..heartbeat import HeartbeatWatch
from ..progress_file import TrainingProgress, read_pace
from .executors import Failure


class Passage(StrEnum):
    """What the window knows of a run before its folder does."""

    STARTING = "starting"
    STOPPING = "stopping"
    REFUSED = "not started"


@dataclass(frozen=True)
class FolderStatus:
    record: RunRecord
    pace: TrainingProgress | None
    unresponsive_s: int | None = None


def read_training(folder: Path, watch: HeartbeatWatch | None = None) -> FolderStatus | None:
    """None unless Rollscope's own loop trains there. The library tells of a damaged run."""
    try:
        record = current_record(folder)
    except (InputError, OSError):
        return None
    silent_s = watch.unresponsive_s() if watch and record.status in LIVE else None
    return FolderStatus(record, read_pace(folder), round(silent_s) if silent_s else None) if record.recipe else None


@dataclass(frozen=True)
class Training:
    folder: Path
    name: str
    state: Status | Passage
    began_at: float
    run_id: str | None = None
    pace: TrainingProgress | None = None
    failure: Failure | None = None
    recipe: Recipe | None = None
    unresponsive_s: int | None = None
    """For how long it has had no heartbeat, once that is unusual for it."""

    @property
    def can_pause(self) -> bool:
        return self.state is Status.RUNNING

    @property
    def can_continue(self) -> bool:
        return self.state is Status.PAUSED

    @property
    def can_stop(self) -> bool:
        return self.state in (*LIVE, Passage.STARTING)

    @property
    def is_active(self) -> bool:
        return self.can_stop or self.state is Passage.STOPPING

    @property
    def can_resume(self) -> bool:
        return not self.is_active and self.run_id is not None

    @property
    def fraction(self) -> float:
        return 1.0 if self.state is Status.FINISHED else (self.pace and self.pace.fraction) or 0.0

    @property
    def activity(self) -> str:
        """The speed while it runs, else its state."""
        if self.unresponsive_s:
            return f"No response for {duration_text(self.unresponsive_s)}"
        if self.state is Status.RUNNING and self.pace and (speed := self.pace.steps_per_second):
            return f"{number_text(speed, 3)} steps/s"
        return self.state.capitalize() + ("…" if self.state in (Passage.STARTING, Passage.STOPPING) else "")

    @property
    def extent(self) -> str:
        """How far it is, and how much is left."""
        pace = self.pace
        if pace is None:
            return ""
        if self.state in LIVE and pace.seconds_left is not None and not self.unresponsive_s:
            return f"{int(100 * self.fraction)}% · {duration_text(round(pace.seconds_left))} left"
        if pace.total and self.state is not Status.FINISHED:
            return f"{pace.step:,} of {pace.total:,}"
        return f"{pace.step:,} steps"


def failure_in(record: RunRecord) -> Failure | None:
    if record.status is not Status.FAILED or not (lines := (record.error or "").strip().splitlines()):
        return None
    return Failure(lines[-1], "\n".join(lines) if len(lines) > 1 else "")
