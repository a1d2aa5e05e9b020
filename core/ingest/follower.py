"""The one thread that polls the open folders. It keeps a library up to date, and drives its watchers."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from ..remote.following import MirrorStatus
from ..runs import Problem, Run
from .mirrors import OpenMirrors, file_problems
from .rollout_store import RolloutStore

if TYPE_CHECKING:  # The readers are imported on the follower's thread, so that the window need not wait for them.
    from .library import FileOptions, Library, Loading
    from .unread import NamesByFolder

WORK_SLICE_S = 0.1
PUBLISHING_SHARE = 0.15
"""Of the time, while there is more to read. A run with thousands of files is assembled anew each time."""
UNTHROTTLED_FOR_S = 3.0
"""After `poll_now`, while the user waits for a run to obey."""

Watcher = Callable[[Collection[Path], Sequence[Run]], None]
"""Gets the open folders and all their runs: the same sequence, until one of them changes."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LibraryDelta:
    """The library's state, and the runs that changed since the last `take`. A run that is gone maps to None."""

    runs: dict[str, Run | None] = field(default_factory=dict)
    roots: tuple[Path, ...] = ()
    cancelled_roots: frozenset[Path] = frozenset()
    problems: tuple[Problem, ...] = ()
    loading: Loading | None = None
    requests_done: int = 0
    unread: NamesByFolder = field(default_factory=dict)
    """The files that gave nothing, and lie in no run's folder."""
    mirrors: tuple[MirrorStatus, ...] = ()


