"""One remote folder or file, and its copy in the cache. The copy's own sizes and times say what it holds."""

import math
import os
import posixpath
import re
import shutil
import sys
import time
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from ..base.errors import InputError, describe
from ..base.files import DRAFT_PREFIX
from ..base.numbers import counted
from ..base.progress import Progress
from .address import Address
from .clock import note_listing
from .companions import find_companions, possible_companions
from .connections import connection_to
from .databases import update_database
from .kinds import DATABASE_SIDE_FILES, FileKind, is_searched, is_wanted, kind_of, stays_on_host
from .placeholders import BLOCK_BYTES, FetchedBlocks, forget_blocks, size_of, size_on_host, write_placeholder
from .size_limit import make_room, over_limit, read_record, write_record
from .transport import Entry, EntryType, RemoteListing
from .updating import Copy, set_time, update_copies

ACTIVE_FOR_S = 120.0
MOST_ACTIVE_FILES = 400
ABANDONED_AFTER_S = 24 * 3600
RETRY_FILE_AFTER_S = 30.0

_IMPOSSIBLE_ON_WINDOWS = r'.*[\x00-\x1f\\:*?"<>|].*|.*[. ]|(?i:con|prn|aux|nul|com\d|lpt\d) *(?:\..*)?|'
_IMPOSSIBLE_NAME = re.compile(_IMPOSSIBLE_ON_WINDOWS if sys.platform == "win32" else r"\.?\.?|.*\x00.*", re.S)
_IGNORES_CASE = sys.platform in ("darwin", "win32")
_FOLDER = Entry(EntryType.FOLDER)


