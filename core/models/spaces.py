"""What the catalog needs to know about gymnasium's spaces, and walking through nested ones."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from gymnasium.spaces import Box, Space

from ..base.errors import InputError
from ..envs.nested import ARRAY_SPACES

NESTED = (spaces.Tuple, spaces.Dict)


class UnsupportedSpaceError(InputError):
    def __init__(self, role: str, space: object, reason: str = "") -> None:
        reason = reason or "use Box, Discrete, MultiDiscrete, MultiBinary, or a Tuple or Dict of these"
        super().__init__(f"the {role} space {' '.join(repr(space).split())} is not supported: {reason}")

    def __reduce__(self) -> tuple[Any, ...]:
        return InputError, self.args


class Simplex(Box):
    """A Gymnasium space of shares that sum to one, such as the weights of a portfolio.

    :param n: How many shares.
    :param seed: Seeds `sample`, which draws evenly from the simplex.
    """

    def __init__(self, n: int, seed: int | None = None) -> None:
        super().__init__(0.0, 1.0, (n,), np.float32, seed)

    def sample(self, mask: None = None, probability: None = None) -> np.ndarray:
        return self.np_random.dirichlet(np.ones(self.shape)).astype(self.dtype)

    def contains(self, x: Any) -> bool:
        return super().contains(x) and bool(np.isclose(np.sum(x), 1.0, atol=1e-4))

    def __repr__(self) -> str:
        return f"Simplex({self.shape[0]})"


class FlatBox(Box):
    """The Boxes of a Tuple or Dict laid end to end. It remembers them, so that a network can take them apart again."""

    def __init__(self, original_space: Space[Any]) -> None:
        parts = leaves(original_space)
        super().__init__(
            np.concatenate([part.low.ravel() for part in parts], dtype=np.float32),
            np.concatenate([part.high.ravel() for part in parts], dtype=np.float32),
            dtype=np.float32,
        )
        self.original_space = original_space


def leaves(space: Space[Any]) -> list[Any]:
    """The spaces inside any nesting of Tuple and Dict, in the space's own order."""
    if isinstance(space, NESTED):
        return [leaf for _, child in _children(space) for leaf in leaves(child)]
    return [space]


def supported_leaves(space: Space[Any], role: str) -> list[Any]:
    found = leaves(space)
    if not found:
        raise UnsupportedSpaceError(role, space, "it is empty")
    for leaf in found:
        if not isinstance(leaf, ARRAY_SPACES):
            raise UnsupportedSpaceError(role, leaf)
    return found


def leaf_values(space: Space[Any], value: Any) -> list[Any]:
    """The parts of a value, or of a batch of values, in the order of `leaves`."""
    if isinstance(space, NESTED):
        return [part for key, child in _children(space) for part in leaf_values(child, value[key])]
    return [value]


def nest(space: Space[Any], parts: Iterable[Any], as_tuple: Any = tuple, as_dict: Any = dict) -> Any:
    """The reverse of `leaf_values`."""
    remaining = iter(parts)
    if isinstance(space, spaces.Tuple):
        return as_tuple([nest(child, remaining, as_tuple, as_dict) for child in space.spaces])
    if isinstance(space, spaces.Dict):
        return as_dict([(key, nest(child, remaining, as_tuple, as_dict)) for key, child in space.items()])
    return next(remaining)


def unflatten(space: Space[Any], flat: torch.Tensor) -> Any:
    """Cuts the last axis into a tensor for each leaf of the space, shaped and nested like it."""
    shapes = [leaf.shape for leaf in leaves(space)]
    parts = flat.split([math.prod(shape) for shape in shapes], dim=-1)
    return nest(space, (part.reshape((*flat.shape[:-1], *shape)) for part, shape in zip(parts, shapes, strict=True)))


def choices(space: Any) -> tuple[np.ndarray, np.ndarray]:
    """For each element of a Discrete or MultiDiscrete: its lowest value, and how many values it has."""
    counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
    return np.ravel(space.start).astype(np.int64), np.ravel(counts).astype(np.int64)


def is_discrete(space: Space[Any]) -> bool:
    return isinstance(space, spaces.Discrete | spaces.MultiDiscrete)


def is_continuous(space: Space[Any]) -> bool:
    return isinstance(space, Box) and np.issubdtype(space.dtype, np.floating)


def is_vector(space: Space[Any]) -> bool:
    return isinstance(space, Box) and len(space.shape) == 1


def is_image(space: Space[Any]) -> bool:
    return isinstance(space, Box) and len(space.shape) == 3


def is_frame_stack(space: Space[Any]) -> bool:
    """Frames with one or three channels, first or last, as `FrameStackObservation` stacks them."""
    return isinstance(space, Box) and len(space.shape) == 4 and not {1, 3}.isdisjoint(space.shape[1::2])


def full_brightness(space: Space[Any]) -> float:
    """What pixels are divided by to lie in [0, 1]; 1 for anything but a Box of bytes with two or more axes."""
    if isinstance(space, Box) and space.dtype == np.uint8 and len(space.shape) >= 2:
        return max(float(space.high.max()), 1.0)
    return 1.0


def has_channels_first(shape: tuple[int, ...], stated: bool | None) -> bool:
    """Unless it is stated: two equal neighbours are height and width, or else the shorter end holds the channels."""
    if stated is not None:
        return stated
    first, middle, last = shape
    return first != middle and (middle == last or first < last)


def _children(space: "spaces.Tuple[Any] | spaces.Dict") -> Iterator[tuple[Any, Space[Any]]]:
    yield from space.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
