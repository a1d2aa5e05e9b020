"""The runs that one window starts."""

from ..jobs.job import Job
from .executors import Launch, ProcessExecutor, ThreadExecutor


class Launcher:
    def __init__(self) -> None:
        self._threads = ThreadExecutor()
        self._processes = ProcessExecutor(outlives_parent=True)

    def start(self, job: Job, *, own_process: bool = False) -> Launch:
        """A user's Trainable always gets a process: it may never let the window paint, or let itself be stopped."""
        return (self._processes if own_process or not job.is_built_in else self._threads).start(job)

    def ending_with_window(self) -> list[Launch]:
        """The runs that quitting would stop. Those in processes go on."""
        return self._threads.active()

    def stop(self) -> None:
        """Those that end with the window."""
        self._threads.stop_all()

    def abandon(self) -> None:
        """Quitting then waits for none of them."""
        self._threads.kill_all()

    def close(self) -> None:
        self._threads.close()
