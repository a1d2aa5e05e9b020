"""Opening a clip, whatever its kind."""

import os
from dataclasses import replace
from pathlib import Path

from ...remote.fetching import fetch
from ...remote.placeholders import NotFetchedError
from ...runs import Video
from ..checkpoints.torch_file import is_legacy
from ..episode_log.frames import FRAMES_SUFFIX
from ..fileio.archive import ZIP_MAGIC
from ..fileio.byte_range import ByteRange
from ..fileio.damage import errors_naming
from .arrays import open_memmap, open_tensor
from .frame_archive import ArchivedFrames
from .image_sequence import open_sequence, pattern_of
from .source import FrameSource

CACHE_BYTES = 256 << 20


def open_video(source: str | os.PathLike[str] | Video, *, cache_bytes: int = CACHE_BYTES) -> FrameSource:
    """Opens a video for exact access to any frame. Close it, or use it in a `with` block.

    :param source: An mp4, WebM, AVI, GIF, `.pt` or `.memmap` file, a folder of numbered images, or one of a run's
        `videos`.
    :param cache_bytes: How much memory decoded frames may take, which makes stepping back quick. By default 256 MiB.
    :raises InputError: If the file is damaged or no video.
    """
    if isinstance(source, Video):
        frames = _open(fetch(source), source.byte_range, source.raw_layout, cache_bytes)
    else:
        frames = _open(fetch(source), None, None, cache_bytes)
    try:
        len(frames)  # indexes the packets here, so that asking for the length later never waits
    except BaseException:
        frames.close()
        raise
    return frames


def probe_video(
    file: Path,
    tag: str | None = None,
    step: int | None = None,
    *,
    byte_range: tuple[int, int] | None = None,
    raw_layout: str | None = None,
) -> Video:
    """Describes a clip without playing it."""
    video, _ = survey_video(file, byte_range, raw_layout)
    return replace(video, tag=tag, step=step)


def survey_video(file: Path, byte_range: tuple[int, int] | None, raw_layout: str | None) -> tuple[Video, bool]:
    """The clip without a name, and whether it is only the beginning of a longer one."""
    # An embedded clip never changes, though the log around it does.
    modified_ns = 0 if byte_range else file.stat().st_mtime_ns
    try:
        with _open(file, byte_range, raw_layout, cache_bytes=0) as frames:
            count, fps, cut_short = frames.outline()
            video = Video(file, None, None, None, count, frames.height, frames.width, fps, byte_range, raw_layout)
    except NotFetchedError:
        video, cut_short = Video(file, None, None, None, 0, 0, 0, raw_layout=raw_layout), False
    return replace(video, modified_ns=modified_ns), cut_short


def _open(file: Path, byte_range: tuple[int, int] | None, raw_layout: str | None, cache_bytes: int) -> FrameSource:
    with errors_naming(file):
        if not byte_range:
            if file.is_dir() or pattern_of(file.name):
                return open_sequence(file)
            if file.suffix.lower() == ".memmap":
                return open_memmap(file, raw_layout)
            if file.name.endswith(FRAMES_SUFFIX):
                return ArchivedFrames(file)
            head = ByteRange.of_file(file).head(32)
            if head.startswith(ZIP_MAGIC) or is_legacy(head):
                return open_tensor(file)
        from .encoded import EncodedFrames

        return EncodedFrames(file, byte_range, cache_bytes)
