"""Decides which run each part belongs to, and hands out the runs that changed."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from ...base.numbers import counted
from ...formats.reader import Belonging, RunKey
from ...remote.homes import other_spelling
from ...runs import Problem, Run
from ..source import Source
from .attribution import Attribution
from .command_forks import CommandForks
from .event_matching import PartKey
from .joining import Member
from .merging import RunMerger
from .siblings import MEDIA_FOLDERS, named_places, offered_places, unnamed_place
from .trainer_twins import TrainerTwins
from .twins import Twins

LOOSE_REACH = 4
"""How many folders above a loose file its run may be. Beyond that, one table in a home folder would own it all.

A writer that gives its runs ids keeps a folder for each, and that run owns files at any depth in it.
"""

_FORMATS_OF_FIRST_RELEASE = frozenset(
    {"factory", "lightning", "mlflow", "rollscope", "sb3", "table", "tensorboard", "torchrl", "tune", "wandb"}
)
"""In a run of any other, each folder of videos or checkpoints was then a run, on whose id notes may hang."""

_OTHER_TRAINING = "other training"
"""Keeps the files that one training left in the folder of another apart from that one's run."""

Key = TypeVar("Key")
Item = TypeVar("Item")
Place = tuple[str, ...] | str | RunKey
"""Where a part looks for its run: in a folder (as its path's parts) or its siblings, under a name, or under a key."""


@dataclass(frozen=True)
class RunChanges:
    updated: tuple[Run, ...] = ()
    removed: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.updated or self.removed)


