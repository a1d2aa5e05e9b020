"""The rest of a run that is only in part under an opened folder: its videos, or what W&B synced from its events."""

import os
import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from itertools import islice
from pathlib import Path, PureWindowsPath

from ..base.errors import UnreadableError
from ..formats.checkpoints.files import seems_sb3_model
from ..formats.internal import Synced
from ..formats.liveness import GIVEN_UP_AFTER_S
from ..formats.reader import Stamp
from ..formats.sb3.folders import EVALUATIONS_FILE, MONITOR_ENDING
from ..formats.tensorboard.run_assignment import is_event_file
from ..formats.wandb.folders import HOME, RUN_FOLDER, peek_at_syncing
from .assembly.event_matching import began_s
from .assembly.siblings import (
    EVALUATION_ENDING,
    MEDIA_FOLDERS,
    is_numbered_log,
    is_shared_folder,
    project_of,
    run_names,
)
from .source import Source

REACH = 4
"""How many folders above an opened one `wandb/` is looked for."""
SAME_DAY_S = 24 * 3600
"""A launch's folder is named after its local time, in a zone that is not known."""
SEARCH_EVERY_S = 10.0
MOST_NEIGHBOURS = 200
"""A folder with more entries, or more folders under it, is taken for an archive of many projects."""


class CompanionSearch:
    def __init__(self) -> None:
        self.due = False
        self._searched_at = -SEARCH_EVERY_S
        self._peeked: dict[Path, tuple[Stamp, list[Synced]]] = {}

    def poll(self, everything: bool) -> None:
        self.due |= everything or time.monotonic() > self._searched_at + SEARCH_EVERY_S

    def search(self, sources: Iterable[Source], roots: Collection[Path]) -> Iterator[tuple[Path, Path] | None]:
        """Each folder to read too, with the opened one that it goes with. None is a chance to pause."""
        self.due, self._searched_at = False, time.monotonic()
        events: dict[Path, list[Path]] = defaultdict(list)
        launches: list[tuple[Path, Synced]] = []
        for source in sources:
            if source.root in roots and is_event_file(source.first_path.name):
                events[source.root].append(source.first_path)
            elif source.root in roots:
                launches += [(source.root, launch) for part in source.parts.values() for launch in part.metadata.synced]
        found = {file.name for files in events.values() for file in files}
        for root, launch in launches:
            if missing := set(launch.names) - found:
                yield from ((folder, root) for folder in _event_folders(launch, missing))
        named = {name for _, launch in launches for name in launch.names}
        for root, files in events.items():
            folders = {file.parent for file in files}
            for sibling in _sibling_folders(root, folders):
                yield from ((sibling, root), None)
            for place in _rest_of_sb3_project(root, folders):
                yield from ((place, root), None)
            if unclaimed := [file for file in files if file.name not in named]:
                for above in root.parents[:REACH]:
                    for folder in self._launch_folders(above / HOME, unclaimed):
                        yield (folder, root) if folder else None

    def _launch_folders(self, home: Path, events: list[Path]) -> Iterator[Path | None]:
        """All of each run that synced from one of these files."""
        try:
            launches = list(filter(None, map(RUN_FOLDER.fullmatch, sorted(os.listdir(home)))))  # noqa: PTH208
        except OSError:
            return
        times = sorted(began_s(file) for file in events)
        names, folders = {file.name for file in events}, {file.parent for file in events}
        ids = set()
        for launch in launches:
            with suppress(OSError, ValueError, UnreadableError):  # nobody asked for it, so its troubles are not told
                began = datetime.strptime(launch["began"], "%Y%m%d_%H%M%S").replace(tzinfo=UTC).timestamp()
                if bisect_left(times, began - SAME_DAY_S) == bisect_left(times, began + SAME_DAY_S):
                    continue
                for synced in self._peek(home / launch[0] / f"run-{launch['id']}.wandb"):
                    log_dirs = (Path(os.path.normpath(synced.workdir / log_dir)) for log_dir in synced.log_dirs)
                    if names.intersection(synced.names) or (not synced.names and folders.intersection(log_dirs)):
                        ids.add(launch["id"])
            yield None
        yield from (home / launch[0] for launch in launches if launch["id"] in ids)

    def _peek(self, log: Path) -> list[Synced]:
        known = self._peeked.get(log)
        if known is None or known[0].age_s < GIVEN_UP_AFTER_S:
            stamp = Stamp.of(log.stat())
            if known is None or known[0] != stamp:
                known = self._peeked[log] = stamp, peek_at_syncing(log, stamp)
        return known[1]


def _sibling_folders(root: Path, runs: Collection[Path]) -> Iterator[Path]:
    """Each folder is listed once, however many runs ask."""

    @cache
    def names_in(folder: tuple[str, ...]) -> frozenset[str]:
        try:
            return frozenset(os.listdir(Path(*folder)))  # noqa: PTH208
        except OSError:
            return frozenset()

    for run in runs:
        named = [
            Path(*project, media, *name[:-1], last)
            for project, name in run_names(run.parts)
            if len(project) < len(root.parts)  # any other lies under the opened folder
            for media in names_in(project) & MEDIA_FOLDERS
            for last in (name[-1], name[-1] + EVALUATION_ENDING)
            if last in names_in((*project, media, *name[:-1]))
        ]
        if not named and len(runs) == 1 and project_of(run.parts) == root.parts[:-1]:
            named = [root.parent / "videos"]
        yield from filter(os.path.isdir, named)


def _rest_of_sb3_project(root: Path, logs: Collection[Path]) -> Iterator[Path]:
    """The models and folders beside an opened `tensorboard_log`, or beside the one around an opened `PPO_1`."""
    tensorboard_log = root.parent if root in logs else root
    if not all(log.parent == tensorboard_log and is_numbered_log(log.name) for log in logs):
        return
    with suppress(OSError):  # nobody asked for them, so their troubles are not told
        # The other trainings show which files are not those of the opened one.
        others = [log for log in tensorboard_log.iterdir() if is_numbered_log(log.name)] if root in logs else []
        beside = list(islice(tensorboard_log.parent.iterdir(), MOST_NEIGHBOURS + 1))
        if max(len(others), len(beside)) > MOST_NEIGHBOURS:
            return
        yield from (log for log in others if log != root and log.is_dir())
        for path in sorted({*beside, *(tensorboard_log.iterdir() if root in logs else ())} - {tensorboard_log}):
            if path.name[0] != "." and _may_be_of_sb3(path):
                yield path


def _may_be_of_sb3(path: Path) -> bool:
    try:
        if path.is_dir():
            folders = islice(os.walk(path), MOST_NEIGHBOURS + 1)
            return is_shared_folder(path.name) and sum(1 for _ in folders) <= MOST_NEIGHBOURS
        is_log = path.name.endswith((MONITOR_ENDING, EVALUATIONS_FILE))
        return path.is_file() and (is_log or seems_sb3_model(path))
    except (OSError, UnreadableError):
        return False


def _event_folders(launch: Synced, names: Collection[str]) -> Iterator[Path]:
    """Where the script wrote them, or where that place lies now that the project has moved."""
    for log_dir in launch.log_dirs:
        parts = PureWindowsPath(log_dir).parts
        tails = [launch.workdir.joinpath(*parts[start:]) for start in range(1, len(parts))]
        for folder in [launch.workdir / log_dir, *(tails if PureWindowsPath(log_dir).root else ())]:
            if any(os.path.isfile(folder / name) for name in names):  # noqa: PTH113 - it never raises
                yield Path(os.path.normpath(folder))
                break
