"""All that a file of weights holds, read without running it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ...base.progress import Progress
from ...formats.checkpoints.model_state import all_tensors
from ...formats.checkpoints.opening import open_weights
from ...formats.checkpoints.tensor import StoredTensor
from ...formats.checkpoints.torch_file import is_legacy, load_torch
from ...formats.fileio.archive import ZIP_MAGIC
from ...formats.fileio.byte_range import ByteRange
from ...formats.fileio.damage import errors_naming
from ...formats.pickles.loading import read_pickle
from .network import Shapes

_HEAD_BYTES = 32


class Stored(NamedTuple):
    tensors: Mapping[str, StoredTensor]
    """By their whole dotted path. Unlike those of `open_weights`, they include what lies beside the model."""
    saved: Any = None

    @property
    def shapes(self) -> Shapes:
        return {name: tensor.shape for name, tensor in self.tensors.items()}


def read_stored(path: Path) -> Stored:
    model = open_weights(path)  # refuses what is no checkpoint
    if path.is_dir():
        return Stored(model.tensors)
    with errors_naming(path):
        span = ByteRange.of_file(path)
        head = span.head(_HEAD_BYTES)
        if head.startswith(ZIP_MAGIC) or is_legacy(head):
            saved = load_torch(span)
        elif head.startswith(b"\x80") and head[8:9] != b"{":  # a safetensors header's length may begin alike
            saved = read_pickle(path)
        else:
            return Stored(model.tensors)
        return Stored(all_tensors(saved, path, Progress()), saved)
