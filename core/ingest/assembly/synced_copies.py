"""What is left of a tracker's record beside the event files that it synced from.

Its copies are the worse ones: of the points at one step it keeps the last, and it puts a folder's name before tags.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from ...formats.internal import Synced
from ...formats.reader import RunKey
from ..partial_run import PartialRun
from .joining import Member

STEP_TAG = "global_step"
CLOCK_SLACK_S = 5.0


def without_copies(
    members: Sequence[Member],
    trackers: Collection[RunKey],
    launches: Sequence[Synced],
    events: Sequence[Member],
    path: Path | None,
) -> list[Member]:
    """`path` is where the event files were written, if that folder is open."""
    found = {source.first_path.name for source, _ in events}
    is_whole = all(found.issuperset(launch.names) for launch in launches)
    copied = _copied_tags(launches, events) if is_whole else set()
    ends = [buffer.series.wall_times[-1] for _, part in events for buffer in part.buffers.values()]
    end_s = max(ends, default=-math.inf) + CLOCK_SLACK_S

    def reduced(part: PartialRun) -> PartialRun:
        metadata, rest = part.metadata, PartialRun(part.metadata.run)
        # Where a copy of the event file was cut short, the tracker knows more.
        is_ahead = any(
            buffer.series.wall_times[-1] > end_s
            for tag, buffer in part.buffers.items()
            if tag in copied and not tag.endswith(STEP_TAG)
        )
        gone = set() if is_ahead else copied
        rest.buffers = {tag: buffer for tag, buffer in part.buffers.items() if tag not in gone}
        rest.metadata = replace(
            metadata,
            histograms=[item for item in metadata.histograms if item.tag not in gone],
            images=[item for item in metadata.images if item.tag not in gone],
            texts=[item for item in metadata.texts if item.tag not in gone],
            # Each tracker counts its own rows, so one's map would misplace another's.
            step_maps=metadata.step_maps if len(trackers) == 1 else {},
            path=metadata.path and (path or metadata.path),
            name=None if path and metadata.name == metadata.run.id else metadata.name,
        )
        return rest

    def is_trackers(part: PartialRun) -> bool:
        return RunKey(part.metadata.run.path, part.metadata.run.id) in trackers

    # It keeps an event file's clip as an animated picture, which would show as one more video.
    clip_tags = copied if any(part.metadata.videos for _, part in events) else set()
    clips = {it.file for _, part in members if is_trackers(part) for it in part.metadata.images if it.tag in clip_tags}
    kept = [(source, part) for source, part in members if source.first_path not in clips]
    return [(source, reduced(part) if is_trackers(part) else part) for source, part in kept]


def _copied_tags(launches: Sequence[Synced], events: Sequence[Member]) -> set[str]:
    tags = {STEP_TAG}
    for source, part in events:
        metadata = part.metadata
        tags |= {
            *part.buffers,
            *(item.tag for items in (metadata.histograms, metadata.images, metadata.texts) for item in items),
        }
        tags |= {video.tag for video in metadata.videos if video.tag}
        if len(part.buffers) == 1:  # `add_scalars` wrote it under its main tag, into a folder named after both
            main, _, name = next(iter(part.buffers)).rpartition("/")
            tags |= {main} if source.first_path.parent.name.endswith(name) else set()
    folders = [PureWindowsPath(log_dir).parts for launch in launches for log_dir in launch.log_dirs]
    prefixes = {"/".join(parts[start:]) + "/" for parts in folders for start in range(len(parts))}
    return tags | {prefix + tag for prefix in prefixes for tag in tags}
