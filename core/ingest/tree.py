"""The folders under the opened paths, each watched once however many links or opened paths lead to it."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import repeat
from pathlib import Path

from ..base.errors import cause_of
from ..formats.archives.store import UnpackedArchive
from ..formats.internal import InternalReader
from ..formats.reader import Folder
from ..runs import Problem
from ..runs.tags import natural_key
from .directory import Directory, FileChange
from .slow_disk import CALLS_AT_ONCE, DiskLatency, overlapped

STAMPS_AT_ONCE = 8 * CALLS_AT_ONCE

Finding = tuple[Directory, FileChange] | None
"""A change, or None as a chance to pause."""


class Tree:
    def __init__(self, readers: Sequence[type[InternalReader]]) -> None:
        self.readers = readers
        """Once they are replaced, the next look at a folder offers all its files again."""
        self.roots: dict[Path, Directory] = {}
        self.companions: dict[Path, Directory] = {}
        """Folders and files outside all opened ones, which hold the rest of a run that lies in one."""
        self.unpacked: dict[UnpackedArchive, Directory] = {}
        self.revision = 0
        """Rises whenever a folder or a file comes or goes, or a file is claimed in another way."""
        self.directories: dict[Directory, Path] = {}
        """Every watched folder, with its real path."""
        self.unvisited: deque[Directory] = deque()
        self.problems: dict[Directory, list[Problem]] = {}
        self.latency = DiskLatency()
        self._taken: set[Path] = set()

    def add_root(self, root: Path) -> Iterator[Finding]:
        """Starts on a resolved path. Where an opened folder holds it already, it takes those files over."""
        yield from self._drop_companions(lambda it, _: it.is_relative_to(root) or root.is_relative_to(it))
        for directory in [directory for directory, real in self.directories.items() if real == root]:
            if directory.parent:
                directory.parent.children.pop(directory.folder.path.name, None)
            yield from self._remove(directory)
        self.roots[root] = Directory(root.parent if root.is_file() else root, root, None)
        self._watch(self.roots[root], root)

    def remove_root(self, root: Path) -> Iterator[Finding]:
        yield from self._drop_companions(lambda _, owner: owner == root)
        yield from self._remove(self.roots.pop(root))
        # What was also reached from another opened path, or by a link, is now read from there.
        for directory, real in list(self.directories.items()):
            if real == root.parent or directory.links or (directory.holds_one_file and root in real.parents):
                directory.offer_again()
                self.unvisited.append(directory)
                self._add_children(directory)

    def add_companion(self, folder: Path, root: Path) -> bool:
        """Says whether it is new."""
        if folder in self.companions:
            return False
        real = Path(os.path.realpath(folder))
        if real in self._taken or self._is_link_to_known(real) or not self.companions.keys().isdisjoint(real.parents):
            return False
        # With a parent it may fall dormant, but its files are judged as if it had been opened alone.
        is_file = real.is_file()
        self.companions[real] = directory = Directory(real.parent if is_file else real, root, self.roots[root])
        directory.folder.opened_file = real.name if is_file else None
        # Only `videos` stays above it, since the tags of its videos are their paths from there.
        directory.folder.parent = Folder(real.parent, None) if real.parent.name == "videos" else None
        self._watch(directory, real)
        return True

    def add_unpacked(self, unpacked: UnpackedArchive, root: Path) -> None:
        self.unpacked[unpacked] = directory = Directory(unpacked.folder, root, self.roots[root])
        directory.folder.parent, directory.unpacked = None, unpacked
        self._watch(directory, unpacked.folder)

    def remove_unpacked(self, unpacked: UnpackedArchive) -> Iterator[Finding]:
        return self._remove(self.unpacked.pop(unpacked))

    def _drop_companions(self, is_meant: Callable[[Path, Path], bool]) -> Iterator[Finding]:
        for folder in [folder for folder, directory in self.companions.items() if is_meant(folder, directory.root)]:
            yield from self._remove(self.companions.pop(folder))

    def stop_following(self, root: Path) -> None:
        for directory in [directory for directory in self.directories if directory.root == root]:
            self._taken.discard(self.directories.pop(directory))
        self.unvisited = deque(directory for directory in self.unvisited if directory.root != root)

    @property
    def folders_at_once(self) -> int:
        return CALLS_AT_ONCE if self.latency.is_slow else 1

    def look(self, directories: Sequence[Directory], round_s: float = 0.0) -> Iterator[Finding]:
        """What changed in these folders, whose disk calls overlap. For `round_s`, see `Directory.files_to_check`."""
        relisted = set()

        def relist(directory: Directory) -> None:
            if directory.relist():
                relisted.add(directory)

        self.latency.for_each(relist, directories)
        for directory in reversed(directories):  # so that the children of the first are visited first
            if directory in relisted and directory in self.directories:
                self.revision += 1
                for name in directory.children.keys() - directory.folder.subfolders:
                    yield from self._remove(directory.children.pop(name))
                self._add_children(directory)
        due = {directory: directory.files_to_check(self.readers, round_s) for directory in directories}
        if self.latency.is_slow:
            files = [(directory, name) for directory, names in due.items() for name in names]
            for start in range(0, len(files), STAMPS_AT_ONCE):
                some = files[start : start + STAMPS_AT_ONCE]
                overlapped(lambda file: file[0].fetch_stamp(file[1]), some)
                yield from repeat(None, len(some))
        for directory, names in due.items():
            if directory in self.directories:
                yield from self._file_changes(directory, names)

    def _file_changes(self, directory: Directory, names: Sequence[str]) -> Iterator[Finding]:
        pointers = len(directory.lfs_pointers)
        skipped = frozenset(name for name in directory.links if self._is_link_to_known(directory.folder.path / name))
        for change in directory.file_changes(names, skipped):
            self.revision += bool(change and not (change.before and change.after))
            yield (directory, change) if change else None
            if directory not in self.directories:  # closed or cancelled during the pause
                return
        self.revision += pointers != len(directory.lfs_pointers)
        self._note_problems(directory)

    def _add_children(self, directory: Directory) -> None:
        if directory.holds_one_file:
            return
        for name in sorted(directory.folder.subfolders - directory.children.keys(), key=natural_key, reverse=True):
            path = directory.folder.path / name
            real = Path(os.path.realpath(path)) if name in directory.links else self.directories[directory] / name
            if real not in self._taken and not (name in directory.links and self._is_link_to_known(path)):
                directory.children[name] = Directory(path, directory.root, directory)
                self._watch(directory.children[name], real)

    def _watch(self, directory: Directory, real: Path) -> None:
        self.directories[directory] = real
        self._taken.add(real)
        self.revision += 1
        # Depth first, so that each run is whole soon after it appears.
        self.unvisited.appendleft(directory)

    def _remove(self, directory: Directory) -> Iterator[Finding]:
        self.revision += 1
        if real := self.directories.pop(directory, None):
            self._taken.discard(real)
        self.problems.pop(directory, None)
        for name, claim in directory.claims.items():
            yield directory, FileChange(directory.folder.path / name, claim, None)
        for child in directory.children.values():
            yield from self._remove(child)

    def _is_link_to_known(self, link: Path) -> bool:
        """Whether it leads to what is read under its own name anyway, or up to a folder that holds an opened one."""
        target = Path(os.path.realpath(link))  # unlike `resolve`, it never raises at a loop
        return any(
            root.is_relative_to(target)
            or (target.is_relative_to(root) and not any(part[0] == "." for part in target.relative_to(root).parts))
            for root in self.roots
        )

    def _note_problems(self, directory: Directory) -> None:
        problems, error, path = list(directory.file_problems.values()), directory.error, directory.folder.path
        if error and not (directory.parent and isinstance(error, FileNotFoundError)):
            problems.append(Problem(path, f"{cause_of(error, path)}; it will be read when it can be reached"))
        if problems:
            self.problems[directory] = problems
        else:
            self.problems.pop(directory, None)
