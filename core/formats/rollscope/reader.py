"""Rollscope's own run folders. Their curves are an event file, which TensorBoard's reader takes."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from ...base.errors import InputError
from ...remote.placeholders import size_of
from ...runs import Checkpoint, Problem, ProvenanceFile, StepUnit, Video
from ...runs.fork_names import shown_name
from ...runs.hparams import flatten
from ..fileio.tail import Tail
from ..internal import Ignorer, InternalReader, InternalUpdate, InternalWholeReader, stamp_in
from ..reader import Change, Clear, File, Folder, RunKey, Stamp
from . import layout
from .checkpoint_file import read_checkpoint_file
from .documents import FORMAT
from .provenance_file import is_provenance_file
from .recipe import SB3_FORK
from .run_file import LIVE, RunRecord, current_record
from .video_index import VideoEntry, parse_video_entries

_SIGNATURE = re.compile(rf'"format"\s*:\s*"{FORMAT}"'.encode())
_SIGNATURE_WITHIN = 256


class _OwnReader(InternalReader):
    format = FORMAT
    priority = 50
    generality = -20

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        return RunKey(next(folder.path for folder in file.folder.ancestry() if layout.RUN_FILE in folder.files))


class RunFileReader(_OwnReader):
    cacheable = False

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        self._shown: tuple[RunRecord, list[ProvenanceFile]] | None = None

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return (name == layout.RUN_FILE or is_provenance_file(name)) and _is_run(folder)

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return folder.path

    def read(self, files: Sequence[File]) -> Iterator[Change]:
        key = self.run_of(files[0])
        record = current_record(key.path)
        # A writer that is killed changes no file.
        self.watching = record.status in LIVE
        provenance = [ProvenanceFile(FORMAT, file.path) for file in files if file.path.name != layout.RUN_FILE]
        if (record, provenance) != self._shown:
            self._shown, recipe = (record, provenance), record.recipe
            is_fork = recipe and (recipe.restore or record.parent)
            yield Clear()
            yield InternalUpdate(
                key,
                run_id=record.id,
                name=shown_name(recipe.fork_name(record.parent), key.path) if recipe and is_fork else None,
                status=record.status,
                error=record.error,
                parent=record.parent,
                step_unit=record.step_unit,
                hparams=flatten(record.hparams),
                counter_reductions=record.counter_reductions,
                provenance_files=provenance,
                problems=[Problem(key.path / layout.RUN_FILE, note) for note in record.notes],
            )


class RepeatsReader(_OwnReader, Ignorer):
    """Keeps other readers off the episode rows, their logs and the mirrors, which would show the run's curves twice."""

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        if name == layout.EPISODE_ROWS and _is_run(folder):
            return True
        branch = _branch(folder)
        if branch and branch.name == layout.SUPERSEDED_FOLDER:
            return not _holds_superseded_videos(folder)
        return branch is not None and branch.name in (layout.MIRROR_FOLDER, layout.EPISODE_LOG_FOLDER)


class EpisodeVideoReader(_OwnReader):
    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        self._tail: Tail | None = None
        self._entries: list[VideoEntry] = []
        self._shown: list[Video] = []

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        is_video_folder = folder.path.name == layout.VIDEO_FOLDER
        return is_video_folder and (_branch(folder) == folder.path or _holds_superseded_videos(folder))

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return folder.path

    def read(self, files: Sequence[File]) -> Iterator[Change]:
        key = self.run_of(files[0])
        by_name = {file.path.name: file for file in files}
        if index := by_name.get(Path(layout.VIDEO_INDEX).name):
            self._tail = self._tail or Tail(index.path)
            if self._tail.rewound(index.stamp):
                self._entries = []
            for lines in self._tail.lines(index.stamp):
                self._entries += parse_video_entries(lines, index.path)
        superseded = _holds_superseded_videos(files[0].folder)
        videos = [_video(entry, by_name, superseded) for entry in self._entries if entry.file in by_name]
        if videos != self._shown:
            self._shown = videos
            yield Clear()
            yield InternalUpdate(key, videos=videos)


class OwnCheckpointReader(_OwnReader, InternalWholeReader):
    written_once = True

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        branch = _branch(folder)
        return branch is not None and layout.checkpoint_number(branch.name) is not None

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return _branch(folder)

    def read_whole(self, files: Sequence[File]) -> Iterator[InternalUpdate]:
        folder = _branch(files[0].folder)
        if folder is None:
            return
        try:
            record = read_checkpoint_file(folder)
        except InputError:
            if folder.exists():
                raise
            return  # it has just been pruned
        size = sum(size_of(file.path, file.stamp.size) for file in files)
        trainable = str(record.recipe.trainable)
        checkpoint = Checkpoint(
            folder, record.step, record.step_unit, record.parameters, size, record.saved_at, trainable
        )
        if trainable == SB3_FORK:
            checkpoint = replace(checkpoint, file=folder / layout.sb3_model_name(record.step), library="sb3")
        yield InternalUpdate(self.run_of(files[0]), checkpoints=[checkpoint])


def _video(entry: VideoEntry, files: Mapping[str, File], superseded: bool) -> Video:
    file, signals = files[entry.file], files.get(entry.signals_file or "")
    return Video(
        file.path,
        entry.tag,
        entry.step,
        StepUnit(entry.step_unit) if entry.step_unit else None,
        entry.frames,
        entry.height,
        entry.width,
        entry.fps,
        signals_file=signals.path if signals else None,
        episode_return=entry.episode_return,
        modified_ns=file.stamp.modified_ns,
        superseded=superseded,
    )


def _holds_superseded_videos(folder: Folder) -> bool:
    above = folder.path.parent.parent
    return (folder.path.name, above.name) == (layout.VIDEO_FOLDER, layout.SUPERSEDED_FOLDER) and _branch(
        folder
    ) == above


def _branch(folder: Folder) -> Path | None:
    """The subfolder of one of our runs that is, or holds, this folder."""
    while folder.parent and not _is_run(folder):
        if _is_run(folder.parent):
            return folder.path
        folder = folder.parent
    return None


def _is_run(folder: Folder) -> bool:
    if layout.RUN_FILE not in folder.files:
        return False
    if any(
        each.path.name == layout.MIRROR_FOLDER and each.parent and _is_run(each.parent) for each in folder.ancestry()
    ):
        return False
    return _is_ours(folder.path, stamp_in(folder, layout.RUN_FILE))


@lru_cache(maxsize=4096)
def _is_ours(folder: Path, _stamp: Stamp) -> bool:
    """Other tools write a run.json too."""
    with (folder / layout.RUN_FILE).open("rb") as file:
        return _SIGNATURE.search(file.read(_SIGNATURE_WITHIN)) is not None
