"""Saves a replay buffer into checkpoints, each transition once, and takes it back."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ...base.errors import UnreadableError
from ...formats.rollscope import layout
from ..checkpoints.replay_files import WHOLE_BUFFER_FILE, Segment, find_segments
from .replay import ReplayBuffer
from .state_files import read_state, write_state

MERGED_AT_ONCE = 16


class ReplayStore:
    def __init__(self, buffer: ReplayBuffer) -> None:
        self._buffer = buffer
        self._saved: list[Segment] = []
        """Consecutive, oldest first, and as the buffer holds them."""

    def save(self, checkpoint: Path) -> None:
        buffer = self._buffer
        kept = self._unmerged([segment for segment in self._saved if segment.end > buffer.first])
        # The last save went into a draft, which has been renamed since.
        previous = layout.checkpoint_folders(checkpoint.parent)[-2:]
        self._saved, unsaved = [], buffer.first
        for segment in kept:
            own = Segment.within(checkpoint, segment.first, segment.end)
            if _link([segment.file, *(folder / own.file.name for folder in previous)], own.file):
                self._saved.append(own)
            else:
                self._write(checkpoint, unsaved, segment.end)
            unsaved = segment.end
        self._write(checkpoint, unsaved, buffer.end)

    def restore(self, checkpoint: Path, extent: Mapping[str, int]) -> int:
        """Returns how many transitions are lost."""
        buffer, end = self._buffer, extent["end"]
        first = max(extent["first"], end - buffer.capacity)
        self.clear(end)
        segments = find_segments(checkpoint, first, end)
        if (whole := checkpoint / WHOLE_BUFFER_FILE).exists() and not any(whole == each.file for each in segments):
            read_state(whole)  # refuses a damaged one by name
        for segment in segments:
            is_whole_buffer = segment.file.name == WHOLE_BUFFER_FILE
            try:
                columns = read_state(segment.file)["columns"]
            except (UnreadableError, FileNotFoundError):
                if segment.file.parent == checkpoint:
                    raise
                break  # another checkpoint's, which a run that is still going may just have deleted
            buffer.prepend(columns, max(first, segment.first), row_zero=0 if is_whole_buffer else segment.first)
        if segments and buffer.extent()["newest"] != extent["newest"]:  # they are another run's
            self.clear(end)
        elif all(each.file.parent == checkpoint and each.file != whole for each in segments):
            self._saved = segments[::-1]
        return buffer.first - first

    def clear(self, end: int) -> None:
        self._buffer.clear(end)
        self._saved = []

    def cut_episodes(self) -> None:
        """The transitions that this changes are written anew at the next save."""
        changed_from = self._buffer.cut_episodes()
        self._saved = [segment for segment in self._saved if segment.end <= changed_from]

    def _write(self, checkpoint: Path, first: int, end: int) -> None:
        for start, stop, columns in self._buffer.segments(first, end):
            segment = Segment.within(checkpoint, start, stop)
            write_state(segment.file, {"first": start, "end": stop, "columns": columns})
            self._saved.append(segment)

    def _unmerged(self, segments: list[Segment]) -> list[Segment]:
        """Less a tail of many small ones, to be written as one: frequent checkpoints would each hold thousands."""
        sizes = [segment.end - segment.first for segment in segments[-MERGED_AT_ONCE:]]
        are_small = sum(sizes) <= self._buffer.capacity // 4
        if len(sizes) == MERGED_AT_ONCE and are_small and sizes[0] <= 2 * sum(sizes) / len(sizes):
            return segments[:-MERGED_AT_ONCE]
        return segments


def _link(sources: list[Path], target: Path) -> bool:
    """False where the file system has no hard links, or the sources are gone or on another."""
    for source in sources:
        with suppress(OSError, NotImplementedError):
            target.hardlink_to(source)
            return True
    return False
