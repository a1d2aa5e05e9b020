"""`checkpoint-<step>/` is one checkpoint, however many files its weights and its optimizer take."""

from collections.abc import Sequence
from itertools import islice

from ...runs import StepUnit
from ..checkpoints.files import SUFFIXES
from ..checkpoints.folders import pretrained_files
from ..checkpoints.opening import checkpoint_of, open_weights
from ..internal import InternalUpdate
from ..loose_files import LooseFolderReader
from ..reader import Belonging, File, Folder, RunKey
from .folders import is_checkpoint


class TrainerCheckpoint(LooseFolderReader):
    format = "checkpoints"
    generality = -3

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return name.endswith(SUFFIXES) and not folder.opened_file and super().claims(name, folder)

    @classmethod
    def checkpoint_around(cls, folder: Folder) -> Folder | None:
        return _checkpoint_around(folder)

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        return RunKey(cls.checkpoint_folder(file.folder).path, belonging=Belonging.LOOSE)

    def fill(self, update: InternalUpdate, files: Sequence[File]) -> None:
        folder = update.run.path
        parts = pretrained_files(folder)
        weights = open_weights(parts[0] if len(parts) == 1 else folder, files[0].progress)
        if weights.tensors:
            update.checkpoints.append(checkpoint_of(weights, int(folder.name.rpartition("-")[2]), StepUnit.ITERATION))
        update.problems += weights.problems


def _checkpoint_around(folder: Folder) -> Folder | None:
    """DeepSpeed and FSDP keep their state in a subfolder."""
    return next(filter(is_checkpoint, islice(folder.ancestry(), 2)), None)
