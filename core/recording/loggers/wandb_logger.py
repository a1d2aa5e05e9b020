"""Logs through the client of Weights & Biases."""

import json
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from numpy.typing import NDArray

from ...base.followed_folder import FollowedFolder
from ...formats.video.source import Frame
from ...formats.video.writing import write_video
from ...formats.wandb.description import CTRL_C_EXIT_CODE
from ...formats.wandb.timeline import LOGGER_STEP
from ...runs import Floats
from .logger import Logger
from .text_episodes import TextRows


class WandbLogger(Logger):
    """Curves get an axis of their own: W&B's step is shared by all names, and drops what comes with an earlier one."""

    kind = "wandb"

    def __init__(self, log_dir: Path, exp_name: str, *, offline: bool = False, **init_arguments: Any) -> None:
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        import wandb

        log_dir.mkdir(parents=True, exist_ok=True)
        defaults: dict[str, Any] = {"dir": log_dir, "name": exp_name, "reinit": "create_new"}
        if offline:
            defaults["mode"] = "offline"
        self._wandb = wandb
        self._run = wandb.init(**defaults | init_arguments)
        self._first_folder = Path(self._run.dir).parent
        self._folder = FollowedFolder(self._first_folder) if self._first_folder.is_dir() else None
        self._run.define_metric(LOGGER_STEP, hidden=True)
        self._run.define_metric("*", step_metric=LOGGER_STEP)
        super().__init__()

    def _write_scalar(self, name: str, value: float, step: int) -> None:
        self._run.log({name: value, LOGGER_STEP: step})

    def _write_frames(self, name: str, frames: Iterable[Frame], step: int, fps: float) -> None:
        with TemporaryDirectory() as folder:
            path = Path(folder) / "video.mp4"
            write_video(path, frames, fps)
            self._run.log({name: self._wandb.Video(str(path), format="mp4"), LOGGER_STEP: step})
        if self._run.offline:  # else the video has yet to be uploaded from where it is
            self._gather_strays()

    def _write_histogram(self, name: str, edges: Floats, counts: NDArray[Any], step: int) -> None:
        self._run.log({name: self._wandb.Histogram(np_histogram=(counts, edges)), LOGGER_STEP: step})

    def _write_text_episodes(self, name: str, rows: TextRows, step: int) -> None:
        """A table's column has one type, so messages go in as JSON text, and each part of the reward by itself."""
        flat = [{**_flattened(row), "step": step} for row in rows]
        columns = list(dict.fromkeys(key for row in flat for key in row))
        data = [[row.get(key) for key in columns] for row in flat]
        table = self._wandb.Table(columns=[*columns], data=data, allow_mixed_types=True)
        self._run.log({name: table, LOGGER_STEP: step})

    def _write_hparams(self, hparams: dict[Any, Any]) -> None:
        self._run.config.update({str(key): value for key, value in hparams.items()}, allow_val_change=True)

    def _close(self, error: BaseException | None) -> None:
        self._run.finish(exit_code=CTRL_C_EXIT_CODE if isinstance(error, KeyboardInterrupt) else int(error is not None))
        self._gather_strays()

    def _gather_strays(self) -> None:
        """The client makes its folder anew when that has been renamed."""
        old = self._first_folder
        if self._folder and old.exists() and (new := self._folder.find()) != old and not old.samefile(new):
            shutil.copytree(old, new, dirs_exist_ok=True)
            shutil.rmtree(old)
            with suppress(OSError):  # one that holds something else
                for made, moved in zip(old.parents, new.parents, strict=False):
                    made.rmdir()
                    if made.name != moved.name:
                        break


def _flattened(row: dict[str, Any]) -> dict[str, Any]:
    cells = dict(row)
    if isinstance(cells.get("rewards"), dict):
        cells |= {f"rewards/{name}": value for name, value in cells.pop("rewards").items()}
    return {key: json.dumps(value) if isinstance(value, list | tuple | dict) else value for key, value in cells.items()}