class Assembler:
    def __init__(self, is_opened: Callable[[Source], bool]) -> None:
        """A source that is not under an opened path may add to a run, but makes none."""
        self._is_opened = is_opened
        self.runs: dict[str, Run] = {}
        self._members: dict[RunKey, set[PartKey]] = defaultdict(set)
        self._own_places: dict[PartKey, set[Place]] = {}
        self._homes: dict[Place, set[PartKey]] = defaultdict(set)
        """The parts that make a run which others may join."""
        self._guests: dict[PartKey, RunKey | None] = {}
        self._folder_hosts: dict[PartKey, RunKey | None] = {}
        """The runs that the guests' folders point to, which other evidence may overrule."""
        self._former_runs: dict[PartKey, RunKey] = {}
        """For the parts that joined a sibling, the run that they make when that is not open."""
        self._guests_near: dict[Place, set[PartKey]] = defaultdict(set)
        self._unplaced: set[PartKey] = set()
        self._changed: set[RunKey] = set()
        self._mergers: dict[RunKey, RunMerger] = {}
        self._merged: dict[RunKey, Run] = {}
        """Under the writer's id, which a copied folder repeats."""
        self._namesakes: dict[str, set[RunKey]] = defaultdict(set)
        self._ids: dict[RunKey, str] = {}
        self._twins = Twins()
        self._trainer_twins = TrainerTwins()
        self._attribution = Attribution()
        self._forks = CommandForks(_id_from_path)

    def take(self, source: Source) -> None:
        """Notes what a source has changed."""
        for key in source.touched:
            self._twins.take(source, key)
            self._trainer_twins.take(source, key)
            self._attribution.take(source, key)
            self._forks.take(source, key)
            if key.belonging is Belonging.OWN:
                self._take_own(source, key)
            else:
                self._unplaced.add((source, key))
        source.touched.clear()

    def collect(self) -> RunChanges:
        for key, old_host in self._attribution.join_logs_again().items():
            self._move_own(key, old_host)
        while self._unplaced:
            self._place_guest(self._unplaced.pop())
        for guest in self._attribution.judge_again():
            self._join_guest(guest)
        changed, self._changed = self._twins.affected(self._changed), set()
        changed = self._trainer_twins.affected(changed, self._members)
        for key in list(changed):
            for writers_id in self._merge(key):
                changed |= self._namesakes.get(writers_id, set())
        changed = self._forks.affected(changed, self._merged)
        before = {self._ids.pop(key) for key in changed if key in self._ids}
        for run_id in before:
            del self.runs[run_id]
        updated = tuple(filter(None, map(self._publish, sorted(changed & self._merged.keys(), key=_order))))
        return RunChanges(updated, tuple(sorted(before - self.runs.keys())))

    def shows(self, source: Source) -> bool:
        """Whether anything that it said is in a run, as of the last `collect`."""
        return any(key.belonging is Belonging.OWN or self._guests.get((source, key)) for key in source.parts)

    def _take_own(self, source: Source, key: RunKey) -> None:
        part_key, part = (source, key), source.parts.get(key)
        host = self._attribution.host_of(key)
        self._changed.add(host)
        before = self._own_places.pop(part_key, set())
        places: set[Place] = set()
        if part:
            folders = [part.metadata.path or key.path, *part.metadata.earlier_paths]
            places = self._own_places[part_key] = {key, *(folder.parts for folder in folders), key.id or key}
            places |= offered_places(folders[0].parts)
            self._members[host].add(part_key)
        else:
            self._members[host].discard(part_key)
        for place in places ^ before:
            _set_membership(self._homes, place, part_key, place in places)
            self._unplaced |= self._guests_near.get(place, set())

    def _move_own(self, key: RunKey, old_host: RunKey) -> None:
        host = self._attribution.host_of(key)
        self._changed |= {old_host, host}
        for part_key in self._homes.get(key, ()):
            self._members[old_host].discard(part_key)
            self._members[host].add(part_key)
            for place in self._own_places[part_key]:
                self._unplaced |= self._guests_near.get(place, set())

    def _place_guest(self, guest: PartKey) -> None:
        source, key = guest
        present = key in source.parts
        places = _places_of(key)
        if present != (guest in self._guests):
            for place, _ in places:
                _set_membership(self._guests_near, place, guest, present)
        host = next(filter(None, (self._host_at(place, near) for place, near in places)), None) if present else None
        self._folder_hosts[guest] = host
        if key.belonging is Belonging.LOOSE:
            self._attribution.note_guest(guest, host)
        self._join_guest(guest)

    def _join_guest(self, guest: PartKey) -> None:
        source, key = guest
        if old_host := self._guests.pop(guest, None):
            self._members[old_host].discard(guest)
            self._changed.add(old_host)
        self._former_runs.pop(guest, None)
        if key not in source.parts:
            self._folder_hosts.pop(guest, None)
            return
        verdict = self._attribution.verdict_on(guest)
        host = verdict.host if verdict else self._folder_hosts[guest]
        if key.belonging is Belonging.LOOSE:
            if host is None:
                host = RunKey(_folder_of_loose_run(key.path, source.top))
                if verdict and host in self._homes:
                    host = RunKey(host.path, _OTHER_TRAINING)
            elif verdict or self._was_apart(key, host):
                self._former_runs[guest] = RunKey(_folder_of_loose_run(key.path, source.top))
        self._guests[guest] = host
        if host:
            self._members[host].add(guest)
            self._changed.add(host)

    def _was_apart(self, loose: RunKey, host: RunKey) -> bool:
        is_beside = not host.id and loose.path.parts[: len(host.path.parts)] != host.path.parts
        logs = self._homes.get(host, ())
        # A run of parts lies higher than its log, which by itself owns nothing up there.
        has_parts = any(source.parts[key].metadata.parts for source, key in logs)
        return is_beside or has_parts or _FORMATS_OF_FIRST_RELEASE.isdisjoint(it.reader_class.format for it, _ in logs)

    def _host_at(self, place: Place, near: bool) -> RunKey | None:
        """A place with several runs does not say whose a file is."""
        if not (homes := self._homes.get(place)):
            return None
        hosts = (self._attribution.host_of(key) for _, key in homes)
        host = next(hosts)
        if any(key != host for key in hosts):
            return None
        return host if near or any(source.parts[key].metadata.run_id for source, key in homes) else None

    def _merge(self, key: RunKey) -> set[str]:
        """Merges a run again, and gives the writer's ids that it took up or gave up."""
        before = self._merged.pop(key).id if key in self._merged else ""
        now = ""
        members = self._trainer_twins.members_of(key, self._twins.members_of(key, self._members), self._members)
        if not self._members[key]:
            del self._members[key]
        if not any(self._is_opened(source) for source, _ in members):
            self._mergers.pop(key, None)
        elif not any(part.metadata.deleted for _, part in members):
            if key not in self._mergers:
                self._mergers[key] = RunMerger(key)
            run = self._mergers[key].merge(members)
            if aliases := self._aliases(key, members):
                run = replace(run, aliases=tuple(sorted(aliases - {run.id or _id_from_path(key)})))
            if doubts := self._doubts(members):
                run = replace(run, problems=(*run.problems, *doubts))
            if key.id == _OTHER_TRAINING:
                run = replace(run, name=f"{run.name} ({key.id})")
            self._merged[key] = run
            now = self._merged[key].id
        moved = ({before} ^ {now}) - {""}
        for writers_id in moved:
            _set_membership(self._namesakes, writers_id, key, writers_id == now)
        return moved

    def _doubts(self, members: Sequence[Member]) -> list[Problem]:
        """One for each cause, at the first file that it concerns."""
        files = defaultdict(list)
        for source, part in members:
            if (verdict := self._attribution.verdict_on((source, part.metadata.run))) and verdict.doubt:
                files[verdict.doubt].append(source.first_path)
        return [
            Problem(min(paths), f"it is on no run's curves{_as_others(len(paths) - 1)}: {doubt}")
            for doubt, paths in sorted(files.items())
        ]

    def _aliases(self, key: RunKey, members: Sequence[Member]) -> set[str]:
        apart = {each for _, part in members for each in part.metadata.parts or ()}
        joined = [*self._twins.other_keys(key), *filter(None, [self._trainer_twins.guest_of(key)])]
        for source, part in members:
            own = part.metadata.run
            if former := self._former_runs.get((source, own)):
                if former not in self._homes or self._attribution.host_of(former) == key:
                    apart.add(former)
            elif self._attribution.host_of(own) != own:
                apart.add(own)
        if (other := other_spelling(key.path)) and not any(part.metadata.run_id for _, part in members):
            apart.add(RunKey(other, key.id))
        if not (apart or joined):
            return set()
        apart.update(each for each in joined if not each.id)
        return {*map(_id_from_path, apart), *filter(None, (part.metadata.run_id for _, part in members))}

    def _publish(self, key: RunKey) -> Run | None:
        """Of copies, the first by path keeps the writer's id, whatever the order in which they were found."""
        if not (run := self._forks.as_child(key, self._merged)):
            return None
        if not run.id or key != min(self._namesakes[run.id], key=_order):
            run = replace(run, id=_id_from_path(key))
        self._ids[key] = run.id
        self.runs[run.id] = run
        return run


