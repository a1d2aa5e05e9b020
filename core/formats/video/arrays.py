"""Clips that are plain arrays: a tensor that torch saved, or a bare `.memmap`."""

import json
import math
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from ...base.errors import IncompleteError, UnreadableError
from ..checkpoints.tensor import StoredTensor, item_bytes
from ..checkpoints.torch_file import load_torch, tensor_of
from ..fileio.byte_range import ByteRange
from ..fileio.damage import errors_naming
from .pixels import as_frame, byte_scale
from .source import DEFAULT_FPS, Frame, FrameSource, check_frame_size

MOST_FRAMES = 10_000_000
LAYOUT_HINT = "frames x channels x height x width and the type, as in “-1 x 3 x 64 x 96 uint8”; -1 is worked out"

_LAYOUT = re.compile(r"[\s(\[]*(?P<shape>-?\d+(?:[\s,x×*]+-?\d+)+)[\s,)\]]*(?:[a-z]+\.)?(?P<dtype>[a-z]+\d*)?\s*")
_LARGEST_SIDE_FILE_BYTES = 1 << 16


def channel_axis(shape: Sequence[int]) -> int | None:
    """Within a frame, where the shape is that of a clip or of a batch of clips."""
    if len(shape) not in (4, 5) or not all(shape):
        return None
    return 0 if shape[-3] in (1, 3) else 2 if shape[-1] in (1, 3, 4) else None


class ArrayFrames(FrameSource):
    """The clips of a batch follow one another, as in TorchRL's mp4."""

    def __init__(self, tensor: StoredTensor, fps: float = DEFAULT_FPS) -> None:
        axis = channel_axis(tensor.shape)
        if axis is None:
            raise UnreadableError(f"the shape {tensor.shape} is not frames x channels (1 or 3) x height x width")
        self.path, self._tensor, self._channel_axis, self._fps = tensor.file, tensor, axis, fps
        self.height, self.width = tensor.shape[-3:-1] if axis else tensor.shape[-2:]
        check_frame_size(self.height, self.width)
        if math.prod(tensor.shape[:-3]) > MOST_FRAMES:
            raise UnreadableError(f"it has more than the limit of {MOST_FRAMES:,} frames")

    def __len__(self) -> int:
        return math.prod(self._tensor.shape[:-3])

    @property
    def fps(self) -> float:
        return self._fps

    def _frame(self, index: int) -> Frame:
        values = np.moveaxis(self._stored(index), self._channel_axis, 2)[..., :3]
        return as_frame(values, self._scale).copy()

    def _stored(self, index: int) -> np.ndarray:
        return self._tensor.at(*map(int, np.unravel_index(index, self._tensor.shape[:-3]))).load()

    @cached_property
    def _scale(self) -> int:
        """Floats run to 1 or to 255. The whole clip decides, or its dark frames would flash."""
        if self._tensor.is_integral and self._tensor.dtype != "bool":
            return 1
        return 1 if any(byte_scale(self._stored(index)) == 1 for index in range(len(self))) else 255


def open_tensor(path: Path) -> ArrayFrames:
    tensor = tensor_of(load_torch(ByteRange.of_file(path)), path)
    if tensor is None:
        raise UnreadableError("it holds something other than one tensor of frames")
    return ArrayFrames(tensor)


def side_file_of(memmap: Path) -> Path:
    return memmap.with_name(f"{memmap.name}.json")


def open_memmap(path: Path, layout: str | None) -> ArrayFrames:
    """The user's layout goes before the side file's."""
    span, fps = ByteRange.of_file(path), DEFAULT_FPS
    if layout:
        if not (parsed := _LAYOUT.fullmatch(layout.lower())):
            raise UnreadableError(f"“{layout}” is no shape: give {LAYOUT_HINT}")
        shape, dtype = [int(size) for size in re.findall(r"-?\d+", parsed["shape"])], parsed["dtype"] or "uint8"
    elif side_file_of(path).exists():
        shape, dtype, fps = _read_side_file(side_file_of(path))
    else:
        raise UnreadableError("a .memmap does not store its shape, so it is shown once you give that")
    width = item_bytes(dtype)
    if shape.count(-1) == 1 and all(shape):
        shape[shape.index(-1)] = span.size // width // -math.prod(shape)
    tensor = StoredTensor.contiguous(path, span, dtype, tuple(shape))
    if tensor.size * width != span.size:
        raise IncompleteError(
            f"{tensor.shape} of {dtype} takes {tensor.size * width:,} bytes, but it has {span.size:,}"
        )
    return ArrayFrames(tensor, fps)


def _read_side_file(path: Path) -> tuple[list[int], str, float]:
    with errors_naming(path):
        about = json.loads(ByteRange.of_file(path).head(_LARGEST_SIDE_FILE_BYTES))
        fps = float(about.get("fps") or DEFAULT_FPS)
        if not 0 < fps < math.inf:
            raise UnreadableError(f"the frame rate must be above 0, not {fps}")
        return [int(size) for size in about["shape"]], str(about.get("dtype", "uint8")), fps
