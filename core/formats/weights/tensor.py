"""A tensor that is still on disk."""

import math
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ...base.errors import UnreadableError
from ..damage import blaming
from ..span import Span

LARGEST_TENSOR_ELEMENTS = 1 << 31
MOST_DIMENSIONS = 32

_STORED_AS = {"bfloat16": "uint16", "bool": "uint8", "float8_e4m3fn": "uint8", "float8_e5m2": "uint8"}
_NUMPY_TYPES = frozenset(
    [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
    + ["float16", "float32", "float64", "complex64", "complex128"]
)


def item_bytes(dtype: str) -> int:
    return _stored_type(dtype).itemsize


@dataclass(frozen=True)
class StoredTensor:
    file: Path
    storage: Span
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int = 0
    """In elements, as the strides are."""

    def __post_init__(self) -> None:
        numbers = (*self.shape, *self.strides, self.offset)
        if not len(self.shape) == len(self.strides) <= MOST_DIMENSIONS or not all(map(_is_count, numbers)):
            raise UnreadableError("a tensor's shape is damaged")

    @classmethod
    def contiguous(cls, file: Path, storage: Span, dtype: str, shape: tuple[int, ...]) -> Self:
        flat = cls(file, storage, dtype, shape, (0,) * len(shape))  # checks the shape before it is multiplied
        return replace(flat, strides=tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape))))

    @classmethod
    def of_array(cls, file: Path, array: NDArray[Any]) -> Self:
        data = array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()
        return cls.contiguous(file, Span.of_bytes(data), array.dtype.name, array.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def at(self, *indices: int) -> Self:
        """The part with these leading indices."""
        offset = self.offset + sum(index * stride for index, stride in zip(indices, self.strides, strict=False))
        return replace(self, shape=self.shape[len(indices) :], strides=self.strides[len(indices) :], offset=offset)

    def extent(self) -> Span:
        """The bytes from its first element to its last."""
        width = item_bytes(self.dtype)
        last = sum((size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True))
        return self.storage.part(self.offset * width, (last + 1) * width) if self.size else self.storage.part(0, 0)

    def load(self) -> NDArray[Any]:
        """Not for writing to. Types that numpy lacks are widened to float32."""
        with blaming(self.file):
            stored = _stored_type(self.dtype)
            extent = self.extent()
            if max(self.size, extent.size // stored.itemsize) > LARGEST_TENSOR_ELEMENTS:
                raise UnreadableError(f"a tensor is past the limit of {LARGEST_TENSOR_ELEMENTS:,} elements")
            flat = _widened(np.frombuffer(extent.read(), stored), self.dtype)
            strides = [stride * flat.itemsize for stride in self.strides]
            return np.lib.stride_tricks.as_strided(flat, self.shape, strides, writeable=False)


def _is_count(number: Any) -> bool:
    return type(number) is int and 0 <= number < 1 << 56


def _stored_type(dtype: str) -> np.dtype:
    name = _STORED_AS.get(dtype, dtype)
    if name not in _NUMPY_TYPES:
        raise UnreadableError(f"tensors of the type {dtype} cannot be read")
    return np.dtype(name).newbyteorder("<")


def _widened(stored: NDArray[Any], dtype: str) -> NDArray[Any]:
    match dtype:
        case "bool":
            return stored != 0
        case "bfloat16":
            return np.left_shift(stored, 16, dtype=np.uint32).view(np.float32)
        case "float8_e5m2":
            return np.left_shift(stored, 8, dtype=np.uint16).view(np.float16).astype(np.float32)
        case "float8_e4m3fn":
            return _e4m3_values()[stored]
    return stored


@cache
def _e4m3_values() -> NDArray[np.float32]:
    exponent, fraction = np.divmod(np.arange(128), 8)
    positive = np.where(exponent, (8 + fraction) * 2.0 ** (exponent - 10), fraction * 2.0**-9)
    positive[-1] = np.nan
    return np.concatenate([positive, -positive]).astype(np.float32)
