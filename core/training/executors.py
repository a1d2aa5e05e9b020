"""Where jobs run without blocking the caller. Results travel through the run folder, so all look the same."""

import json
import os
import subprocess
import threading
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from uuid import uuid4

from ..base.errors import InputError, describe
from ..base.home import cache_folder
from .control import stop_run
from .jobs import Job
from .loop import execute
from .orders import pack
from .processes import module_command, start_detached
from .reporter import RunFailedError

MOST_REVIVALS = 3
"""How often a trial whose worker has died is taken up again from its checkpoint."""


@dataclass(frozen=True)
class Failure:
    message: str
    """One line."""
    details: str = ""
    """The traceback of a crash."""
    refused: bool = False
    """Whether the job was turned down, with nothing written."""
    lost: bool = False
    """Whether its process died, through no fault that the run knows of."""

    @classmethod
    def of(cls, error: BaseException) -> Self:
        if isinstance(error, RunFailedError):
            return cls(str(error), error.details)
        return cls(describe(error), refused=isinstance(error, InputError | OSError))

    def as_error(self) -> Exception:
        if self.refused:
            return InputError(self.message)
        error = RunFailedError(self.message)
        error.details = self.details
        error.add_note(self.details)
        return error


class Launch(ABC):
    """A job that was started. Only `wait` blocks."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.failure: Failure | None = None
        """Known once it is done."""

    @property
    def done(self) -> bool:
        return self.wait(0)

    @abstractmethod
    def wait(self, timeout_s: float | None = None) -> bool:
        """Says whether it is done."""

    @abstractmethod
    def stop(self) -> None:
        """As `stop_run`, but also before the run has its folder."""


class Executor(ABC):
    def __init__(self) -> None:
        self._launches: list[Launch] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if not isinstance(error, KeyboardInterrupt):  # a second Ctrl-C does not wait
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

    def stop_all(self) -> None:
        for launch in self.active():
            launch.stop()

    def join(self) -> None:
        for launch in self._launches:
            launch.wait()

    def close(self) -> None:
        """Stops its runs, and waits for them."""
        self.stop_all()
        self.join()

    @abstractmethod
    def _launch(self, job: Job) -> Launch: ...


class _ThreadLaunch(Launch):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._stop_switch = threading.Event()
        self._thread = threading.Thread(target=self._work, name=f"rollscope-run-{job.folder.name}")
        self._thread.start()

    def wait(self, timeout_s: float | None = None) -> bool:
        self._thread.join(timeout_s)
        return not self._thread.is_alive()

    def stop(self) -> None:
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
    """Talks to its worker through files, since a pipe would break when this program ends."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        packed_job = pack(job)
        stem = cache_folder() / "workers" / uuid4().hex
        stem.parent.mkdir(parents=True, exist_ok=True)
        order, self._failure_file, self._output = (stem.with_suffix(suffix) for suffix in (".job", ".json", ".log"))
        order.write_bytes(packed_job)
        self._stop_asked = self._collected = False
        with self._output.open("wb") as output:
            command = module_command(f"{__package__}.worker", order, self._failure_file)
            self._process = start_detached(command, subprocess.DEVNULL, output, output)

    def wait(self, timeout_s: float | None = None) -> bool:
        try:
            code = self._process.wait(timeout_s)
        except subprocess.TimeoutExpired:
            return False
        if not self._collected:
            self.failure, self._collected = self._failure(code), True
            self._failure_file.unlink(missing_ok=True)
            if not code and self._output.exists() and not self._output.stat().st_size:
                self._output.unlink()
        return True

    def stop(self) -> None:
        if self._stop_asked:
            return  # a second signal would not wait for the checkpoint
        self._stop_asked = True
        if os.name == "nt":  # where `terminate` cannot be caught
            with suppress(InputError, OSError):  # it is being set up or has ended, so nothing is lost
                stop_run(self.job.folder)
                return
        self._process.terminate()

    def _failure(self, code: int) -> Failure | None:
        if self._failure_file.exists():
            return Failure(**json.loads(self._failure_file.read_bytes()))
        if code and not self._stop_asked:
            how = f"was killed by signal {-code}" if code < 0 else f"ended with status {code}"
            return Failure(f"the run's process {how}; what it printed is in {self._output}", lost=True)
        return None


class ProcessExecutor(Executor):
    """Its runs go on once the program that started them has ended."""

    def _launch(self, job: Job) -> Launch:
        return _ProcessLaunch(job)
