"""Compares the bounds of spaces. They are all that a checkpoint keeps of wrappers such as `RescaleAction`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from .mismatches import Mismatch

_AS_GOOD_AS_INFINITE = 1e30
"""Environments have said "unbounded" with the largest float32 in one version, and with infinity in the next."""
_LISTED = 6


def compare_bounds(
    name: str, role: str, trained: spaces.Space[Any], given: spaces.Space[Any], env_title: str
) -> Iterator[Mismatch]:
    """The two spaces have the same layout."""
    for was, now in _boxes(trained, given):
        if not np.allclose(_bounds(was), _bounds(now)):
            cause = f"was trained for {role}s from {_range(was)}, but {env_title} has {_range(now)}"
            yield Mismatch(f"it {cause}", f"{name} {cause}. {_hint(role, trained)}")
            return


def _boxes(first: spaces.Space[Any], second: spaces.Space[Any]) -> Iterator[tuple[spaces.Box, spaces.Box]]:
    if isinstance(first, spaces.Box) and isinstance(second, spaces.Box):
        yield first, second
    elif isinstance(first, spaces.Dict) and isinstance(second, spaces.Dict):
        for key in first:
            yield from _boxes(first[key], second[key])
    elif isinstance(first, spaces.Tuple) and isinstance(second, spaces.Tuple):
        for pair in zip(first, second, strict=True):
            yield from _boxes(*pair)


def _bounds(box: spaces.Box) -> NDArray[np.float64]:
    return np.array([box.low, box.high], np.float64).clip(-_AS_GOOD_AS_INFINITE, _AS_GOOD_AS_INFINITE)


def _range(box: spaces.Box) -> str:
    return f"{_numbers(box.low)} to {_numbers(box.high)}"


def _numbers(bound: NDArray[Any]) -> str:
    if len(np.unique(bound)) == 1:
        return f"{bound.flat[0]:g}"
    return f"[{', '.join([*(f'{each:g}' for each in bound.flat[:_LISTED]), *['…'] * (bound.size > _LISTED)])}]"


def _hint(role: str, trained: spaces.Space[Any]) -> str:
    example = "--wrapper"
    if isinstance(trained, spaces.Box) and len(np.unique(trained.low)) == len(np.unique(trained.high)) == 1:
        if trained.is_bounded():
            example = f'such as --wrapper "Rescale{role.title()}({_numbers(trained.low)}, {_numbers(trained.high)})"'
        elif role == "action":
            example = "such as --wrapper ClipAction"
    return f"Name the wrappers that it was trained with ({example})"
