"""The window's trainings: those that it starts, and those that it finds among the open runs."""

import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from ....core.base.errors import InputError
from ....core.base.home import data_folder
from ....core.base.progress import CancelledError, Progress
from ....core.base.refresh_throttle import thrift
from ....core.formats.rollscope.documents import FORMAT
from ....core.formats.rollscope.run_file import LIVE
from ....core.runs import Run
from ....core.training.control import continue_run, pause_run, stop_run
from ....core.training.execution.executors import Failure, Launch
from ....core.training.execution.launcher import Launcher
from ....core.training.execution.status import FolderStatus, Passage, Training, failure_in, read_training
from ....core.training.heartbeat import HeartbeatWatch
from ....core.training.jobs.job import Job
from ....core.workspace.workspace import Workspace
from ...shell.context import Shell
from ...shell.jobs import Lane

LOOK_EVERY_MS = 250

Answer = Callable[[str | None], bool]
"""Hears why a job was refused, or None once it is under way. It says whether it has told the user."""


@dataclass
class _Start:
    """A job of this window's, until it has ended."""

    folder: Path
    follow: bool
    answer: Answer | None
    asked_at: float = field(default_factory=time.time)
    launch: Launch | None = None
    begun: bool = False


def open_or_look(workspace: Workspace, folder: Path) -> None:
    """Opens a new folder, unless an open one holds it."""
    if any(folder.is_relative_to(root) for root in set(workspace.roots) - workspace.cancelled_roots):
        workspace.look_everywhere()
    else:
        workspace.open([folder])


