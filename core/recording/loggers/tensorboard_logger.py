"""Logs into a TensorBoard event file."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ...base.followed_folder import FollowedFolder
from ...formats.video.source import Frame
from ...runs import Floats
from ...runs.hparams import flatten
from ..event_writer import EventWriter
from .logger import Logger
from .text_episodes import TextRows


class TensorBoardLogger(Logger):
    kind = "tensorboard"

    def __init__(self, log_dir: Path, exp_name: str) -> None:
        self._events = EventWriter(log_dir / exp_name)
        self._folder = FollowedFolder(log_dir / exp_name)
        self._hparams: dict[str, Any] = {}
        super().__init__()

    def _write_scalar(self, name: str, value: float, step: int) -> None:
        self._events.add_scalar(name, value, step)
        self._events.flush()

    def _write_frames(self, name: str, frames: Iterable[Frame], step: int, fps: float) -> None:
        self._events.add_video(name, frames, step, fps)
        self._events.flush()

    def _write_histogram(self, name: str, edges: Floats, counts: NDArray[Any], step: int) -> None:
        self._events.add_histogram(name, edges, counts, step)
        self._events.flush()

    def _write_text_episodes(self, name: str, rows: TextRows, step: int) -> None:
        self._texts.append(self._folder.for_writing, name, rows, step)

    def _write_hparams(self, hparams: dict[Any, Any]) -> None:
        self._hparams |= flatten(hparams)
        self._events.add_hparams(self._hparams)
        self._events.flush()

    def _note_restart(self, step: int) -> None:
        self._events.add_restart(step)

    def _close(self, error: BaseException | None) -> None:
        self._events.close()
        if error is None:
            self._folder.find()  # writing to a deleted file raises nothing
