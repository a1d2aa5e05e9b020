"""The runs under the opened paths, kept up to date a slice of work at a time."""

import time
from collections import OrderedDict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from ..base.progress import Progress
from ..formats.archives.reader import ArchiveReader
from ..formats.fileio.tail import meter
from ..formats.internal import InternalReader
from ..formats.registry import AvailableReaders, available_readers
from ..remote.address import address_of
from ..remote.clock import is_listed
from ..runs import Problem, Run
from .assembly.assembler import Assembler, RunChanges
from .cache import SourceCache
from .companions import CompanionSearch
from .directory import Directory, SourceKey
from .open_archives import OpenArchives
from .polling import PollSchedule, round_s
from .read_ahead import SMALLEST_SOURCE_BYTES, ReadAhead, is_worth_a_thread
from .slow_disk import CALLS_AT_ONCE, overlapped
from .source import Source
from .tree import Finding, Tree
from .unread import NamesByFolder, UnreadFiles

FILES_PER_STEP = 200
WAIT_S = 0.02

FileOptions = Mapping[Path, Mapping[str, str]]


@dataclass(frozen=True)
class Loading:
    """How far the first reading of the opened paths is. The total grows while folders are still being searched."""

    read_bytes: int
    found_bytes: int
    searching: bool
    unpacking: bool = False


