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
    """Reads a copy of one waiting source at a time, so that the thread shares nothing with the library."""

    def __init__(self, cache: SourceCache | None, options_of: Callable[[Source], Mapping[str, str]]) -> None:
        self._cache, self._options_of = cache, options_of
        self._waiting: dict[Source, None] = {}
        self._reading: tuple[Source, threading.Thread] | None = None
        self._read_copies: dict[Source, tuple[Source, Mapping[str, str]]] = {}
        self._unwanted = threading.Event()

    def offer(self, source: Source) -> None:
        if is_worth_a_thread(source):
            self._waiting[source] = None

    def withdraw(self, source: Source) -> None:
        self._waiting.pop(source, None)
        if self.is_reading(source):
            self.stop()
        self._read_copies.pop(source, None)

    def hand_over(self, source: Source) -> None:
        """Withdraws a source that is about to be read. If its copy was read, it goes on from there."""
        copy, options = self._read_copies.get(source, (None, None))
        if copy and copy.files == source.files and options == self._options_of(source):
            source.adopt(copy.parts, copy.reader)
        self.withdraw(source)

    def is_reading(self, source: Source) -> bool:
        return bool(self._reading and self._reading[0] is source and self._reading[1].is_alive())

    def keep_busy(self) -> None:
        if self._waiting and self.wait(0):
            del self._waiting[source := next(iter(self._waiting))]
            copy = Source(source.reader_class, source.root)
            copy.files = dict(source.files)
            arguments = source, copy, self._options_of(source)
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

    def _read(self, source: Source, copy: Source, options: Mapping[str, str]) -> None:
        if self._cache and (entry := self._cache.entry_for(copy, options)) and self._cache.holds(entry):
            return
        progress = Progress()
        for _ in copy.read(options, live=False, progress=progress):
            progress.check()
            if self._unwanted.is_set():
                return
        if copy.is_complete:
            self._read_copies[source] = copy, options
