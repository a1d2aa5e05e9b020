"""The Ray executor. Ray itself is loaded only in a child process, the driver.

So a window may use several clusters, Ray's signal handlers and environment stay out of the user's program, and
however that program ends, the driver notices and stops its runs with a checkpoint.
"""

import threading
from functools import partial
from pathlib import Path

from ....base.errors import InputError
from ....base.extras import require_extra
from ...jobs.job import Job
from ..child_process import ChildProcess
from ..executors import Executor, Launch
from ..failure import Failure
from ..serialization import pack
from .driver import serve
from .options import RayOptions


class _RayLaunch(Launch):
    def __init__(self, job: Job, driver: ChildProcess) -> None:
        super().__init__(job)
        self._driver = driver
        self._ended = threading.Event()

    def wait(self, timeout_s: float | None = None) -> bool:
        return self._ended.wait(timeout_s)

    def kill(self) -> None:
        if not self._ended.is_set():
            self._driver.send(("kill", self.job.folder))

    def _ask_to_stop(self) -> None:
        self._driver.send(("stop", self.job.folder, self.job.present_folder()))

    def end(self, failure: Failure | None) -> None:
        self.failure = failure
        self._ended.set()


class RayExecutor(Executor):
    def __init__(self, options: RayOptions) -> None:
        super().__init__()
        require_extra("ray", "ray", "the ray executor")
        self._options = options
        self._driver: ChildProcess | None = None
        self._listener = threading.Thread(target=self._listen, name="rollscope-ray", daemon=True)
        self._awaited: dict[Path, _RayLaunch] = {}
        self._lock = threading.Lock()
        self._loss: Failure | None = None

    def prepare(self, storage: Path) -> int:
        # No watchdog: the driver stops its runs by itself.
        driver = ChildProcess("The connection to Ray", partial(serve, self._options, storage), when_orphaned=None)
        room: int | None = next(driver.messages(), None)
        if room is None:
            raise InputError(_loss_of(driver).message)
        self._driver = driver
        self._listener.start()
        return room

    def close(self) -> None:
        if self._driver:
            self._driver.send(None)
            self._listener.join()

    def _launch(self, job: Job) -> Launch:
        assert self._driver, "`prepare` comes first"
        launch, packed_job = _RayLaunch(job, self._driver), pack(job, job.consent.plugins)
        with self._lock:
            if self._loss:
                launch.end(self._loss)
            self._awaited[job.folder] = launch
        self._driver.send(("start", job.folder, packed_job))
        return launch

    def _listen(self) -> None:
        assert self._driver is not None
        for folder, failure in self._driver.messages():
            with self._lock:
                self._awaited.pop(folder).end(failure)
        with self._lock:
            self._loss = _loss_of(self._driver)
            for launch in self._awaited.values():
                launch.end(self._loss)


def _loss_of(driver: ChildProcess) -> Failure:
    """Never `lost`, since no trial can be taken up again without the driver."""
    if failure := driver.failure:
        return Failure(failure.message, failure.details)
    return Failure(f"the connection to Ray ended; what Ray printed is in {driver.log}")