class Mirror:
    """For one thread. `on_change` is told when there is more to read, and whether in a place that was quiet."""

    def __init__(
        self, address: Address, on_change: Callable[[bool], object] = lambda _: None, is_companion: bool = False
    ) -> None:
        self.address = address
        self.connection = connection_to(address)
        self.problems: dict[Path, str] = {}
        """Of the last listing."""
        self.listing_s = 0.0
        """How long that took."""
        self._on_change = on_change
        self._held: dict[str, Entry] | None = None
        self._failed: dict[str, tuple[Entry, float, str]] = {}
        self._changed_at: dict[str, float] = {}
        self._locals: dict[str, Path] = {}
        self._is_file = False
        record = read_record(address)
        self.synced_at = record.synced_at if record and address.local.exists() else None
        self._host_time = record.host_time if record else None
        if self._host_time:
            note_listing(address.local, self._host_time)
        self._companions_due = math.inf if is_companion else 0.0
        beside = [] if is_companion or not record else possible_companions(address.path)
        self._companions = {path: self._companion(path) for path in beside if read_record(address.at(path))}

    @property
    def active_files(self) -> list[str]:
        """The logs that changed lately."""
        self._changed_at = {path: at for path, at in self._changed_at.items() if time.time() - at < ACTIVE_FOR_S}
        return sorted(self._changed_at, key=self._changed_at.__getitem__)[-MOST_ACTIVE_FILES:]

    def sync(self, progress: Progress) -> None:
        """Makes the copy the same as the host's folder. It needs a connection."""
        began = time.time()
        listing = self.connection.call(lambda transport: transport.walk(self.address.path))
        self.listing_s = time.time() - began
        if not (top := listing.entries.get(self.address.path)):
            cause = f"{self.address}: {listing.errors[0].rpartition(': ')[2]}" if listing.errors else ""
            raise InputError(cause or f"no such file or folder: {self.address}")
        self._is_file = top.type is EntryType.FILE
        if self._is_file and kind_of(self.address.path) is FileKind.DATABASE:
            sides = [self.address.path + suffix for suffix in DATABASE_SIDE_FILES]
            listing.entries |= self.connection.call(lambda transport: transport.look(sides))
        if self._held is None or not self.address.local.exists():
            write_record(self.address, self.synced_at, self._host_time)
            self._held = self._scan()
        entries, problems = self._usable(listing)
        self._remove_gone(self._held, entries)
        problems |= self._update(self._held, entries, listing.host_time, progress)
        self._set_folder_times(listing, entries)
        self.problems, self.synced_at, self._host_time = problems, began, listing.host_time
        note_listing(self.address.local, listing.host_time)
        write_record(self.address, began, listing.host_time)
        if time.monotonic() >= self._companions_due and any("tfevents" in path for path in entries):
            self._sync_companions(entries, progress)
        self.problems |= {file: text for each in self._companions.values() for file, text in each.problems.items()}

    def sync_active(self, progress: Progress) -> None:
        """Looks only at the logs that are being written, for a folder that takes long to list."""
        if self._held is not None and self._host_time and (paths := self.active_files):
            found = self.connection.call(lambda transport: transport.look(paths))
            files = {path: entry for path, entry in found.items() if entry.type is EntryType.FILE}
            self._update(self._held, files, self._host_time, progress)

    def _sync_companions(self, entries: Mapping[str, Entry], progress: Progress) -> None:
        root = self.address.path
        names = {posixpath.basename(path) for path in entries if posixpath.dirname(path) == root}
        found = [] if self._is_file else self.connection.call(lambda it: find_companions(it, root, names))
        self._companions = {path: self._companions.get(path) or self._companion(path) for path in found}
        for companion in self._companions.values():
            companion.sync(progress)
        self._companions_due = time.monotonic() + self.connection.call(lambda it: it.companions_poll_s)

    def _companion(self, path: str) -> "Mirror":
        return Mirror(self.address.at(path), self._on_change, is_companion=True)

    def _set_folder_times(self, listing: RemoteListing, entries: Mapping[str, Entry]) -> None:
        """They too tell when a run was last written to."""
        for path in [path for path, entry in entries.items() if entry.type is EntryType.FOLDER]:
            with suppress(OSError):
                set_time(self._local(path), listing.entries[path])

    def _local(self, path: str) -> Path:
        if path not in self._locals:
            self._locals[path] = self.address.at(path).local
        return self._locals[path]

    def _usable(self, listing: RemoteListing) -> tuple[dict[str, Entry], dict[Path, str]]:
        """What readers would look at, under names that lead nowhere but into the mirror. Folders come first."""
        root, refused = self.address.path, []
        if self._is_file:
            names = (root + suffix for suffix in ("", *DATABASE_SIDE_FILES))
            return {path: listing.entries[path] for path in names if path in listing.entries}, {}
        entries, searched, folded = {root: _FOLDER}, {root.rstrip("/") if root != "/" else ""}, set[str]()
        for path, entry in sorted(listing.entries.items()):
            folder, _, name = path.rpartition("/")
            if path == root or path.startswith("/") != root.startswith("/"):
                continue
            if _IMPOSSIBLE_NAME.fullmatch(name) or (_IGNORES_CASE and _folded(path) in folded):
                refused.append(path)
            elif folder in searched and (entry.type is EntryType.FOLDER or is_wanted(name)):
                entries[path] = _FOLDER if entry.type is EntryType.FOLDER else entry
                folded.add(_folded(path))
                if entry.type is EntryType.FOLDER and is_searched(name):
                    searched.add(path)
        for path, entry in list(entries.items()):
            if entry.type is EntryType.LINK and entries.get(entry.target, _FOLDER).type is not EntryType.FILE:
                del entries[path]
        notes = [f"{_first_of(listing.errors)}; that was not read"] if listing.errors else []
        notes += [f"{_first_of(list(map(repr, refused)))}: no file here can have that name"] if refused else []
        return entries, {self.address.local: ". ".join(notes)} if notes else {}

    def _scan(self) -> dict[str, Entry]:
        held, root = {}, self.address.path
        waiting = [root + suffix for suffix in ("", *(DATABASE_SIDE_FILES if self._is_file else ()))]
        while waiting:
            path = waiting.pop()
            name, local = path.rpartition("/")[2], self._local(path)
            if name.startswith(DRAFT_PREFIX):
                with suppress(OSError):
                    if time.time() - local.stat().st_ctime > ABANDONED_AFTER_S:
                        _remove(local)
            elif (entry := _entry_on_disk(local)) and not (self._is_file and size_on_host(local)):
                held[path] = entry
                if entry.type is EntryType.FOLDER and (path == root or is_searched(name)):
                    prefix = f"{path.rstrip('/')}/" if path else ""
                    waiting += [prefix + each.name for each in local.iterdir()]
        return held

    def _remove_gone(self, held: dict[str, Entry], entries: Mapping[str, Entry]) -> None:
        """A database's log goes when the database is brought up to date."""
        gone = [path for path, entry in held.items() if path not in entries or entries[path].type != entry.type]
        for path in sorted(gone, reverse=True):
            del held[path]
            if (database := _database_of(path, entries)) and database != path:
                held.pop(database, None)
            else:
                _remove(self._local(path))
        if gone:
            self._on_change(True)

    def _update(
        self, held: dict[str, Entry], entries: Mapping[str, Entry], host_time: float, progress: Progress
    ) -> dict[Path, str]:
        files: dict[str, Entry] = {}
        now = time.time()
        self._failed = {
            path: failure
            for path, failure in self._failed.items()
            if entries.get(path, failure[0]) == failure[0] and now < failure[1] + RETRY_FILE_AFTER_S
        }
        for path, entry in entries.items():
            if path in self._failed:
                continue
            if entry.type is not EntryType.FILE:
                if held.get(path) != entry:
                    self._place(path, entry, held)
            elif self._is_current(path, entry):
                held[path] = entry
            else:
                files[path] = entry
        if files:
            was_quiet = any(now - self._changed_at.get(path, 0) > ACTIVE_FOR_S for path in files)
            self._on_change(False)
            self._fetch(files, held, progress)
            self._changed_at |= {
                path: now
                for path, entry in files.items()
                if host_time - entry.modified_ns / 1e9 < ACTIVE_FOR_S and not stays_on_host(path, entry.size)
            }
            self._on_change(was_quiet)
        return {self._local(path): cause for path, (*_, cause) in self._failed.items() if cause}

    def _is_current(self, path: str, entry: Entry) -> bool:
        if not (held := (self._held or {}).get(path)) or not _look_alike(held, entry):
            return False
        if held.version and entry.version:
            return held.version == entry.version
        # It may have been written again within the tick of the host's clock in which it was last listed.
        return entry.changed_s < (self._host_time or 0) - 1 or self._stays(path, entry)

    def _stays(self, path: str, entry: Entry) -> bool:
        return not self._is_file and stays_on_host(path, entry.size) and not path.endswith(DATABASE_SIDE_FILES)

    def _place(self, path: str, entry: Entry, held: dict[str, Entry]) -> None:
        local = self._local(path)
        try:
            if entry.type is EntryType.FOLDER:
                local.mkdir(parents=True, exist_ok=True)
            else:
                local.unlink(missing_ok=True)
                local.symlink_to(os.path.relpath(self._local(entry.target), local.parent))
        except OSError as error:
            if entry.type is EntryType.FOLDER:  # a link's file is read under its own name anyway
                return self._fail(path, entry, error)
        held[path] = entry
        return None

    def _fetch(self, files: dict[str, Entry], held: dict[str, Entry], progress: Progress) -> None:
        """Logs come first, so that curves show before anything else has come."""
        listed = {path: entry for path, entry in files.items() if self._stays(path, entry)}
        wanted = self._within_limit({path: entry for path, entry in files.items() if path not in listed}, held)
        known = held | files
        databases = {database: None for path in wanted if (database := _database_of(path, known))}
        copies = [Copy(path, it, self._local(path)) for path, it in wanted.items() if not _database_of(path, databases)]
        for copy in copies:
            if size_on_host(copy.local):
                _remove(copy.local)
        self.address.local.parent.mkdir(parents=True, exist_ok=True)
        copies.sort(key=lambda copy: kind_of(copy.path) not in (FileKind.APPEND_ONLY, FileKind.LOG))
        failures = update_copies(self.connection, copies, progress, progress.report)
        held |= {copy.path: copy.entry for copy in copies if copy.path not in failures}
        for path in databases:
            try:
                held |= update_database(
                    self.connection, self.address.at(path), self._is_current, progress, progress.report
                )
            except OSError as error:
                failures[path] = error
        for path, failure in failures.items():
            self._fail(path, files.get(path) or held[path], failure)
        self._list(listed, held, progress)

    def _list(self, files: Mapping[str, Entry], held: dict[str, Entry], progress: Progress) -> None:
        """Writes placeholders, each once the two ends of its file have come."""
        blocks = {}
        for path, entry in files.items():
            local = self._local(path)
            is_rewritten = path in held and _look_alike(held[path], entry)
            if is_rewritten or not _look_alike(_entry_on_disk(local) or _FOLDER, entry):  # else it was just fetched
                forget_blocks(local)
                blocks[path] = FetchedBlocks(self.address.at(path), entry.size, entry.modified_ns)
        ends = {path: each.ends for path, each in blocks.items() if kind_of(path) is FileKind.MEDIA}
        if make_room(needed := 3 * BLOCK_BYTES * len(ends)) < needed:
            ends = {}
        for span, data in self.connection.read((span for spans in ends.values() for span in spans), progress):
            blocks[span.path].keep(span, data)
            if span == ends[span.path][-1]:
                self._write_placeholder(span.path, files[span.path])
        for path in blocks.keys() - ends.keys():
            self._write_placeholder(path, files[path])
        held |= {path: entry for path, entry in files.items() if path not in self._failed}

    def _write_placeholder(self, path: str, entry: Entry) -> None:
        try:
            write_placeholder(self._local(path), entry.size, entry.modified_ns)
        except OSError as error:
            self._fail(path, entry, error)

    def _within_limit(self, files: dict[str, Entry], held: Mapping[str, Entry]) -> dict[str, Entry]:
        """Where not all fit, the largest are left out."""
        growth = {path: max(entry.size - held.get(path, _FOLDER).size, 0) for path, entry in files.items()}
        excess = sum(growth.values()) - make_room(sum(growth.values()), keep=[self.address.local] * self._is_file)
        for path in sorted(growth, key=growth.__getitem__, reverse=True):
            if excess <= 0:
                break
            excess -= growth[path]
            self._failed[path] = files.pop(path), time.time(), over_limit(growth[path])
        return files

    def _fail(self, path: str, entry: Entry, error: OSError) -> None:
        cause = f"{error.strerror or describe(error)}; it was not fetched"
        self._failed[path] = entry, time.time(), "" if isinstance(error, FileNotFoundError) else cause


