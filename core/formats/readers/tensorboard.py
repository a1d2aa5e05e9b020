"""TensorBoard's event files, from any writer."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from ...runs import StepUnit
from ..events.decoding import EventDecoder
from ..events.placement import Surroundings, is_event_file
from ..events.scanning import first_record_bytes
from ..reader import Change, Clear, File, Folder, Reader, RunKey, Update
from ..tail import Tail

CHUNK_BYTES = 1 << 20
"""Small enough for the work on a chunk to stay in the processor's cache."""
HELD_BACK = 8
"""A long file is shown after its first chunk, and again whenever this many times as much has been read."""
MOST_HELD_BYTES = 64 << 20
"""Or this much more, since points take twice the memory while they move into their series."""
LEAST_BYTES_A_TAG = 8 << 10
"""But no sooner than this, since each showing has a price for every tag."""

ENV_STEP_TAGS = frozenset(
    {"time/fps", "rollout/ep_rew_mean", "eval/mean_ep_length"}  # Stable-Baselines3
    | {"charts/SPS", "charts/episodic_return"}  # CleanRL
)


class TensorBoardReader(Reader):
    format = "tensorboard"
    priority = 10
    generality = 10
    frees_interpreter = True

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

    def read(self, files: Sequence[File]) -> Iterator[Change]:
        (file,) = files
        if self._pass and not self._pass.tail.rewound(file.stamp):
            yield from self._pass.read(file)
        else:
            yield from self._begin(file, ())
        while self._pass and self._pass.misplaced:
            yield from self._begin(file, self._pass.decoder.held.tags)

    def _begin(self, file: File, known_tags: Iterable[str]) -> Iterator[Change]:
        self._pass = _Pass(file, known_tags)
        yield Clear()
        yield from self._pass.read(file)


class _Pass:
    """One pass through a file. Its tags decide its run, so a new tag can show that it began in the wrong one."""

    def __init__(self, file: File, known_tags: Iterable[str]) -> None:
        self.tail = Tail(file.path)
        self.decoder = EventDecoder(file.path)
        for tag in known_tags:
            self.decoder.held.number_of(tag)
        self.misplaced = False
        self._surroundings = Surroundings.of(file.folder)
        self._place: tuple[Path, str] | None = None
        self._empty = True

    def read(self, file: File) -> Iterator[Update]:
        first = shown = self.tail.offset
        for window in self._windows(file):
            update = Update(RunKey(file.folder.path))
            self.tail.consume(self.decoder.decode(window, self.tail.offset, update))
            wait_bytes = min((HELD_BACK - 1) * (shown - first), MOST_HELD_BYTES)
            wait_bytes = max(wait_bytes, LEAST_BYTES_A_TAG * len(self.decoder.held.tags))
            if due := self.tail.offset - shown >= wait_bytes or self.tail.offset == file.stamp.size:
                shown = self.tail.offset
            yield from self._placed(update, with_series=due)
            if self.misplaced or shown == file.stamp.size:
                return
        yield from self._placed(Update(RunKey(file.folder.path)), with_series=True)

    def _windows(self, file: File) -> Iterator[bytes]:
        """A chunk that grew to hold a long record is cut up again, so that the work on it stays small."""
        for chunk in self.tail.chunks(file.stamp, CHUNK_BYTES):
            begin, end = self.tail.offset, 0
            while end < len(chunk):
                start = self.tail.offset - begin
                end = start + max(CHUNK_BYTES, first_record_bytes(chunk, start))
                yield chunk[start:end]

    def _placed(self, update: Update, with_series: bool) -> Iterator[Update]:
        tags = self.decoder.held.tags
        update.problems = self.decoder.damage.news()
        self._empty &= not (tags or update != Update(update.run))
        folder, suffix = place = self._surroundings.place(tags, self._empty)
        self.misplaced = self._place not in (None, place)
        if self.misplaced:
            return
        self._place = place
        update.run = RunKey(folder)
        update.series = self.decoder.held.take_series(suffix) if with_series else []
        update.step_unit = None if tags.isdisjoint(ENV_STEP_TAGS) else StepUnit.ENV_STEP
        yield update
