"""Folders beside a run's that hold the rest of it, as `videos/X` and `videos/X-eval` do for `runs/X`."""

import re
from collections.abc import Iterator
from functools import lru_cache

MEDIA_FOLDERS = frozenset(
    {"checkpoint", "checkpoints", "ckpt", "ckpts", "media", "models", "video", "videos", "weights"}
)
EVALUATION_ENDING = "-eval"
DEEPEST_NAME = 2
"""The `/` in an id such as `ALE/Pong-v5` makes a run's name two folders."""

_LOG_FOLDER = re.compile(r"runs|logs?|.*tensorboard.*|(.*[-_])?tb(logs?)?([-_].*)?", re.IGNORECASE)
_NUMBERED_LOG = re.compile(r"[A-Za-z][A-Za-z0-9]*[A-Z0-9]_[0-9]+")
"""Stable-Baselines3 logs to a folder such as `PPO_1` within the one that it is given."""
_SHARED_FOLDERS = MEDIA_FOLDERS | {"log", "logs"}
_KIND_OF_FILES = re.compile(
    r"(.*[-_. ])?(video|recording|movie|clip|gif|media|model|checkpoint|ckpt|weight|save|log|monitor|result|output|tmp"
    r"|eval|evaluation|train|training|test|best)s?",
    re.IGNORECASE,
)
_ANY = "/"
"""Stands for the folder in which siblings differ. No folder has this name."""

Parts = tuple[str, ...]


def is_numbered_log(name: str) -> bool:
    return _NUMBERED_LOG.fullmatch(name) is not None


@lru_cache(maxsize=1024)
def is_shared_folder(name: str) -> bool:
    """Whether it is named after a kind of file, and not after a run."""
    return _KIND_OF_FILES.fullmatch(name) is not None


def above_shared_folders(folder: Parts) -> Parts:
    """The project of `logs/videos`. A folder at the top of the disk, such as `/tmp`, is no part of one."""
    while len(folder) > 2 and is_shared_folder(folder[-1]):
        folder = folder[:-1]
    return folder


def name_in(folder: Parts) -> str | None:
    """The `X` of `videos/X` or `logs/X/videos`."""
    above = above_shared_folders(folder)
    return above[-1].removesuffix(EVALUATION_ENDING) if len(above) > 1 and is_shared_folder(above[-2]) else None


def project_of_files(folder: Parts) -> Parts:
    above = above_shared_folders(folder)
    return above_shared_folders(above[:-1]) if name_in(folder) else above


def run_names(run: Parts) -> Iterator[tuple[Parts, Parts]]:
    """Each way to read a run's path as a project's folder, one for logs, and the run's name."""
    for path in (run, run[:-1]) if _NUMBERED_LOG.fullmatch(run[-1]) else (run,):
        for depth in range(1, min(DEEPEST_NAME, len(path) - 2) + 1):
            yield path[: -depth - 1], path[-depth:]


def project_of(run: Parts) -> Parts | None:
    """The folder above the one for logs, where the run is that or lies in it."""
    return next((run[:-depth] for depth in (1, 2) if len(run) > depth and _LOG_FOLDER.fullmatch(run[-depth])), None)


def offered_places(run: Parts) -> set[Parts]:
    """Under which the files in other folders find this run."""
    places = {(*project, _ANY, *name) for project, name in run_names(run)}
    return places | {(*project, _ANY)} if (project := project_of(run)) else places


def named_places(folder: Parts) -> Iterator[Parts]:
    """Where a folder that is named after a run finds it."""
    for depth in range(1, min(DEEPEST_NAME, len(folder) - 2) + 1):
        if folder[-depth - 1].lower() in MEDIA_FOLDERS:
            for name in dict.fromkeys([folder[-1], folder[-1].removesuffix(EVALUATION_ENDING)]):
                yield (*folder[: -depth - 1], _ANY, *folder[-depth:-1], name)


def unnamed_place(folder: Parts) -> Parts | None:
    """Where a folder such as `videos`, which names no run, finds the only one of its project."""
    project = folder
    while len(project) > 1 and project[-1].lower() in _SHARED_FOLDERS:
        project = project[:-1]
    return (*project, _ANY) if project != folder else None
