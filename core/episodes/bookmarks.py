"""The user's notes on frames. They are kept in Rollscope's own folder, a file for each episode."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from ..base.errors import InputError
from ..base.home import data_folder
from ..formats.datasets.opening import errors_naming_episode, open_store
from ..formats.rollscope.documents import read_document, write_document
from ..runs import StepUnit
from .kinds import Playable, StoredEpisode

Notes = dict[int, str]
"""By frame. A bookmark may have an empty note."""


@dataclass(frozen=True)
class _Bookmark:
    frame: int
    note: str


@dataclass(frozen=True)
class _BookmarkFile:
    run_id: str
    episode: str
    bookmarks: list[_Bookmark]


def read_bookmarks(run_id: str, episode: Playable, aliases: Sequence[str] = ()) -> Notes:
    files = _files_of([*aliases, run_id], episode)
    return _notes_in(files) if files else _notes_on_its_videos(aliases, episode)


def set_bookmark(run_id: str, episode: Playable, frame: int, note: str | None, aliases: Sequence[str] = ()) -> Notes:
    """None removes it. Gives all that the episode now has, which another window may have added to."""
    own = _file_of(run_id, episode)
    own.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(own.with_name(".lock"), timeout=5):
        files = _files_of([*aliases, run_id], episode)
        inherited = _notes_on_its_videos(aliases, episode)
        changed = {**(_notes_in(files) if files else inherited), frame: note}
        notes = {frame: note for frame, note in sorted(changed.items()) if note is not None}
        bookmarks = [_Bookmark(frame, note) for frame, note in notes.items()]
        for file, owner in (files | {own: run_id}).items():
            if notes or inherited:  # an empty file keeps the inherited ones from coming back
                write_document(file, _BookmarkFile(owner, str(episode.file), bookmarks))
            else:
                file.unlink(missing_ok=True)
    return notes


def _notes_in(files: Iterable[Path]) -> Notes:
    return {mark.frame: mark.note for file in files for mark in read_document(file, _BookmarkFile).bookmarks}


def _files_of(run_ids: Sequence[str], episode: Playable) -> dict[Path, str]:
    """Those that hold bookmarks of this episode, each with the run id that it is kept under."""
    files = {file: run_id for run_id in run_ids if (file := _file_of(run_id, episode)).exists()}
    if isinstance(episode, StoredEpisode):
        return files
    was_unnumbered = episode.file.stem.isdecimal() or episode.file.name.startswith("openaigym.video.")
    if files or not (episode.step_unit is StepUnit.INDEX or was_unnumbered):
        return files
    # The number of a W&B row depends on which of the run's launches are open, and release 0.1 read none from some
    # names. The file is the same either way.
    return {file: stored.run_id for file, stored in _stored_for(run_ids) if Path(stored.episode) == episode.file}


def _notes_on_its_videos(former_run_ids: Sequence[str], episode: Playable) -> Notes:
    """Up to release 0.2, a dataset's video files were runs of their own, with bookmarks on the file's frames."""
    if isinstance(episode, StoredEpisode) or not (former_run_ids and episode.dataset_format) or episode.step is None:
        return {}
    notes: Notes = {}
    for _, stored in _stored_for(former_run_ids):
        with (
            open_store(episode.dataset_format, episode.file) as store,
            errors_naming_episode(episode.file, episode.step),
        ):
            frames = store.frames_in_video(episode.step, Path(stored.episode))
        for mark in stored.bookmarks:
            if mark.frame in frames:
                step = frames.index(mark.frame)
                notes[step] = "; ".join(filter(None, [notes.get(step), mark.note]))
    return notes


def _stored_for(run_ids: Sequence[str]) -> Iterator[tuple[Path, _BookmarkFile]]:
    for file in sorted(data_folder("bookmarks").glob("*.json")):
        with suppress(InputError, OSError):
            if (stored := read_document(file, _BookmarkFile)).run_id in run_ids:
                yield file, stored


def _file_of(run_id: str, episode: Playable) -> Path:
    """Without the whole path, so that a run which keeps its id when it is moved keeps its bookmarks too."""
    folder = episode.file.parent.name
    within = (episode.offset,) if isinstance(episode, StoredEpisode) else (episode.byte_range, episode.tag)
    place = episode.step if isinstance(episode, StoredEpisode) or episode.dataset_key is None else episode.dataset_key
    episode_key = ascii((run_id, folder, episode.file.name, *within, place))
    return data_folder("bookmarks") / f"{hashlib.sha256(episode_key.encode()).hexdigest()[:24]}.json"
