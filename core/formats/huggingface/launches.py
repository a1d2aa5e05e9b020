"""Each launch of the Trainer writes its events into a new folder in `runs/`, whether it resumes or begins anew."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...base.errors import UnreadableError
from ..fileio.protobuf import DecodeError
from ..reader import Folder
from ..tensorboard.records import FRAME_BYTES, HEADER
from ..tensorboard.schema import messages
from ..tensorboard.summaries import scalar_of, text_of
from .arguments import text_hparams

LAUNCHES_FOLDER = "runs"
EPOCH_TAG = "train/epoch"
_HEAD_BYTES = 1 << 20
_CHANGED_TO_RESUME = frozenset({"logging_dir", "resume_from_checkpoint", "max_steps", "num_train_epochs", "run_name"})


@dataclass(frozen=True)
class TrainerLaunch:
    folder: Path
    began_s: float
    arguments: dict[str, Any]
    first_step: int
    first_values: dict[str, float]
    """What it logged first. Empty until it has."""

    @property
    def interval(self) -> float | None:
        """The steps between two logs, where its arguments tell."""
        steps = self.arguments["logging_steps"]
        by_steps = self.arguments.get("logging_strategy") == "steps" and isinstance(steps, int | float)
        return steps if by_steps and steps >= 1 else None

    def resumes(self, earlier: "TrainerLaunch") -> bool:
        if self.interval:
            return self.first_step > self.interval
        differing = {key for key, value in self.arguments.items() if earlier.arguments.get(key) != value}
        return self.first_step > earlier.first_step and differing <= _CHANGED_TO_RESUME


def is_among_launches(folder: Folder) -> bool:
    return folder.parent is not None and folder.parent.path.name == LAUNCHES_FOLDER


def trainings_in(output: Path) -> list[list[TrainerLaunch]]:
    """The launches that logged anything, the oldest first, with each resume beside what it goes on with."""
    launches = filter(None, map(_launch_in, sorted((output / LAUNCHES_FOLDER).glob("*/"))))
    trainings: list[list[TrainerLaunch]] = []
    for launch in sorted(launches, key=lambda launch: launch.began_s):
        if trainings and launch.resumes(trainings[-1][0]):
            trainings[-1].append(launch)
        else:
            trainings.append([launch])
    return trainings


def first_launch(folder: Path) -> Path:
    """The folder of the launch that began the training of this one."""
    launch = _launch_in(folder)
    if not launch or (launch.interval and launch.first_step <= launch.interval):
        return folder
    trainings = trainings_in(folder.parent.parent)
    return next((each[0].folder for each in trainings if any(it.folder == folder for it in each)), folder)


def training_at(trainings: Sequence[list[TrainerLaunch]], time_s: float) -> list[TrainerLaunch]:
    """The one that was begun last before a file was written."""
    return next((training for training in reversed(trainings) if training[0].began_s <= time_s), trainings[0])


def event_tag(key: str) -> str:
    """The name that a key of the Trainer's history has in its event files."""
    return re.sub(r"^(eval|test)_", r"\1/", key) if key.startswith(("eval_", "test_")) else f"train/{key}"


def _launch_in(folder: Path) -> TrainerLaunch | None:
    arguments: dict[str, Any] = {}
    values: dict[str, float] = {}
    began_s, step = 0.0, 0
    # Its damage is told by the reader of event files.
    with suppress(OSError, DecodeError, UnreadableError):
        for event in _first_events(folder):
            if values and event.step != step:
                break
            began_s, step = began_s or event.wall_time, event.step
            for value in event.summary.value:
                if (number := scalar_of(value)) is not None:
                    values.setdefault(value.tag, number)
                elif value.tag == "args/text_summary":
                    arguments = text_hparams("args", text_of(value))
            if values and not arguments:
                break
    return TrainerLaunch(folder, began_s, arguments, step, values) if arguments and values else None


def _first_events(folder: Path) -> Iterator[Any]:
    for path in sorted(folder.glob("events.out.tfevents.*"))[:1]:
        with path.open("rb") as file:
            while file.tell() < _HEAD_BYTES and len(header := file.read(HEADER.size)) == HEADER.size:
                length, _ = HEADER.unpack(header)
                rest = length + FRAME_BYTES - HEADER.size
                if length > _HEAD_BYTES or len(record := file.read(rest)) < rest:
                    return
                yield messages.Event.FromString(record[:length])