class Trainings(QObject):
    """Any panel may start a job here: it then has a row, opens in the workspace, and is seen to on quitting."""

    changed = Signal()

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self.by_folder: dict[Path, Training] = {}
        """Newest first."""
        self._shell, self._workspace = shell, shell.workspace
        self._launcher = Launcher()
        self._launching = threading.Lock()
        self._closed = False
        self._starts: dict[Path, _Start] = {}
        self._runs: dict[Path, Run] = {}
        self._readings: dict[Path, FolderStatus | None] = {}
        self._watches: dict[Path, HeartbeatWatch] = {}
        self._outdated: set[Path] = set()
        self._failures: dict[Path, tuple[float, Failure]] = {}
        self._stopping: set[Path] = set()
        self._to_follow: Path | None = None
        self._lane = Lane(shell.jobs)
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._look)
        self._workspace.runs_changed.connect(self._take_runs)

    @property
    def current(self) -> Training | None:
        run = self._workspace.current
        return self.by_folder.get(run.path) if run else None

    @property
    def started_folders(self) -> list[Path]:
        return list(self._starts)

    @property
    def ending_with_window(self) -> list[Training]:
        ending = self._launcher.ending_with_window()
        folders = {folder for folder, start in self._starts.items() if start.launch in ending}
        return [training for folder, training in self.by_folder.items() if folder in folders]

    def start(self, job: Job, *, own_process: bool = False, follow: bool = True, answer: Answer | None = None) -> None:
        """With `follow`, it becomes the current run. It opens by itself, unless an open folder holds it."""
        if job.folder in self._starts:
            raise InputError(f"{job.folder} is being trained already")
        start = self._starts[job.folder] = _Start(job.folder, follow, answer)
        self._failures.pop(job.folder, None)

        def launch(_: Progress) -> None:
            with self._launching:
                if self._closed:
                    raise CancelledError
                start.launch = self._launcher.start(job, own_process=own_process)

        def refuse(message: str) -> None:
            self._end(start, Failure(message, refused=True))
            self._publish()

        self._shell.jobs.run(launch, lambda _: self._look(), refuse)
        self._publish()
        if follow:
            self._shell.show_panel("training")

    def pause(self, training: Training) -> None:
        self._shell.jobs.run(lambda _: pause_run(training.folder), self._look_soon)

    def go_on(self, training: Training) -> None:
        self._shell.jobs.run(lambda _: continue_run(training.folder), self._look_soon)

    def stop(self, training: Training) -> None:
        folder = training.folder

        def give_up(message: str) -> None:
            self._stopping.discard(folder)
            self._shell.report(message)

        self._stopping.add(folder)
        if folder not in self._starts:
            self._shell.jobs.run(lambda _: stop_run(folder), failed=give_up)
        self._look()
        self._publish()

    def dismiss(self, training: Training) -> None:
        self._failures.pop(training.folder, None)
        self._publish()

    def find_earlier(self, left_running: Iterable[Path]) -> None:
        """Opens what an earlier window left running, and whatever is training in the default folder."""

        def search(progress: Progress) -> list[Path]:
            readings = {folder: read_training(folder) for folder in progress.over(data_folder("runs").glob("*"))}
            live = [folder for folder, reading in readings.items() if reading and reading.record.status in LIVE]
            return [*filter(read_training, left_running), *live]

        def open_all(folders: list[Path]) -> None:
            for folder in folders:
                open_or_look(self._workspace, folder)

        self._shell.jobs.run(search, open_all)

    def stop_all(self) -> None:
        """Those that end with the window, which starts no more."""
        with self._launching:
            self._closed = True
        self._launcher.stop()

    def abandon(self) -> None:
        self._launcher.abandon()

    def close(self) -> None:
        self._timer.stop()
        self._lane.cancel()
        self.stop_all()
        self._launcher.close()

    def _take_runs(self) -> None:
        before = self._runs
        self._runs = {run.path: run for run in self._workspace.runs.values() if FORMAT in run.formats}
        self._outdated.update(path for path, run in self._runs.items() if run is not before.get(path))
        if self._to_follow in self._runs:
            self._follow(self._runs[self._to_follow])
        self._publish()
        if self._outdated and not self._timer.isActive():
            self._look()

    def _follow(self, run: Run) -> None:
        self._to_follow = None
        selection = self._workspace.selection
        selection.reveal(run)
        selection.make_current(run.id)
        self._workspace.cursor.move(None)

    def _look_soon(self, _: object) -> None:
        self._timer.start(LOOK_EVERY_MS)

    def _look(self) -> None:
        for folder, start in self._starts.items():
            if start.launch and folder in self._stopping:
                start.launch.stop()
        if self._lane.busy or self._closed:
            return
        active = {folder for folder, training in self.by_folder.items() if training.is_active}
        folders, self._outdated = self._outdated | active, set()
        launches = {folder: start.launch for folder, start in self._starts.items() if start.launch}
        self._watches = watches = {
            each: self._watches.get(each) or HeartbeatWatch(each) for each in {*folders, *launches}
        }

        def read(progress: Progress) -> tuple[list[Path], dict[Path, FolderStatus | None], dict[Path, Path]]:
            for launch in launches.values():
                if launch.can_be_killed:
                    launch.kill_if_hung()
            # In this order, so that the last reading of a run that has ended is final.
            ended = [folder for folder, launch in launches.items() if launch.done]
            readings = {folder: read_training(folder, watches[folder]) for folder in progress.over(watches)}
            return ended, readings, {folder: launch.job.present_folder() for folder, launch in launches.items()}

        self._lane.run(read, lambda found: self._take_readings(*found))

    def _take_readings(
        self, ended: list[Path], readings: dict[Path, FolderStatus | None], present: dict[Path, Path]
    ) -> None:
        for old, new in present.items():
            if old != new and old in self._starts:
                self._take_rename(old, new)
                readings.pop(old)
        self._readings |= readings
        for folder, reading in readings.items():
            is_live = reading and reading.record.status in LIVE
            if start := self._starts.get(folder):
                failure = start.launch.failure if start.launch else None
                if reading and not start.begun and not (failure and failure.refused) and (is_live or folder in ended):
                    self._begin(start)
                if folder in ended:
                    self._end(start, failure)
            elif is_live:
                self._failures.pop(folder, None)
            else:
                self._stopping.discard(folder)
        self._publish(always=bool(ended))
        if self._outdated or self._starts or any(training.is_active for training in self.by_folder.values()):
            in_passage = any(isinstance(training.state, Passage) for training in self.by_folder.values())
            self._timer.start(LOOK_EVERY_MS if in_passage else round(thrift.stretched(LOOK_EVERY_MS)))

    def _take_rename(self, old: Path, new: Path) -> None:
        start = self._starts[new] = self._starts.pop(old)
        start.folder = new
        if old in self._stopping:
            self._stopping ^= {old, new}
        if self._to_follow == old:
            self._to_follow = new
        open_or_look(self._workspace, new)

    def _begin(self, start: _Start) -> None:
        start.begun = True
        folder = start.folder
        open_or_look(self._workspace, folder)
        if start.follow:
            self._to_follow = folder
            if folder in self._runs:
                self._follow(self._runs[folder])
        if start.answer:
            start.answer(None)
            start.answer = None

    def _end(self, start: _Start, failure: Failure | None) -> None:
        folder = start.folder
        del self._starts[folder]
        self._stopping.discard(folder)
        told = start.answer and start.answer(failure.message if failure and failure.refused else None)
        if failure and not (told and failure.refused):
            self._failures[folder] = start.asked_at, failure
            self._shell.report(f"{folder.name} {'was not started' if failure.refused else 'failed'}: {failure.message}")

    def _publish(self, always: bool = False) -> None:
        folders = {*self._runs, *self._starts, *self._failures, *filter(None, [self._to_follow])}
        self._readings = {folder: reading for folder, reading in self._readings.items() if folder in folders}
        trainings = sorted(filter(None, map(self._describe, folders)), key=lambda each: (-each.began_at, each.folder))
        if always or trainings != list(self.by_folder.values()):
            self.by_folder = {training.folder: training for training in trainings}
            self.changed.emit()

    def _describe(self, folder: Path) -> Training | None:
        start, reading = self._starts.get(folder), self._readings.get(folder)
        name = self._runs[folder].name if folder in self._runs else folder.name
        asked_at, failure = self._failures.get(folder, (0.0, None))
        passage = Passage.STARTING if start and not start.begun else None
        if folder in self._stopping:
            passage = Passage.STOPPING
        if reading:
            record = reading.record
            failure = failure or (None if passage else failure_in(record))
            state = passage or record.status
            known = record.created_at, record.id, reading.pace, failure, record.recipe, reading.unresponsive_s
            return Training(folder, name, state, *known)
        if start:
            return Training(folder, name, passage or Passage.STARTING, start.asked_at)
        return Training(folder, name, Passage.REFUSED, asked_at, failure=failure) if failure else None
