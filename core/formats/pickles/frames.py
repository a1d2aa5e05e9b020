"""The columns of a pickled DataFrame, whichever pandas wrote it."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...base.errors import UnreadableError
from .records import Record


def columns_of(frame: object) -> dict[str, NDArray[Any]]:
    """In the frame's order. Nullable numbers become floats with NaN; dates and categories are left out."""
    if not isinstance(frame, Record) or frame.name != "DataFrame":
        raise UnreadableError("the pickle holds no DataFrame")
    match frame.attributes.get("_mgr") or frame.attributes.get("_data"):
        case Record(args=(blocks, (labels, *_), *_)):
            placed = [block.args[:2] for block in blocks]
        case Record(state=(*_, {"0.14.1": {"axes": (labels, *_), "blocks": blocks}})):
            placed = [(block["values"], block["mgr_locs"]) for block in blocks]
        case _:
            raise UnreadableError("the DataFrame is laid out in an unknown way")
    names = _labels(labels)
    found = {
        int(position): column
        for values, placement in placed
        for position, column in zip(_positions(placement, len(names)), _columns(values), strict=False)
    }
    return {_text(names[position]): found[position] for position in sorted(found)}


def _labels(index: object) -> Any:
    match index:
        case Record(args=(_, {"data": data})) if (labels := next(_columns(data), None)) is not None:
            return labels
        case Record(args=(_, {"start": int(start), "stop": int(stop), "step": int(step)})):
            return range(start, stop, step)
    raise UnreadableError("the DataFrame's column names are of an unknown kind")


def _text(label: object) -> str:
    return str(label) if isinstance(label, str | int | float | np.generic) else f"<{type(label).__name__}>"


def _positions(placement: object, count: int) -> Any:
    return range(count)[slice(*placement.args)] if isinstance(placement, Record) else placement


def _columns(values: object) -> Iterator[NDArray[Any]]:
    match values:
        case np.ndarray():
            yield from np.atleast_2d(values)
        case Record(attributes={"_data": np.ndarray() as data, "_mask": np.ndarray() as missing}):
            yield np.where(missing, np.nan, data)
        case Record("ArrowStringArray", attributes={"_pa_array": array} | {"_data": array}):
            yield np.array(list(_arrow_strings(array)), object)
        case Record(args=(type_, *_), state=(_, np.ndarray() as data, *_)) if "String" in getattr(type_, "name", ""):
            yield data


def _arrow_strings(array: Any) -> Iterator[str]:
    kind, length, _, first, (_, offsets, text), *_ = array.args[0]
    width = 8 if kind.args[0] == "large_string" else 4
    bounds = np.frombuffer(offsets.args[0], f"<i{width}", length + 1, first * width)
    if (np.diff(bounds) < 0).any():
        raise UnreadableError("the DataFrame's text is damaged")
    for start, end in pairwise(bounds.tolist()):
        yield text.args[0][start:end].decode(errors="replace")
