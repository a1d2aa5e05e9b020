"""The layers that torch's quantization packs, under the names that their weights had before."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from ..pickles.records import Record
from .tensor import StoredTensor

_ROLES = ("weight", "bias")
_PACKED = re.compile(
    r"(?<![^.])_packed_(?:params\._packed_params|params\._packed_weight|weight(_ih|_hh))(?:\.([01]))?$"
)
_RECURRENT = re.compile(r"(|.*\.)_all_weight_values\.(\d{1,6})\.param\.([01])\.([01])")
_CONVOLUTION_WEIGHT_AT = 10


def is_packed(value: object) -> bool:
    return isinstance(value, Record) and value.name == "ScriptObject"


def packed_parts(record: Record) -> Mapping[Any, Any] | None:
    """What holds the tensors of a packed object. None for any other."""
    match record.state:
        case ((_, _, _, _, [_, _] as input_and_hidden), str(kind)) if kind.endswith(".CellParamsBase"):
            return dict(enumerate(input_and_hidden))
        case ((_, [weight], *_), str(kind)) if kind.endswith(".EmbeddingPackedParamsBase"):
            return {0: weight}
        case (tuple(parts), str()) if is_packed(record):
            return dict(enumerate(parts))
        case tuple(state) if "Conv" in record.name and len(state) > _CONVOLUTION_WEIGHT_AT:
            return dict(zip(_ROLES, state[_CONVOLUTION_WEIGHT_AT:], strict=False))
    return None


def with_usual_names(tensors: Mapping[str, StoredTensor]) -> dict[str, StoredTensor]:
    """So that a quantized model can be compared with the one that it was made from."""
    renamed = _recurrent_names(tensors)
    for name in tensors:
        if found := _PACKED.search(name):
            renamed[name] = f"{name[: found.start()]}{_ROLES[int(found[2] or 0)]}{found[1] or ''}"
    return {renamed.get(name, name): tensor for name, tensor in tensors.items()}


def _recurrent_names(tensors: Mapping[str, StoredTensor]) -> dict[str, str]:
    found = [match for name in tensors if (match := _RECURRENT.fullmatch(name))]
    widths: dict[str, dict[tuple[int, int], int]] = defaultdict(dict)
    for match in found:
        if match[4] == "0" and (shape := tensors[match[0]].shape):
            widths[match[1]][int(match[2]), int(match[3])] = shape[-1]
    names = {}
    for match in found:
        module, cell, side, role = match[1], *map(int, match.groups()[1:])
        names[match[0]] = f"{module}{_ROLES[role]}_{('ih', 'hh')[side]}_{_cell_name(cell, widths[module])}"
    return names


def _cell_name(cell: int, widths: Mapping[tuple[int, int], int]) -> str:
    """Cells are only numbered. The widths of their inputs tell a reverse direction from a further layer."""
    hidden, first, second, third = (widths.get(key) for key in ((0, 1), (0, 0), (1, 0), (2, 0)))
    if cell == 1 and third is None and first == second == hidden:
        return "l1_or_l0_reverse"
    if second == hidden and third in (None, hidden):
        return f"l{cell}"
    return f"l{cell // 2}{'_reverse' * (cell % 2)}"
