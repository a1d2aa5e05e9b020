"""Writes Rollscope's own run folder, for the run loop and for the user's own training code alike."""

import os
import platform
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, nullcontext, suppress
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

from numpy.typing import NDArray

from ..base.errors import InputError
from ..base.files import remove_drafts
from ..base.followed_folder import FolderLostError
from ..formats.episode_log.records import EpisodeTrace
from ..formats.episode_log.writing import EpisodeLogWriter
from ..formats.rollscope import layout
from ..formats.rollscope.documents import plain, write_document
from ..formats.rollscope.provenance_file import write_provenance
from ..formats.rollscope.recipe import Recipe
from ..formats.rollscope.run_file import RunRecord, read_run_file
from ..formats.rollscope.signals_file import write_signals
from ..formats.rollscope.video_index import VideoEntry
from ..runs import Parent, Status, StepUnit
from ..runs.provenance import Provenance
from ..runs.signals import EpisodeSignals
from ..runs.stacks import COUNTER_PREFIX
from .counters import with_reductions
from .event_writer import EventWriter
from .provenance import take_provenance
from .run_lock import RunLock
from .run_logs import JsonLinesLog
from .superseding import log_sizes, set_aside

CHECK_EVERY_S = 0.5

RESERVE_FILE = ".reserve"
RESERVE_BYTES = 32 << 10
"""Given back just before the last status is written, so that a full disk can still be reported."""

LateSignals = EpisodeSignals | Callable[[], EpisodeSignals]
"""A function is called once the frames are used up, so that an episode can be encoded as it plays."""

LogPlace = tuple[int, int]
"""The number of one of the run's episode logs, and the offset of a record in it."""

_LIBRARIES = ("rollscope", "numpy", "gymnasium", "torch")


