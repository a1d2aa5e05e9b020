"""The one bridge from threads to Qt: work runs in a pool, and its result arrives on the GUI thread."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from queue import SimpleQueue
from typing import TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from ...core.base.errors import InputError, describe
from ...core.base.paint_gate import paint_gate
from ...core.base.progress import CancelledError, Progress

T = TypeVar("T")
MOST_THREADS = 16
CLOSE_WITHIN_S = 10.0
"""A job that is stuck, as in a hung environment, must not keep the program from ending."""

log = logging.getLogger(__name__)


class Jobs(QObject):
    """Work must touch no widget. `done` and `failed` run on the GUI thread, and never after a cancel."""

    failed = Signal(str)
    """The message of a job that had no `failed` of its own."""
    listed_changed = Signal()
    _posted = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.listed: dict[Progress, str] = {}
        """The running jobs that have a label, which the status bar shows with a Cancel button."""
        self._calls: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._pool = ThreadPoolExecutor(MOST_THREADS, "rollscope-job")
        self._queue = ThreadPoolExecutor(1, "rollscope-job-in-turn")
        self._running: dict[Progress, Future[None]] = {}
        self._closed = threading.Event()
        self._posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        return bool(self._running)

    def run(
        self,
        work: Callable[[Progress], T],
        done: Callable[[T], object] | None = None,
        failed: Callable[[str], object] | None = None,
        label: str = "",
        ended: Callable[[], object] | None = None,
        in_turn: bool = False,
    ) -> Progress:
        """`ended` runs last, however the job ended. Jobs `in_turn` run one at a time, in the order given."""
        progress = Progress()
        if self._closed.is_set():
            return progress
        if label:
            self.listed[progress] = label
            self.listed_changed.emit()

        def attempt() -> None:
            outcome: Callable[[], object] | None = None
            try:
                progress.check()
                result = work(progress)
                outcome = partial(done, result) if done else None
            except CancelledError:
                pass
            except Exception as error:
                if not isinstance(error, InputError | OSError):
                    log.exception("A background job failed")
                outcome = partial(failed or self.failed.emit, describe(error))
            self.post(partial(self._finish, progress, outcome, ended))

        self._running[progress] = (self._queue if in_turn else self._pool).submit(attempt)
        return progress

    def post(self, call: Callable[[], object]) -> None:
        """From any thread: makes the call on the GUI thread."""
        if not self._closed.is_set():
            self._calls.put(call)
            self._posted.emit()

    def close(self) -> None:
        self._closed.set()
        for progress in self._running:
            progress.cancel()
        started = [future for future in self._running.values() if not future.cancel()]
        have_ended = not wait(started, CLOSE_WITHIN_S).not_done
        for pool in self._pool, self._queue:
            pool.shutdown(wait=have_ended)

    def _deliver(self) -> None:
        if not self._closed.is_set():
            with paint_gate.closed():
                self._calls.get_nowait()()

    def _finish(
        self, progress: Progress, outcome: Callable[[], object] | None, ended: Callable[[], object] | None
    ) -> None:
        del self._running[progress]
        if self.listed.pop(progress, None):
            self.listed_changed.emit()
        try:
            if outcome and not progress.cancelled:
                outcome()
        finally:
            if ended:
                ended()


class LatestJobRunner:
    """Runs one job at a time, and of those that wait keeps only the newest: scrubbing skips instead of queueing.

    Results arrive in order, so the newest lands last. State that only a runner's jobs touch needs no lock.
    """

    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._running: Progress | None = None
        self._waiting: Callable[[], Progress] | None = None

    @property
    def busy(self) -> bool:
        return self._running is not None

    def run(
        self,
        work: Callable[[Progress], T],
        done: Callable[[T], object] | None = None,
        failed: Callable[[str], object] | None = None,
        label: str = "",
        ended: Callable[[], object] | None = None,
        in_turn: bool = False,
    ) -> None:
        """`ended` runs last, however the job ended, unless it never began."""
        self._waiting = partial(self._jobs.run, work, done, failed, label, partial(self._end, ended), in_turn)
        if not self._running:
            self._start_next()

    def cancel(self) -> None:
        """Nothing that was asked for so far will arrive."""
        self._waiting = None
        if self._running:
            self._running.cancel()

    def _start_next(self) -> None:
        waiting, self._waiting, self._running = self._waiting, None, None
        if waiting:
            self._running = waiting()

    def _end(self, ended: Callable[[], object] | None) -> None:
        self._start_next()
        if ended:
            ended()
