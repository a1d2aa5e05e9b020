"""Stable-Baselines3 is given a folder for each kind of file. These are the usual ways to keep one run's together."""

import re
from collections.abc import Iterable
from functools import lru_cache

from ..reader import Folder

MONITOR_ENDING = "monitor.csv"
EVALUATIONS_FILE = "evaluations.npz"
EVALUATION_FOLDERS = frozenset({"eval", "evals", "eval_logs", "evaluation", "evaluations"})
_MONITOR_FOLDERS = frozenset({"monitor", "monitors", "monitor_logs"})
_TRAINING_FOLDERS = frozenset({"train", "training", "train_logs"})
_EVALUATING = re.compile(r"(?<![a-z])(eval|valid)", re.IGNORECASE)
_NUMBERED = re.compile(r".+_[0-9]+")
_TENSORBOARD_FOLDER = re.compile(r"tensorboard|(?<![a-z])tb(logs?)?(?![a-z])", re.IGNORECASE)
_ALGORITHM = re.compile(r"(PPO|A2C|DQN|SAC|TD3|DDPG|TQC|TRPO)_[0-9]+$")


@lru_cache(maxsize=16)
def has_monitor_files(names: frozenset[str]) -> bool:
    return any(name.lower().endswith(MONITOR_ENDING) for name in names)


def is_monitor_name(name: str) -> bool:
    """Of a monitor file, or of a folder for them."""
    return name.lower().endswith(MONITOR_ENDING) or name in _MONITOR_FOLDERS


def monitors_evaluation(name: str, folder: Folder) -> bool:
    """Whether this monitor file is that of the environment in which the agent is evaluated."""
    return bool(_EVALUATING.search(name) or (folder.parent and folder.path.name in EVALUATION_FOLDERS))


def run_of_monitors(folder: Folder) -> Folder:
    if not (parent := folder.parent):
        return folder
    name = folder.path.name
    paired = name in _TRAINING_FOLDERS and not EVALUATION_FOLDERS.isdisjoint(parent.subfolders)
    return parent if paired or name in _MONITOR_FOLDERS | EVALUATION_FOLDERS else folder


def run_of_events(folder: Folder) -> Folder | None:
    """The folder with the other files of the run that logged to `<name>_<n>/`, unless several runs logged there."""
    run = folder.parent
    if not (run and _NUMBERED.fullmatch(folder.path.name) and has_one_log(run.subfolders)):
        return None
    if not _holds_a_run(run, folder) and _TENSORBOARD_FOLDER.search(run.path.name):
        run = run.parent
    return run if run and has_one_log(run.subfolders) and _holds_a_run(run, folder) else None


def has_one_log(names: Iterable[str]) -> bool:
    """Whether just one of these folders is named like a place for event files."""
    logs = (name for name in names if _NUMBERED.fullmatch(name) or _TENSORBOARD_FOLDER.search(name))
    return bool(next(logs, None)) and not next(logs, None)


def _holds_a_run(run: Folder, events: Folder) -> bool:
    if has_monitor_files(run.files) or EVALUATIONS_FILE in run.files or run.subfolders & _MONITOR_FOLDERS:
        return True
    has_models = "checkpoints" in run.subfolders or any(name.endswith(".zip") for name in run.files)
    return has_models and bool(_ALGORITHM.search(events.path.name))
