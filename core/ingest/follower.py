"""Keeps a library up to date in a thread of its own."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from queue import Empty, SimpleQueue

from ..base.refresh_throttle import thrift
from ..runs import Problem, Run
from .cache import SourceCache
from .library import FileOptions, Library, Loading
from .polling import POLL_S
from .rollout_store import RolloutStore

WORK_SLICE_S = 0.1

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LibraryDelta:
    """How the library stands, and the runs that changed since the last news. A run that is gone maps to None."""

    runs: dict[str, Run | None] = field(default_factory=dict)
    roots: tuple[Path, ...] = ()
    cancelled_roots: frozenset[Path] = frozenset()
    problems: tuple[Problem, ...] = ()
    loading: Loading | None = None
    requests_done: int = 0


class Follower:
    """Every method returns at once. `on_news` is called on the follower's thread when `take` has something new."""

    def __init__(self, on_news: Callable[[], None] = lambda: None) -> None:
        self.requests_made = 0
        self._on_news = on_news
        self._requests: SimpleQueue[Callable[[Library], None] | None] = SimpleQueue()
        self._roots: dict[Path, None] = {}
        self._lock = threading.Lock()
        self._news = LibraryDelta()
        self._shelf = RolloutStore()
        self._thread = threading.Thread(target=self._follow, name="rollscope-follower", daemon=True)

    @property
    def is_loading(self) -> bool:
        return self._news.loading is not None

    def open(self, path: Path) -> None:
        def request(library: Library) -> None:
            root = path.expanduser().resolve()
            self._roots[root] = None
            library.open(root)

        self._ask(request)

    def close(self, root: Path) -> None:
        def request(library: Library) -> None:
            self._roots.pop(root, None)
            library.close(root)

        self._ask(request)

    def cancel(self) -> None:
        self._ask(Library.cancel)

    def look_everywhere(self) -> None:
        self._ask(lambda library: self._poll(library, everything=True))

    def set_options(self, options: FileOptions) -> None:
        self._ask(lambda library: library.set_options(options))

    def take(self) -> LibraryDelta:
        with self._lock:
            news, self._news = self._news, replace(self._news, runs={})
        return news

    def stop(self) -> None:
        self._requests.put(None)
        if self.requests_made:
            # A read that hangs on a dead mount must not keep the program from ending.
            self._thread.join(timeout=10)

    def _ask(self, request: Callable[[Library], None]) -> None:
        if not self.requests_made:
            self._thread.start()
        self.requests_made += 1
        self._requests.put(request)

    def _follow(self) -> None:
        library = Library(cache=SourceCache())
        requests_done, next_poll = 0, 0.0
        while True:
            try:
                try:
                    request = self._requests.get(timeout=0 if library.busy else max(next_poll - time.monotonic(), 0))
                except Empty:
                    if time.monotonic() >= next_poll:
                        self._poll(library)
                        next_poll = time.monotonic() + thrift.stretched(POLL_S)
                    library.work(WORK_SLICE_S)
                else:
                    if request is None:
                        library.stop()
                        return
                    requests_done += 1
                    request(library)
                self._publish(library, requests_done)
            except Exception:  # following must outlive whatever one folder does to it
                log.exception("Following the open folders failed")
                time.sleep(POLL_S)

    def _poll(self, library: Library, everything: bool = False) -> None:
        library.poll(everything)
        self._shelf.poll()

    def _publish(self, library: Library, requests_done: int) -> None:
        changes = library.collect()
        updated = [*changes.updated, *self._shelf.take_changed(library.runs)]
        changed = dict.fromkeys(changes.removed) | {run.id: self._shelf.with_rollouts(run) for run in updated}
        with self._lock:
            before = self._news
            self._news = after = LibraryDelta(
                before.runs | changed,
                tuple(self._roots),
                library.cancelled_roots,
                library.problems + self._shelf.problems,
                library.loading,
                requests_done,
            )
        if after != before:
            self._on_news()
