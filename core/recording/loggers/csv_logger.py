"""Logs in the layout of TorchRL's CSVLogger."""

import json
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...base.errors import InputError
from ...base.files import DRAFT_PREFIX, drop_half_line, write_text_whole, written_whole
from ...base.followed_folder import FollowedFolder
from ...formats.video.arrays import side_file_of
from ...formats.video.source import Frame
from ...formats.video.writing import write_video
from ..frames import chained_frames
from .logger import Logger
from .text_episodes import TextRows

VIDEO_FORMATS = ("pt", "memmap", "mp4")


class CsvLogger(Logger):
    kind = "csv"

    def __init__(self, log_dir: Path, exp_name: str, *, video_format: str = "pt") -> None:
        if video_format not in VIDEO_FORMATS:
            raise InputError(f"video_format must be one of {', '.join(VIDEO_FORMATS)}, not {video_format!r}")
        self._video_format = video_format
        for part in ("scalars", "videos", "texts"):
            (log_dir / exp_name / part).mkdir(parents=True, exist_ok=True)
        self._place = FollowedFolder(log_dir / exp_name)
        self._scalar_names: set[str] = set()
        super().__init__()

    @property
    def _folder(self) -> Path:
        self._place.find()  # says plainly that it is gone
        return self._place.for_writing

    def _step(self, of: str, name: str, step: object) -> Any:
        """TorchRL prints a scalar's step as it was passed, so 1000.0 stays that."""
        whole = super()._step(of, name, step)
        return float(whole) if of == "scalar" and isinstance(step, float) else whole

    def _write_scalar(self, name: str, value: float, step: int) -> None:
        """No file stays open, since there may be more names than the system allows open files."""
        path = self._folder / "scalars" / f"{name}.csv"
        if name not in self._scalar_names:
            path.parent.mkdir(parents=True, exist_ok=True)
            drop_half_line(path)
            self._scalar_names.add(name)
        with path.open("a", encoding="utf-8") as file:
            file.write(f"{step},{value}\n")

    def _write_text_episodes(self, name: str, rows: TextRows, step: int) -> None:
        self._texts.append(self._folder, name, rows, step)

    def _write_hparams(self, hparams: dict[Any, Any]) -> None:
        paths = (self._folder / "texts" / f"hparams{number}.txt" for number in count())
        lines = (f"{key}: {hparams[key]}" for key in sorted(hparams, key=str))
        write_text_whole(next(path for path in paths if not path.exists()), "\n".join(lines))

    def _write_clips(self, name: str, clips: NDArray[Any], step: int, fps: float) -> None:
        path = self._video_path(name, step)
        if self._video_format == "mp4":
            write_video(path, chained_frames(clips), fps)
        elif self._video_format == "pt":
            _save_tensor(path, clips)
        else:
            _save_memmap(path, clips, fps)

    def _write_frames(self, name: str, frames: Iterable[Frame], step: int, fps: float) -> None:
        if self._video_format == "mp4":
            write_video(self._video_path(name, step), frames, fps)
            return
        with TemporaryFile(dir=self._folder) as spool:
            shapes = []
            for frame in frames:
                shapes.append(frame.shape[:2])
                spool.write(frame.transpose(2, 0, 1).tobytes())
            if len(set(shapes)) != 1:
                raise InputError(f"the video {name!r} needs frames, all of one size")
            spool.flush()
            self._write_clips(name, np.memmap(spool, np.uint8, shape=(1, len(shapes), 3, *shapes[0])), step, fps)

    def _close(self, error: BaseException | None) -> None:
        """Nothing is open."""

    def _video_path(self, name: str, step: int) -> Path:
        return self._folder / "videos" / f"{name}_{step}.{self._video_format}"


def _save_tensor(path: Path, clips: NDArray[Any]) -> None:
    """torch writes the file's name into the file, so the draft has that name, in a hidden folder."""
    import torch

    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=DRAFT_PREFIX, dir=path.parent) as hidden:
        draft = Path(hidden) / path.name
        torch.save(torch.from_numpy(np.require(clips, requirements=["C", "W"]).ravel()).view(clips.shape), draft)
        draft.replace(path)


def _save_memmap(path: Path, clips: NDArray[Any], fps: float) -> None:
    """The bare array tells nothing of itself, so its side file comes first."""
    layout = {"shape": clips.shape, "dtype": clips.dtype.name, "fps": fps}
    write_text_whole(side_file_of(path), json.dumps(layout))
    with written_whole(path) as draft:
        clips.tofile(draft)
