"""A run's checkpoints: each appears whole or not at all, and old ones give way to new."""

import math
import os
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ...base.errors import InputError
from ...base.files import remove_whole, written_whole
from ...base.followed_folder import FollowedFolder
from ...formats.checkpoints.opening import open_weights
from ...formats.rollscope import layout
from ...formats.rollscope.checkpoint_file import CheckpointRecord, read_checkpoint_file
from ...formats.rollscope.documents import write_document
from ...formats.rollscope.recipe import SB3_FORK
from .holds import free_to_remove

PINNED_FILE = "pinned"
FORKED_FILE = "forked"


class CheckpointStore:
    def __init__(
        self, run_folder: FollowedFolder, keep: int = 0, free_space: Callable[[Sequence[Path]], None] | None = None
    ) -> None:
        """`keep` is how many of the newest stay, beside the best and the marked ones; 0 keeps all.

        `free_space` is given those that may lose what only a fork needs.
        """
        self._run_folder = run_folder
        self._keep = keep
        self._free_space = free_space
        folders = layout.checkpoint_folders(run_folder.for_writing)
        self._saved = {folder.name: _record_of(folder) for folder in folders}
        """Oldest first."""

    def save(self, write_state: Callable[[Path], None], record: CheckpointRecord) -> None:
        last = max((layout.checkpoint_number(name) or 0 for name in self._saved), default=-1)
        name = layout.checkpoint_name(last + 1)
        with written_whole(self._run_folder.for_writing / name) as draft:
            self._fill(draft, write_state)
            if (draft / layout.CHECKPOINT_FILE).exists():
                raise ValueError(f"save_checkpoint wrote {layout.CHECKPOINT_FILE}, a name that Rollscope needs")
            write_document(draft / layout.CHECKPOINT_FILE, replace(record, parameters=_count_parameters(draft, record)))
            _reach_the_disk(draft)
        self._saved[name] = record
        self.prune()

    def prune(self) -> None:
        """What someone holds, or on Windows has open, stays until the next time."""
        run_folder = self._run_folder.for_writing
        for folder in (run_folder / name for name in self._unwanted()):
            with suppress(FileNotFoundError, PermissionError), free_to_remove(folder) as is_free:
                if is_free and not _is_marked(folder):
                    remove_whole(folder)
            if not folder.exists():
                del self._saved[folder.name]
        if self._free_space:
            self._free_space([run_folder / name for name in list(self._saved)[:-1] if _is_spare(run_folder / name)])

    def _unwanted(self) -> list[str]:
        """Timed ones take nobody's place, so that what is kept does not depend on the machine's speed."""
        timed = [name for name, record in self._saved.items() if record and record.timed]
        asked_for = {
            name: record.score if record else None for name, record in self._saved.items() if name not in timed
        }
        scores = {name: score for name, score in asked_for.items() if score is not None}
        best = max(scores, key=scores.__getitem__, default=None)
        old = [name for name in list(asked_for)[: -self._keep] if name != best] if self._keep else []
        newest = next(reversed(self._saved), None)
        return [name for name in old + timed if name != newest]

    def _fill(self, draft: Path, write_state: Callable[[Path], None]) -> None:
        """A Trainable gets the real path, which it may hand to others. So it saves again if the run moves meanwhile."""
        while True:
            draft.mkdir()
            place = self._run_folder.find()
            try:
                write_state(place / draft.name)
            except Exception:
                if self._run_folder.find() == place:
                    raise
            finally:
                if not self._run_folder.is_at(place):
                    with suppress(OSError):  # it may have made the old path anew
                        shutil.rmtree(place / draft.name)
                        place.rmdir()
            if self._run_folder.find() == place:
                return
            shutil.rmtree(draft)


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


def _is_spare(checkpoint: Path) -> bool:
    with free_to_remove(checkpoint) as is_free:
        return is_free and not _is_marked(checkpoint)


def _record_of(checkpoint: Path) -> CheckpointRecord | None:
    try:
        return read_checkpoint_file(checkpoint)
    except InputError:  # damage to an old one is no reason not to go on
        return None


def _count_parameters(checkpoint: Path, record: CheckpointRecord) -> int | None:
    from safetensors import SafetensorError, safe_open

    if record.recipe.trainable == SB3_FORK:
        return open_weights(checkpoint / layout.sb3_model_name(record.step)).parameters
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
