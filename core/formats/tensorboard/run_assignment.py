"""Which run an event file belongs to. Writers also make subfolders that are no runs."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self

from ..configs.parsing import HYDRA_FOLDER
from ..huggingface.launches import EPOCH_TAG, first_launch, is_among_launches
from ..reader import Folder
from ..sb3.folders import MONITOR_ENDING, has_one_log, run_of_events
from .layouts import RunFolder, run_around

_EVENT_FILE = re.compile(r"\.tfevents(\.|$)|^tfevents\.[0-9]")
_NOT_EVENTS = (".profile-empty", ".gz", ".zip", ".tar", ".csv", ".json", ".txt", ".py", ".png", ".md5", ".metadata")
_EVENT_FOLDERS = frozenset(
    {"tb", "tb_log", "tb_logs", "tblogs", "tensorboard", "tensorboard_log", "tensorboard_logs", "summaries", "events"}
)
_RUN_SUBFOLDERS = frozenset({HYDRA_FOLDER, "checkpoints", "ckpt", "models", "monitor", "video", "videos"})
_RUN_FILES = (".json", ".yaml", ".yml", ".pt", ".pth", ".ckpt", ".safetensors", MONITOR_ENDING)
_UNIX_TIME = re.compile(r"[0-9]{10}\.[0-9]+")
_EMPTY_FILE_BYTES = 100
"""A file no larger than this only says who wrote it."""


def is_event_file(name: str) -> bool:
    return "tfevents" in name and bool(_EVENT_FILE.search(name)) and not name.endswith(_NOT_EVENTS)


def has_event_files(folder: Folder) -> bool:
    return bool(_event_files(folder.files))


def may_have_events_below(folder: Folder) -> bool:
    return bool(_EVENT_FOLDERS & folder.subfolders) or has_one_log(folder.subfolders)


@dataclass(frozen=True)
class Surroundings:
    """All that the neighbours of an event file say about where it belongs."""

    folder: Path
    home: RunFolder
    """The folder of the host's run, or of its own where it has no host."""
    host: Path | None
    """The nearest folder above with event files of its own."""
    holds_hparams: bool
    """Whether `add_hparams` made the folder for the host."""
    is_launch: bool
    """Whether it may be one of the launches of Hugging Face's Trainer."""

    @classmethod
    def of(cls, folder: Folder) -> Self:
        host = next(filter(has_event_files, folder.parent.ancestry()), None) if folder.parent else None
        is_hparams = host is not None and host is folder.parent and bool(_UNIX_TIME.fullmatch(folder.path.name))
        holds_hparams = is_hparams and host is not None and not _is_sweep(host)
        home = run_around(host or folder) or RunFolder(_home(host or folder).path)
        return cls(folder.path, home, host.path if host else None, holds_hparams, is_among_launches(folder))

    def place(self, scalar_tags: Collection[str], empty: bool) -> tuple[RunFolder, str]:
        """The run's folder, and what to add to the tags so that they stay apart from that run's own."""
        if self.is_launch and EPOCH_TAG in scalar_tags and (first := first_launch(self.folder)) != self.folder:
            return RunFolder(first, (self.folder,)), ""
        if self.host is None:
            return self.home, ""
        if self.holds_hparams:
            return self.home, "" if all(tag.startswith("hparam") for tag in scalar_tags) else "/hparams"
        if empty:
            return self.home, ""
        if len(scalar_tags) == 1:
            # add_scalars("loss", {"policy": …}) writes the tag "loss" into loss_policy/ or loss/policy/.
            (tag,), name = scalar_tags, self.folder.relative_to(self.host).as_posix()
            if _plain(name).startswith(_plain(f"{tag}/")) and len(name) > len(tag) + 1:
                return self.home, f"/{name[len(tag) + 1 :]}"
        return RunFolder(self.folder), ""


@lru_cache(maxsize=16)
def _event_files(names: frozenset[str]) -> list[str]:
    return list(filter(is_event_file, names))


def _home(folder: Folder) -> Folder:
    """A folder that was made for event files alone is part of the run above it."""
    if not folder.parent or len(_event_files(folder.files)) < len(folder.files):
        return folder
    above = folder.parent
    if _EVENT_FOLDERS & above.subfolders == {folder.path.name} and _holds_rest_of_a_run(above):
        return above
    return run_of_events(folder) or folder


def _holds_rest_of_a_run(folder: Folder) -> bool:
    return bool(_RUN_SUBFOLDERS & folder.subfolders) or any(name.endswith(_RUN_FILES) for name in folder.files)


def _is_sweep(host: Folder) -> bool:
    """Whether one writer was only used to call `add_hparams` for trial after trial."""
    trials = filter(_UNIX_TIME.fullmatch, host.subfolders)
    several = bool(next(trials, None) and next(trials, None))
    return several and all((host.path / name).stat().st_size <= _EMPTY_FILE_BYTES for name in _event_files(host.files))


def _plain(text: str) -> str:
    return re.sub(r"\W", "_", text)
