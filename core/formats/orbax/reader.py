"""An Orbax checkpoint is a folder, named after its step. It is listed, but its arrays need TensorStore to be read."""

from collections.abc import Sequence
from itertools import islice

from ..checkpoints.folders import ORBAX_MARKERS
from ..checkpoints.opening import checkpoint_of
from ..checkpoints.weights import Weights
from ..file_names import checkpoint_step
from ..internal import InternalUpdate
from ..loose_files import LooseFolderReader
from ..reader import File, Folder

_UNFINISHED = ".orbax-checkpoint-tmp"
_DEEPEST_FILE = 5


class OrbaxReader(LooseFolderReader):
    format = "checkpoints"
    generality = 9

    @classmethod
    def checkpoint_around(cls, folder: Folder) -> Folder | None:
        """The outermost, since a `CheckpointManager` saves each item as a checkpoint within the step's."""
        found = None
        for above in islice(folder.ancestry(), _DEEPEST_FILE):
            if not ORBAX_MARKERS.isdisjoint(above.files):
                found = above
        return found

    def fill(self, update: InternalUpdate, files: Sequence[File]) -> None:
        folder = self.checkpoint_folder(files[0].folder).path
        if _UNFINISHED not in folder.name:
            update.checkpoints.append(checkpoint_of(Weights(folder, {}), *checkpoint_step(folder.name)))
