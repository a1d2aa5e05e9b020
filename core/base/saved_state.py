"""Converts between typed state and the JSON of settings and views, so that one bad value costs only itself."""

import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

T = TypeVar("T")

Finite = Annotated[float, msgspec.Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
Int32 = Annotated[int, msgspec.Meta(gt=-(2**31), lt=2**31)]
"""What a Qt widget can take."""
Int64 = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]

_REFUSALS = ArithmeticError, LookupError, RecursionError, TypeError, ValueError, msgspec.ValidationError


def to_json_values(state: object) -> Any:
    return msgspec.to_builtins(state, enc_hook=_encode)


def from_json_values(stored: object, state_type: type[T]) -> T:
    return msgspec.convert(stored, state_type, dec_hook=_decode)


def restore_valid(stored: Mapping[str, object], state_type: type[T], restore: Callable[[T], object]) -> list[str]:
    """Calls `restore` with a `state_type` made of the valid values in `stored`, and gives the others' dotted names.

    A value is invalid if it has the wrong type, or if `restore` raises for it. `restore` must be safe to repeat.
    """
    typed, mistyped = _accepted_part(stored, lambda values: from_json_values(values, state_type))
    _, refused = _accepted_part(typed, lambda values: restore(from_json_values(values, state_type)))
    return mistyped + refused


def _accepted_part(stored: Mapping[str, Any], check: Callable[[object], object]) -> tuple[dict[str, Any], list[str]]:
    """Finds by bisection what makes `check` raise. Its last call is with the part that is returned."""
    kept: dict[str, Any] = {}
    refused: list[str] = []

    def is_accepted() -> bool:
        try:
            check(kept)
        except _REFUSALS:
            return False
        return True

    def add(into: Any, entries: Sequence[tuple[Any, Any]], prefix: str) -> None:
        size = len(into)
        if isinstance(into, dict):
            into.update(entries)
        else:
            into.extend(value for _, value in entries)
        if not entries or is_accepted():
            return
        while len(into) > size:
            into.popitem() if isinstance(into, dict) else into.pop()
        if half := len(entries) // 2:
            add(into, entries[:half], prefix)
            add(into, entries[half:], prefix)
            return
        ((key, value),) = entries
        # An item of a list is kept or dropped whole, since it would mean something else without a part.
        if isinstance(into, dict) and isinstance(value, dict | list):
            into[key] = parts = type(value)()
            if is_accepted():
                add(parts, list(value.items() if isinstance(value, dict) else enumerate(value)), f"{prefix}{key}.")
                return
            del into[key]
        refused.append(f"{prefix}{key}")

    add(kept, list(stored.items()), "")
    if refused or not stored:
        check(kept)
    return kept, refused


def _encode(value: Any) -> object:
    """Paths, and numpy's numbers."""
    return str(value) if isinstance(value, Path) else value.item()


def _decode(wanted: type, value: Any) -> object:
    if wanted is not Path:
        raise NotImplementedError(wanted)
    return Path(value)
