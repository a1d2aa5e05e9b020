"""The plain values in what jsonpickle wrote. Nothing that it names is imported or called."""

import base64
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ...base.errors import UnreadableError
from ..checkpoints.torch_file import tensor_of
from ..fileio.damage import errors_naming
from ..pickles.records import Record

LARGEST_ARRAY_BYTES = 8 << 20
_JSON_KEY = "json://"
"""Comes before a key that was no text."""


def plain(value: object, file: Path, depth: int) -> Any:
    """An object of an unknown kind keeps its fields. Nesting beyond `depth` is a `RecursionError`."""
    if type(value) is not dict and type(value) is not list:
        return value
    if not depth:
        raise RecursionError
    match value:
        case list():
            return [plain(item, file, depth - 1) for item in value]
        case {"py/tuple": inner} | {"py/set": inner} | {"py/type": inner} | {"py/function": inner}:
            return plain(inner, file, depth - 1)
        case {"dtype": _, "value": inner}:
            return plain(inner, file, depth - 1)
        case {"dtype": str(), "values": str()}:
            return _packed_array(value, file)
        case {"dtype": _, "values": inner}:
            return plain(inner, file, depth - 1)
        case {"py/reduce": [{"py/function": "torch._utils._rebuild_tensor_v2"}, {"py/tuple": arguments}, *_]}:
            return _tensor_number(arguments, file)
    return {key.removeprefix(_JSON_KEY): plain(item, file, depth - 1) for key, item in value.items()}


def _packed_array(saved: dict[str, Any], file: Path) -> Any:
    """All but the smallest arrays are deflated."""
    with suppress(UnreadableError), errors_naming(file):
        dtype = np.dtype(saved["dtype"]).newbyteorder(saved.get("byteorder") or "=")
        data = zlib.decompressobj().decompress(base64.b64decode(saved["values"]), LARGEST_ARRAY_BYTES)
        if dtype.kind in "biuf":
            return np.frombuffer(data, dtype).reshape(saved["shape"], order=saved.get("order", "C")).tolist()
    return "(array)"


def _tensor_number(arguments: Any, file: Path) -> float | str:
    """PyMARL logs its gradient norm as a tensor."""
    with suppress(UnreadableError), errors_naming(file):
        storage, offset, shape, strides, *_ = arguments
        data = base64.b64decode(storage["py/reduce"][1]["py/tuple"][0]["py/b64"])
        call = Record("_load_from_bytes", (data,)), offset, shape["py/tuple"], strides["py/tuple"]
        tensor = tensor_of(Record("_rebuild_tensor_v2", call), file)
        if tensor and tensor.size == 1:
            return float(tensor.load().item())
    return "(tensor)"
