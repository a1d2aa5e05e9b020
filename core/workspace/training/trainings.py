"""The trainings that this program starts, and those among the open runs."""

import threading
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from psygnal import Signal

from ...base.errors import InputError
from ...runs import Run, Status
from ...training.command_fork.supervisor import stop_command
from ...training.control import continue_run, pause_run, stop_run
from ...training.execution.child_process import ChildProcess
from ...training.execution.executors import Launch
from ...training.execution.failure import Failure
from ...training.execution.launcher import Launcher
from ...training.execution.status import FolderStatus, LaunchState, StatusCache, TrainingStatus, failure_in
from ...training.jobs.job import Job
from ..open_runs import OpenRuns
from .tracker import StartCallback, Tracker, error_message, own_runs, start_thread

SUPERVISE_EVERY_S = 0.1


@dataclass(eq=False)
class _StartedJob:
    """A job of this program's, until it has ended. Its supervisor thread sets `launch`, `failure` and `ended`."""

    job: Job
    folder: Path
    follow: bool
    on_start: StartCallback | None
    asked_at: float = field(default_factory=time.time)
    begun: bool = False
    must_stop: bool = False
    launch: Launch | None = None
    failure: Failure | None = None
    ended: bool = False


_JobStates = dict[_StartedJob, tuple[bool, Path]]
"""Whether each had ended before its status was read, and where its folder is by now."""


