"""Observations and actions of Tuple and Dict spaces, as flat mappings of arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

Leaves = dict[str, NDArray[Any]]
"""Keyed by the path within the space, joined with "/". The key of a plain space is ""."""

ARRAY_SPACES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


def to_leaves(space: spaces.Space[Any], value: Any, path: str = "") -> Leaves:
    """Copies, since an environment may reuse its arrays. Parts that are no arrays, such as text, are left out."""
    children = _children(space)
    if children is None:
        return {path: np.array(value, dtype=space.dtype)} if isinstance(space, ARRAY_SPACES) else {}
    leaves: Leaves = {}
    for key, child in children.items():
        leaves |= to_leaves(child, value[key], _joined(path, key))
    return leaves


def from_leaves(space: spaces.Space[Any], leaves: Mapping[str, object], path: str = "") -> Any:
    children = _children(space)
    if children is None:
        return leaves[path]
    values = {key: from_leaves(child, leaves, _joined(path, key)) for key, child in children.items()}
    return values if isinstance(space, spaces.Dict) else tuple(values.values())


def misfit(space: spaces.Space[Any], value: Any, path: str = "") -> str | None:
    """Why a value does not have the space's layout. Bounds and types are not looked at: many environments stray."""
    children = _children(space)
    if children is None:
        fits = not isinstance(space, ARRAY_SPACES) or np.shape(value) == space.shape
        return None if fits else f"{repr(path) if path else 'it'} has the shape {np.shape(value)}, not {space.shape}"
    for key, child in children.items():
        try:
            part = value[key]
        except (LookupError, TypeError):
            return f"{_joined(path, key)!r} is missing"
        if reason := misfit(child, part, _joined(path, key)):
            return reason
    return None


def stacked(rows: Sequence[Leaves]) -> Leaves:
    return {key: np.array([row[key] for row in rows]) for key in rows[0]} if rows else {}


def value_at(space: spaces.Space[Any], leaves: Mapping[str, NDArray[Any]], index: int) -> Any:
    """One observation or action out of stacked ones, as the environment gives or takes it."""
    return from_leaves(space, {key: array[index].copy() for key, array in leaves.items()})


def same_leaves(first: Leaves, second: Leaves) -> bool:
    return first.keys() == second.keys() and all(
        np.array_equal(first[key], second[key], equal_nan=True) for key in first
    )


def _children(space: spaces.Space[Any]) -> Mapping[Any, spaces.Space[Any]] | None:
    if isinstance(space, spaces.Dict):
        return space.spaces
    return dict(enumerate(space.spaces)) if isinstance(space, spaces.Tuple) else None


def _joined(path: str, key: object) -> str:
    return f"{path}/{key}" if path else str(key)
