"""What a run logged after the checkpoint that it goes back to is the evidence of its crash: it is set aside."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from ..base.files import drop_half_line, written_whole
from ..formats.rollscope import layout
from ..formats.rollscope.video_index import parse_video_entries
from ..formats.tensorboard.records import FRAME_BYTES, HEADER, header_of

_OWN_EVENT_FILES = "events.out.tfevents.*.rollscope.*"
_OWN_EPISODE_FILE = re.compile(r"[0-9]{6,}-\w*-step--?[0-9]+\.(mp4|npz)")
_LINE_LOGS = layout.EPISODE_ROWS, layout.VIDEO_INDEX
_UNFINISHED = ".unfinished"


def log_sizes(folder: Path) -> dict[str, int]:
    logs = [*sorted(folder.glob(_OWN_EVENT_FILES)), *(folder / name for name in _LINE_LOGS)]
    return {log.relative_to(folder).as_posix(): log.stat().st_size for log in logs if log.exists()}


def set_aside(folder: Path, sizes: Mapping[str, int]) -> None:
    """Moves the episodes logged since `log_sizes` gave these. If it is interrupted, the next call finishes the job.

    Event files stay, since the next one says what it supersedes.
    """
    for events in sorted(folder.glob(_OWN_EVENT_FILES))[-1:]:
        _drop_half_record(events, sizes.get(events.name, 0))
    aside = folder / layout.SUPERSEDED_FOLDER / _UNFINISHED
    for name in _LINE_LOGS:
        _move_tail(folder / name, sizes.get(name, 0), aside / name)
    index = folder / layout.VIDEO_INDEX
    entries = parse_video_entries(index.read_bytes(), index) if index.exists() else []
    kept_files = {name for entry in entries for name in (entry.file, entry.signals_file)}
    for file in list(index.parent.glob("*")):
        if _OWN_EPISODE_FILE.fullmatch(file.name) and file.name not in kept_files:
            (aside / layout.VIDEO_FOLDER).mkdir(parents=True, exist_ok=True)
            file.replace(aside / layout.VIDEO_FOLDER / file.name)
    if aside.exists():
        last = max((int(each.name) for each in layout.superseded_folders(folder)), default=0)
        aside.rename(aside.with_name(str(last + 1)))


def _move_tail(log: Path, size: int, target: Path) -> None:
    drop_half_line(log)
    if not log.exists() or not (tail := log.read_bytes()[size:]):
        return
    moved = target.read_bytes() if target.exists() else b""
    with written_whole(target) as draft, draft.open("wb") as file:
        file.write(moved if moved.startswith(tail) else tail + moved)
        file.flush()
        os.fsync(file.fileno())
    os.truncate(log, size)


def _drop_half_record(events: Path, start: int) -> None:
    """A kill or a full disk may leave one, which would be reported as damage for good."""
    size = events.stat().st_size
    with events.open("rb") as file:
        while start < size:
            file.seek(start)
            header = file.read(HEADER.size)
            length = HEADER.unpack(header)[0] if len(header) == HEADER.size else None
            if length is not None and header != header_of(length):
                return  # real damage, with records after it that the reader may find
            if length is None or start + FRAME_BYTES + length > size:
                break
            start += FRAME_BYTES + length
    if start < size:
        os.truncate(events, start)