def _database_of(path: str, known: Mapping[str, object]) -> str | None:
    main = next((path.removesuffix(suffix) for suffix in DATABASE_SIDE_FILES if path.endswith(suffix)), path)
    is_database = main != path or kind_of(path) is FileKind.DATABASE or f"{path}-wal" in known
    return main if main in known and is_database else None


def _look_alike(one: Entry, other: Entry) -> bool:
    """To the microsecond, since not every file system keeps more."""
    return (one.type, one.size, one.modified_ns // 1000) == (other.type, other.size, other.modified_ns // 1000)


def _entry_on_disk(local: Path) -> Entry | None:
    with suppress(OSError):
        if local.is_symlink():
            return Entry(EntryType.LINK)
        stat = local.stat()
        return _FOLDER if local.is_dir() else Entry(EntryType.FILE, size_of(local, stat.st_size), stat.st_mtime_ns)
    return None


def _remove(local: Path) -> None:
    forget_blocks(local)
    if local.is_dir() and not local.is_symlink():
        shutil.rmtree(local, ignore_errors=True)
    else:
        with suppress(OSError):
            local.unlink()


def _first_of(things: Iterable[str]) -> str:
    first, *rest = things
    return f"{first} (and {counted(len(rest), 'other')})" if rest else first


def _folded(path: str) -> str:
    """macOS also takes the two ways to write an accent for one name."""
    return unicodedata.normalize("NFD", path).casefold()
