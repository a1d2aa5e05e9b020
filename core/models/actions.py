"""Carries batches of sampled actions to a buffer, and to an environment."""

import math
from typing import Any, cast

import numpy as np
import torch
from gymnasium.spaces import Box, Space
from numpy.typing import NDArray
from torch import Tensor

from .spaces import NESTED, Simplex, is_continuous, leaf_values, nest, supported_leaves, unflatten

NO_BOUND_FROM = 1e9
"""Environments write "unbounded" as a huge number too, such as the largest float."""


class ActionAdapter:
    """`shape` and `dtype` are those of one packed action."""

    def __init__(self, action_space: Space[Any], scaled: bool = False) -> None:
        """With `scaled`, real actions from -1 to 1 span their Box."""
        self._space = action_space
        self._leaves = supported_leaves(action_space, "action")
        self._scales = [_scale_of(leaf) if scaled else None for leaf in self._leaves]
        self._nested = isinstance(action_space, NESTED)
        width = sum(math.prod(leaf.shape) for leaf in self._leaves)
        self.shape: tuple[int, ...] = (width,) if self._nested else self._leaves[0].shape
        self.dtype = torch.float32 if any(map(is_continuous, self._leaves)) else torch.int64

    def pack(self, actions: object) -> Tensor:
        """One tensor, also for a Tuple or Dict."""
        if not self._nested:
            return cast(Tensor, actions)
        return torch.cat([part.reshape(len(part), -1).to(self.dtype) for part in leaf_values(self._space, actions)], 1)

    def unpack(self, packed: Tensor) -> Any:
        return unflatten(self._space, packed) if self._nested else packed

    def to_env(self, actions: object) -> Any:
        """What a vector environment's `step` takes."""
        return nest(self._space, self._arrays(actions))

    def to_single_env(self, actions: object) -> Any:
        """What a plain environment's `step` takes, from a batch of one."""
        pairs = zip(self._leaves, self._arrays(actions), strict=True)
        return nest(self._space, [array[0, ...] if isinstance(leaf, Box) else array[0] for leaf, array in pairs])

    def _arrays(self, actions: object) -> list[np.ndarray]:
        arrays = []
        for leaf, scale, part in zip(self._leaves, self._scales, leaf_values(self._space, actions), strict=True):
            array = part.numpy(force=True).reshape(-1, *leaf.shape)
            if scale:
                centre, radius = scale
                array = centre + radius * array
            if isinstance(leaf, Box):
                array = np.minimum(np.maximum(array, leaf.low), leaf.high)
            arrays.append(array.astype(leaf.dtype))  # a copy, for an environment may change what it is given
        return arrays


def _scale_of(space: Space[Any]) -> tuple[NDArray[np.float64], NDArray[np.float64]] | None:
    """The centre and radius. A value that lacks a bound keeps its units, around the allowed value nearest to 0."""
    if not isinstance(space, Box) or not is_continuous(space) or isinstance(space, Simplex):
        return None
    low, high = space.low.astype(np.float64), space.high.astype(np.float64)
    bounded = (low > -NO_BOUND_FROM) & (high < NO_BOUND_FROM)
    nearest = np.clip(0.0, low, high)
    low, high = np.where(bounded, low, nearest - 1), np.where(bounded, high, nearest + 1)
    return (high + low) / 2, (high - low) / 2
