"""A tensor that is still on disk."""

import math
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from ...base.errors import UnreadableError
from ..fileio.byte_range import ByteRange
from ..fileio.damage import errors_naming

LARGEST_TENSOR_ELEMENTS = 1 << 31
MOST_DIMENSIONS = 32

_STORED_AS = {
    "bfloat16": "uint16",
    "qint8": "int8",
    "qint32": "int32",
    **dict.fromkeys(("bool", "float8_e4m3fn", "float8_e5m2", "quint8", "quint4x2", "quint2x4"), "uint8"),
}
_ELEMENTS_IN_A_BYTE = {"quint4x2": 2, "quint2x4": 4}
_NUMPY_TYPES = frozenset(
    [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
    + ["float16", "float32", "float64", "complex64", "complex128"]
)


def item_bytes(dtype: str) -> int:
    return _stored_type(dtype).itemsize


@dataclass(frozen=True)
class StoredTensor:
    file: Path
    storage: ByteRange
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int = 0
    """In elements, as the strides are."""
    quantization: tuple["StoredTensor", ...] = ()
    """A quantized tensor's scales and zero points, broadcast to its shape."""

    def __post_init__(self) -> None:
        numbers = (*self.shape, *self.strides, self.offset)
        if not len(self.shape) == len(self.strides) <= MOST_DIMENSIONS or not all(map(_is_count, numbers)):
            raise UnreadableError("a tensor's shape is damaged")

    @classmethod
    def contiguous(cls, file: Path, storage: ByteRange, dtype: str, shape: tuple[int, ...]) -> Self:
        flat = cls(file, storage, dtype, shape, (0,) * len(shape))  # checks the shape before it is multiplied
        return replace(flat, strides=tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape))))

    @classmethod
    def of_array(cls, file: Path, array: NDArray[Any]) -> Self:
        data = array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()
        return cls.contiguous(file, ByteRange.of_bytes(data), array.dtype.name, array.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_integral(self) -> bool:
        """As counters, masks and bytes are. Quantized values are not."""
        return not (self.quantization or "float" in self.dtype or "complex" in self.dtype)

    def at(self, *indices: int) -> Self:
        """The part with these leading indices."""
        offset = self.offset + sum(index * stride for index, stride in zip(indices, self.strides, strict=False))
        shape, strides = self.shape[len(indices) :], self.strides[len(indices) :]
        quantization = tuple(part.at(*indices) for part in self.quantization)
        return replace(self, shape=shape, strides=strides, offset=offset, quantization=quantization)

    def rows(self, top: int, count: int) -> Self:
        shape, offset = (count, *self.shape[1:]), self.offset + top * self.strides[0]
        quantization = tuple(part.rows(top, count) for part in self.quantization)
        return replace(self, shape=shape, offset=offset, quantization=quantization)

    def extent(self) -> ByteRange:
        """The bytes from its first element to its last."""
        width, packed = item_bytes(self.dtype), _ELEMENTS_IN_A_BYTE.get(self.dtype, 1)
        reach = sum((size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True))
        first, last = self.offset // packed, (self.offset + reach) // packed
        return self.storage.part(first * width, (last - first + 1) * width) if self.size else self.storage.part(0, 0)

    def load(self) -> NDArray[Any]:
        """Not for writing to. Quantized values, and types that numpy lacks, become float32."""
        with errors_naming(self.file):
            stored = _stored_type(self.dtype)
            extent = self.extent()
            if max(self.size, extent.size // stored.itemsize) > LARGEST_TENSOR_ELEMENTS:
                raise UnreadableError(f"a tensor is past the limit of {LARGEST_TENSOR_ELEMENTS:,} elements")
            flat = _widened(np.frombuffer(extent.read(), stored), self.dtype)
            flat = flat[self.offset % _ELEMENTS_IN_A_BYTE.get(self.dtype, 1) :]
            strides = [stride * flat.itemsize for stride in self.strides]
            values = np.lib.stride_tricks.as_strided(flat, self.shape, strides, writeable=False)
            if not self.quantization:
                return values
            if self.size > len(flat):  # or a small file could ask for any amount of memory
                raise UnreadableError("a quantized tensor has more elements than are stored")
            scales, zero_points = (part.load() for part in self.quantization)
            with np.errstate(over="ignore", invalid="ignore"):
                real = np.subtract(values, zero_points, out=np.empty(self.shape, np.float32), dtype=np.float32)
                return cast(NDArray[Any], np.multiply(real, scales, out=real, dtype=np.float32))


def _is_count(number: object) -> bool:
    return type(number) is int and 0 <= number < 1 << 56


def _stored_type(dtype: str) -> np.dtype:
    name = _STORED_AS.get(dtype, dtype)
    if name not in _NUMPY_TYPES:
        raise UnreadableError(f"tensors of the type {dtype} cannot be read")
    return np.dtype(name).newbyteorder("<")


def _widened(stored: NDArray[Any], dtype: str) -> NDArray[Any]:
    match dtype:
        case "bool":
            return cast(NDArray[Any], stored != 0)
        case "bfloat16":
            return cast(NDArray[Any], np.left_shift(stored, 16, dtype=np.uint32).view(np.float32))
        case "float8_e5m2":
            return cast(NDArray[Any], np.left_shift(stored, 8, dtype=np.uint16).view(np.float16).astype(np.float32))
        case "float8_e4m3fn":
            return cast(NDArray[Any], _e4m3_values()[stored])
        case "quint4x2" | "quint2x4":  # the lowest bits first
            bits = 8 // _ELEMENTS_IN_A_BYTE[dtype]
            return np.ravel((stored[:, None] >> np.arange(0, 8, bits, dtype=np.uint8)) & (2**bits - 1))
    return stored


@cache
def _e4m3_values() -> NDArray[np.float32]:
    exponent, fraction = np.divmod(np.arange(128), 8)
    positive = np.where(exponent, (8 + fraction) * 2.0 ** (exponent - 10), fraction * 2.0**-9)
    positive[-1] = np.nan
    return np.concatenate([positive, -positive]).astype(np.float32)
