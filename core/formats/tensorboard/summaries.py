"""What one value of a summary holds."""

import math
from typing import Any

import numpy as np

from ...runs import Floats
from ..configs.parsing import literal_or_text, parse_json
from .schema import DT_DOUBLE, DT_FLOAT, messages

_TENSOR_TYPES = {
    DT_FLOAT: ("<f4", "float_val"),
    DT_DOUBLE: ("<f8", "double_val"),
    3: ("<i4", "int_val"),
    9: ("<i8", "int64_val"),
    10: ("?", "bool_val"),
}
_OPEN_END = 1e300
"""TensorFlow closes its outermost bins with the largest double."""


def plugin_of(value: Any) -> str:
    return str(value.metadata.plugin_data.plugin_name)


def scalar_of(value: Any) -> float | None:
    if value.HasField("exact_value"):
        return float(value.exact_value)
    if value.HasField("simple_value"):
        return float(value.simple_value)
    if value.HasField("tensor") and plugin_of(value) in ("", "scalars"):
        numbers = _numbers_in(value.tensor)
        return float(numbers[0]) if len(numbers) == 1 else None
    return None


def histogram_of(value: Any) -> tuple[Floats, Floats] | None:
    """Edges and counts, less the empty bins at both ends. None where there is nothing to draw."""
    if value.HasField("histo"):
        histo = value.histo
        limits, counts = np.array(histo.bucket_limit[:], np.float64), np.array(histo.bucket[:], np.float64)
        if not len(counts) or len(limits) != len(counts):
            return None
        edges = np.append(min(limits[0], histo.min), limits)
        edges[edges > _OPEN_END], edges[edges < -_OPEN_END] = histo.max, histo.min
    else:
        numbers = _numbers_in(value.tensor)
        if not len(numbers) or len(numbers) % 3:
            return None
        edges, counts = np.append(numbers[0], numbers[1::3]), numbers[2::3]
    if len(filled := np.flatnonzero(counts)):
        edges, counts = edges[filled[0] : filled[-1] + 2].copy(), counts[filled[0] : filled[-1] + 1].copy()
    return (edges, counts) if np.isfinite(edges).all() and np.isfinite(counts).all() else None


def text_of(value: Any) -> str:
    """A tensor of two dimensions is a table: its cells are joined with " | "."""
    cells = [cell.decode(errors="replace") for cell in value.tensor.string_val]
    shape = value.tensor.tensor_shape.dim
    width = max(shape[1].size, 1) if len(shape) == 2 else 1
    return "\n".join(" | ".join(cells[start : start + width]) for start in range(0, len(cells), width))


def plugin_hparams(value: Any) -> dict[str, Any]:
    session = messages.HParamsPluginData.FromString(value.metadata.plugin_data.content).session_start_info
    return {item.key: _hparam(item.value) for item in session.hparams}


def table_hparams(text: str) -> dict[str, Any]:
    """CleanRL's way: a Markdown table with the columns param and value."""
    lines = text.strip().splitlines()
    if not lines or lines[0].replace(" ", "").lower() != "|param|value|":
        return {}
    rows = (line.strip()[1:].removesuffix("|").partition("|") for line in lines[2:])
    return {key.strip(): literal_or_text(value.strip()) for key, bar, value in rows if bar}


def _hparam(value: Any) -> Any:
    if value.is_json:
        return parse_json(value.string_value)
    match value.ListFields():
        case [(_, float(number))] if math.isfinite(number) and number.is_integer() and abs(number) < 2**53:
            return int(number)
        case [(_, item)]:
            return item
    return None


def _numbers_in(tensor: Any) -> Floats:
    if tensor.dtype not in _TENSOR_TYPES:
        return np.empty(0)
    dtype, field = _TENSOR_TYPES[tensor.dtype]
    if content := tensor.tensor_content:
        with np.errstate(invalid="ignore"):  # a signalling NaN is a NaN like any other
            return np.frombuffer(content, dtype, len(content) // np.dtype(dtype).itemsize).astype(np.float64)
    return np.array(getattr(tensor, field)[:], np.float64)
