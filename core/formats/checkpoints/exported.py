"""`.pt2`, from `torch.export.save` and so from MLflow: a zip with the bytes of each weight, and JSON for shapes."""

import json
import re
from pathlib import Path

from ...base.errors import UnreadableError
from ..fileio.archive import Archive
from .tensor import StoredTensor
from .weights import Weights

LARGEST_LIST_BYTES = 16 << 20
EARLIER_WEIGHTS = "serialized_state_dict.pt"
"""Where torch 2.6 keeps them instead, as `torch.save` writes them."""
_LIST = re.compile(r"([^/]+/data/weights/)[^/]+_weights_config\.json")
_TYPES = {
    **dict(enumerate(("uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"), 1)),
    10: "complex64",
    11: "complex128",
    12: "bool",
    13: "bfloat16",
    29: "float8_e4m3fn",
    30: "float8_e5m2",
    28: "uint16",
    34: "uint32",
    35: "uint64",
}


def is_exported(archive: Archive) -> bool:
    return any(map(_LIST.fullmatch, archive.listing))


def read_exported(path: Path, archive: Archive) -> Weights:
    found = next(filter(None, map(_LIST.fullmatch, archive.listing)))
    if (listed := archive.member(found[0])).size > LARGEST_LIST_BYTES:
        raise UnreadableError(f"its list of tensors is past the limit of {LARGEST_LIST_BYTES >> 20} MiB")
    tensors, unread = {}, []
    for name, entry in json.loads(listed.read())["config"].items():
        if entry["use_pickle"]:  # a tensor subclass
            unread.append(name)
            continue
        meta = entry["tensor_meta"]
        shape, strides = (tuple(number["as_int"] for number in meta[key]) for key in ("sizes", "strides"))
        storage, dtype = archive.member(found[1] + entry["path_name"]), _TYPES.get(meta["dtype"], str(meta["dtype"]))
        tensors[name] = StoredTensor(path, storage, dtype, shape, strides, meta["storage_offset"]["as_int"])
    return Weights(path, tensors, unread=tuple(unread))
