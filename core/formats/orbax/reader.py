"""An Orbax checkpoint is a folder, named after its step. It is listed, but its arrays need TensorStore to be read."""

from collections.abc import Hashable, Sequence
from itertools import islice

from ..checkpoints.folders import ORBAX_MARKERS
from ..checkpoints.opening import checkpoint_of
from ..checkpoints.weights import Weights
from ..file_names import checkpoint_step
from ..internal import InternalUpdate
from ..loose_files import LooseReader
from ..reader import Belonging, File, Folder, RunKey

_UNFINISHED = ".orbax-checkpoint-tmp"
_DEEPEST_FILE = 5


class OrbaxReader(LooseReader):
    format = "checkpoints"
    generality = 9
    cacheable = False

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return _checkpoint_around(folder) is not None

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return (_checkpoint_around(folder) or folder).path

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        checkpoint = _checkpoint_around(file.folder) or file.folder
        return RunKey((checkpoint.parent or checkpoint).path, belonging=Belonging.LOOSE)

    def fill(self, update: InternalUpdate, files: Sequence[File]) -> None:
        folder = (_checkpoint_around(files[0].folder) or files[0].folder).path
        if _UNFINISHED not in folder.name:
            update.checkpoints.append(checkpoint_of(Weights(folder, {}), *checkpoint_step(folder.name)))


def _checkpoint_around(folder: Folder) -> Folder | None:
    """The outermost, since a `CheckpointManager` saves each item as a checkpoint within the step's."""
    found = None
    for above in islice(folder.ancestry(), _DEEPEST_FILE):
        if not ORBAX_MARKERS.isdisjoint(above.files):
            found = above
    return found
