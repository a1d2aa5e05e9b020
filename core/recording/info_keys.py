"""Places in an environment's info: a name, or a tuple of names that nest."""

from collections.abc import Mapping
from typing import Any

from ..base.errors import InputError

Key = str | tuple[str, ...]

PIXELS = "pixels"


def key_path(key: Key) -> tuple[str, ...]:
    path = (key,) if isinstance(key, str) else key
    if not isinstance(path, tuple) or not path or not all(isinstance(name, str) for name in path):
        raise InputError(f"a key is a name or a tuple of names, not {key!r}")
    return path


def value_at(nested: object, path: tuple[str, ...]) -> Any:
    """None where there is none."""
    for name in path:
        nested = nested.get(name) if isinstance(nested, Mapping) else None
    return nested


def with_value(info: Mapping[str, Any], path: tuple[str, ...], value: Any, mask: Any = None) -> dict[str, Any]:
    """A copy. Beside each name, a vector environment's info has a `mask` of the copies that gave it."""
    name, rest = path[0], path[1:]
    if rest:
        inner = info.get(name, {})
        if not isinstance(inner, Mapping):
            raise InputError(f"cannot nest a key in info[{name!r}], which holds a {type(inner).__name__}")
        value = with_value(inner, rest, value, mask)
    return {**info, name: value} if mask is None else {**info, name: value, f"_{name}": mask.copy()}
