"""safetensors: a length, that much JSON, then the data. Its own library cannot give numpy a bfloat16."""

import json
from pathlib import Path

from ...base.errors import UnreadableError
from ..fileio.byte_range import ByteRange
from .model_state import stored_step
from .tensor import StoredTensor
from .weights import Weights

LARGEST_HEADER_BYTES = 16 << 20
_LENGTH_BYTES = 8
_TYPES = {
    "BF16": "bfloat16",
    "BOOL": "bool",
    "C64": "complex64",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E5M2": "float8_e5m2",
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"I{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"U{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}


def is_safetensors(head: bytes) -> bool:
    return head[4:].startswith(b"\0\0\0\0{")


def read_safetensors(path: Path, span: ByteRange) -> Weights:
    length = int.from_bytes(span.head(_LENGTH_BYTES), "little")
    if length > LARGEST_HEADER_BYTES:
        raise UnreadableError(f"its list of tensors is past the limit of {LARGEST_HEADER_BYTES >> 20} MiB")
    header = json.loads(span.part(_LENGTH_BYTES, length).read())
    metadata = header.pop("__metadata__", None) or {}
    data = span.part(_LENGTH_BYTES + length, span.size - _LENGTH_BYTES - length)
    tensors = {}
    for name, entry in header.items():
        start, end = map(int, entry["data_offsets"])
        dtype = _TYPES.get(entry["dtype"], str(entry["dtype"]))
        tensors[name] = StoredTensor.contiguous(path, data.part(start, end - start), dtype, tuple(entry["shape"]))
    numbers = {key: int(text) for key, text in metadata.items() if str(text).isdecimal() and len(str(text)) < 19}
    return Weights(path, tensors, *stored_step(numbers))
