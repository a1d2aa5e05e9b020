"""Logs through the client of Weights & Biases."""

import os
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from numpy.typing import NDArray

from ...formats.video.source import Frame
from ...formats.video.writing import write_video
from ...runs import Floats
from .logger import Logger

STEP_KEY = "logger/step"
"""The axis of every curve. W&B's own step is shared by all names, and drops what is logged with an earlier one."""


class WandbLogger(Logger):
    kind = "wandb"

    def __init__(self, log_dir: Path, exp_name: str, *, offline: bool = False, **init_arguments: Any) -> None:
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        import wandb

        log_dir.mkdir(parents=True, exist_ok=True)
        defaults = {"dir": log_dir, "name": exp_name, "reinit": "create_new", "mode": "offline" if offline else None}
        self._wandb = wandb
        self._run = wandb.init(**defaults | init_arguments)
        self._run.define_metric(STEP_KEY, hidden=True)
        self._run.define_metric("*", step_metric=STEP_KEY)
        super().__init__()

    def _write_scalar(self, name: str, value: float, step: int) -> None:
        self._run.log({name: value, STEP_KEY: step})

    def _write_frames(self, name: str, frames: Iterable[Frame], step: int, fps: float) -> None:
        with TemporaryDirectory() as folder:
            path = Path(folder) / "video.mp4"
            write_video(path, frames, fps)
            self._run.log({name: self._wandb.Video(str(path), format="mp4"), STEP_KEY: step})

    def _write_histogram(self, name: str, edges: Floats, counts: NDArray[Any], step: int) -> None:
        self._run.log({name: self._wandb.Histogram(np_histogram=(counts, edges)), STEP_KEY: step})

    def _write_hparams(self, hparams: dict[Any, Any]) -> None:
        self._run.config.update({str(key): value for key, value in hparams.items()}, allow_val_change=True)

    def _close(self, error: BaseException | None) -> None:
        self._run.finish(exit_code=0 if error is None else 1)
