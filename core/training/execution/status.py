"""Where one training stands, by its folder and by what this program has asked of it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Self

from ...base.errors import InputError
from ...base.home import data_folder
from ...base.numbers import duration_text, number_text
from ...base.progress import Progress
from ...formats.command_fork.record import FORK_FILE
from ...formats.rollscope.recipe import Recipe
from ...formats.rollscope.run_file import LIVE, RunRecord, current_record
from ...formats.rollscope.writer_file import has_writer
from ...ingest.slow_disk import DiskLatency
from ...runs import Run, Status, TrainerCommand
from ..heartbeat import HeartbeatWatch
from ..progress_file import TrainingProgress, read_progress
from .failure import Failure

LONGEST_CAUSE = 200
"""Of a failure, in letters, beside its run or trial."""


class LaunchState(StrEnum):
    """What this program knows of a run before its folder does."""

    STARTING = "starting"
    STOPPING = "stopping"
    REFUSED = "not started"


@dataclass(frozen=True)
class FolderStatus:
    record: RunRecord
    progress: TrainingProgress | None
    unresponsive_s: int | None = None

    @property
    def is_live(self) -> bool:
        return self.record.status in LIVE


def read_training(folder: Path, watch: HeartbeatWatch | None = None) -> FolderStatus | None:
    """None unless Rollscope's own loop trains there. The library tells of a damaged run."""
    try:
        record = current_record(folder)
    except (InputError, OSError):
        return None
    silent_s = watch.unresponsive_s() if watch and record.status in LIVE else None
    return FolderStatus(record, read_progress(folder), round(silent_s) if silent_s else None) if record.recipe else None


def find_earlier_trainings(left_running: Iterable[Path], progress: Progress) -> list[Path]:
    """What a new window opens: the runs that an earlier one `left_running`, and live ones in the default folder."""
    default = progress.over(data_folder("runs").glob("*"))
    live = [folder for folder in default if _is_live(folder)]
    return [*(folder for folder in left_running if read_training(folder) or _is_live(folder)), *live]


def _is_live(folder: Path) -> bool:
    status = read_training(folder)
    return status.is_live if status else (folder / FORK_FILE).exists() and has_writer(folder)


class StatusCache:
    """Reads a live run's status at each call, and that of any other only when its files have changed."""

    def __init__(self) -> None:
        self._statuses: dict[Path, FolderStatus] = {}
        self._live: dict[Path, HeartbeatWatch] = {}
        self._latency = DiskLatency()

    def read(self, folders: Collection[Path], changed: set[Path], launched: set[Path]) -> dict[Path, FolderStatus]:
        """The statuses by folder. A dictionary that was returned never changes.

        :param folders: Those of the open runs.
        :param changed: Those that came, went or changed since the last call.
        :param launched: Those of this program's jobs, which may not be open yet.
        """
        if due := changed | launched | self._live.keys():
            statuses, watches, self._live = dict(self._statuses), self._live, {}

            def read(folder: Path) -> None:
                Progress().check()
                watch = watches.get(folder) or HeartbeatWatch(folder)
                if status := read_training(folder, watch):
                    statuses[folder] = status
                    if status.is_live:
                        self._live[folder] = watch

            for folder in due:
                statuses.pop(folder, None)
            self._latency.for_each(read, [folder for folder in due if folder in folders or folder in launched])
            self._statuses = statuses
        return self._statuses


@dataclass(frozen=True)
class TrainingStatus:
    folder: Path
    name: str
    state: Status | LaunchState
    began_at: float
    run_id: str | None = None
    progress: TrainingProgress | None = None
    failure: Failure | None = None
    recipe: Recipe | None = None
    unresponsive_s: int | None = None
    """For how long it has had no heartbeat, once that is unusual for it."""
    command: TrainerCommand | None = None
    """Where the user's own trainer does the work. It can only be stopped."""

    @classmethod
    def of(
        cls, folder: Path, name: str, status: FolderStatus, state: LaunchState | None, failure: Failure | None
    ) -> Self:
        """The run in `folder`, by its `status`. A `state` that this program knows counts before the folder's."""
        record = status.record
        known = record.created_at, record.id, status.progress, failure, record.recipe, status.unresponsive_s
        return cls(folder, name, state or record.status, *known)

    @classmethod
    def of_command(cls, run: Run, command: TrainerCommand, is_stopping: bool) -> Self:
        """The `run` of a fork by that `command`."""
        state = LaunchState.STOPPING if is_stopping else run.status or Status.INTERRUPTED
        lines = (run.error or "").strip().splitlines()
        failure = Failure(lines[-1], "\n".join(lines)) if lines else None
        return cls(run.path, run.name, state, command.started_at, run.id, failure=failure, command=command)

    @property
    def can_pause(self) -> bool:
        return self.state is Status.RUNNING and not self.command

    @property
    def can_continue(self) -> bool:
        return self.state is Status.PAUSED

    @property
    def can_stop(self) -> bool:
        return self.state in (*LIVE, LaunchState.STARTING)

    @property
    def is_active(self) -> bool:
        return self.can_stop or self.state is LaunchState.STOPPING

    @property
    def can_resume(self) -> bool:
        return not self.is_active and self.run_id is not None and not self.command

    @property
    def fraction(self) -> float:
        return 1.0 if self.state is Status.FINISHED else (self.progress and self.progress.fraction) or 0.0

    @property
    def activity(self) -> str:
        """The speed while it runs, else its state."""
        if self.unresponsive_s:
            return f"No response for {duration_text(self.unresponsive_s)}"
        if self.state is Status.RUNNING and self.progress and (speed := self.progress.steps_per_second):
            return f"{number_text(speed, 3)} steps/s"
        return self.state.capitalize() + ("…" if self.state in (LaunchState.STARTING, LaunchState.STOPPING) else "")

    @property
    def extent(self) -> str:
        """How far it is, and how much is left."""
        progress = self.progress
        if self.command and (code := self.command.exit_status) is not None:
            return f"Ended by signal {-code}" if code < 0 else f"Exit status {code}"
        if self.command and self.is_active:
            return "Outlives the window"
        if progress is None:
            return ""
        if self.state in LIVE and progress.seconds_left is not None and not self.unresponsive_s:
            return f"{int(100 * self.fraction)}% · {duration_text(round(progress.seconds_left))} left"
        if progress.total and self.state is not Status.FINISHED:
            return f"{progress.step:,} of {progress.total:,}"
        return f"{progress.step:,} steps"


def failure_in(record: RunRecord) -> Failure | None:
    if record.status is not Status.FAILED or not (lines := (record.error or "").strip().splitlines()):
        return None
    return Failure(lines[-1], "\n".join(lines) if len(lines) > 1 else "")
