"""Decides which run each part belongs to, and hands out the runs that changed."""

import hashlib
import os
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from ..formats.reader import Belonging, RunKey
from ..runs import Run
from .merging import RunMerger
from .source import Source

LOOSE_REACH = 4
"""How many folders above a loose file its run may be. Beyond that, one table in a home folder would own it all."""

MEDIA_FOLDERS = frozenset(
    {"checkpoint", "checkpoints", "ckpt", "ckpts", "media", "models", "video", "videos", "weights"}
)

Said = tuple[Source, RunKey]


@dataclass(frozen=True)
class RunChanges:
    updated: tuple[Run, ...] = ()
    removed: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.updated or self.removed)


class Assembler:
    def __init__(self) -> None:
        self.runs: dict[str, Run] = {}
        self._members: dict[RunKey, set[Said]] = defaultdict(set)
        self._own: dict[RunKey, set[Source]] = defaultdict(set)
        self._homes: dict[Path | str, set[RunKey]] = defaultdict(set)
        """The runs that loose files may join, by folder and by id."""
        self._guests: dict[Said, RunKey | None] = {}
        self._guests_near: dict[Path | str, set[Said]] = defaultdict(set)
        self._unplaced: set[Said] = set()
        self._changed: set[RunKey] = set()
        self._mergers: dict[RunKey, RunMerger] = {}
        self._ids: dict[RunKey, str] = {}

    def take(self, source: Source) -> None:
        """Notes what a source has changed."""
        for key in source.touched:
            if key.belonging is Belonging.OWN:
                self._take_own(source, key)
            else:
                self._unplaced.add((source, key))
        source.touched.clear()

    def collect(self) -> RunChanges:
        while self._unplaced:
            self._place_guest(self._unplaced.pop())
        before = {run_id for key in self._changed if (run_id := self._ids.pop(key, None))}
        for run_id in before:
            del self.runs[run_id]
        updated = []
        for key in sorted(self._changed, key=lambda key: (key.path, key.id or "")):
            if self._members[key]:
                updated.append(self._assemble(key))
            else:
                del self._members[key]
                self._mergers.pop(key, None)
        self._changed.clear()
        return RunChanges(tuple(updated), tuple(before - self.runs.keys()))

    def _take_own(self, source: Source, key: RunKey) -> None:
        self._changed.add(key)
        existed = bool(self._own[key])
        if key in source.parts:
            self._own[key].add(source)
            self._members[key].add((source, key))
        else:
            self._own[key].discard(source)
            self._members[key].discard((source, key))
        exists = bool(self._own[key])
        if exists != existed:
            places: list[Path | str] = [key.path, key.id] if key.id else [key.path]
            for place in places:
                _set_membership(self._homes, place, key, exists)
                self._unplaced |= self._guests_near.get(place, set())
        if not exists:
            del self._own[key]

    def _place_guest(self, guest: Said) -> None:
        source, key = guest
        present = key in source.parts
        places = _places_above(key.path)
        if present != (guest in self._guests):
            for place in places:
                _set_membership(self._guests_near, place, guest, present)
        if old_host := self._guests.pop(guest, None):
            self._members[old_host].discard(guest)
            self._changed.add(old_host)
        if not present:
            return
        # A place with several runs, such as the folder of a database, does not say whose a file is.
        homes = (self._homes[place] for place in places if len(self._homes.get(place, ())) == 1)
        host = next((min(keys, key=str) for keys in homes), None)
        if host is None and key.belonging is Belonging.LOOSE:
            host = RunKey(_folder_of_loose_run(key.path, source.root))
        self._guests[guest] = host
        if host:
            self._members[host].add(guest)
            self._changed.add(host)

    def _assemble(self, key: RunKey) -> Run:
        if key not in self._mergers:
            self._mergers[key] = RunMerger(key)
        run = self._mergers[key].merge((source, source.parts[said]) for source, said in self._members[key])
        # A copied folder repeats its writer's id.
        if not run.id or run.id in self.runs:
            digest = hashlib.sha256(os.fsencode(f"{key.path}\0{key.id or ''}"))
            run = replace(run, id=digest.hexdigest()[:16])
        self._ids[key] = run.id
        self.runs[run.id] = run
        return run


def _places_above(path: Path) -> list[Path | str]:
    folders = [path, *islice(path.parents, LOOSE_REACH)]
    return [place for folder in folders for place in (folder, folder.name)]


def _folder_of_loose_run(folder: Path, root: Path) -> Path:
    while folder.name.lower() in MEDIA_FOLDERS and root in folder.parents:
        folder = folder.parent
    return folder


def _set_membership(groups: dict, place: Path | str, item: object, member: bool) -> None:
    if member:
        groups[place].add(item)
    else:
        groups[place].discard(item)
        if not groups[place]:
            del groups[place]
