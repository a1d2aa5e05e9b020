"""Which of the open event files each launch of a tracker synced from, however the folders were copied or moved."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path, PureWindowsPath

from ...formats.internal import Synced
from ...formats.reader import RunKey
from ..source import Source

PartKey = tuple[Source, RunKey]
Parts = tuple[str, ...]
Launch = tuple[RunKey, Synced]

_BEGAN = re.compile(r"tfevents\.(\d+)")
_UNIQUE_NAME = re.compile(r"tfevents\.\d+\..+\.\d+\.\d+(\.v2)?$")
"""With a process id. tensorboardX leaves it out, so seeds that start in one second share a name."""


@dataclass(eq=False)
class SyncedLog:
    """One event file: where it was written, the tracker's link to it or copy of it, or both."""

    tracker: RunKey
    launch: Synced
    original: PartKey | None
    copies: list[PartKey]
    host: RunKey = field(init=False)
    """The run that gets its points."""

    @property
    def versions(self) -> list[PartKey]:
        return [self.original, *self.copies] if self.original else self.copies

    @property
    def home(self) -> RunKey:
        """Its run, were there no tracker."""
        return self.versions[0][1]

    @property
    def fullest(self) -> PartKey:
        """A link shows the size that its file had a moment earlier or later, so it is never taken for a fuller copy."""
        first, *others = self.versions
        return max(
            [first, *(it for it in others if _inode(it) != _inode(first))], key=lambda part_key: part_key[0].size
        )


def synced_logs(launches: list[Launch], events: list[PartKey]) -> list[SyncedLog]:
    """In the order in which they were written."""
    kept_in: dict[Parts, dict[str, list[PartKey]]] = {launch.folder.parts: defaultdict(list) for _, launch in launches}
    depths = sorted(set(map(len, kept_in)), reverse=True)
    by_name: dict[str, list[PartKey]] = defaultdict(list)
    by_folder: dict[Parts, list[PartKey]] = defaultdict(list)
    for part_key in events:
        path = part_key[0].first_path
        if folder := next((path.parts[:depth] for depth in depths if path.parts[:depth] in kept_in), None):
            kept_in[folder][path.name].append(part_key)
        else:
            by_name[path.name].append(part_key)
            by_folder[path.parts[:-1]].append(part_key)

    offers: list[tuple[tuple[int, int, float], int, PartKey]] = []
    for number, (_, launch) in enumerate(launches):
        for part_key in (
            part_key for name in {*launch.names, *kept_in[launch.folder.parts]} for part_key in by_name.get(name, ())
        ):
            if fit := _fit(launch, part_key[0].first_path):
                offers.append(((*fit, launch.started), number, part_key))
        # Told not to save them, it names only their folder.
        for log_dir in () if launch.names else launch.log_dirs:
            there = by_folder.get(Path(os.path.normpath(launch.workdir / log_dir)).parts, ())
            since = (part_key for part_key in there if began_s(part_key[0].first_path) >= launch.started)
            offers += [((0, 0, launch.started), number, part_key) for part_key in since]
    originals: list[dict[str, PartKey]] = [{} for _ in launches]
    taken: set[PartKey] = set()
    for _, number, part_key in sorted(offers, key=lambda offer: offer[0], reverse=True):
        if (
            part_key not in taken
            and originals[number].setdefault(_name_in(launches[number][1], part_key), part_key) is part_key
        ):
            taken.add(part_key)

    logs = []
    for (tracker, launch), own in zip(launches, originals, strict=True):
        found = [SyncedLog(tracker, launch, part_key, []) for part_key in own.values()]
        for name, copies in kept_in[launch.folder.parts].items():
            namesakes = [log for log in found if log.original and log.original[0].first_path.name == name]
            for copy in copies:
                if log := max(namesakes, key=lambda log: _shared_tail(log.home.path, copy[1].path), default=None):
                    log.copies.append(copy)
                else:
                    found.append(SyncedLog(tracker, launch, None, [copy]))
        logs += sorted(found, key=lambda log: (log.versions[0][0].first_path.name, log.home.path))
    return logs


def _name_in(launch: Synced, part_key: PartKey) -> str:
    """A launch has one file of a name in each of its folders."""
    path = part_key[0].first_path
    log_dir = max(launch.log_dirs, key=lambda name: _shared_tail(PureWindowsPath(name), path.parent))
    return f"{log_dir}/{path.name}"


def _fit(launch: Synced, file: Path) -> tuple[int, int] | None:
    """How well an event file of the right name lies: where the script said, and near the tracker's folder."""
    tails = {log_dir: _shared_tail(log_dir, file.parent) for log_dir in map(PureWindowsPath, launch.log_dirs)}
    lies_right = any(tail >= (1 if log_dir.anchor else len(log_dir.parts)) for log_dir, tail in tails.items())
    if not lies_right and not _UNIQUE_NAME.search(file.name):
        return None
    return max(tails.values()), _shared(launch.folder.parts, file.parts)


def _shared_tail(first: PureWindowsPath | Path, second: Path) -> int:
    return _shared(reversed(first.parts), reversed(second.parts))


def _shared(first: Iterable[str], second: Iterable[str]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))))


def began_s(event_file: Path) -> int:
    found = _BEGAN.search(event_file.name)
    return int(found[1]) if found else 0


def _inode(part_key: PartKey) -> list[int]:
    return [stamp.inode for _, stamp in part_key[0].files.values()]