class Library:
    """For one thread. `live` says that files may still be written, so that a cut-off end is given time."""

    def __init__(
        self, *, live: bool = True, cache: SourceCache | None = None, readers: Sequence[type[InternalReader]] = ()
    ) -> None:
        self._live = live
        self._cache = cache
        self._progress = Progress()
        self._ahead = ReadAhead(cache, self._options_of)
        self._takes_plugins = not readers
        self._readers = AvailableReaders(tuple(readers)) if readers else available_readers()
        self._tree = Tree(self._readers.classes)
        self._schedule = PollSchedule()
        self._assembler = Assembler(self._is_opened)
        self._companions = CompanionSearch()
        self._companion_search: Iterator[tuple[Path, Path] | None] | None = None
        self._sources: dict[SourceKey, Source] = {}
        self._archives = OpenArchives(self._tree)
        self._leftovers = UnreadFiles(self._tree, self._assembler)
        self._options: FileOptions = {}
        self._unread: OrderedDict[Source, None] = OrderedDict()
        """Sources that wait for their first reading."""
        self._changed: OrderedDict[Source, None] = OrderedDict()
        self._first_look: tuple[list[Directory], Iterator[Finding]] | None = None
        """The folders that the search is in the middle of."""
        self._file_count = 0
        self._reads: deque[tuple[Source, Iterator[None]]] = deque()
        self._revisit: set[Source] = set()
        self._loading_roots: set[Path] = set()
        self._cancelled_roots: set[Path] = set()
        self._read_bytes = self._found_bytes = 0

    @property
    def runs(self) -> Mapping[str, Run]:
        """As of the last `collect`."""
        return self._leftovers.runs

    @property
    def busy(self) -> bool:
        return bool(self._finding or self._changed or self._seeking_companions)

    @property
    def loading(self) -> Loading | None:
        unpacking = bool(self._reads) and self._reads[0][0].reader_class is ArchiveReader
        return Loading(self._read_bytes, self._found_bytes, self._searching, unpacking) if self._loading_roots else None

    @property
    def _searching(self) -> bool:
        return bool(self._tree.unvisited or self._first_look)

    @property
    def _finding(self) -> bool:
        return bool(self._searching or self._unread or self._reads)

    @property
    def _seeking_companions(self) -> bool:
        return self._companions.due or self._companion_search is not None

    @property
    def cancelled_roots(self) -> frozenset[Path]:
        return frozenset(self._cancelled_roots)

    @property
    def problems(self) -> tuple[Problem, ...]:
        """Those that concern no run."""
        return (*self._readers.problems, *self._problems_of_paths, *self._leftovers.problems)

    @property
    def _problems_of_paths(self) -> list[Problem]:
        return [*(each for problems in self._tree.problems.values() for each in problems), *self._archives.problems]

    @property
    def unread_outside_runs(self) -> NamesByFolder:
        """The files that gave nothing, and lie in no run's folder."""
        return self._leftovers.outside_runs

    @property
    def files_read(self) -> frozenset[Path]:
        """Those that told of a run."""
        return frozenset(path for source in self._sources.values() if source.parts for path in source.files)

    def open(self, root: Path) -> None:
        """Takes a resolved path. Opening one that was cancelled starts it again."""
        if root in self._cancelled_roots:
            self.close(root)
        if root not in self._tree.roots:
            self._loading_roots.add(root)
            self._apply(self._tree.add_root(root))
            self._companions.due = True

    def close(self, root: Path) -> None:
        if root in self._tree.roots:
            self._loading_roots.discard(root)
            self._cancelled_roots.discard(root)
            self._apply(self._tree.remove_root(root))
            self._companions.due = bool(self._tree.roots)
            self._note_loaded()

    def cancel(self) -> None:
        """Stops on the paths that are still loading. What was read of them stays, and is no longer followed."""
        waiting = {directory.root for directory in self._unsearched()}
        waiting |= {source.root for source in [*self._unread, *(source for source, _ in self._reads)]}
        for root in self._loading_roots & waiting:
            self._cancelled_roots.add(root)
            self._tree.stop_following(root)
            for source in self._sources.values():
                if source.root == root:
                    self._abandon_reading(source)
        self._loading_roots -= self._cancelled_roots
        self._companions.due, self._companion_search = False, None  # the next poll takes it up for the other paths
        self._note_loaded()

    def stop(self) -> None:
        """For a library that is dropped while it is still busy."""
        self._ahead.stop()
        self._archives.release()
        self._reads.clear()  # an archive's half is deleted as its reading is dropped

    def set_options(self, options: FileOptions) -> None:
        """Takes all of the user's answers to `FileOption`s, and reads again the files whose answers changed."""
        changed = {path for path in {*options, *self._options} if options.get(path) != self._options.get(path)}
        self._options = options
        for source in self._sources.values():
            if source not in self._unread and not changed.isdisjoint(source.files):
                self._abandon_reading(source)
                source.restart()
                self._changed[source] = None

    def poll(self, everything: bool = False) -> None:
        """Looks for changes in the folders that are due, or in all. After a plugin was loaded, it looks in all."""
        if self._takes_plugins and (readers := available_readers()) is not self._readers:
            self._readers, self._tree.readers, everything = readers, readers.classes, True
        if self._finding and self._schedule.has_used_its_share and not everything:
            return
        began = time.monotonic()
        self._companions.poll(everything)
        watched, unsearched = self._tree.directories, self._unsearched()
        due = (it for it in (list(watched) if everything else self._schedule.due(watched)) if it not in unsearched)
        each_in_s = 0.0 if everything else round_s(self._file_count, self._tree.latency.is_slow)
        while some := list(dict.fromkeys(islice(filter(watched.__contains__, due), self._tree.folders_at_once))):
            self._apply(self._tree.look(some, each_in_s))
            for directory in some:
                self._schedule.note(directory)
        self._note_following(began)
        for source in self._revisit:
            if source.watching or source.has_settled():
                self._changed[source] = None
        for source in self._archives.lost():
            if source.root not in self._cancelled_roots:
                source.restart()
                self._changed[source] = None

    def work(self, seconds: float) -> None:
        """Searches and reads for about that long. The two take turns, so that runs appear while the search goes on."""
        deadline = time.monotonic() + seconds
        while self.busy and time.monotonic() < deadline:
            search_until = time.monotonic() + seconds / 4
            while self._searching and time.monotonic() < search_until:
                self._search_some()
            while time.monotonic() < deadline and self._read_some():
                self._progress.check()
            while self._seeking_companions and not self._finding and time.monotonic() < deadline:
                self._seek_companions()
        self._note_loaded()

    def collect(self) -> RunChanges:
        """The runs that changed since the last call."""
        settled = not (self._finding or self._changed)
        explained = self._cancelled_roots.union(problem.file for problem in self._problems_of_paths)
        return self._leftovers.collect(self._sources.values() if settled else None, explained)

    def refresh(self) -> RunChanges:
        """Catches up with everything on disk."""
        self.poll(everything=True)
        self.work(1.0)
        while self.busy:
            self.work(1.0)
        return self.collect()

    def _note_loaded(self) -> None:
        if not (self._finding or self._seeking_companions):
            self._loading_roots.clear()
            self._read_bytes = self._found_bytes = 0

    def _note_following(self, since: float) -> None:
        if self._finding:
            self._schedule.note_following(since)

    def _unsearched(self) -> set[Directory]:
        return {*self._tree.unvisited, *(self._first_look[0] if self._first_look else ())}

    def _search_some(self) -> None:
        if not self._first_look:
            unvisited = self._tree.unvisited
            taken = [unvisited.popleft() for _ in range(min(self._tree.folders_at_once, len(unvisited)))]
            directories = [directory for directory in dict.fromkeys(taken) if directory in self._tree.directories]
            self._first_look = directories, self._tree.look(directories)
        directories, findings = self._first_look
        self._apply(some := list(islice(findings, FILES_PER_STEP)))
        if len(some) < FILES_PER_STEP:
            self._first_look = None
            for directory in directories:
                self._schedule.note(directory)

    def _seek_companions(self) -> None:
        """Goes on with the search up to its next pause."""
        roots = {root for root, directory in self._tree.roots.items() if not directory.holds_one_file}
        roots -= self._cancelled_roots
        self._companion_search = self._companion_search or self._companions.search(list(self._sources.values()), roots)
        for found in self._companion_search:
            if found is None:
                self._progress.check()
                return
            # What is found may lead further: from one event file to W&B, and on to those of other launches.
            is_stale = address_of(found[0]) and not is_listed(found[0])
            if found[1] in roots and not is_stale and self._tree.add_companion(*found):
                self._companions.due = True
        self._companion_search = None

    def _is_opened(self, source: Source) -> bool:
        if not self._tree.companions:
            return True
        if source.unpacked:
            return self._tree.companions.keys().isdisjoint(source.unpacked.archive.parents)
        return any(self._root_of(path, source.root) for path in source.files)

    def _root_of(self, path: Path, likeliest: Path) -> Path | None:
        roots = [likeliest, *self._tree.roots] if likeliest in self._tree.roots else self._tree.roots
        return next(filter(path.is_relative_to, roots), None)

    def _apply(self, changes: Iterable[Finding]) -> None:
        for item in changes:
            self._progress.check()
            if item is None:
                continue
            directory, change = item
            self._file_count += bool(change.after) - bool(change.before)
            if change.before and not (change.after and change.after.source == change.before.source):
                self._remove(change.before.source, change.path)
            if change.after:
                key = change.after.source
                if key not in self._sources:
                    self._sources[key] = Source(key[0], directory.root, directory.unpacked)
                    self._unread[self._sources[key]] = None
                source = self._sources[key]
                source.files[change.path] = directory.folder, change.after.stamp
                if source not in self._unread:
                    self._changed[source] = None
                elif not change.before:
                    self._found_bytes += change.after.stamp.size
                    self._ahead.offer(source)

    def _remove(self, key: SourceKey, path: Path) -> None:
        source = self._sources.get(key)
        if source is None or source.files.pop(path, None) is None:
            return
        if source.files and not any(file.is_relative_to(source.root) for file in source.files):
            source.root = next(filter(None, (self._root_of(file, source.root) for file in source.files)), source.root)
        if source.files and source in self._unread:
            return
        self._abandon_reading(source)
        source.restart()
        if source.files:
            self._changed[source] = None
        else:
            del self._sources[key]
            self._apply(self._archives.follow(source))
            source.clear()
            self._assembler.take(source)

    def _abandon_reading(self, source: Source) -> None:
        self._ahead.withdraw(source)
        self._unread.pop(source, None)
        self._changed.pop(source, None)
        self._revisit.discard(source)
        self._reads = deque(read for read in self._reads if read[0] is not source)

    def _read_some(self) -> bool:
        """Advances one read. Changed files go first, so that live runs keep moving while a large folder loads."""
        reading = {source for source, _ in self._reads}
        # One that gains files as its folder is searched, such as a video's pictures, would be read again and again.
        searched = {directory.folder.path for directory in self._first_look[0]} if self._first_look else ()
        due = (it for it in self._changed if it not in reading and not (searched and it.first_path.parent in searched))
        began = time.monotonic()
        if changed := next(due, None):
            if self._read_side_by_side(chain([changed], due)):
                self._note_following(began)
                return True
            del self._changed[changed]
            self._reads.appendleft((changed, self._read(changed)))
        elif self._unread and not self._reads:
            if self._read_side_by_side(self._unread):
                return True
            source = next((source for source in self._unread if not self._ahead.is_reading(source)), None)
            if source is None:
                self._ahead.wait(WAIT_S)
                return True
            self._ahead.hand_over(source)
            del self._unread[source]
            self._reads.append((source, self._read_first(source)))
        if not self._reads:
            return False
        source, steps = self._reads[0]
        if next(steps, StopIteration) is StopIteration:
            self._reads.popleft()
        self._assembler.take(source)
        return True

    def _read_side_by_side(self, waiting: Iterable[Source]) -> bool:
        """On a slow disk, reads the first few whole, as far as they are quick. Says whether there were any."""
        if not self._tree.latency.is_slow:
            return False
        sources = list(filter(_is_brief, islice(waiting, 2 * CALLS_AT_ONCE)))
        reads = [self._read_first(source) if source in self._unread else self._read(source) for source in sources]
        for source in sources:
            self._unread.pop(source, None)
            self._changed.pop(source, None)
        overlapped(list, reads)
        for source in sources:
            self._assembler.take(source)
        return bool(sources)

    def _read_first(self, source: Source) -> Iterator[None]:
        uncounted = source.size
        entry = self._cache.entry_for(source, self._options_of(source)) if self._cache else None
        if source.reader or not (self._cache and entry and self._cache.load(entry, source)):
            metered, is_large = meter.consumed_bytes, is_worth_a_thread(source)
            for _ in self._read(source):
                if is_large:  # a lone large file stays here, where it shows as it is read
                    self._ahead.keep_busy()
                advance = min(meter.consumed_bytes - metered, uncounted)
                self._read_bytes, uncounted = self._read_bytes + advance, uncounted - advance
                yield
                metered = meter.consumed_bytes
            pays = self._tree.latency.is_slow or not source.reader or source.reader.is_worth_caching
            if self._cache and entry and source.is_complete and pays:
                self._cache.store(entry, source)
        self._read_bytes += uncounted

    def _read(self, source: Source) -> Iterator[None]:
        self._revisit.discard(source)
        before = len(source.parts), source.is_intact
        yield from source.read(self._options_of(source), self._live, self._progress)
        if before != (len(source.parts), source.is_intact) or not source.is_intact:
            self._leftovers.is_outdated = True
        self._apply(self._archives.follow(source))
        if source.unsettled or source.watching:
            self._revisit.add(source)

    def _options_of(self, source: Source) -> dict[str, str]:
        return {key: value for path in source.files for key, value in self._options.get(path, {}).items()}


def _is_brief(source: Source) -> bool:
    """Whether reading it is more waiting than work. A larger log shows as it is read."""
    return source.reader_class.reads_in_any_thread and source.size < SMALLEST_SOURCE_BYTES
