"""Actions, options and states as JSON, keeping what JSON alone would lose: tuples, bytes and arrays' types."""

import json
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

_TAG = "$"


def to_json(value: object) -> bytes:
    """Raises `TypeError` for anything but plain data."""
    return json.dumps(_tagged(value), separators=(",", ":")).encode()


def from_json(text: bytes) -> Any:
    return json.loads(text, object_hook=_untagged)


def is_storable(value: object) -> bool:
    try:
        _tagged(value)
    except (TypeError, RecursionError):
        return False
    return True


def as_columns(actions: Sequence[Any]) -> Any:
    """One array for each part of the actions. Their types are kept, since float32 and float64 lead apart."""
    kinds = set(map(type, actions))
    if len(kinds) == 1:
        first = actions[0]
        if isinstance(first, np.generic) or (
            isinstance(first, np.ndarray) and len({(action.dtype, action.shape) for action in actions}) == 1
        ):
            return np.array(actions)
        if isinstance(first, dict) and all(action.keys() == first.keys() for action in actions):
            return {key: as_columns([action[key] for action in actions]) for key in first} or list(actions)
        if isinstance(first, tuple) and len(set(map(len, actions))) == 1:
            return tuple(map(as_columns, zip(*actions, strict=True))) or list(actions)
    return list(actions)


def as_rows(columns: Any) -> list[Any]:
    if isinstance(columns, dict):
        return [dict(zip(columns, row, strict=True)) for row in as_rows(tuple(columns.values()))]
    if isinstance(columns, tuple):
        return list(zip(*map(as_rows, columns), strict=True))
    return list(columns)


def _tagged(value: object) -> Any:
    match value:
        case np.ndarray() | np.generic() if value.dtype.kind in "biufU":
            shape = value.shape if isinstance(value, np.ndarray) else None
            return {_TAG: "array", "type": value.dtype.str, "shape": shape, "data": b64encode(value.tobytes()).decode()}
        case None | str() | int() | float():
            return value
        case list():
            return list(map(_tagged, value))
        case tuple():
            return {_TAG: "tuple", "data": list(map(_tagged, value))}
        case bytes():
            return {_TAG: "bytes", "data": b64encode(value).decode()}
        case Mapping() if all(isinstance(key, str) and key != _TAG for key in value):
            return {key: _tagged(item) for key, item in value.items()}
        case Mapping():
            return {_TAG: "dict", "data": [[_tagged(key), _tagged(item)] for key, item in value.items()]}
    raise TypeError(f"a {type(value).__name__} is not plain data")


def _untagged(stored: dict[str, Any]) -> Any:
    match stored.get(_TAG):
        case "array":
            array = np.frombuffer(bytearray(b64decode(stored["data"])), stored["type"])
            return array[0] if stored["shape"] is None else array.reshape(stored["shape"])
        case "tuple":
            return tuple(stored["data"])
        case "bytes":
            return b64decode(stored["data"])
        case "dict":
            return dict(stored["data"])
    return stored
