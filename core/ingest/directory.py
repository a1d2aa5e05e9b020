"""One watched folder: its listing, and which reader each of its files goes to."""

import math
import os
import time
from collections import OrderedDict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

from ..base.errors import cause_of
from ..formats.archives.store import UnpackedArchive
from ..formats.configs.parsing import HYDRA_FOLDER
from ..formats.datasets.layouts import episode_folders
from ..formats.fileio.git_lfs import is_lfs_pointer
from ..formats.internal import InternalReader, forget_stamps, stamp_in
from ..formats.reader import Folder, Stamp
from ..formats.tensorboard.layouts import SUMMARY_FOLDER
from ..runs import Problem

SKIPPED_FOLDERS = frozenset({"__MACOSX", "__pycache__", "node_modules", "site-packages", "dist-packages"})
ENVIRONMENT_MARKERS = frozenset({"pyvenv.cfg", "conda-meta"})

RECENT_S = 60.0
"""A file this new that no reader wants is offered again as it grows: it may have been too short to recognise."""

CLOCK_GRAIN_S = 3.0
"""A folder modified this recently may change again without its time changing."""

SourceKey = tuple[type[InternalReader], Hashable]
_listing_numbers = count()
_listings: WeakValueDictionary[int, frozenset[str]] = WeakValueDictionary()


class Claim(NamedTuple):
    source: SourceKey
    stamp: Stamp


class FileChange(NamedTuple):
    path: Path
    before: Claim | None
    after: Claim | None


