"""PyMARL's checkpoints: a folder named after the environment step, with a file for each network."""

from collections.abc import Hashable, Sequence

from ...runs import StepUnit
from ..checkpoints.folders import read_folder
from ..checkpoints.opening import checkpoint_of
from ..internal import InternalUpdate
from ..loose_files import LooseReader
from ..reader import Belonging, File, Folder, RunKey

_LONGEST_STEP = 18


class PyMarlCheckpointReader(LooseReader):
    format = "checkpoints"
    generality = 11

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        if not name.endswith(".th") or "agent.th" not in folder.files:
            return False
        return folder.path.name.isdecimal() and len(folder.path.name) <= _LONGEST_STEP

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return folder.path

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        return RunKey(file.folder.path.parent, belonging=Belonging.LOOSE)

    def fill(self, update: InternalUpdate, files: Sequence[File]) -> None:
        folder = files[0].folder.path
        weights = read_folder(folder, files[0].progress)
        update.checkpoints.append(checkpoint_of(weights, int(folder.name), StepUnit.ENV_STEP))
        update.problems += weights.problems
