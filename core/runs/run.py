"""One run, as it stood at one moment."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .dataset import EpisodeDataset
from .items import Checkpoint, FileOption, Histogram, Image, Problem, Text, Video
from .kept import KeptEpisodes
from .provenance import ProvenanceFile
from .series import Series
from .steps import StepMap, StepUnit

if TYPE_CHECKING:
    import pandas as pd


def paths_in(names_by_folder: Mapping[Path, frozenset[str]]) -> list[Path]:
    return [folder / name for folder, names in sorted(names_by_folder.items()) for name in sorted(names)]


class Status(StrEnum):
    """Whether a run is still going, or how it ended. `None` in its place means that the log does not say."""

    RUNNING = "running"
    """Still being written."""
    PAUSED = "paused"
    """Held by the user, and able to go on."""
    FINISHED = "finished"
    """Ended as planned."""
    STOPPED = "stopped"
    """Ended early, on request."""
    FAILED = "failed"
    """Ended with an error. See `Run.error`."""
    INTERRUPTED = "interrupted"
    """Its process is gone, and recorded no ending."""


@dataclass(frozen=True)
class Parent:
    """The run that another came from."""

    run_id: str
    """The parent's `Run.id`."""
    step: int | None = None
    """The step at which a fork left it. None where that is not known, or the run is no fork."""


@dataclass(frozen=True)
class TrainerCommand:
    """How Rollscope ran the user's own trainer for a fork."""

    folder: Path
    """The one that Rollscope made for it. The run lies in it or under it."""
    started_at: float
    """In Unix seconds."""
    exit_status: int | None
    """Negative for a signal. None until it has ended."""


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """One run, as its files stood when they were read. It looks the same whichever tool wrote it."""

    id: str
    """The same each time that the run is opened. Notes and saved views refer to it."""
    name: str
    """For display: the writer's name for it, or its folder's. No two runs from one `load` share one."""
    path: Path
    """Its folder, or the file that is a run by itself."""
    root: Path
    """The opened folder or file under which it was found."""
    formats: tuple[str, ...] = ()
    """The formats that it was read from, such as "tensorboard". One run may have several."""
    status: Status | None = None
    """None where the log does not say."""
    error: str | None = None
    """The traceback of a failed run."""
    parent: Parent | None = None
    """The run that it was forked from or is nested under, if any."""
    hparams: Mapping[str, Any] = field(default_factory=dict)
    """Its settings. Nested keys are joined with dots, as in "optimizer.lr"."""
    series: Mapping[str, Series] = field(default_factory=dict)
    """Its curves by tag, with every point."""
    videos: tuple[Video, ...] = ()
    """Its recorded clips. `open_video` gives the frames of one."""
    checkpoints: tuple[Checkpoint, ...] = ()
    """Its saved weights, which are listed and not loaded."""
    histograms: Mapping[str, tuple[Histogram, ...]] = field(default_factory=dict)
    """By tag, one for each time that it was logged."""
    images: Mapping[str, tuple[Image, ...]] = field(default_factory=dict)
    """By tag, one for each time that it was logged."""
    texts: Mapping[str, tuple[Text, ...]] = field(default_factory=dict)
    """By tag, one for each time that it was logged."""
    step_maps: Mapping[StepUnit, StepMap] = field(default_factory=dict)
    options: tuple[FileOption, ...] = ()
    problems: tuple[Problem, ...] = ()
    """Its files that were damaged or only partly read, each with the cause."""
    superseded_videos: tuple[Video, ...] = ()
    """Recorded after the checkpoint that a resume went back to. They can be played, but count for nothing."""
    aliases: tuple[str, ...] = ()
    """The ids that its parts have when opened apart. What the user stored under them holds for this run."""
    counter_reductions: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By counter, how its steps became an episode's value: "last", "sum", "mean", "max" or "unknown"."""
    console_logs: tuple[Path, ...] = ()
    """The files in its folders that hold what it printed."""
    provenance_files: tuple[ProvenanceFile, ...] = ()
    """Where it recorded its code, packages and command line. `diff_runs` reads them."""
    kept_episodes: tuple[KeptEpisodes, ...] = ()
    """What an `EpisodeRecorder` kept. Our trainer's rows point to theirs, and are read only when they are wanted."""
    unclaimed: Mapping[Path, frozenset[str]] = field(default_factory=dict)
    """By folder, the names of the files under its own that no reader took up. See `unread_files`."""
    command: TrainerCommand | None = None
    """For a fork that the user's own command trains: its `folder`, `started_at` and `exit_status`."""
    dataset: EpisodeDataset | None = None
    """Where the run is a dataset or a replay buffer. `episodes` lists and opens what it holds."""

    def __repr__(self) -> str:
        return f"<Run {self.name!r}: {len(self.series)} series, {len(self.videos)} videos, in {self.path}>"

    @property
    def unread_files(self) -> list[Path]:
        """The files under its folder of which nothing is shown, sorted. Hidden ones are not listed."""
        return paths_in(self.unread_names())

    def unread_names(self) -> dict[Path, frozenset[str]]:
        """The same files as `unread_files`, as names by folder, which is quick however many they are."""
        if not (names := dict(self.unclaimed)):
            return names
        videos = (*self.videos, *self.superseded_videos)
        shown = {image.file for images in self.images.values() for image in images}
        shown.update((video.file for video in videos), (checkpoint.file for checkpoint in self.checkpoints))
        shown.update(video.signals_file for video in videos if video.signals_file)
        taken = defaultdict(set)
        for file in shown:
            names.pop(file, None)  # a folder that is one checkpoint or video
            taken[file.parent].add(file.name)
        return {
            folder: left
            for folder, some in names.items()
            if (left := some - taken[folder] if folder in taken else some)
        }

    def scalars(self) -> "pd.DataFrame":
        """Every point, as the columns tag, step, wall_time and value; after a restart, also superseded."""
        import pandas as pd

        every = list(self.series.values())
        table = pd.DataFrame(
            {
                "tag": np.repeat(np.array([series.tag for series in every], object), [len(series) for series in every]),
                "step": np.concatenate([np.empty(0, np.int64), *(series.steps for series in every)]),
                "wall_time": np.concatenate([np.empty(0), *(series.wall_times for series in every)]),
                "value": np.concatenate([np.empty(0), *(series.values for series in every)]),
            }
        )
        if any(series.restarts and series.superseded.any() for series in every):
            table["superseded"] = np.concatenate([series.superseded for series in every])
        return table

    def convert_step(self, step: float, unit: StepUnit | None, to_unit: StepUnit | None) -> float | None:
        """The same moment in another unit, such as an iteration in environment steps.

        :param step: It need not be one that was logged.
        :param unit: What `step` counts, as in `Series.step_unit`.
        :param to_unit: What the result counts.
        :return: None where either unit is None, or the run's logs do not relate the two.
        """
        if unit is None or to_unit is None:
            return None
        if unit == to_unit:
            return step
        env_step: float | None = step
        if unit != StepUnit.ENV_STEP:
            env_step = self.step_maps[unit].to_env_step(step) if unit in self.step_maps else None
        if env_step is None or to_unit == StepUnit.ENV_STEP:
            return env_step
        return self.step_maps[to_unit].from_env_step(env_step) if to_unit in self.step_maps else None