class Directory:
    def __init__(self, path: Path, root: Path, parent: "Directory | None") -> None:
        self.folder: Folder = Folder(path, parent.folder if parent else None)
        if parent is None and root != path:
            self.folder.opened_file = root.name
        self.root = root
        self.parent = parent
        self.unpacked: UnpackedArchive | None = parent.unpacked if parent else None
        """The archive that it came from."""
        self.children: dict[str, Directory] = {}
        self.claims: dict[str, Claim] = {}
        self.links: frozenset[str] = frozenset()
        self.hidden: frozenset[str] = frozenset()
        """The names of the folders in it that are not searched."""
        self.lfs_pointers: dict[str, Stamp] = {}
        self.error: OSError | None = None
        self.file_problems: dict[str, Problem] = {}
        """Files of which it could not be told what they are. They are offered again at every look."""
        self.changed_at = 0.0
        """Unix seconds of the latest change to the folder or to a claimed file in it."""
        self.listing_number = -1
        self._listed: Stamp | None = None
        self._offered: dict[str, Stamp] = {}
        """Young files that no reader wanted."""
        self._context: tuple[int, ...] = ()
        self._readers: Sequence[type[InternalReader]] = ()
        self._repeating = False
        self._claims_afresh = False
        self._changing: dict[str, None] = {}
        """The files that every look checks: logs, and any that had not settled."""
        self._resting: OrderedDict[str, None] = OrderedDict()
        """The other files that are followed, of which a look checks the next few."""
        self._checked_at = time.monotonic()

    @property
    def holds_one_file(self) -> bool:
        return self.folder.opened_file is not None

    @property
    def _wanted(self) -> frozenset[str]:
        return self.folder.files & {self.folder.opened_file} if self.holds_one_file else self.folder.files

    @property
    def unclaimed(self) -> frozenset[str]:
        """The names of the files that no reader wants."""
        return self._wanted.difference(self.claims, self.links.difference(self.lfs_pointers))

    def relist(self) -> bool:
        """Brings the listing up to date, and says whether it changed."""
        files: set[str] = set()
        subfolders: set[str] = set()
        links: set[str] = set()
        hidden: set[str] = set()
        try:
            stamp = Stamp.of(self.folder.path.stat())
            if stamp == self._listed:
                return False
            self._listed = stamp if stamp.age_s > CLOCK_GRAIN_S else None
            self.changed_at = max(self.changed_at, time.time() - stamp.age_s)
            for entry in _visible_entries(self.folder.path, hidden):
                (subfolders if entry.is_dir() else files).add(entry.name)
                if entry.is_symlink():
                    links.add(entry.name)
            self.error = None
        except OSError as error:
            self._listed, self.error = None, error
        if self.parent and not ENVIRONMENT_MARKERS.isdisjoint(files | subfolders):
            files = subfolders = set()
        subfolders -= episode_folders(self.folder.path, files, subfolders)
        listing = _interned(frozenset(files)), frozenset(subfolders), frozenset(links), frozenset(hidden)
        if listing == (self.folder.files, self.folder.subfolders, self.links, self.hidden):
            return False
        self.folder.files, self.folder.subfolders, self.links, self.hidden = listing
        self.listing_number = next(_listing_numbers)
        return True

    def files_to_check(self, readers: Sequence[type[InternalReader]], round_s: float) -> list[str]:
        """Call before `file_changes`. The resting files take turns, so that each is checked once in `round_s`."""
        context = tuple(directory.listing_number for directory in self._ancestry())
        checked_at, self._checked_at = self._checked_at, time.monotonic()
        elapsed_s = self._checked_at - checked_at
        share = math.ceil(len(self._resting) * (elapsed_s / round_s if elapsed_s < round_s else 1))
        due = {**self._changing, **self.file_problems, **dict.fromkeys(islice(self._resting, share))}
        forget_stamps(self.folder, due)
        self._claims_afresh |= context != self._context or readers is not self._readers
        self._context, self._readers = context, readers
        if not self._claims_afresh:
            return list(due)
        forget_stamps(self.folder, self.folder.files.difference(self._resting))
        return sorted(self._wanted)

    def fetch_stamp(self, name: str) -> None:
        """From any thread, so that `file_changes` need not wait for the disk."""
        with suppress(OSError):  # it is met again there
            stamp_in(self.folder, name)

    def file_changes(self, names: Iterable[str], skipped: frozenset[str]) -> Iterator[FileChange | None]:
        """What changed among these files since the last call, with a None now and then as a chance to pause."""
        repeating, self._repeating = self._repeating, False
        neighbours_changed, self._claims_afresh = self._claims_afresh, False
        if neighbours_changed:
            wanted = self._wanted - skipped
            self._offered, self.file_problems = {}, {}
            self.lfs_pointers = {name: it for name, it in self.lfs_pointers.items() if name in self.folder.files}
            for name in {*self._changing, *self._resting} - wanted:
                self._schedule(name, None)
            for name in self.claims.keys() - wanted:
                yield FileChange(self.folder.path / name, self.claims.pop(name), None)
        for name in names:
            if name in skipped and neighbours_changed:
                continue
            before = self.claims.get(name)
            failed = self.file_problems.pop(name, None)
            after = self._claim(name, None if neighbours_changed or failed else before)
            self._schedule(name, after)
            if after == before and not (repeating and after):
                yield None
                continue
            if after:
                self.claims[name] = after
                self.changed_at = max(self.changed_at, time.time() - (0 if before else after.stamp.age_s))
            else:
                del self.claims[name]
            yield FileChange(self.folder.path / name, before, after)

    def offer_again(self) -> None:
        """Makes the next look report every claimed file, changed or not."""
        self._repeating = self._claims_afresh = True

    def _schedule(self, name: str, claim: Claim | None) -> None:
        self._changing.pop(name, None)
        self._resting.pop(name, None)
        if stamp := claim.stamp if claim else self._offered.get(name) or self.lfs_pointers.get(name):
            is_log = claim and not claim.source[0].written_once
            (self._changing if is_log or not stamp.is_quiet else self._resting)[name] = None
        else:
            forget_stamps(self.folder, [name])

    def _claim(self, name: str, existing: Claim | None) -> Claim | None:
        try:
            stamp = stamp_in(self.folder, name)
        except OSError as error:
            self._claims_afresh = True  # it may be back before the listing has noticed
            self._note_failure(name, error, "it will be read when it can be reached")
            return None
        if existing and existing.stamp == stamp:
            return existing
        if self.lfs_pointers.pop(name, None) == stamp or is_lfs_pointer(self.folder.path, name, stamp.size):
            self.lfs_pointers[name] = stamp
            return None
        if existing:
            return Claim(existing.source, stamp)
        if self._offered.pop(name, None) != stamp:
            for reader in self._readers:
                try:
                    if reader.claims(name, self.folder):
                        return Claim((reader, reader.source_of(name, self.folder)), stamp)
                except Exception as error:  # one odd file must not end the search
                    self._note_failure(name, error, f"it could not be checked for the {reader.format} format")
        if stamp.age_s < RECENT_S and name not in self.file_problems:
            self._offered[name] = stamp
        return None

    def _note_failure(self, name: str, error: Exception, consequence: str) -> None:
        path = self.folder.path / name
        if not isinstance(error, FileNotFoundError):
            self.file_problems.setdefault(name, Problem(path, f"{cause_of(error, path)}; {consequence}"))

    def _ancestry(self) -> Iterator["Directory"]:
        directory: Directory | None = self
        while directory:
            yield directory
            directory = directory.parent


def _interned(names: frozenset[str]) -> frozenset[str]:
    """Readers cache by a listing. An equal but separate one would be compared name by name, for each of its files."""
    known = _listings.setdefault(hash(names), names)
    return known if known == names else names


def _visible_entries(path: Path, hidden_folders: set[str]) -> Iterator[os.DirEntry[str]]:
    """Regular files and folders. Hidden names are version control, macOS leftovers and unfinished copies."""
    with os.scandir(path) as entries:
        for entry in entries:
            try:
                hidden = entry.name[0] == "." and entry.name not in (HYDRA_FOLDER, SUMMARY_FOLDER)
                if not hidden and (entry.is_file() or (entry.is_dir() and entry.name not in SKIPPED_FOLDERS)):
                    yield entry
                elif hidden and entry.is_dir():
                    hidden_folders.add(entry.name)
            except OSError:  # a link that points at itself
                continue
