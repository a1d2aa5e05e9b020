"""The dict that a `save_checkpoint` returns, stored without pickle and given back with the same types."""

import json
import sys
from collections import OrderedDict, deque
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

import numpy as np

from ...base.errors import UnreadableError
from ...formats.fileio.damage import DAMAGE_ERRORS
from ...formats.rollscope.layout import MODEL_FILE

STATE_FILE = "returned_state.json"
_ARRAYS_FILE = "returned_state.npz"
_COLLECTIONS: dict[str, Any] = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}


def write_returned_state(folder: Path, state: Mapping[Any, Any]) -> None:
    arrays: dict[str, Any] = {}
    tensors: dict[str, Any] = {}
    torch = sys.modules.get("torch")

    def encoded(value: Any, path: str) -> Any:
        """Plain values stand for themselves, and all else is a list that begins with its kind."""
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            arrays[name := f"array_{len(arrays)}"] = value
            return ["array" if isinstance(value, np.ndarray) else "scalar", name]
        if torch and isinstance(value, torch.Tensor):
            name = path if path not in tensors else f"{path}#{len(tensors)}"
            tensors[name] = value.detach().to("cpu", copy=True).contiguous()
            return ["tensor", name]
        match value:
            case None | str() | int() | float():
                return value
            case bytes():
                return ["bytes", value.hex()]
            case Mapping():
                prefix = f"{path}." if path else ""
                pairs = [[encoded(key, path), encoded(item, f"{prefix}{key}")] for key, item in value.items()]
                return ["ordered" if isinstance(value, OrderedDict) else "dict", pairs]
            case deque():
                return ["deque", encoded(list(value), path), value.maxlen]
        if type(value) in _COLLECTIONS.values():
            return [type(value).__name__, [encoded(item, f"{path}.{place}") for place, item in enumerate(value)]]
        raise TypeError(
            f"save_checkpoint returned a {type(value).__name__} under {path!r}: "
            "return plain values, arrays and tensors, or write your own files into the folder"
        )

    (folder / STATE_FILE).write_text(json.dumps(encoded(state, "")), encoding="utf-8")
    if arrays:
        np.savez(folder / _ARRAYS_FILE, **arrays)
    if tensors:
        from safetensors.torch import save

        with (folder / MODEL_FILE).open("xb") as file:
            file.write(save(tensors))


def read_returned_state(folder: Path) -> dict[Any, Any]:
    stores: dict[str, Mapping[str, Any]] = {}

    def decoded(value: Any) -> Any:
        match value:
            case ["array" | "scalar" as kind, name]:
                if "arrays" not in stores:
                    with np.load(folder / _ARRAYS_FILE, allow_pickle=False) as stored:
                        stores["arrays"] = dict(stored)
                return stores["arrays"][name] if kind == "array" else stores["arrays"][name][()]
            case ["tensor", name]:
                if "tensors" not in stores:
                    from safetensors.torch import load

                    stores["tensors"] = load((folder / MODEL_FILE).read_bytes())
                return stores["tensors"][name]
            case ["bytes", digits]:
                return bytes.fromhex(digits)
            case ["dict" | "ordered" as kind, pairs]:
                return (dict if kind == "dict" else OrderedDict)((decoded(key), decoded(item)) for key, item in pairs)
            case ["deque", items, longest]:
                return deque(decoded(items), longest)
            case [kind, items]:
                return _COLLECTIONS[kind](map(decoded, items))
        return value

    try:
        return cast(dict[Any, Any], decoded(json.loads((folder / STATE_FILE).read_bytes())))
    except DAMAGE_ERRORS as error:
        raise UnreadableError(f"the state in {folder} is damaged: {error}") from error
