"""TensorBoard's event files, from any writer."""

import math
import re
from collections.abc import Hashable, Iterable, Iterator, KeysView, Mapping, Sequence
from functools import cache

import numpy as np

from ...runs.meanings import in_stack_unit, recognised
from ..fileio.tail import Tail
from ..internal import InternalReader, InternalUpdate, Session
from ..reader import Change, Clear, File, Folder, RunKey
from .decoding import EventDecoder
from .layouts import RunFolder
from .records import record_bytes
from .run_assignment import Surroundings, is_event_file

CHUNK_BYTES = 4 << 20
"""Each costs an opening of the file, which is slow over a network. Larger ones overflow the processor's cache."""
HELD_BACK = 8
"""A long file is shown after its first chunk, and again whenever this many times as much has been read."""
MOST_HELD_BYTES = 64 << 20
"""Or this much more, since points take twice the memory while they move into their series."""
LEAST_BYTES_A_TAG = 8 << 10
"""But no sooner than this, since each showing has a price for every tag."""
BYTES_SCANNED_A_PARSE = 8 << 10
"""The kernel reads this much while Python deals with one event. The cache pays only where Python takes the longer."""

_UP_TO_THE_SECOND = re.compile(r".*tfevents\.[0-9]+|.*", re.DOTALL)
"""What follows in a name, such as the host and the process, does not say which file came first."""
_OWN_FILE = re.compile(r"tfevents\.[0-9]+\.rollscope\.")


class TensorBoardReader(InternalReader):
    format = "tensorboard"
    priority = 10
    generality = 10
    releases_gil = True

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        self._pass: _Pass | None = None

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return is_event_file(name)

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return folder.path / name, Surroundings.of(folder)

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        return RunKey(file.folder.path)

    @property
    def is_worth_caching(self) -> bool:
        return bool(self._pass and self._pass.decoder.parsed_count * BYTES_SCANNED_A_PARSE > self._pass.tail.offset)

    def read(self, files: Sequence[File]) -> Iterator[Change]:
        (file,) = files
        if self._pass and not self._pass.tail.rewound(file.stamp):
            yield from self._pass.read(file, self.on_show)
        else:
            yield from self._begin(file, ())
        while self._pass and self._pass.misplaced:
            yield from self._begin(file, self._pass.decoder.held.tags())

    def _begin(self, file: File, known_tags: Iterable[str]) -> Iterator[Change]:
        self._pass = _Pass(file, known_tags)
        yield Clear()
        yield from self._pass.read(file, self.on_show)


@cache
def _raise_mmap_threshold() -> None:
    """Until glibc has seen so large a block freed, it returns the held points' memory to the system after each file.

    Faulting it in again takes a sixth of the time. Other allocators are unaffected.
    """
    np.empty(30 << 20, np.uint8)


class _Pass:
    """One pass through a file. Its tags decide its run, so a new tag can show that it began in the wrong one."""

    def __init__(self, file: File, known_tags: Iterable[str]) -> None:
        self.tail = Tail(file.path)
        self.decoder = EventDecoder(file.path, known_tags)
        self.misplaced = False
        self._surroundings = Surroundings.of(file.folder)
        self._place: tuple[RunFolder, str] | None = None
        self._empty = True
        self._pending = InternalUpdate(RunKey(file.folder.path))

    def read(self, file: File, on_show: bool) -> Iterator[InternalUpdate]:
        first = shown = self.tail.offset
        if file.stamp.size - first > CHUNK_BYTES:
            _raise_mmap_threshold()
        for window in self._windows(file):
            self.tail.consume(self.decoder.decode(window, self.tail.offset, self._pending, file.progress))
            wait_bytes = min((HELD_BACK - 1) * (shown - first), MOST_HELD_BYTES) if on_show else MOST_HELD_BYTES
            tags = self.decoder.held.tags()
            wait_bytes = max(wait_bytes, LEAST_BYTES_A_TAG * len(tags))
            if due := self.tail.offset - shown >= wait_bytes or self.tail.offset == file.stamp.size:
                shown = self.tail.offset
            yield from self._placed(tags, with_series=due)
            if self.misplaced or shown == file.stamp.size:
                return
        yield from self._placed(self.decoder.held.tags(), with_series=True)

    def _windows(self, file: File) -> Iterator[bytes]:
        """A chunk that grew to hold a long record is cut up again, so that the work on it stays small."""
        for chunk in self.tail.chunks(file.stamp, CHUNK_BYTES):
            begin, end = self.tail.offset, 0
            while end < len(chunk):
                start = self.tail.offset - begin
                end = start + max(CHUNK_BYTES, record_bytes(chunk, start))
                yield chunk[start:end]

    def _placed(self, tags: KeysView[str], with_series: bool) -> Iterator[InternalUpdate]:
        update, self._pending = self._pending, InternalUpdate(self._pending.run)
        update.problems = self.decoder.damage.new_problems()
        self._empty &= not (tags or self.decoder.purges or update != self._pending)
        folder, suffix = place = self._surroundings.place(tags, self._empty)
        self.misplaced = self._place not in (None, place)
        if self.misplaced:
            return
        self._place = place
        update.run, update.name = RunKey(folder.path), folder.name
        update.parts = tuple(map(RunKey, folder.parts)) or None
        update.series = self.decoder.held.take_series(suffix) if with_series else []
        if stack := next((stack for stack in recognised(tags) if stack.step_unit), None):
            update.step_unit = stack.step_unit
            update.series = [in_stack_unit(series, stack) for series in update.series]
        update.session = self._session()
        yield update

    def _session(self) -> Session:
        name, decoder = self.tail.path.name, self.decoder
        purges = decoder.purges
        if _OWN_FILE.search(name):  # A resume has the folder to itself, even if the clock was set back meanwhile.
            purges = [purge._replace(wall_time_s=math.inf) for purge in purges]
        return Session(_UP_TO_THE_SECOND.findall(name)[0], decoder.began_s, decoder.ended_s, tuple(purges))
