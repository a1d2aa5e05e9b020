"""What `torch.save` wrote, in its zip and its legacy form, as records."""

import re
import struct
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...base.errors import UnreadableError
from ...base.progress import Progress
from ..fileio.archive import ZIP_MAGIC, Archive
from ..fileio.byte_range import ByteRange
from ..pickles.loading import load_pickle
from ..pickles.records import Global, Record
from .tensor import StoredTensor, item_bytes

_LEGACY_MAGIC = bytes.fromhex("8a0a6cfc9c46f9206aa85019")
_ELEMENT_COUNT = struct.Struct("<q")
_STORAGE_TYPES = {
    "BFloat16": "bfloat16",
    "Bool": "bool",
    "Byte": "uint8",
    "Char": "int8",
    "ComplexDouble": "complex128",
    "ComplexFloat": "complex64",
    "Double": "float64",
    "Float": "float32",
    "Half": "float16",
    "Int": "int32",
    "Long": "int64",
    "QInt32": "qint32",
    "QInt8": "qint8",
    "QUInt2x4": "quint2x4",
    "QUInt4x2": "quint4x2",
    "QUInt8": "quint8",
    "Short": "int16",
    "Untyped": "uint8",
}
_MOST_WRAPPERS = 4
_REBUILDS_A_TENSOR = re.compile(r"_rebuild_.*(tensor|parameter|from_type|wrapper_subclass)")


@dataclass(eq=False)
class _Storage:
    dtype: str
    data: ByteRange | None = None
    """In the legacy form, it is found only after the pickle."""


def is_legacy(head: bytes) -> bool:
    # The magic number is a pickle too: it follows the protocol, and from protocol 4 a frame's length.
    return head.startswith(b"\x80") and (head.startswith(_LEGACY_MAGIC, 2) or head.startswith(_LEGACY_MAGIC, 11))


def pickle_member(archive: Archive) -> str | None:
    return next((name for name in archive.listing if name.partition("/")[2] == "data.pkl"), None)


def load_torch(span: ByteRange, progress: Progress | None = None) -> Any:
    head = span.head(32)
    if head.startswith(ZIP_MAGIC):
        return load_torch_zip(Archive(span), progress)
    if is_legacy(head):
        return _load_legacy(span, progress)
    raise UnreadableError("it was not saved by torch")


def load_torch_zip(archive: Archive, progress: Progress | None = None) -> Any:
    if (name := pickle_member(archive)) is None:
        raise UnreadableError("the zip was not saved by torch")
    folder = name.removesuffix("data.pkl")

    def resolve(identity: object) -> _Storage:
        match identity:
            case ("storage", Global(kind), str(key), *_):
                return _Storage(_dtype_of(kind), archive.member(f"{folder}data/{key}"))
        raise UnreadableError("a tensor's storage is damaged")

    with archive.kept_open():
        if f"{folder}byteorder" in archive.listing and archive.member(f"{folder}byteorder").head(3) == b"big":
            raise UnreadableError("it was saved on a big-endian machine")
        with archive.member(name).open() as file:
            return load_pickle(file, resolve, progress)


def _load_legacy(span: ByteRange, progress: Progress | None = None) -> Any:
    storages: dict[str, _Storage] = {}

    def resolve(identity: object) -> Any:
        match identity:
            case ("module", module_class, *_):
                return module_class
            case ("storage", Global(kind), str(key), *_):
                return storages.setdefault(key, _Storage(_dtype_of(kind)))
        raise UnreadableError("a tensor's storage is damaged")

    with span.open() as file:
        _magic, _version, _system, saved, keys = (load_pickle(file, resolve, progress) for _ in range(5))
        position = file.tell()
    for key in keys:
        storage = storages[key if isinstance(key, str) else ""]
        (count,) = _ELEMENT_COUNT.unpack(span.part(position, _ELEMENT_COUNT.size).read())
        storage.data = span.part(position + _ELEMENT_COUNT.size, count * item_bytes(storage.dtype))
        position += _ELEMENT_COUNT.size + storage.data.size
    return saved


def tensor_of(value: object, file: Path) -> StoredTensor | None:
    """None where the value is no dense tensor."""
    for _ in range(_MOST_WRAPPERS):
        match value:
            case Record("_rebuild_parameter" | "_rebuild_parameter_with_state", (inner, *_)):
                value = inner
            case Record("_rebuild_device_tensor_from_cpu_tensor", (inner, *_)):
                value = inner
            case Record("_rebuild_from_type_v2", (Global(name), _, tuple(args), *_)):
                value = Record(name, args)
            case Record("_rebuild_tensor_v3", (storage, offset, shape, strides, _, _, Global(dtype), *_)):
                return StoredTensor(file, _found(storage)[1], dtype, tuple(shape), tuple(strides), offset)
            case Record(
                "_rebuild_tensor" | "_rebuild_tensor_v2" | "_rebuild_qtensor", (storage, offset, shape, strides, *rest)
            ):
                dtype, data = _found(storage)
                tensor = StoredTensor(file, data, dtype, tuple(shape), tuple(strides), offset)
                tensor.extent()  # fails now, rather than when the user looks, if the data is short
                return _quantized(tensor, rest[0]) if value.name == "_rebuild_qtensor" else tensor
            case _:
                break
    return None


def is_tensor(value: object) -> bool:
    """Of any kind, also one that `tensor_of` cannot read."""
    return isinstance(value, Record) and _REBUILDS_A_TENSOR.match(value.name) is not None


def _quantized(tensor: StoredTensor, quantizer: object) -> StoredTensor:
    match quantizer:
        case (_, scale, zero_point):
            parts = [_broadcast([number], tensor, None) for number in (scale, zero_point)]
        case (_, scales, zero_points, int(axis)) if 0 <= axis < len(tensor.shape):
            parts = [_broadcast(numbers, tensor, axis) for numbers in (scales, zero_points)]
        case _:
            raise UnreadableError("a quantized tensor's scales are damaged")
    return replace(tensor, quantization=tuple(parts))


def _broadcast(numbers: object, like: StoredTensor, axis: int | None) -> StoredTensor:
    """From a number for each channel along that axis, or one for all."""
    if isinstance(numbers, list) and all(isinstance(number, int | float) for number in numbers):
        vector: StoredTensor | None = StoredTensor.of_array(like.file, np.array(numbers, np.float64))
    else:
        vector = tensor_of(numbers, like.file)
    if not vector or vector.quantization or vector.shape != (1 if axis is None else like.shape[axis],):
        raise UnreadableError("a quantized tensor's scales are damaged")
    strides = tuple(vector.strides[0] if each == axis else 0 for each in range(len(like.shape)))
    return replace(vector, shape=like.shape, strides=strides)


def _found(storage: object) -> tuple[str, ByteRange]:
    match storage:
        case Record("_load_from_bytes", (bytes(saved),)):  # plain `pickle` saves each storage as a file of its own
            storage = _load_legacy(ByteRange.of_bytes(saved))
    if not isinstance(storage, _Storage) or storage.data is None:
        raise UnreadableError("a tensor's data is missing")
    return storage.dtype, storage.data


def _dtype_of(storage_class: str) -> str:
    return _STORAGE_TYPES.get(storage_class.removesuffix("Storage"), storage_class)
