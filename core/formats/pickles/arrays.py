"""numpy's arrays and scalars, made from their records. Those of a structured type stay records."""

import re
from typing import Any

import numpy as np

from .records import Record

_PLAIN_TYPE_CODE = re.compile(r"[biufcSUO][0-9]{1,6}")


def array_of_call(record: Record) -> Any:
    """Scalars, and arrays under protocol 5, are made by one call."""
    match record.name, record.args:
        case "_frombuffer", (bytes() as data, kind, tuple() as shape, order, *axes) if (
            dtype := _dtype(kind)
        ) is not None:
            if order == "K":  # stored in the order of its memory, with the axes that restore it
                return np.frombuffer(data, dtype).reshape(shape).transpose(*axes)
            return np.frombuffer(data, dtype).reshape(shape, order="F" if order == "F" else "C")
        case "scalar", (kind, bytes() | str() as data) if (dtype := _dtype(kind)) is not None and data:
            return np.frombuffer(_bytes(data), dtype, 1)[0]
    return record


def array_of_state(record: Record) -> Any:
    """Under other protocols, an array is made empty and then given its state."""
    match record.name, record.state:
        case "_reconstruct", (_, tuple() as shape, kind, fortran, data) if (dtype := _dtype(kind)) is not None:
            if not dtype.hasobject:
                return np.frombuffer(_bytes(data), dtype).reshape(shape, order="F" if fortran else "C")
            if isinstance(data, list):
                # numpy frees arrays within arrays by recursion, which deep nesting would overflow.
                flat = (Record("ndarray", (item,)) if isinstance(item, np.ndarray) else item for item in data)
                return np.fromiter(flat, object, len(data)).reshape(shape)
    return record


def _dtype(kind: object) -> np.dtype | None:
    match kind:
        case Record("dtype", (str() as code, *_), (_, "<" | ">" | "|" | "=" as byte_order, *_)):
            if _PLAIN_TYPE_CODE.fullmatch(code):
                return np.dtype(object if code[0] == "O" else byte_order + code)
    return None


def _bytes(data: bytes | str) -> bytes:
    """Python 2 had one type for both."""
    return data.encode("latin-1") if isinstance(data, str) else data
