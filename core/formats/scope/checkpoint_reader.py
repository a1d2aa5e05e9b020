"""DreamerV3's checkpoints: `ckpt/<time>/agent.pkl` holds numpy arrays, and `step.pkl` beside it a number."""

from collections.abc import Hashable, Sequence

from ...runs import StepUnit
from ..checkpoints.files import read_file
from ..checkpoints.opening import checkpoint_of
from ..fileio.damage import errors_naming
from ..internal import InternalUpdate
from ..loose_files import LooseReader
from ..pickles.loading import read_pickle
from ..reader import File, Folder
from ..step_maps import LARGEST_STEP

_FILES = frozenset({"agent.pkl", "step.pkl"})


class DreamerCheckpointReader(LooseReader):
    format = "checkpoints"
    generality = 11

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        is_whole = folder.files >= _FILES and not folder.opened_file
        return name in _FILES and is_whole and folder.path.parent.name == "ckpt"

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return folder.path

    def fill(self, update: InternalUpdate, files: Sequence[File]) -> None:
        if len(files) < len(_FILES):  # it is being removed
            return
        agent, counter = files
        weights = read_file(agent.path, agent.progress)
        with errors_naming(counter.path):
            saved = read_pickle(counter.path, counter.progress)
        step = saved if isinstance(saved, int) and 0 <= saved < LARGEST_STEP else None
        update.checkpoints.append(checkpoint_of(weights, step, StepUnit.ENV_STEP))
