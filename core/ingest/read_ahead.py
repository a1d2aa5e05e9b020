"""Puts a second core to work on a folder with several large logs."""

import threading
from collections.abc import Callable, Mapping

from ..base.progress import Progress
from .cache import SourceCache
from .source import Source

SMALLEST_SOURCE_BYTES = 4 << 20


def is_worth_a_thread(source: Source) -> bool:
    return source.reader_class.releases_gil and source.size >= SMALLEST_SOURCE_BYTES and source.has_settled()


class ReadAhead:
    """Reads a copy of one waiting source at a time into the cache, where the library then finds it.

    The thread thus shares nothing with the library, and a file that changes meanwhile merely misses the cache.
    """

    def __init__(self, cache: SourceCache | None, options_of: Callable[[Source], Mapping[str, str]]) -> None:
        self._cache, self._options_of = cache, options_of
        self._waiting: dict[Source, None] = {}
        self._reading: tuple[Source, threading.Thread] | None = None
        self._unwanted = threading.Event()

    def offer(self, source: Source) -> None:
        if is_worth_a_thread(source):
            self._waiting[source] = None

    def withdraw(self, source: Source) -> None:
        self._waiting.pop(source, None)
        if self.is_reading(source):
            self.stop()

    def is_reading(self, source: Source) -> bool:
        return bool(self._reading and self._reading[0] is source and self._reading[1].is_alive())

    def keep_busy(self) -> None:
        if self._cache and self._waiting and self.wait(0):
            del self._waiting[source := next(iter(self._waiting))]
            copy = Source(source.reader_class, source.root)
            copy.files = dict(source.files)
            arguments = self._cache, copy, self._options_of(source)
            thread = threading.Thread(target=self._read, args=arguments, name="rollscope-read-ahead", daemon=True)
            self._reading = source, thread
            thread.start()

    def wait(self, seconds: float | None) -> bool:
        """Says whether the thread is done."""
        if self._reading:
            self._reading[1].join(seconds)
            if not self._reading[1].is_alive():
                self._reading = None
        return not self._reading

    def stop(self) -> None:
        self._unwanted.set()
        self.wait(None)
        self._unwanted.clear()

    def _read(self, cache: SourceCache, source: Source, options: Mapping[str, str]) -> None:
        entry = cache.entry_for(source, options)
        if not entry or cache.holds(entry):
            return
        progress = Progress()
        for _ in source.read(options, live=False, progress=progress):
            progress.check()
            if self._unwanted.is_set():
                return
        if source.is_complete:
            cache.store(entry, source)
