"""Logs into a run folder like those of Rollscope's own trainer."""

import traceback
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ...base.errors import InputError
from ...formats.rollscope import layout
from ...formats.rollscope.run_file import read_run_file
from ...formats.video.source import Frame
from ...runs import Floats, Status, StepUnit
from ..run_folder import RunWriter
from .logger import Logger
from .text_episodes import TextRows


class RollscopeLogger(Logger):
    """On a folder that an earlier logger wrote, it goes on with that run."""

    kind = "rollscope"

    def __init__(self, log_dir: Path, exp_name: str, *, step_unit: str | None = None) -> None:
        if step_unit not in (None, *StepUnit):
            raise InputError(f"step_unit must be one of {', '.join(StepUnit)}, not {step_unit!r}")
        self._writer = _open(log_dir / exp_name, StepUnit(step_unit) if step_unit else None)
        super().__init__()

    @property
    def folder(self) -> Path:
        """Where the run was last seen, since the user may rename it."""
        return self._writer.place.last_seen

    def log_episode(
        self, step: int, episode_return: float, length: int, terminated: bool | None, counters: Mapping[str, float]
    ) -> None:
        with self._lock:
            self._check_open()
            self._writer.log_episode(step, episode_return, length, terminated, counters)
            self._writer.flush()

    def _write_scalar(self, name: str, value: float, step: int) -> None:
        self._writer.log_scalar(name, value, step)
        self._writer.flush()

    def _write_frames(self, name: str, frames: Iterable[Frame], step: int, fps: float) -> None:
        self._writer.log_video(name, frames, step, fps)

    def _write_histogram(self, name: str, edges: Floats, counts: NDArray[Any], step: int) -> None:
        self._writer.events.add_histogram(name, edges, counts, step)
        self._writer.flush()

    def _write_text_episodes(self, name: str, rows: TextRows, step: int) -> None:
        self._texts.append(self._writer.place.for_writing, name, rows, step)

    def _write_hparams(self, hparams: dict[Any, Any]) -> None:
        self._writer.log_hparams(hparams)

    def _note_restart(self, step: int) -> None:
        self._writer.events.add_restart(step)

    def _close(self, error: BaseException | None) -> None:
        if error is None:
            self._writer.close()
        elif isinstance(error, KeyboardInterrupt):
            self._writer.close(Status.STOPPED)
        else:
            self._writer.close(Status.FAILED, "".join(traceback.format_exception(error)))


def _open(folder: Path, step_unit: StepUnit | None) -> RunWriter:
    if not (folder / layout.RUN_FILE).exists():
        return RunWriter.create(folder, step_unit)
    record = read_run_file(folder)
    if record.recipe:
        raise InputError(f"{folder} holds a run that Rollscope trained: choose another folder")
    if step_unit not in (None, record.step_unit):
        raise InputError(f"the steps of the run in {folder} do not count {step_unit}: choose another folder")
    return RunWriter.reopen(folder)
