"""Finds the run that a loose checkpoint belongs to, by reading the folders around it as the window does."""

import os
from itertools import islice
from pathlib import Path

from ..formats.sb3.folders import is_monitor_name
from ..ingest.loading import load
from ..runs import Run

FOLDERS_UP = 3
MOST_FOLDERS = 300
"""More than this is no run's folder but a home or a project, which would take long to read."""


def env_named_by(run: Run | None) -> str | None:
    names = (run.hparams.get(key) for key in ("env_id", "env", "env_name") if run)
    return next((name for name in names if isinstance(name, str) and name not in ("", "None")), None)


def run_around(checkpoint: Path) -> Run | None:
    for folder in checkpoint.parents[:FOLDERS_UP]:
        if next(islice(os.walk(folder), MOST_FOLDERS, None), None):
            monitors = [path for path in checkpoint.parent.iterdir() if is_monitor_name(path.name)]
            return next(iter(load(sorted(monitors)[:1])), None)
        for run in load(folder):
            if (run.series or env_named_by(run)) and any(each.file == checkpoint for each in run.checkpoints):
                return run
    return None
