"""How datasets are known by their names."""

import re
from collections.abc import Set
from pathlib import Path

from ...runs.tags import natural_key

MINARI_METADATA, MINARI_HDF5 = "metadata.json", "main_data.hdf5"
LEROBOT_INFO = "info.json"
DREAMER_CHUNK = re.compile(r"[0-9]{8}T[0-9]{6}F[0-9]+-(?P<id>\w+)-(?P<next>\w+)-(?P<rows>[0-9]{1,9})\.npz")
SB3_BUFFER = re.compile(r".*replay_buffer.*\.pkl", re.IGNORECASE)
OWN_SEGMENT = re.compile(r"replay-([0-9]{1,18})-([0-9]{1,18})\.safetensors")

_LEROBOT_FOLDERS = frozenset(["data", "videos", "images"])
_HEAD_BYTES = 4096


def is_lerobot_info(file: Path) -> bool:
    try:
        with file.open("rb") as info:
            return b'"codebase_version"' in info.read(_HEAD_BYTES)
    except OSError:
        return False


def has_episode_folders(path: Path) -> bool:
    """As Minari's `data` folder has with Arrow or Parquet."""
    return any((path / at / f"part-0.{kind}").exists() for at in "01" for kind in ("arrow", "parquet"))


def episode_folders(path: Path, files: Set[str], subfolders: Set[str]) -> Set[str]:
    """The subfolders that hold a dataset's episodes. They may be many thousands, and are not searched for runs."""
    if "meta" in subfolders and is_lerobot_info(path / "meta" / LEROBOT_INFO):
        return _LEROBOT_FOLDERS
    if MINARI_METADATA in files and subfolders and has_episode_folders(path):
        return set(filter(str.isdecimal, subfolders))
    return frozenset()


def buffer_in(run_folder: Path) -> Path | None:
    """What to open for the newest replay buffer that a training has saved."""
    patterns = "replay/*.npz", "*replay_buffer*.pkl", "*/*replay_buffer*.pkl", "checkpoint_*/replay-*.safetensors"
    files = (file for pattern in patterns for file in run_folder.glob(pattern))
    newest = max(files, key=lambda file: (file.stat().st_mtime, natural_key(str(file))), default=None)
    return newest.parent if newest and newest.suffix == ".npz" else newest