class Trainings(Tracker):
    """Starts, pauses and stops runs, and tells how each stands. See `Tracker` for threads and arguments."""

    starting = Signal()
    """A job has been asked for, which will become the current run."""
    quit_stalled = Signal()
    """None of the runs that `quit` waits for responds. It comes once."""

    def __init__(self, workspace: OpenRuns) -> None:
        super().__init__(workspace)
        self.by_folder: dict[Path, TrainingStatus] = {}
        """Newest first."""
        self._launcher = Launcher()
        self._launcher_lock = threading.Lock()
        self._closed = self._has_stalled = False
        self._supervisors: list[threading.Thread] = []
        self._started: dict[Path, _StartedJob] = {}
        self._runs = own_runs(workspace.runs.values())
        self._statuses: dict[Path, FolderStatus] = {}
        self._failed: dict[Path, TrainingStatus] = {}
        self._stopping: set[Path] = set()
        """Runs of other programs."""
        self._to_follow: Path | None = None
        self._command_runs: dict[Path, Run] = {}
        self._stopping_commands: set[Path] = set()
        self._command_to_follow: Path | None = None
        self._followed: set[str] = set()
        self._command_supervisors: list[ChildProcess] = []
        self._cache = StatusCache()
        self._posted: object = None
        """For the follower's thread, as is `_cache`."""
        workspace.runs_changed.connect(self._take_runs)
        workspace.follower.watchers.append(self._watch)

    @property
    def current(self) -> TrainingStatus | None:
        """That of the workspace's current run."""
        run = self._workspace.current
        return self.by_folder.get(run.path) if run else None

    @property
    def started_folders(self) -> list[Path]:
        """Of the jobs that were started here and have not ended."""
        return list(self._started)

    @property
    def ending_with_window(self) -> list[TrainingStatus]:
        """Those that quitting would stop."""
        ending = self._launcher.ending_with_window()
        folders = {folder for folder, started in self._started.items() if started.launch in ending}
        return [training for folder, training in self.by_folder.items() if folder in folders]

    def start(
        self, job: Job, *, own_process: bool = False, follow: bool = True, on_start: StartCallback | None = None
    ) -> None:
        """Starts a job. Its folder opens by itself, unless an open one holds it.

        :param job: A new run, a resume or a fork.
        :param own_process: Whether it gets a process that outlives this program.
        :param follow: Whether it becomes the current run.
        :param on_start: Told once it is under way or refused.
        """
        if job.folder in self._started:
            raise InputError(f"{job.folder} is being trained already")
        started = self._started[job.folder] = _StartedJob(job, job.folder, follow, on_start)
        self._failed.pop(job.folder, None)
        supervisor = start_thread("supervisor", partial(self._supervise, started, own_process))
        self._supervisors = [*filter(threading.Thread.is_alive, self._supervisors), supervisor]
        self._publish()
        if follow:
            self.starting.emit()

    def follow_command(self, folder: Path, supervisor: ChildProcess) -> None:
        """Opens the `folder` of a fork by command that has started, and makes its run the current one."""
        self._command_to_follow, self._followed = folder, set()
        self._command_supervisors.append(supervisor)
        self._workspace.open_or_rescan(folder)
        self.starting.emit()

    def pause(self, training: TrainingStatus) -> None:
        """Pauses a running `training`, whichever program runs it."""
        self._request(pause_run, training.folder)

    def unpause(self, training: TrainingStatus) -> None:
        """Lets a paused `training` continue."""
        self._request(continue_run, training.folder)

    def stop(self, training: TrainingStatus) -> None:
        """Lets the `training` save a checkpoint and end."""
        if training.command:
            self._stopping_commands.add(training.command.folder)
            self._request(stop_command, training.command.folder)
        elif started := self._started.get(training.folder):
            started.must_stop = True
        else:
            self._stopping.add(training.folder)
            self._request(stop_run, training.folder)
        self._publish()

    def dismiss(self, training: TrainingStatus) -> None:
        """Forgets the failure of a `training`."""
        self._failed.pop(training.folder, None)
        self._publish()

    def stop_all(self) -> None:
        """Stops those that end with this program, without waiting, and starts no more."""
        with self._launcher_lock:
            self._closed = True
            self._launcher.stop()

    def abandon(self) -> None:
        """Ends those without a checkpoint. A signal handler may call it."""
        self._launcher.abandon()

    def close(self) -> None:
        """As `stop_all`, and waits for the runs that respond."""
        self.stop_all()
        self._launcher.close()
        for supervisor in self._supervisors:
            supervisor.join()

    def _supervise(self, started: _StartedJob, own_process: bool) -> None:
        """In a thread for each job, so that a slow disk under the follower delays neither stopping nor quitting."""
        try:
            with self._launcher_lock:
                if self._closed:
                    return
                launch = started.launch = self._launcher.start(started.job, own_process=own_process)
        except Exception as error:
            started.failure = Failure(error_message(error), refused=True)
        else:
            self._workspace.follower.poll_now()
            while not launch.wait(SUPERVISE_EVERY_S):
                with self._launcher_lock:
                    if started.must_stop:
                        launch.stop()
                    if self._closed:
                        return
                if launch.can_be_killed:
                    launch.kill_if_hung()
            started.failure = launch.failure
        started.ended = True
        self._workspace.follower.poll_now()
        self._workspace.post(self._continue_quitting)

    def _request(self, write: Callable[[Path], None], folder: Path) -> None:
        def fail(message: str) -> None:
            self._stopping.discard(folder)
            self._stopping_commands.discard(folder)
            self._publish()
            self.failed.emit(message)

        def work() -> None:
            try:
                write(folder)
            except Exception as error:
                self._workspace.post(partial(fail, error_message(error)))
            self._workspace.follower.poll_now()

        start_thread("request", work)

    def _stop_for_quit(self) -> bool:
        ending = self.ending_with_window
        if stoppable := [training for training in ending if training.can_stop]:
            for training in stoppable:
                self._started[training.folder].must_stop = True
            self._workspace.post(self._publish)
        if ending and not self._has_stalled and all(training.unresponsive_s for training in ending):
            self._has_stalled = True
            self.quit_stalled.emit()
        self._has_stalled &= bool(ending)
        return not ending

    def _poll(self, roots: Collection[Path], runs: Mapping[Path, Run], changed: set[Path]) -> None:
        for supervisor in list(self._command_supervisors):
            if supervisor.wait(0):
                self._command_supervisors.remove(supervisor)
        # `ended` comes first, so that the last status of a job is final.
        launched = [started for started in list(self._started.values()) if started.launch or started.ended]
        jobs = {started: (started.ended, started.job.present_folder()) for started in launched}
        found = jobs, self._cache.read(runs, changed, {folder for _, folder in jobs.values()})
        if found != self._posted:
            self._posted = found
            self._workspace.post(partial(self._take_statuses, *found))

    def _take_statuses(self, jobs: _JobStates, statuses: dict[Path, FolderStatus]) -> None:
        self._statuses = statuses
        live = {folder for folder, status in statuses.items() if status.is_live}
        self._stopping &= live
        for folder in live - self._started.keys():
            self._failed.pop(folder, None)
        for started, (ended, folder) in jobs.items():
            if self._started.get(started.folder) is not started:
                continue
            if folder != started.folder:
                self._take_rename(started, folder)
            refused = started.failure and started.failure.refused
            if not started.begun and not refused and folder in (statuses if ended else live):
                self._begin(started)
            if ended:
                self._end(started)
        self._publish()

    def _take_runs(self) -> None:
        runs = self._workspace.runs.values()
        self._runs, self._command_runs = own_runs(runs), {run.path: run for run in runs if run.command}
        commands = [(run, run.command.folder) for run in runs if run.command]
        self._stopping_commands &= {folder for run, folder in commands if run.status is Status.RUNNING}
        for run, folder in commands:
            # The folder stands for the run until the trainer has made its own, perhaps further down.
            if folder == self._command_to_follow and run.id not in self._followed:
                self._followed.add(run.id)
                self._workspace.post(partial(self._make_current, run))
            if folder == self._command_to_follow and run.series:
                self._command_to_follow = None
        self._publish()

    def _make_current(self, run: Run) -> None:
        if run.id in self._workspace.runs:
            self._workspace.selection.reveal(run)
            self._workspace.selection.make_current(run.id)
            self._workspace.cursor.move(None)

    def _take_rename(self, started: _StartedJob, folder: Path) -> None:
        if self._to_follow == started.folder:
            self._to_follow = folder
        self._started[folder] = self._started.pop(started.folder)
        started.folder = folder
        self._workspace.open_or_rescan(folder)

    def _begin(self, started: _StartedJob) -> None:
        started.begun = True
        self._workspace.open_or_rescan(started.folder)
        if started.follow:
            self._to_follow = started.folder
        if started.on_start:
            started.on_start(None)
            started.on_start = None

    def _end(self, started: _StartedJob) -> None:
        folder, failure = started.folder, started.failure
        del self._started[folder]
        told = started.on_start and started.on_start(failure.message if failure and failure.refused else None)
        if failure and not (told and failure.refused):
            refused = TrainingStatus(folder, folder.name, LaunchState.REFUSED, started.asked_at, failure=failure)
            status = self._statuses.get(folder)
            self._failed[folder] = TrainingStatus.of(folder, folder.name, status, None, failure) if status else refused
            self.failed.emit(f"{folder.name} {'was not started' if failure.refused else 'failed'}: {failure.message}")

    def _publish(self) -> None:
        if self._to_follow in self._runs:
            run, self._to_follow = self._runs[self._to_follow], None
            self._make_current(run)
        folders = {*self._runs, *self._command_runs, *self._started, *self._failed, *filter(None, [self._to_follow])}
        trainings = sorted(filter(None, map(self._describe, folders)), key=lambda each: (-each.began_at, each.folder))
        if trainings != list(self.by_folder.values()):
            self.by_folder = {training.folder: training for training in trainings}
            self.changed.emit()
        self._continue_quitting()

    def _describe(self, folder: Path) -> TrainingStatus | None:
        if (run := self._command_runs.get(folder)) and run.command:
            return TrainingStatus.of_command(run, run.command, run.command.folder in self._stopping_commands)
        started, status, failed = self._started.get(folder), self._statuses.get(folder), self._failed.get(folder)
        name = self._runs[folder].name if folder in self._runs else folder.name
        state = LaunchState.STARTING if started and not started.begun else None
        if folder in self._stopping or (started and started.must_stop):
            state = LaunchState.STOPPING
        if status:
            failure = failed.failure if failed else None if state else failure_in(status.record)
            return TrainingStatus.of(folder, name, status, state, failure)
        return TrainingStatus(folder, name, state or LaunchState.STARTING, started.asked_at) if started else failed