class RunWriter:
    """Holds the folder's lock until `close`. Nothing reaches readers before `flush`. For one thread at a time.

    It follows a folder that is renamed.
    """

    def __init__(self, lock: RunLock, record: RunRecord, provenance: Provenance | None, resumes: bool) -> None:
        self.place = lock.folder
        self.record = record
        self._lock = lock
        self._next_check = 0.0
        self._episode_log: tuple[int, EpisodeLogWriter] | None = None
        folder = self.place.for_writing
        with ExitStack() as opened:
            opened.callback(lock.release)
            remove_drafts(folder)
            self.update(status=Status.RUNNING, error=None)
            (folder / RESERVE_FILE).write_bytes(os.urandom(RESERVE_BYTES))
            write_provenance(folder, provenance or take_provenance(), resumes)
            self._logs = ExitStack()
            opened.callback(self._logs.close)
            self.events = self._logs.enter_context(EventWriter(folder))
            self._rows = self._logs.enter_context(JsonLinesLog(self.place, layout.EPISODE_ROWS))
            self._had_episodes = self._rows.count > 0
            self._videos = self._logs.enter_context(JsonLinesLog(self.place, layout.VIDEO_INDEX))
            self._opened = opened.pop_all()

    @classmethod
    def create(
        cls,
        folder: Path,
        step_unit: StepUnit | None = None,
        *,
        hparams: Mapping[str, object] | None = None,
        recipe: Recipe | None = None,
        parent: Parent | None = None,
        provenance: Provenance | None = None,
    ) -> Self:
        check_new_folder(folder)
        record = RunRecord(
            id=uuid4().hex[:16],
            status=Status.RUNNING,
            created_at=time.time(),
            step_unit=step_unit,
            parent=parent,
            hparams=plain(hparams or {}),
            recipe=recipe,
            versions=library_versions(),
        )
        folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as failure:
            lock = failure.enter_context(RunLock(folder))
            check_new_folder(folder)  # another writer may have come and gone meanwhile
            failure.pop_all()
        return cls(lock, record, provenance, resumes=False)

    @classmethod
    def reopen(cls, folder: Path) -> Self:
        """Adds to all that the run holds."""
        record = read_run_file(folder)
        return cls(RunLock(folder), record, None, resumes=True)

    @classmethod
    def rewind(
        cls, lock: RunLock, sizes: Mapping[str, int], first_superseded_step: int, provenance: Provenance | None = None
    ) -> Self:
        """Goes on from where `log_sizes` gave these. What was logged since is kept, as superseded."""
        set_aside(lock.folder.for_writing, sizes)
        writer = cls(lock, read_run_file(lock.folder.find()), provenance, resumes=True)
        writer.events.add_restart(first_superseded_step)
        return writer

    @property
    def folder(self) -> Path:
        """Where it is by now."""
        return self.place.find()

    def check(self) -> None:
        """Raises a `FolderLostError` if what is logged no longer reaches the run. Restores a deleted event file."""
        self._lock.check()
        if not (self.place.for_writing / self.events.path.name).exists():
            if not (self.place.for_writing / layout.RUN_FILE).exists():  # the whole run is being deleted
                raise FolderLostError(self.folder, "had its curves deleted")
            self.events.restore(self.place.for_writing)
        self._next_check = time.monotonic() + CHECK_EVERY_S

    def update(self, **changes: Any) -> None:
        """Changes fields of `run.json`."""
        self._lock.check()
        self.record = replace(self.record, **changes)
        write_document(self.place.for_writing / layout.RUN_FILE, self.record)

    def log_hparams(self, hparams: Mapping[str, object]) -> None:
        self.update(hparams=_merged(self.record.hparams, plain(hparams)))

    def log_scalar(self, tag: str, value: float, step: int) -> None:
        self.events.add_scalar(tag, value, step)

    def log_episode(
        self,
        step: int,
        episode_return: float,
        length: int,
        terminated: bool | None,
        counters: Mapping[str, float],
        kept: LogPlace | None = None,
    ) -> None:
        if reductions := with_reductions(self.record.counter_reductions, counters, has_episodes=self._had_episodes):
            self.update(counter_reductions=reductions)
        row = {"step": step, "wall_time": time.time(), "return": episode_return, "length": length}
        place = {"kept": kept} if kept else {}
        self._rows.add({"episode": self._rows.count, **row, "terminated": terminated, "counters": counters, **place})
        if kept:  # so that a kill loses no finished episode
            self._rows.flush()
        for tag, value in episode_points(episode_return, length, counters):
            self.log_scalar(tag, value, step)

    def keep_episode(self, trace: EpisodeTrace, step: int, env_index: int, env: Mapping[str, object]) -> LogPlace:
        """Each launch has a log of its own, which a resume leaves whole: superseded rows still point into it."""
        if not self._episode_log:
            self.check()
            folder = self.place.for_writing
            taken = (int(log.stem) for log in folder.glob(f"{layout.EPISODE_LOG_FOLDER}/*") if log.stem.isdecimal())
            number = max(taken, default=-1) + 1
            log = EpisodeLogWriter(folder / layout.episode_log_name(number), {"env": env, "by_trainer": True})
            self._episode_log = number, self._logs.enter_context(closing(log))
        number, log = self._episode_log
        return number, log.add(trace, step, env_index)

    def log_video(
        self, tag: str, frames: Iterable[NDArray[Any]], step: int, fps: float, signals: LateSignals | None = None
    ) -> Path:
        from ..formats.video.writing import write_video

        self.check()
        label = re.sub(r"[^A-Za-z0-9]+", "_", tag)[:60]
        file = self.place.for_writing / layout.VIDEO_FOLDER / f"{self._videos.count:06d}-{label}-step-{step}.mp4"
        shapes: list[tuple[int, ...]] = []

        def measured() -> Iterator[NDArray[Any]]:
            for frame in frames:
                shapes.append(frame.shape)
                yield frame

        write_video(file, measured(), fps, portable=False)
        height, width = shapes[0][:2]
        entry = VideoEntry(
            file=file.name,
            tag=tag,
            step=step,
            step_unit=self.record.step_unit,
            frames=len(shapes),
            height=height,
            width=width,
            fps=fps,
        )
        if signals:
            signals = signals() if callable(signals) else signals
            write_signals(file.with_suffix(".npz"), signals)
            entry = replace(entry, signals_file=f"{file.stem}.npz", episode_return=signals.returns[-1])
        self._videos.add(entry)
        self._videos.flush()
        return file

    def flush(self) -> None:
        self.events.flush()
        self._rows.flush()
        if time.monotonic() >= self._next_check:
            self.check()

    def log_sizes(self) -> dict[str, int]:
        """Where the logs stand, for `rewind`."""
        self.check()
        self.flush()
        return log_sizes(self.place.for_writing)

    def close(self, status: Status = Status.FINISHED, error: str | None = None) -> None:
        """A run that has lost its folder or its curves fails instead, with a `FolderLostError`."""
        if status is not Status.FAILED:
            try:
                self.check()
            except FolderLostError as loss:
                self.close(Status.FAILED, str(loss))
                raise
        with self._opened:
            if status is Status.FAILED:
                with suppress(OSError):  # a full disk, which `error` tells of already
                    self._logs.close()
            self._logs.close()
            with suppress(FolderLostError) if status is Status.FAILED else nullcontext():
                (self.place.for_writing / RESERVE_FILE).unlink(missing_ok=True)
                self.update(status=status, error=error)


def check_new_folder(folder: Path) -> None:
    """Hidden files do not count: a trainer that was killed as it began leaves only such."""
    if (folder / layout.RUN_FILE).exists():
        raise InputError(f"{folder} already holds a run: choose another folder, or resume that run")
    if folder.exists() and not (folder.is_dir() and all(path.name.startswith(".") for path in folder.iterdir())):
        raise InputError(f"{folder} already exists and is not an empty folder: choose another")


def episode_points(episode_return: float, length: int, counters: Mapping[str, float]) -> Iterator[tuple[str, float]]:
    yield "episode/return", episode_return
    yield "episode/length", length
    for name, value in counters.items():
        yield COUNTER_PREFIX + name, value


def library_versions() -> dict[str, str]:
    in_use = {name: metadata.version(name) for name in _LIBRARIES if name in sys.modules}
    return {"python": platform.python_version(), **in_use}


def _merged(old: object, new: object) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return new
