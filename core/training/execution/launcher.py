"""The runs that one window starts."""

from ..jobs.job import Job
from ..jobs.recipes import needs_process
from .executors import Launch, ProcessExecutor, ThreadFirstExecutor


class Launcher:
    def __init__(self) -> None:
        self._ending = ThreadFirstExecutor()
        self._outliving = ProcessExecutor(outlives_parent=True)

    def start(self, job: Job, *, own_process: bool = False) -> Launch:
        """One that needs its own process always gets it, and outlives the window: it may never agree to stop."""
        return (self._outliving if own_process or needs_process(job.recipe) else self._ending).start(job)

    def ending_with_window(self) -> list[Launch]:
        """The runs that quitting would stop."""
        return self._ending.alive()

    def stop(self) -> None:
        """Those that end with the window."""
        self._ending.stop_all()

    def abandon(self) -> None:
        """Quitting then waits for none of them."""
        self._ending.kill_all()

    def close(self) -> None:
        self._ending.close()