def has_id_from_path(run: Run) -> bool:
    """Whether its id changes when its folder moves."""
    return run.id == _id_from_path(RunKey(run.path))


def _as_others(count: int) -> str:
    return f", like {counted(count, 'other file')}" if count else ""


def _id_from_path(key: RunKey) -> str:
    return hashlib.sha256(ascii(_order(key)).encode()).hexdigest()[:16]


def _order(key: RunKey) -> tuple[tuple[str, ...], str]:
    return key.path.parts, key.id or ""


def _places_of(key: RunKey) -> list[tuple[Place, bool]]:
    """Where a part may find its run, the nearest first, and whether each is within reach."""
    if key.belonging is Belonging.ABOUT:
        return [(RunKey(key.path, key.id), True)]
    places: list[tuple[Place, bool]] = []
    parts = key.path.parts
    for distance in range(len(parts)):
        folder, near = parts[: len(parts) - distance], distance <= LOOSE_REACH
        places += [(folder, near), (folder[-1], near)]
        if near and key.belonging is Belonging.LOOSE:
            places += [(sibling, True) for sibling in named_places(folder)]
    if key.belonging is Belonging.LOOSE and (project := unnamed_place(parts)):
        places.append((project, True))
    return places


def _folder_of_loose_run(folder: Path, root: Path) -> Path:
    while folder.name.lower() in MEDIA_FOLDERS and root in folder.parents:
        folder = folder.parent
    return folder


def _set_membership(groups: dict[Key, set[Item]], place: Key, item: Item, member: bool) -> None:
    if member:
        groups[place].add(item)
    else:
        groups[place].discard(item)
        if not groups[place]:
            del groups[place]
