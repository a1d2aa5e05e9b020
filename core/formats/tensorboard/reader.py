"""TensorBoard's event files, from any writer."""

import math
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from ...base.progress import Progress
from ...runs.meanings import in_stack_unit, recognised
from ..fileio.tail import Tail
from ..internal import InternalReader, InternalUpdate, Session
from ..reader import Change, Clear, File, Folder, RunKey
from .bulk import Events
from .decoding import EventDecoder
from .layouts import RunFolder
from .points import TagNumbers
from .run_assignment import Surroundings, is_event_file
from .scanning import first_record_bytes
from .together import decode_together

CHUNK_BYTES = 4 << 20
"""Smaller ones make two threads switch the GIL too often; larger ones overflow the processor's cache."""
HELD_BACK = 8
"""A long file is shown after its first chunk, and again whenever this many times as much has been read."""
MOST_HELD_BYTES = 64 << 20
"""Or this much more, since points take twice the memory while they move into their series."""
LEAST_BYTES_A_TAG = 8 << 10
"""But no sooner than this, since each showing has a price for every tag."""

_UP_TO_THE_SECOND = re.compile(r".*tfevents\.[0-9]+|.*", re.DOTALL)
"""What follows in a name, such as the host and the process, does not say which file came first."""
_OWN_FILE = re.compile(r"tfevents\.[0-9]+\.rollscope\.")


class TensorBoardReader(InternalReader):
    format = "tensorboard"
    priority = 10
    generality = 10
    releases_gil = True
    begins_together = True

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

    @classmethod
    def begun_together(cls, files: Sequence[File]) -> Iterator[InternalReader]:
        passes = [_Pass(file, ()) for file in files]
        contents = [each.first_chunk(file) for each, file in zip(passes, files, strict=True)]
        numbers, progress = TagNumbers(), files[0].progress
        for each, content, events in zip(passes, contents, decode_together(contents, numbers, progress), strict=True):
            reader = cls({})
            reader._pass = each
            if events:
                each.adopt(events, numbers, content, progress)
            yield reader

    def read(self, files: Sequence[File]) -> Iterator[Change]:
        (file,) = files
        if self._pass and not self._pass.tail.rewound(file.stamp):
            yield from self._pass.read(file, self.on_show)
        else:
            yield from self._begin(file, ())
        while self._pass and self._pass.misplaced:
            yield from self._begin(file, self._pass.decoder.numbers.tags)

    def _begin(self, file: File, known_tags: Iterable[str]) -> Iterator[Change]:
        self._pass = _Pass(file, known_tags)
        yield Clear()
        yield from self._pass.read(file, self.on_show)


class _Pass:
    """One pass through a file. Its tags decide its run, so a new tag can show that it began in the wrong one."""

    def __init__(self, file: File, known_tags: Iterable[str]) -> None:
        self.tail = Tail(file.path)
        self.decoder = EventDecoder(file.path)
        for tag in known_tags:
            self.decoder.numbers.of(tag)
        self.misplaced = False
        self._surroundings = Surroundings.of(file.folder)
        self._place: tuple[RunFolder, str] | None = None
        self._empty = True
        self._pending = InternalUpdate(RunKey(file.folder.path))

    def first_chunk(self, file: File) -> bytes:
        with suppress(OSError):  # `read` meets it again, and reports it
            return next(self.tail.chunks(file.stamp), b"")
        return b""

    def adopt(self, events: Events, numbers: TagNumbers, chunk: bytes, progress: Progress) -> None:
        self.decoder.adopt(events, numbers, chunk, self._pending, progress)
        self.tail.consume(len(chunk))

    def read(self, file: File, on_show: bool) -> Iterator[InternalUpdate]:
        first = shown = self.tail.offset
        for window in self._windows(file):
            self.tail.consume(self.decoder.decode(window, self.tail.offset, self._pending, file.progress))
            wait_bytes = min((HELD_BACK - 1) * (shown - first), MOST_HELD_BYTES) if on_show else MOST_HELD_BYTES
            wait_bytes = max(wait_bytes, LEAST_BYTES_A_TAG * len(self.decoder.numbers.tags))
            if due := self.tail.offset - shown >= wait_bytes or self.tail.offset == file.stamp.size:
                shown = self.tail.offset
            yield from self._placed(with_series=due)
            if self.misplaced or shown == file.stamp.size:
                return
        yield from self._placed(with_series=True)

    def _windows(self, file: File) -> Iterator[bytes]:
        """A chunk that grew to hold a long record is cut up again, so that the work on it stays small."""
        for chunk in self.tail.chunks(file.stamp, CHUNK_BYTES):
            begin, end = self.tail.offset, 0
            while end < len(chunk):
                start = self.tail.offset - begin
                end = start + max(CHUNK_BYTES, first_record_bytes(chunk, start))
                yield chunk[start:end]

    def _placed(self, with_series: bool) -> Iterator[InternalUpdate]:
        update, self._pending = self._pending, InternalUpdate(self._pending.run)
        tags = self.decoder.numbers.tags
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
