"""Takes from saved JSON what is sound, so that one bad value costs only itself.

A shape is a type such as `list[str]`, `dict[str, float]`, `tuple[float, float]` or `int | None`, a dict of the shapes
of named entries, or a list that holds the one shape of all items. Entries that a shape does not name pass unchecked.
An `int` must fit a widget's 32 bits, and an `Integral` 64.
"""

import sys
from collections.abc import Callable, Mapping
from numbers import Integral
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

_REFUSALS = ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError


def well_typed(state: Mapping[str, Any], shape: object) -> tuple[dict[str, Any], list[str]]:
    """Without the values of the wrong type, whose dotted names it gives too."""
    dropped: list[str] = []
    return _entries(state, shape, "", dropped), dropped


def restore_what_fits(restore: Callable[[dict[str, Any]], object], state: Mapping[str, Any]) -> list[str]:
    """Gives the names of the values that `restore` refuses, found by adding them one by one. It must bear repeating."""
    kept: dict[str, Any] = dict(state)
    refused: list[str] = []

    def is_accepted() -> bool:
        try:
            restore(kept)
        except _REFUSALS:
            return False
        return True

    def add(into: dict[str, Any], entries: Mapping[str, Any], prefix: str) -> None:
        for key, value in entries.items():
            into[key] = value
            if is_accepted():
                continue
            before = len(refused)
            if isinstance(value, dict | list):
                into[key] = parts = type(value)()
                if is_accepted():
                    add_parts(parts, value, f"{prefix}{key}")
            if len(refused) == before:
                del into[key]
                refused.append(f"{prefix}{key}")

    def add_parts(parts: Any, value: Any, name: str) -> None:
        if isinstance(value, dict):
            add(parts, value, f"{name}.")
            return
        for number, item in enumerate(value):
            parts.append(item)
            if not is_accepted():
                parts.pop()
                refused.append(f"{name}.{number}")

    if not is_accepted():
        kept.clear()
        add(kept, state, "")
        restore(kept)
    return refused


def _entries(state: Mapping[str, Any], shape: object, prefix: str, dropped: list[str]) -> dict[str, Any]:
    kept: dict[str, Any] = {}
    for key, value in state.items():
        inner, name = _entry_shape(shape, key), f"{prefix}{key}"
        if isinstance(value, dict) and _is_mapping(inner):
            kept[key] = _entries(value, inner, f"{name}.", dropped)
        elif isinstance(value, list) and (item_shape := _item_shape(inner)):
            # An item is one thing, which would mean something else without a part.
            kept[key] = [item for item in value if _fits(item, item_shape)]
            dropped += [f"{name}.{number}" for number, item in enumerate(value) if not _fits(item, item_shape)]
        elif _fits(value, inner):
            kept[key] = value
        else:
            dropped.append(name)
    return kept


def _fits(value: object, shape: object) -> bool:
    if _is_mapping(shape):
        return isinstance(value, dict) and all(_fits(item, _entry_shape(shape, key)) for key, item in value.items())
    if item_shape := _item_shape(shape):
        return isinstance(value, list) and all(_fits(item, item_shape) for item in value)
    parts = get_args(shape)
    if isinstance(shape, UnionType):
        return any(_fits(value, part) for part in parts)
    if get_origin(shape) is tuple:
        return isinstance(value, list) and len(value) == len(parts) and all(map(_fits, value, parts))
    if shape is float:
        return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) <= sys.float_info.max
    if shape is int or shape is Integral:
        return type(value) is int and abs(value) < 2 ** (31 if shape is int else 63)
    return shape is object or type(value) is (NoneType if shape is None else shape)


def _is_mapping(shape: object) -> bool:
    return isinstance(shape, dict) or get_origin(shape) is dict


def _entry_shape(shape: object, key: str) -> object:
    return shape.get(key, object) if isinstance(shape, dict) else get_args(shape)[1]


def _item_shape(shape: object) -> object:
    return shape[0] if isinstance(shape, list) else get_args(shape)[0] if get_origin(shape) is list else None
