"""The rollouts in Rollscope's own folder, which show under the runs that they came from."""

import os
import shutil
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

from ..base.errors import InputError, cause_of
from ..base.files import remove_whole, written_whole
from ..base.home import data_folder
from ..formats.rollscope.rollout_file import ROLLOUT_FILE, RolloutRecord, read_rollout_file
from ..runs import Problem, Run, Video
from .placing.placer import in_order


def new_store_folder() -> Path:
    return data_folder("rollouts") / f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid4().hex[:8]}"


def store_copy(rollout_folder: Path) -> None:
    with written_whole(new_store_folder()) as draft:
        shutil.copytree(rollout_folder, draft)


class RolloutStore:
    """For one thread. A rollout never changes once its folder has its `rollout.json`."""

    def __init__(self) -> None:
        self.folder = data_folder("rollouts")
        self._records: dict[str, RolloutRecord | Problem] = {}
        self._by_owner: dict[str, list[tuple[Path, RolloutRecord]]] = {}
        """By a run's id or a checkpoint's path."""
        self._changed_owners: set[str] = set()
        self._problems: tuple[Problem, ...] = ()

    @property
    def problems(self) -> tuple[Problem, ...]:
        return self._problems + tuple(record for record in self._records.values() if isinstance(record, Problem))

    def poll(self) -> None:
        names: list[str] = []
        self._problems = ()
        try:
            names = sorted(name for name in os.listdir(self.folder) if not name.startswith("."))  # noqa: PTH208
        except FileNotFoundError:  # before the first rollout
            if link := next((path for path in (self.folder, *self.folder.parents) if _is_missing(path)), None):
                self._problems = (Problem(link, "it links to a folder that is not there; no rollouts are shown"),)
        except OSError as error:
            self._problems = (Problem(self.folder, f"{cause_of(error, self.folder)}; no rollouts are shown"),)
        records = {name: record for name in names if (record := self._read(name))}
        if records == self._records:
            return
        before, self._records, self._by_owner = self._by_owner, records, defaultdict(list)
        for name, record in records.items():
            if isinstance(record, RolloutRecord):
                self._by_owner[record.run_id or record.checkpoint].append((self.folder / name, record))
        self._changed_owners |= {
            key for key in {*before, *self._by_owner} if before.get(key) != self._by_owner.get(key)
        }

    def take_changed(self, runs: Mapping[str, Run]) -> list[Run]:
        """Those of the runs whose rollouts have come or gone since the last call."""
        owners, self._changed_owners = self._changed_owners, set()
        return [run for run in runs.values() if not owners.isdisjoint(_owners(run))] if owners else []

    def with_rollouts(self, run: Run) -> Run:
        """At an equal step, they follow the run's own episodes."""
        owned = [pair for owner in _owners(run) for pair in self._by_owner.get(owner, ())] if self._by_owner else []
        if not owned:
            return run
        videos = [*run.videos, *(video for folder, record in owned for video in _placed(folder, record, run))]
        return replace(run, videos=in_order(videos))

    def _read(self, name: str) -> RolloutRecord | Problem | None:
        if isinstance(known := self._records.get(name), RolloutRecord):
            return known
        file = self.folder / name / ROLLOUT_FILE
        try:
            file.stat()
            return read_rollout_file(file.parent)
        except (FileNotFoundError, NotADirectoryError):  # still being played, or no rollout
            return None
        except (InputError, OSError) as error:
            return Problem(file, cause_of(error, file))


def _placed(folder: Path, record: RolloutRecord, run: Run) -> list[Video]:
    """Its episodes lie where their checkpoint does, unless that file has been overwritten since."""
    videos, played = record.videos(folder), (record.checkpoint, record.step)
    checkpoint = next((each for each in run.checkpoints if (str(each.file), each.step) == played), None)
    with suppress(OSError):
        if checkpoint and (record.step is not None or checkpoint.saved_at <= folder.stat().st_mtime):
            return [replace(video, placement=checkpoint.placement) for video in videos]
    return videos


def _is_missing(path: Path) -> bool:
    return path.is_symlink() and not path.exists()


def is_in_store(video: Video, store_folder: Path) -> bool:
    return video.file.parent.parent == store_folder


def delete_rollout(video: Video) -> None:
    """With the episodes that were played along with it."""
    if not is_in_store(video, data_folder("rollouts")):
        raise InputError(f"{video.file} is not one of Rollscope's own rollouts")
    remove_whole(video.file.parent)


def _owners(run: Run) -> list[str]:
    return [run.id, *run.aliases, *(str(checkpoint.file) for checkpoint in run.checkpoints)]
