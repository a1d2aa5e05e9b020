"""Checkpoint files and folders that no log names, and Stable-Baselines3's model zips."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from ...runs import StepUnit
from ..arrays.names import td3_hparams
from ..internal import InternalUpdate
from ..loose_files import LooseFolderReader, LooseReader, add_saved_file
from ..reader import File, Folder, RunKey
from .files import SUFFIXES, seems_checkpoint, seems_sb3_model
from .folders import RLLIB_MARKER, read_folder
from .opening import checkpoint_of
from .sniffing import is_worth_opening

_NUMBERED_FOLDER = re.compile(r"checkpoint_([0-9]{1,18})")
_TD3_MODEL = re.compile(r"(.+)_(?:actor|critic)(?:_optimizer)?(?:\.pth)?")
_TUNES_DIGITS = 6
_DEEPEST_FILE = 6


class CheckpointFileReader(LooseReader):
    """It takes files by name and then keeps quiet about most, because a file being written does not yet tell."""

    format = "checkpoints"
    generality = 14

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name.lower().endswith(SUFFIXES)

    def fill(self, update: InternalUpdate, files: Sequence[File]) -> None:
        add_saved_file(update, files)
        if run := _td3_run(files[0]):
            update.run, update.parts = RunKey(run).about, (RunKey(files[0].folder.path),)


class Sb3ModelReader(CheckpointFileReader):
    format = "sb3"
    priority = -5
    generality = 13

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name.lower().endswith(".zip")


class SniffedCheckpointReader(CheckpointFileReader):
    """It opens what no other reader wants, such as CleanRL's `.cleanrl_model`."""

    generality = 41

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return is_worth_opening(name, folder.path, folder.files) and seems_checkpoint(folder.path / name)


class SniffedSb3ModelReader(Sb3ModelReader):
    """Stable-Baselines3 adds no `.zip` to a name that has a dot, such as `agent.v1` or `ppo_lr0.001`."""

    generality = 40

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return is_worth_opening(name, folder.path, folder.files) and seems_sb3_model(folder.path / name)


class CheckpointFolderReader(LooseFolderReader):
    format = "checkpoints"
    generality = 12

    @classmethod
    def checkpoint_around(cls, folder: Folder) -> Folder | None:
        """The outermost, since RLlib's marker recurs in a checkpoint's parts."""
        return next(filter(_is_checkpoint, reversed(list(islice(folder.ancestry(), _DEEPEST_FILE)))), None)

    def fill(self, update: InternalUpdate, files: Sequence[File]) -> None:
        folder = self.checkpoint_folder(files[0].folder).path
        weights = read_folder(folder, files[0].progress)
        numbered = weights.step is None and _NUMBERED_FOLDER.fullmatch(folder.name)
        named_step = (int(numbered[1]), StepUnit.INDEX) if numbered else (None, None)
        update.checkpoints.append(checkpoint_of(weights, *named_step))
        update.problems += weights.problems


def _td3_run(model: File) -> Path | None:
    """TD3's reference code saves `models/<run>_actor` for the curve in `results/<run>.npy`."""
    named, project = _TD3_MODEL.fullmatch(model.path.name), model.folder.parent
    if not (named and project and td3_hparams(named[1])):
        return None
    return project.path / "results" / named[1] if (project.path / "results" / f"{named[1]}.npy").is_file() else None


def _is_checkpoint(folder: Folder) -> bool:
    if numbered := _NUMBERED_FOLDER.fullmatch(folder.path.name):
        # Early versions of Tune did not pad the number.
        is_in_trial = folder.parent is not None and "result.json" in folder.parent.files
        if len(numbered[1]) == _TUNES_DIGITS or is_in_trial:
            return True
    return RLLIB_MARKER in folder.files
