"""The names in a run folder."""

import re
from pathlib import Path

from ..episode_log.records import SUFFIX

RUN_FILE = "run.json"
LOCK_FILE = ".lock"
WRITER_FILE = ".writer.json"
EPISODE_ROWS = "episodes.jsonl"
VIDEO_FOLDER = "episodes"
VIDEO_INDEX = f"{VIDEO_FOLDER}/index.jsonl"
EPISODE_LOG_FOLDER = "episode_logs"
MIRROR_FOLDER = "mirrors"
SUPERSEDED_FOLDER = "superseded"
CHECKPOINT_FILE = "checkpoint.json"
SWEEP_FILE = "sweep.json"
REPORTS_FILE = "search.reports"
MODEL_FILE = "model.safetensors"

_CHECKPOINT_FOLDER = re.compile(r"checkpoint_([0-9]{6,12})")


def checkpoint_name(number: int) -> str:
    return f"checkpoint_{number:06d}"


def episode_log_name(number: int) -> str:
    """Each launch of a run writes one."""
    return f"{EPISODE_LOG_FOLDER}/{number:03d}{SUFFIX}"


def sb3_model_name(step: int) -> str:
    """Within a checkpoint of a Stable-Baselines3 fork."""
    return f"model_{step}_steps.zip"


def checkpoint_number(name: str) -> int | None:
    match = _CHECKPOINT_FOLDER.fullmatch(name)
    return int(match[1]) if match else None


def checkpoint_folders(run_folder: Path) -> list[Path]:
    """Oldest first."""
    numbered = [(checkpoint_number(path.name), path) for path in run_folder.iterdir()]
    return [path for _, path in sorted(pair for pair in numbered if pair[0] is not None)]


def superseded_folders(run_folder: Path) -> list[Path]:
    """One for each resume that went back over episodes, oldest first. Each has its own rows and videos."""
    numbered = (path for path in (run_folder / SUPERSEDED_FOLDER).glob("*") if re.fullmatch("[0-9]+", path.name))
    return sorted(numbered, key=lambda path: int(path.name))
