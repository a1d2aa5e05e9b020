"""The Ray executor. Ray itself is loaded only in a driver process, which this talks to through pipes.

So a window may use several clusters, Ray's signal handlers and environment stay out of the user's program, and
however that program ends, the driver notices and stops its runs with a checkpoint.
"""

import pickle
import threading
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from ....base.errors import InputError
from ....base.extras import require_extra
from ....base.home import cache_folder
from ...jobs.job import Job
from ..executors import Executor, Failure, Launch
from ..job_serialization import pack
from ..processes import module_command, start_detached

if TYPE_CHECKING:
    from ..executor_config import ExecutorConfig


class _RayLaunch(Launch):
    def __init__(self, job: Job, driver: "_Driver") -> None:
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


class _Driver:
    def __init__(self) -> None:
        self._output = cache_folder() / "workers" / f"ray-{uuid4().hex}.log"
        self._output.parent.mkdir(parents=True, exist_ok=True)
        with self._output.open("wb") as output:
            self._process = start_detached(module_command(f"{__package__}.driver"), PIPE, PIPE, output)
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        self._requests, self._replies = self._process.stdin, self._process.stdout
        self._sending = threading.RLock()  # A signal handler may send.

    @property
    def loss(self) -> Failure:
        return Failure(f"the connection to Ray ended; what Ray printed is in {self._output}")

    def send(self, request: object) -> None:
        """If the driver has gone, `receive` tells."""
        with self._sending, suppress(OSError, ValueError, RuntimeError):
            pickle.dump(request, self._requests)
            self._requests.flush()

    def receive(self) -> Any:
        """None once the driver has gone."""
        with suppress(EOFError, pickle.UnpicklingError):
            return pickle.load(self._replies)
        return None

    def end(self) -> None:
        with self._sending, suppress(OSError):
            self._requests.close()
        self._process.wait()

    def clear_away(self) -> None:
        self._replies.close()
        if not self._process.returncode and self._output.exists() and not self._output.stat().st_size:
            self._output.unlink()


class RayExecutor(Executor):
    def __init__(self, placement: "ExecutorConfig") -> None:
        super().__init__()
        require_extra("ray", "ray", "the ray executor")
        self._placement = placement
        self._driver: _Driver | None = None
        self._listener = threading.Thread(target=self._listen, name="rollscope-ray", daemon=True)
        self._awaited: dict[Path, _RayLaunch] = {}
        self._lock = threading.Lock()
        self._is_lost = False

    def prepare(self, storage: Path) -> int:
        driver = _Driver()
        driver.send((self._placement, storage))
        reply = driver.receive() or driver.loss
        if isinstance(reply, Failure):
            driver.end()
            driver.clear_away()
            raise InputError(reply.message)
        self._driver = driver
        self._listener.start()
        return reply

    def close(self) -> None:
        if self._driver:
            self._driver.end()
            self._listener.join()
            self._driver.clear_away()

    def _launch(self, job: Job) -> Launch:
        assert self._driver, "`prepare` comes first"
        launch, order = _RayLaunch(job, self._driver), pack(job)
        with self._lock:
            if self._is_lost:
                launch.end(self._driver.loss)
            self._awaited[job.folder] = launch
        self._driver.send(("start", job.folder, order))
        return launch

    def _listen(self) -> None:
        assert self._driver is not None
        while reply := self._driver.receive():
            folder, failure = reply
            with self._lock:
                self._awaited.pop(folder).end(failure)
        with self._lock:
            self._is_lost = True
            for launch in self._awaited.values():
                launch.end(self._driver.loss)
