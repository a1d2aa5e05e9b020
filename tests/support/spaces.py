"""Seeded samples of gymnasium's spaces."""

import copy

import torch
from gymnasium.vector.utils import batch_space


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def arrays_of(space, count):
    """A batch as a vector environment gives it."""
    batched = batch_space(copy.deepcopy(space), count)
    batched.seed(0)
    return batched.sample()


def batch_of(space, count):
    """The same batch, as tensors."""
    return _as_tensors(arrays_of(space, count))


def _as_tensors(value):
    if isinstance(value, dict):
        return {key: _as_tensors(part) for key, part in value.items()}
    return tuple(map(_as_tensors, value)) if isinstance(value, tuple) else torch.as_tensor(value)
