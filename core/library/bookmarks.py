"""The user's notes on frames. They are kept in Rollscope's own folder, a file for each episode."""

import hashlib
from pathlib import Path

from filelock import FileLock

from ..base.home import data_folder
from ..formats.own.documents import read_document, write_document
from ..runs import Video

Notes = dict[int, str]
"""By frame. A bookmark may have an empty note."""


def read_bookmarks(run_id: str, video: Video) -> Notes:
    file = _file_of(run_id, video)
    if not file.exists():
        return {}
    return read_document(file, lambda stored: {int(mark["frame"]): str(mark["note"]) for mark in stored["bookmarks"]})


def set_bookmark(run_id: str, video: Video, frame: int, note: str | None) -> Notes:
    """None removes it. Gives all that the episode now has, which another window may have added to."""
    file = _file_of(run_id, video)
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(file.with_name(".lock"), timeout=5):
        changed = {**read_bookmarks(run_id, video), frame: note}
        notes = {frame: note for frame, note in sorted(changed.items()) if note is not None}
        if notes:
            bookmarks = [{"frame": frame, "note": note} for frame, note in notes.items()]
            write_document(file, {"run_id": run_id, "episode": video.file, "bookmarks": bookmarks})
        else:
            file.unlink(missing_ok=True)
    return notes


def _file_of(run_id: str, video: Video) -> Path:
    """Without the whole path, so that a run which keeps its id when it is moved keeps its bookmarks too."""
    folder = video.file.parent.name
    identity = ascii((run_id, folder, video.file.name, video.byte_range, video.tag, video.step))
    return data_folder("bookmarks") / f"{hashlib.sha256(identity.encode()).hexdigest()[:24]}.json"
