"""What one Trackio run logged. Its rows are shaped as W&B's, which Trackio stands in for."""

import re
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from ...base.errors import UnreadableError, cause_of
from ...runs import Floats, Image, Ints, Problem, Series, StepUnit, Text
from ...runs.hparams import flatten
from ..huggingface.arguments import is_arguments
from ..internal import InternalUpdate
from ..reader import RunKey
from ..samples.formatting import samples_text
from ..step_maps import StepMapBuffer, as_steps
from ..system_metrics import SystemMetrics
from ..video.opening import survey_video
from ..wandb.rows import History
from ..wandb.timeline import ENV_STEP_TAGS, TRAINER_STEP, histogram_of

MEDIA_FOLDER = "media"
_RENAMED = re.compile(r"^__(?=(project|run|timestamp|step|time|metrics)(/|$)|__)")
"""Trackio puts two underscores before the keys that it reserves."""


def hparams_of(config: dict[str, Any]) -> dict[str, Any]:
    group = {"trackio.group": config["_Group"]} if config.get("_Group") else {}
    return flatten({key: value for key, value in config.items() if not key.startswith("_")} | group)


class LoggedRun:
    def __init__(self, key: RunKey, config: dict[str, Any], scripts_tags: set[str]) -> None:
        self.key = key
        self.system = SystemMetrics(scripts_tags)
        self.from_trainer = is_arguments(config)
        """Hugging Face's Trainer passes no step, but logs its own as a value."""
        self.env_step_tag: str | None = None
        self._trainer_step = 0.0
        self._step_map = StepMapBuffer()

    def update(self, steps: Ints, wall_times: Floats, history: History) -> InternalUpdate:
        update = InternalUpdate(self.key)
        if self.from_trainer:
            steps, update.step_unit = self._trainer_steps(history), StepUnit.ITERATION
        elif tag := self.env_step_tag or next((tag for tag in ENV_STEP_TAGS if tag in history.numbers), None):
            self.env_step_tag = tag
            self._step_map.extend(steps, history.spread(tag))
            update.step_unit, update.step_maps = StepUnit.INDEX, {StepUnit.INDEX: self._step_map.map}
        for tag, cells in history.numbers.items():
            update.series.append(Series(_RENAMED.sub("", tag), steps[cells.rows], cells.values, wall_times[cells.rows]))
        self.system.avoid(history.numbers)
        for row, tag, value in history.others:
            self._add_other(update, _RENAMED.sub("", tag), int(steps[row]), value)
        return update

    def _trainer_steps(self, history: History) -> Ints:
        """A row without one takes the latest."""
        logged = np.append(self._trainer_step, history.spread(TRAINER_STEP))
        steps = logged[np.maximum.accumulate(np.where(np.isfinite(logged), np.arange(len(logged)), 0))]
        self._trainer_step = steps[-1]
        return as_steps(steps[1:])

    def _add_other(self, update: InternalUpdate, tag: str, step: int, value: Any) -> None:
        match value:
            case str(text) | {"_type": "trackio.markdown", "_value": str(text)}:
                update.texts.append(Text(tag, step, text))
            case {"_type": "trackio.table", "_value": list(rows)}:
                update.texts.append(Text(tag, step, samples_text(row for row in rows if isinstance(row, dict))))
            case {"_type": "trackio.histogram"}:
                update.histograms += filter(None, [histogram_of(value, tag, step, None)])
            case {"_type": "trackio.image", "file_path": str(stored)} if file := self._media_file(stored):
                update.images.append(Image(file, tag, step))
            case {"_type": "trackio.video", "file_path": str(stored)} if file := self._media_file(stored):
                try:
                    update.videos.append(replace(survey_video(file, None, None)[0], tag=tag, step=step))
                except (UnreadableError, OSError) as error:
                    update.problems.append(Problem(file, f"{cause_of(error, file)}; the rest of the run was read"))

    def _media_file(self, stored: str) -> Path | None:
        path = PureWindowsPath(stored)  # it takes either slash
        if path.anchor or ".." in path.parts or "\0" in stored:
            return None
        return self.key.path.parent.joinpath(MEDIA_FOLDER, *path.parts)