class Follower:
    """Every method returns at once. `on_update` is called on the follower's thread when `take` has something new."""

    def __init__(self, on_update: Callable[[], None] = lambda: None) -> None:
        self.requests_made = 0
        self.watchers: list[Watcher] = []
        """Called on the follower's thread after each poll and each change, to read what is no part of a `Run`."""
        self._on_update = on_update
        self._requests: SimpleQueue[Callable[[Library], None] | None] = SimpleQueue()
        self._roots: dict[Path, None] = {}
        self._runs: Sequence[Run] = ()
        self._requests_done = 0
        self._next_poll = self._next_publish = self._unthrottled_until = 0.0
        self._lock = threading.Lock()
        self._delta = LibraryDelta()
        self._rollouts = RolloutStore()
        self._mirrors = OpenMirrors(self._note_mirror)
        self._unread_mirrors: set[Path] = set()
        """Those of which nothing is on disk yet."""
        self._thread = threading.Thread(target=self._follow, name="rollscope-follower", daemon=True)

    @property
    def is_loading(self) -> bool:
        return self._delta.loading is not None

    def start(self) -> None:
        """Imports the readers, in its thread, so that the first folder need not wait. Any request starts it too."""
        with self._lock:
            if not self._thread.ident:
                self._thread.start()

    def open(self, path: Path) -> None:
        def request(library: Library) -> None:
            root = path.expanduser().resolve()
            self._roots[root] = None
            if self._mirrors.open(root) and not root.exists():
                self._unread_mirrors.add(root)
            else:
                library.open(root)

        self._ask(request)

    def close(self, root: Path) -> None:
        def request(library: Library) -> None:
            self._roots.pop(root, None)
            self._mirrors.close(root)
            self._unread_mirrors.discard(root)
            library.close(root)

        self._ask(request)

    def cancel(self) -> None:
        def request(library: Library) -> None:
            self._mirrors.cancel()
            library.cancel()

        self._ask(request)

    def rescan(self) -> None:
        def request(library: Library) -> None:
            self._mirrors.refresh()
            self._poll(library, everything=True)

        self._ask(request)

    def poll_now(self) -> None:
        """From any thread: something has been asked of a run, and its folder is about to change."""

        def request(_: Library) -> None:
            self._next_poll, self._unthrottled_until = 0.0, time.monotonic() + UNTHROTTLED_FOR_S

        self._send(request)

    def set_options(self, options: FileOptions) -> None:
        self._ask(lambda library: library.set_options(options))

    def take(self) -> LibraryDelta:
        with self._lock:
            delta, self._delta = self._delta, replace(self._delta, runs={})
        return delta

    def stop(self) -> None:
        self._requests.put(None)
        if self._thread.ident:
            # A read that hangs on a dead mount must not keep the program from ending.
            self._thread.join(timeout=10)

    def _ask(self, request: Callable[[Library], None]) -> None:
        def counted(library: Library) -> None:
            self._requests_done += 1
            request(library)

        self.requests_made += 1
        self._send(counted)

    def _send(self, request: Callable[[Library], None]) -> None:
        self.start()
        self._requests.put(request)

    def _note_mirror(self, everything: bool) -> None:
        """From a mirror's thread."""

        def request(library: Library) -> None:
            for root in [root for root in self._unread_mirrors if root.exists()]:
                self._unread_mirrors.remove(root)
                library.open(root)
            if everything:
                self._poll(library, everything=True)
            self._next_poll = 0.0

        self._requests.put(request)

    def _follow(self) -> None:
        from .cache import SourceCache
        from .library import Library
        from .polling import POLL_S, PollPace

        library = Library(cache=SourceCache())
        pace = PollPace()
        while True:
            try:
                try:
                    wait_s = 0 if library.busy else max(self._next_poll - time.monotonic(), 0)
                    request = self._requests.get(timeout=wait_s)
                except Empty:
                    if time.monotonic() >= self._next_poll:
                        self._poll(library)
                        now, paced_s = time.monotonic(), pace.next_interval_s(library.busy)
                        self._next_poll = now + (min(paced_s, POLL_S) if now < self._unthrottled_until else paced_s)
                    library.work(WORK_SLICE_S)
                    if library.busy and time.monotonic() < self._next_publish:
                        continue
                else:
                    if request is None:
                        self._mirrors.stop()
                        library.stop()
                        return
                    request(library)
                self._publish(library)
            except Exception:  # following must outlive whatever one folder does to it
                log.exception("Following the open folders failed")
                time.sleep(POLL_S)

    def _poll(self, library: Library, everything: bool = False) -> None:
        library.poll(everything)
        self._rollouts.poll()

    def _publish(self, library: Library) -> None:
        began = time.monotonic()
        from .library import Loading

        changes = library.collect()
        updated = [*changes.updated, *self._rollouts.take_changed(library.runs)]
        changed = dict.fromkeys(changes.removed) | {run.id: self._rollouts.with_rollouts(run) for run in updated}
        if changes.updated or changes.removed:
            self._runs = tuple(library.runs.values())
        for watcher in self.watchers:
            try:
                watcher(tuple(self._roots), self._runs)
            except Exception:  # the runs that were collected must still arrive
                log.exception("A watcher of the open folders failed")
        mirrors = self._mirrors.statuses
        # Until the library has caught up with a mirror's first fetching, that still counts as loading.
        if not (self._requests.empty() and not library.busy) and any(each.is_loading for each in self._delta.mirrors):
            mirrors = mirrors if any(each.is_loading for each in mirrors) else self._delta.mirrors
        fetching = {each.address.local for each in mirrors if each.is_loading}
        # A mirror that is still filling would be said to have no files, or no run.
        problems = [problem for problem in library.problems if problem.file not in fetching]
        self._next_publish = began + (time.monotonic() - began) / PUBLISHING_SHARE
        with self._lock:
            before = self._delta
            self._delta = after = LibraryDelta(
                before.runs | changed,
                tuple(self._roots),
                library.cancelled_roots,
                (*problems, *self._rollouts.problems, *file_problems(mirrors)),
                library.loading or (Loading(0, 0, searching=True) if fetching else None),
                self._requests_done,
                library.unread_outside_runs,
                mirrors,
            )
        if after != before:
            self._on_update()
