"""A run's checkpoints: each appears whole or not at all, and old ones give way to new."""

import math
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..base.errors import InputError
from ..base.files import remove_whole, written_whole
from ..formats.own import layout
from ..formats.own.checkpoint_file import CheckpointRecord, read_checkpoint_file
from ..formats.own.documents import write_document

PINNED_FILE = "pinned"
FORKED_FILE = "forked"


class CheckpointStore:
    def __init__(self, run_folder: Path, keep: int = 0, bulky_files: Sequence[str] = ()) -> None:
        """`keep` is how many of the newest stay, beside the best and the marked ones; 0 keeps all."""
        self._run_folder = run_folder
        self._keep = keep
        self._bulky_files = bulky_files
        self._scores = {folder: _score_of(folder) for folder in layout.checkpoint_folders(run_folder)}
        """Oldest first."""

    def save(self, write_state: Callable[[Path], None], record: CheckpointRecord) -> Path:
        last = max((layout.checkpoint_number(folder.name) or 0 for folder in self._scores), default=-1)
        folder = self._run_folder / layout.checkpoint_name(last + 1)
        with written_whole(folder) as draft:
            draft.mkdir()
            write_state(draft)
            if (draft / layout.CHECKPOINT_FILE).exists():
                raise ValueError(f"save_checkpoint wrote {layout.CHECKPOINT_FILE}, a name that Rollscope needs")
            write_document(draft / layout.CHECKPOINT_FILE, replace(record, parameters=_count_parameters(draft)))
            _reach_the_disk(draft)
        self._scores[folder] = record.score
        self.prune()
        return folder

    def prune(self) -> None:
        """Windows cannot remove what someone has open, so that stays until the next time."""
        if self._keep:
            scored = {folder: score for folder, score in self._scores.items() if score is not None}
            best = max(scored, key=scored.__getitem__, default=None)
            for folder in list(self._scores)[: -self._keep]:
                if folder != best and not _is_marked(folder):
                    with suppress(FileNotFoundError, PermissionError):
                        remove_whole(folder)
                    if not folder.exists():
                        del self._scores[folder]
        for name in self._bulky_files:
            for folder in list(self._scores)[:-1]:
                if not _is_marked(folder):
                    with suppress(FileNotFoundError, PermissionError):
                        (folder / name).unlink()


def newest_checkpoint(run_folder: Path) -> Path | None:
    return next(reversed(layout.checkpoint_folders(run_folder)), None)


def last_saved_step(run_folder: Path) -> int:
    """From the disk: the library may not have seen the checkpoint of a run that has only just stopped."""
    newest = newest_checkpoint(run_folder)
    return read_checkpoint_file(newest).step if newest else 0


def is_pinned(checkpoint: Path) -> bool:
    return (checkpoint / PINNED_FILE).exists()


def set_pinned(checkpoint: Path, pinned: bool) -> None:
    """A pinned checkpoint stays whole, however many follow it."""
    read_checkpoint_file(checkpoint)
    if pinned:
        (checkpoint / PINNED_FILE).touch()
    else:
        (checkpoint / PINNED_FILE).unlink(missing_ok=True)


def mark_forked(checkpoint: Path) -> None:
    with suppress(OSError):  # someone else's run may be read-only
        (checkpoint / FORKED_FILE).touch()


def _is_marked(checkpoint: Path) -> bool:
    return is_pinned(checkpoint) or (checkpoint / FORKED_FILE).exists()


def _score_of(checkpoint: Path) -> float | None:
    try:
        return read_checkpoint_file(checkpoint).score
    except InputError:  # damage to an old one is no reason not to go on
        return None


def _count_parameters(checkpoint: Path) -> int | None:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(checkpoint / layout.MODEL_FILE, framework="numpy") as model:
            names = model.keys()
            return sum(math.prod(model.get_slice(name).get_shape()) for name in names)
    except (FileNotFoundError, SafetensorError):
        return None


def _reach_the_disk(folder: Path) -> None:
    """Before older checkpoints are deleted for its sake: a power cut must not take both."""
    for file in folder.rglob("*"):
        if file.is_file():
            with suppress(PermissionError), file.open("r+b") as opened:
                os.fsync(opened.fileno())
