"""The sweeps that this program runs, and those in the open folders."""

import math
import threading
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from queue import SimpleQueue

from psygnal import Signal

from ...base.errors import InputError
from ...ingest.polling import POLL_S
from ...runs import Run
from ...training.sweeps.queue import TrialQueue
from ...training.sweeps.status import SweepCache, SweepView
from ...training.sweeps.sweep_file import State, SweepRecord
from ..open_runs import OpenRuns
from .tracker import StartCallback, Tracker, error_message, start_thread

_WAITING = State.QUEUED, State.STARTING


@dataclass(eq=False)
class _StartedSweep:
    folder: Path
    queue: TrialQueue
    on_start: StartCallback | None
    thread: threading.Thread = field(init=False)
    view: SweepView | None = None
    """The last that has arrived from its thread."""


class Sweeps(Tracker):
    """Starts and stops sweeps, and tells how each stands. See `Tracker` for threads and arguments."""

    begun = Signal(Path)
    """The folder of a sweep that was started here and is under way."""
    finished = Signal(SweepView)
    """A sweep that was started here has no trial left."""

    def __init__(self, workspace: OpenRuns) -> None:
        super().__init__(workspace)
        self.views: dict[Path, SweepView] = {}
        self.chosen: Path | None = None
        """The folder of the sweep that the user has picked."""
        self._started: dict[Path, _StartedSweep] = {}
        self._ended: SimpleQueue[Path] = SimpleQueue()
        self._errors: set[str] = set()
        self._cache = SweepCache()
        self._posted: object = None
        """For the follower's thread, as is `_cache`."""
        workspace.follower.watchers.append(self._watch)

    @property
    def current(self) -> SweepView | None:
        """The chosen sweep, or else one that has work left."""
        if self.chosen in self.views:
            return self.views[self.chosen]
        return max(self.views.values(), key=lambda view: (view.is_live, view.unended > 0), default=None)

    @property
    def queues(self) -> dict[Path, TrialQueue]:
        """Of the sweeps that this program runs. A queue pauses its sweep, and stops and retries trials."""
        return {folder: started.queue for folder, started in self._started.items()}

    @property
    def current_queue(self) -> TrialQueue | None:
        """That of the current sweep, while it runs here and takes requests."""
        queue = self.queues.get(view.folder) if (view := self.current) else None
        return queue if queue and not queue.stop_switch.is_set() else None

    @property
    def can_pause(self) -> bool:
        """Of the current sweep, as are `can_continue` and `can_retry`."""
        return bool(self.current_queue and self.current and not self.current.is_paused)

    @property
    def can_continue(self) -> bool:
        view = self.current
        return bool(view and (view.is_paused if self.current_queue else self.can_retry and view.unended))

    @property
    def can_retry(self) -> bool:
        view = self.current
        return bool(self.current_queue or (view and not view.is_live and view.folder not in self._started))

    def activity(self, view: SweepView) -> str:
        """What the sweep of this `view` does, in a line."""
        if not (started := self._started.get(view.folder)):
            prefix = "Running elsewhere · " if view.is_live else "Stopped · " if view.unended else ""
            return prefix + view.tally
        if started.queue.stop_switch.is_set():
            return "Stopping…"
        return "Starting…" if started.view is None else f"Paused · {view.tally}" if view.is_paused else view.tally

    def start(self, folder: Path, record: SweepRecord, on_start: StartCallback | None = None) -> None:
        """Runs a new sweep, or continues an old one. It becomes the chosen one, and its folder opens by itself.

        :param folder: Where its file and its trials go.
        :param record: What to run. The user has agreed to the code and the cluster that it names.
        :param on_start: Told once it is under way or refused.
        """
        if folder in self._started:
            raise InputError(f"the sweep in {folder} is running already")
        started = self._started[folder] = _StartedSweep(folder, TrialQueue(folder, record), on_start)
        started.thread = start_thread(f"sweep-{folder.name}", partial(self._run, started), daemon=False)
        self._publish()

    def stop(self, folder: Path) -> None:
        """Lets the trials of the sweep in `folder` save a checkpoint and end. They stay queued."""
        self._started[folder].queue.stop_switch.set()
        self.changed.emit()

    def stop_all(self) -> None:
        """Stops all that run here, without waiting."""
        for queue in self.queues.values():
            queue.stop_switch.set()

    def abandon(self) -> None:
        """Ends those without a checkpoint. A signal handler may call it."""
        for queue in self.queues.values():
            queue.kill()

    def close(self) -> None:
        """As `stop_all`, and waits for the trials that respond."""
        self.stop_all()
        for started in self._started.values():
            started.thread.join()

    def _stop_for_quit(self) -> bool:
        for folder, queue in self.queues.items():
            if not queue.stop_switch.is_set():
                self.stop(folder)
        return not self._started

    def _run(self, started: _StartedSweep) -> None:
        """In a thread for each sweep. The queue knows its trials, so nobody else reads their folders meanwhile."""
        posted_at, posted_states = -math.inf, None

        def post(view: SweepView) -> None:
            """Mere progress is not worth a refresh for each of the queue's ticks."""
            nonlocal posted_at, posted_states
            states = view.folder, view.is_live, view.is_paused, view.limit, view.record, view.counts
            if states != posted_states or time.monotonic() >= posted_at + POLL_S:
                posted_at, posted_states = time.monotonic(), states
                self._workspace.post(partial(self._take_view, started, view))

        message = None
        try:
            started.queue.run(post)
        except Exception as error:
            message = error_message(error)
        self._workspace.post(partial(self._end, started, message))

    def _take_view(self, started: _StartedSweep, view: SweepView) -> None:
        before, started.view = started.view, view
        if before is None or view.folder != started.folder:  # new, or renamed by the user
            self.views.pop(started.folder, None)
            self._started[view.folder] = self._started.pop(started.folder)
            if before is None or self.chosen == started.folder:
                self.chosen = view.folder
            started.folder = view.folder
            self._workspace.open_or_rescan(view.folder)
        self.views[view.folder] = view
        if before is None:
            if started.on_start:
                started.on_start(None)
            self.begun.emit(view.folder)
        trials = list(zip((before or view).trials, view.trials, strict=True))
        if any(old.state in _WAITING and new.state not in _WAITING for old, new in trials):
            self._workspace.rescan()
        for old, new in trials:
            if new.state is State.FAILED and old.state is not State.FAILED and new.ending:
                self.failed.emit(f"{new.name} failed: {new.ending.message}")
        self._publish()

    def _end(self, started: _StartedSweep, error: str | None) -> None:
        folder, view = started.folder, started.view
        self._ended.put(folder)  # first, or `_poll` might post what it had read before the start
        del self._started[folder]
        if error and (view or not (started.on_start and started.on_start(error))):
            self.failed.emit(f"The sweep {folder.name} {'ended' if view else 'was not started'}: {error}")
        elif view and not view.unended:
            self.finished.emit(view)
        self._publish()

    def _poll(self, roots: Collection[Path], runs: Mapping[Path, Run], changed: set[Path]) -> None:
        running_here = set(self._started)
        ended = {self._ended.get() for _ in range(self._ended.qsize())}
        found = *self._cache.read(roots, runs, changed, skip=running_here - ended, reread=ended), running_here
        if ended or found != self._posted:
            self._posted = found
            self._workspace.post(partial(self._take_found, *found))

    def _take_found(self, found: dict[Path, SweepView], errors: set[str], skipped: set[Path]) -> None:
        for error in errors - self._errors:
            self.failed.emit(error)
        self._errors = errors
        kept = skipped | self._started.keys()
        views = found | {folder: view for folder, view in self.views.items() if folder in kept}
        if views != self.views:
            self.views = views
            self._publish()

    def _publish(self) -> None:
        self.changed.emit()
        self._continue_quitting()
