"""Makes one run of a training that was logged twice: to event files, and by a tracker that synced from them."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ...formats.internal import Synced
from ...formats.reader import Belonging, RunKey
from ...formats.tensorboard.run_assignment import is_event_file
from ..source import Source
from .event_matching import PartKey, SyncedLog, synced_logs
from .joining import Member
from .synced_copies import without_copies


class _Tracker(NamedTuple):
    launches: list[Synced]
    config: dict[str, Any]
    source: Source


class Twins:
    def __init__(self) -> None:
        self._events: set[PartKey] = set()
        self._trackers: dict[RunKey, _Tracker] = {}
        self._outdated = False
        self._logs: dict[RunKey, list[SyncedLog]] = {}
        """By the run that gets their points."""
        self._synced: dict[RunKey, list[SyncedLog]] = {}
        """By the tracker that copied them."""
        self._matched: set[PartKey] = set()
        self._hosts: dict[RunKey, RunKey] = {}
        """The run that has taken over all else that a key has."""
        self._guests: dict[RunKey, list[RunKey]] = {}
        self._followers: dict[RunKey, set[RunKey]] = {}
        """The runs that change when a key's parts do."""

    def take(self, source: Source, key: RunKey) -> None:
        part_key, part = (source, key), source.parts.get(key)
        if key.belonging is Belonging.OWN and is_event_file(source.first_path.name):
            self._outdated |= (part_key in self._events) != bool(part)
            (self._events.add if part else self._events.discard)(part_key)
        elif key.belonging is Belonging.ABOUT:
            own = RunKey(key.path, key.id)
            before = self._trackers.get(own)
            if part and part.metadata.synced:
                self._trackers[own] = _Tracker(part.metadata.synced, part.metadata.hparams, source)
            elif before and before.source is source:
                del self._trackers[own]
            self._outdated |= before != self._trackers.get(own)

    def affected(self, changed: set[RunKey]) -> set[RunKey]:
        """The keys to merge again, given those whose own parts changed."""
        if self._outdated and (self._trackers or self._followers):
            before = self._layout()
            self._match()
            after = self._layout()
            changed = changed | {key for key in {*before, *after} if before.get(key) != after.get(key)}
        self._outdated = False
        return changed.union(*(self._followers.get(key, ()) for key in changed))

    def other_keys(self, key: RunKey) -> set[RunKey]:
        """Those that parts of this run have as runs of their own, when other folders are open."""
        keys = set(self._guests.get(key, ()))
        for log in self._logs.get(key, ()) if keys and key in self._synced else ():
            if log.original:  # the link to it is not followed now, and lies under some tail of its path
                parts = log.home.path.parts[1:]
                keys |= {RunKey(log.launch.folder.joinpath(*parts[len(parts) - depth :])) for depth in range(3)}
            else:
                keys.add(RunKey(Path(os.path.normpath(log.launch.workdir / log.launch.log_dirs[0]))))
        return keys

    def members_of(self, key: RunKey, members: Mapping[RunKey, set[PartKey]]) -> list[Member]:
        if key in self._hosts:
            return []
        keys = [key, *self._guests.get(key, ())]
        part_keys = [part_key for each in keys for part_key in members.get(each, ()) if part_key not in self._matched]
        found = [_member(part_key) for part_key in [*part_keys, *(log.fullest for log in self._logs.get(key, ()))]]
        trackers = [each for each in keys if each in self._synced]
        if not trackers:
            return found
        logs = [log for tracker in trackers for log in self._synced[tracker]]
        launches = [launch for tracker in trackers for launch in self._trackers[tracker].launches]
        originals = [log.home.path for log in self._logs.get(key, ()) if log.original]
        events = [_member(log.fullest) for log in logs]
        return without_copies(found, trackers, launches, events, originals[-1] if originals else None)

    def _layout(self) -> dict[RunKey, object]:
        def of(logs: Iterable[SyncedLog]) -> list[object]:
            return [(log.versions, log.host) for log in logs]

        return {
            key: (followers, self._hosts.get(key), self._guests.get(key), of(self._synced.get(key, ())))
            for key, followers in self._followers.items()
        }

    def _match(self) -> None:
        launches = [(key, launch) for key, tracker in self._trackers.items() for launch in tracker.launches]
        launches.sort(key=lambda pair: (pair[1].started, pair[1].folder))
        logs = synced_logs(launches, sorted(self._events, key=lambda part_key: part_key[0].first_path.parts))
        self._matched = {part_key for log in logs for part_key in log.versions}
        self._hosts = self._relaunches(logs)
        first_homes: dict[Path, RunKey] = {}
        for log in logs:
            # A launch that wrote several runs, such as a loop over seeds, is the first of them.
            is_first = first_homes.setdefault(log.launch.folder, log.home) == log.home
            log.host = self._hosts.get(log.tracker, log.tracker) if is_first else log.home

        self._logs, self._synced, self._followers = defaultdict(list), defaultdict(list), defaultdict(set)
        takers: dict[RunKey, set[RunKey]] = defaultdict(set)
        for log in logs:
            self._synced[log.tracker].append(log)
            for _, key in log.versions:
                takers[key].add(log.host)
        self._hosts |= {key: host for key, (host, *others) in takers.items() if not others and host != key}
        self._hosts = {key: self._hosts.get(host, host) for key, host in self._hosts.items()}
        for log in logs:
            log.host = self._hosts.get(log.host, log.host)
            self._logs[log.host].append(log)
            runs = {log.host, self._hosts.get(log.tracker, log.tracker)}
            for key in [log.tracker, *(key for _, key in log.versions)]:
                self._followers[key] |= runs
        self._guests = {}
        for key, host in self._hosts.items():
            self._guests.setdefault(host, []).append(key)

    def _relaunches(self, logs: Iterable[SyncedLog]) -> dict[RunKey, RunKey]:
        """A job that went on in the same folder under a new id has the same config. Other seeds in it have not."""
        configs = {key: tracker.config for key, tracker in self._trackers.items()}
        sharers: dict[RunKey, list[RunKey]] = defaultdict(list)
        hosts: dict[RunKey, RunKey] = {}
        for log in logs:
            first = next((it for it in sharers[log.home] if configs[it] == configs[log.tracker]), log.tracker)
            sharers[log.home].append(log.tracker)
            if (first := hosts.get(first, first)) != log.tracker and log.tracker not in hosts.values():
                hosts[log.tracker] = first
        return hosts


def _member(part_key: PartKey) -> Member:
    return part_key[0], part_key[0].parts[part_key[1]]
