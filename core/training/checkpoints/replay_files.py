"""Which transitions of a replay buffer a run's checkpoints hold on disk. It imports no torch.

A segment is a file of consecutive transitions. It is written once, and hard-linked into each checkpoint that needs it.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ...base.errors import InputError
from ...formats.rollscope import layout
from ...formats.rollscope.checkpoint_file import read_checkpoint_file
from ...remote.address import address_of
from ...remote.fetching import fetch_files
from ..config.algorithm_config import AlgorithmConfig
from ..config.built_in import ReplayConfig

TRAINER_FILE = "trainer.safetensors"
WHOLE_BUFFER_FILE = "replay.safetensors"
"""Stored runs may have this instead of segments: the buffer's rows, in which number i lies at i % their count."""

_SEGMENT_NAME = re.compile(r"replay-([0-9]{1,18})-([0-9]{1,18})\.safetensors")


class Segment(NamedTuple):
    """The transitions with numbers from `first` to just before `end`."""

    first: int
    end: int
    file: Path

    @classmethod
    def within(cls, checkpoint: Path, first: int, end: int) -> "Segment":
        return cls(first, end, checkpoint / f"replay-{first}-{end}.safetensors")


def find_segments(checkpoint: Path, first: int, end: int) -> list[Segment]:
    """Those that hold the transitions up to `end`, as far back towards `first` as none is missing. Newest first.

    What the checkpoint lacks, another of its run may still hold.
    """
    found: list[Segment] = []
    for candidates in _candidates(checkpoint):
        for segment in sorted(candidates, key=lambda segment: -segment.end):
            if segment.first < end <= segment.end and first < end:
                found.append(segment)
                end = segment.first
        if end <= first:
            break
    return found


def fetch_buffer(checkpoint: Path) -> None:
    """For a fork of a remote checkpoint, which needs its transitions."""
    if address_of(checkpoint) and (extent := _header(checkpoint / TRAINER_FILE).get("buffer")):
        segments = find_segments(checkpoint, extent["first"], extent["end"])
        fetch_files([checkpoint / WHOLE_BUFFER_FILE, *(segment.file for segment in segments)])


class SavedBuffer(NamedTuple):
    """Counts the transitions in a checkpoint's replay buffer."""

    held: int = 0
    on_disk: int = 0

    @classmethod
    def read(cls, checkpoint: Path) -> "SavedBuffer":
        if not (extent := _header(checkpoint / TRAINER_FILE).get("buffer")):
            return cls()
        first, end = extent["first"], extent["end"]
        if (checkpoint / WHOLE_BUFFER_FILE).exists():  # if it cannot be read, the fork is refused
            return cls(end - first, end - first)
        oldest = min((segment.first for segment in find_segments(checkpoint, first, end)), default=end)
        return cls(end - first, end - max(oldest, first))

    def loss_warning(self, parent: ReplayConfig, fork: ReplayConfig) -> str:
        """Empty if the fork gets all the transitions that it takes over."""
        wanted = min(self.held, fork.buffer_size) if fork.has_same_task(parent) else 0
        if wanted <= self.on_disk:
            return ""
        return (
            f"{wanted - self.on_disk:,} of the {wanted:,} steps in this checkpoint's replay buffer are no longer on "
            "disk, so the fork will not go on as its parent did. The newest checkpoint has its whole buffer; to keep "
            "that of older ones, pin them or train with a larger replay_disk_gb."
        )


def fork_warnings(checkpoint: Path, parent: AlgorithmConfig | None, fork: AlgorithmConfig | None) -> list[str]:
    if not (isinstance(parent, ReplayConfig) and isinstance(fork, ReplayConfig)):
        return []
    return [warning] if (warning := SavedBuffer.read(checkpoint).loss_warning(parent, fork)) else []


def trim_to_budget(expendable: Sequence[Path], budget_bytes: float) -> None:
    """Deletes the oldest of the segments that only these checkpoints hold, until the rest of those fit the budget."""
    if not expendable:
        return
    links: dict[tuple[int, int, int], list[Path]] = {}
    sizes: dict[tuple[int, int, int], int] = {}
    for checkpoint in layout.checkpoint_folders(expendable[0].parent):
        for segment in _segments_in(checkpoint):
            with suppress(FileNotFoundError):
                stat = segment.file.stat()
                key = segment.end, segment.first, stat.st_ino
                links.setdefault(key, []).append(segment.file)
                sizes[key] = stat.st_size
    folders = set(expendable)
    spare = sorted(key for key, files in links.items() if all(file.parent in folders for file in files))
    excess = sum(sizes[key] for key in spare) - budget_bytes
    for key in spare:
        if excess <= 0:
            break
        excess -= sizes[key]
        for file in links[key]:
            with suppress(FileNotFoundError, PermissionError):  # Windows cannot remove what someone has open
                file.unlink()


def _candidates(checkpoint: Path) -> Iterator[list[Segment]]:
    yield _segments_in(checkpoint)
    run_id = _run_id(checkpoint)
    siblings = (folder for folder in layout.checkpoint_folders(checkpoint.parent) if _run_id(folder) == run_id)
    yield [segment for folder in siblings for segment in _segments_in(folder)]


def _segments_in(checkpoint: Path) -> list[Segment]:
    segments = []
    with suppress(FileNotFoundError, NotADirectoryError):  # a run that is still going may just have deleted it
        for file in checkpoint.iterdir():
            if numbers := _SEGMENT_NAME.fullmatch(file.name):
                segments.append(Segment(int(numbers[1]), int(numbers[2]), file))
            elif file.name == WHOLE_BUFFER_FILE and "end" in (extent := _header(file)):
                segments.append(Segment(extent["first"], extent["end"], file))
    return segments


def _run_id(checkpoint: Path) -> str | None:
    try:
        return read_checkpoint_file(checkpoint).run_id
    except (InputError, FileNotFoundError):
        return None


def _header(file: Path) -> dict[str, Any]:
    """A state file's plain values; none if it is damaged, which loading the checkpoint will tell of."""
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(file, framework="numpy") as stored:
            return dict(json.loads(stored.metadata()["layout"])["state"])
    except (OSError, SafetensorError, KeyError, TypeError, ValueError):
        return {}
