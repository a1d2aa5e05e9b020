"""Saving a frame or a clip. Each opens the video anew, so the replay may move on meanwhile."""

from collections.abc import Callable, Mapping
from pathlib import Path

from ....core.base.errors import InputError
from ....core.base.progress import Progress
from ....core.episodes.episode import open_episode
from ....core.formats.video.source import FrameSource
from ....core.runs import Run, Video
from ...shell.context import Shell
from ...widgets.saving import save_as

_CACHE_BYTES = 16 << 20


def save_frame(shell: Shell, run: Run, video: Video, frame: int) -> None:
    def write(source: FrameSource, path: Path, _: Progress) -> None:
        from ....core.formats.video.writing import write_png

        write_png(path, source[frame])

    _save(shell, run, video, f"frame {frame}", {"png": "Picture"}, write)


def save_clip(shell: Shell, run: Run, video: Video, frames: range) -> None:
    def write(source: FrameSource, path: Path, progress: Progress) -> None:
        from ....core.formats.video.writing import export_frames

        export_frames(source, frames, path, progress)

    _save(shell, run, video, f"frames {frames[0]}-{frames[-1]}", {"mp4": "Video", "gif": "Animated GIF"}, write)


def _save(
    shell: Shell,
    run: Run,
    video: Video,
    what: str,
    kinds: Mapping[str, str],
    write: Callable[[FrameSource, Path, Progress], None],
) -> None:
    def work(path: Path, progress: Progress) -> None:
        if path.suffix.lower().removeprefix(".") not in kinds:
            raise InputError(f"{path}: the name must end in {' or '.join(f'.{suffix}' for suffix in kinds)}")
        if path.exists() and path.samefile(video.file):
            raise InputError(f"{path} is the episode itself: choose another name")
        with open_episode(video, _CACHE_BYTES).frames as source:
            write(source, path, progress)

    name = f"{run.name} {video.file.stem if video.step is None else video.step} {what}"
    save_as(shell, f"Save {what}", name, kinds, work)
