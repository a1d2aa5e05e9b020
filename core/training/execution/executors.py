"""Where jobs run without blocking the caller. Results travel through the run folder, so all look the same."""

import os
import signal
import threading
from abc import ABC, abstractmethod
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import ClassVar, Self

from ...base.errors import InputError
from ...envs.families.heavy import is_heavy
from ..control import POLL_EVERY_S, stop_run
from ..heartbeat import HeartbeatWatch
from ..jobs.job import Job
from ..loop import execute
from .child_process import ChildProcess, ParentLink
from .failure import Failure
from .foreground import run_in_foreground
from .watchdog import stop_and_wait

MOST_RESTARTS = 3
"""How often a trial whose worker has died is taken up again from its checkpoint."""
HUNG = Failure("it did not respond, so it was ended without a new checkpoint")


class Launch(ABC):
    """A job that was started. Only `wait` blocks, and `kill_if_hung` reads the disk."""

    can_be_killed: ClassVar[bool] = True
    """A thread cannot. `kill` only gives it up: it then counts as done, and still holds its run."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.failure: Failure | None = None
        """Known once it is done."""
        self._watch: HeartbeatWatch | None = None

    @property
    def done(self) -> bool:
        return self.wait(0)

    @property
    def is_alive(self) -> bool:
        """For the GUI thread: `done` may read how a process has ended from the disk."""
        return not self.done

    @abstractmethod
    def wait(self, timeout_s: float | None = None) -> bool:
        """Says whether it is done."""

    @property
    def is_abandoned(self) -> bool:
        return False

    def stop(self) -> None:
        """As `stop_run`, but also before the run has its folder."""
        if not self._watch:  # a second signal would not wait for the checkpoint
            self._watch = HeartbeatWatch(self.job.present_folder)
            self._ask_to_stop()

    def kill_if_hung(self) -> None:
        """Only once it has been asked to stop."""
        if self._watch and self._watch.is_hung():
            self.kill()

    @abstractmethod
    def kill(self) -> None:
        """Does not wait for a checkpoint."""

    @abstractmethod
    def _ask_to_stop(self) -> None: ...


class Executor(ABC):
    def __init__(self) -> None:
        self._launches: list[Launch] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, KeyboardInterrupt):  # a second Ctrl-C does not wait
            self.kill_all()
        self.close()

    def prepare(self, storage: Path) -> int:
        """Gets ready to write runs in this folder, or refuses to. Says how many fit at once. It may take seconds."""
        return os.cpu_count() or 1

    def start(self, job: Job) -> Launch:
        """Returns at once. A refusal arrives as the launch's `failure`."""
        launch = self._launch(job)
        self._launches = [*self.active(), launch]
        return launch

    def active(self) -> list[Launch]:
        return [launch for launch in self._launches if not launch.done]

    def alive(self) -> list[Launch]:
        """As `active`, without reading the disk."""
        return [launch for launch in self._launches if launch.is_alive]

    def stop_all(self) -> None:
        for launch in self.alive():
            launch.stop()

    def kill_all(self) -> None:
        """A signal handler may call it."""
        for launch in self._launches:
            launch.kill()

    def join(self) -> None:
        while active := self.active():
            for launch in active:
                launch.kill_if_hung()
            active[0].wait(POLL_EVERY_S)

    def close(self) -> None:
        """Stops its runs, and waits for those that respond."""
        self.stop_all()
        self.join()

    @abstractmethod
    def _launch(self, job: Job) -> Launch: ...


class _ThreadLaunch(Launch):
    can_be_killed = False

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._stop_switch = threading.Event()
        self._killed = False
        self._thread = threading.Thread(target=self._work, name=f"rollscope-run-{job.folder.name}", daemon=True)
        self._thread.start()

    @property
    def is_abandoned(self) -> bool:
        return self._killed and self._thread.is_alive()

    def wait(self, timeout_s: float | None = None) -> bool:
        if not self._killed:
            self._thread.join(timeout_s)
        return self._killed or not self._thread.is_alive()

    def kill(self) -> None:
        if self._thread.is_alive():
            self._stop_switch.set()
            self.failure, self._killed = HUNG, True

    def _ask_to_stop(self) -> None:
        self._stop_switch.set()

    def _work(self) -> None:
        try:
            execute(self.job, self._stop_switch)
        except BaseException as error:
            self.failure = Failure.of(error)


class ThreadExecutor(Executor):
    def _launch(self, job: Job) -> Launch:
        return _ThreadLaunch(job)


class _ProcessLaunch(Launch):
    def __init__(self, job: Job, outlives_parent: bool) -> None:
        super().__init__(job)
        self._has_ended = False
        self._worker = ChildProcess(
            "A run's process",
            partial(_work, job),
            plugins=job.consent.plugins,
            when_orphaned=None if outlives_parent else partial(stop_and_wait, job.folder),
        )

    @property
    def is_alive(self) -> bool:
        return self._worker.is_alive

    def wait(self, timeout_s: float | None = None) -> bool:
        if not self._worker.wait(timeout_s):
            return False
        if not self._has_ended:
            self.failure, self._has_ended = self._failure(), True
        return True

    def kill(self) -> None:
        self._worker.kill()

    def _ask_to_stop(self) -> None:
        if os.name == "nt":  # where `terminate` cannot be caught
            with suppress(InputError, OSError):  # it is being set up or has ended, so nothing is lost
                stop_run(self.job.present_folder())
                return
        self._worker.terminate()

    def _failure(self) -> Failure | None:
        worker = self._worker
        if worker.failure:
            return worker.failure
        if worker.was_killed or worker.status == 128 + signal.SIGTERM:
            return HUNG
        if worker.status and not self._watch:
            return Failure(f"the run's process {worker.ending}; what it printed is in {worker.log}", lost=True)
        return None


def _work(job: Job, _parent: ParentLink) -> None:
    run_in_foreground(job)


class ProcessExecutor(Executor):
    """When this program ends, however it does, its runs stop with a checkpoint, unless they are to outlive it."""

    def __init__(self, *, outlives_parent: bool = False) -> None:
        super().__init__()
        self._outlives_parent = outlives_parent

    def _launch(self, job: Job) -> Launch:
        return _ProcessLaunch(job, self._outlives_parent)


class ThreadFirstExecutor(Executor):
    """One run at a time has a thread, which starts at once. Each further one gets a process, and so a GIL, of its own.

    So does a run in a heavy environment. All end with this program.
    """

    def _launch(self, job: Job) -> Launch:
        if is_heavy(str(job.recipe.config.get("env"))) or any(
            isinstance(launch, _ThreadLaunch) for launch in self.active()
        ):
            return _ProcessLaunch(job, outlives_parent=False)
        return _ThreadLaunch(job)
