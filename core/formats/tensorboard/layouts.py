"""Stacks that keep a run's log in a folder of its own, apart from its checkpoints and its config."""

import re
from pathlib import Path
from typing import NamedTuple

from ..reader import Folder

SUMMARY_FOLDER = ".summary"
"""Sample Factory's, with a folder of events for each policy."""

_POLICY_CHECKPOINTS = re.compile(r"checkpoint_p[1-9][0-9]*")
_BENCHMARL_EXPERIMENT = re.compile(r".+__[0-9a-f]{8}_[0-9_-]+")


class RunFolder(NamedTuple):
    path: Path
    parts: tuple[Path, ...] = ()
    """The folders in it that are runs when opened apart."""
    name: str | None = None


def run_around(log: Folder) -> RunFolder | None:
    """The run whose log is in this folder, where the layout is a known stack's."""
    if not (above := log.parent):
        return None
    name = log.path.name
    if name == "summaries" and "nn" in above.subfolders:  # rl_games
        return RunFolder(above.path, (log.path, above.path / "nn"))
    if name == above.path.name and _BENCHMARL_EXPERIMENT.fullmatch(name):
        return RunFolder(above.path, (log.path,))
    if above.path.name == SUMMARY_FOLDER and name.isdecimal() and above.parent:
        return _policy_run(above.parent, name, log.path)
    return None


def policy_runs(experiment: Folder) -> list[Path]:
    """A run for each of Sample Factory's policies."""
    others = filter(_POLICY_CHECKPOINTS.fullmatch, sorted(experiment.subfolders))
    return [experiment.path, *(experiment.path / name for name in others)]


def _policy_run(experiment: Folder, number: str, log: Path) -> RunFolder:
    """The first policy has the experiment's folder. Each other has that of its checkpoints, which so join it."""
    checkpoints = experiment.path / f"checkpoint_p{number}"
    if number == "0":
        return RunFolder(experiment.path, (log, checkpoints))
    *_, opened = experiment.ancestry()
    name = "/".join(experiment.path.relative_to(opened.path).parts) or experiment.path.name
    return RunFolder(checkpoints, (log,), f"{name}/policy_{number}")
