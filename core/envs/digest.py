"""A checksum of an episode's observations and rewards, by which a replay is told from the original."""

from array import array
from collections.abc import Mapping
from zlib import crc32

import numpy as np

_LARGE_BYTES = 1 << 14
_BLOCK_WORDS = 128


class Digest:
    """It is fed at every step of training, so it keeps nothing but the rewards."""

    __slots__ = ("_observations", "first", "rewards")

    def __init__(self, first_observation: object) -> None:
        self._observations = _checksum(first_observation, 0)
        self.first = self._observations & 0xFFFF
        """Of the first observation alone, so that the first frame can be shown before the rest is played."""
        self.rewards = array("d")

    def add(self, observation: object, reward: float) -> None:
        self._observations = _checksum(observation, self._observations)
        self.rewards.append(reward)

    @property
    def value(self) -> int:
        return crc32(self.rewards, self._observations)


def _checksum(value: object, so_far: int) -> int:
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        if value.nbytes < _LARGE_BYTES:
            return crc32(value.tobytes(), so_far)
        # Adding up each kilobyte first is ten times faster, which an Atari screen needs.
        flat = value.ravel().view(np.uint8)
        whole = len(flat) - len(flat) % (8 * _BLOCK_WORDS)
        sums = flat[:whole].view(np.uint64).reshape(-1, _BLOCK_WORDS).sum(axis=1)
        return crc32(flat[whole:].tobytes(), crc32(sums.tobytes(), so_far))
    if isinstance(value, str):
        return crc32(value.encode(errors="replace"), so_far)
    if isinstance(value, int | float | np.number | np.bool_):
        return crc32(array("d", [float(value)]), so_far)
    if isinstance(value, Mapping):
        value = [value[key] for key in sorted(value, key=str)]
    if isinstance(value, tuple | list):
        for part in value:
            so_far = _checksum(part, so_far)
    elif isinstance(value, np.ndarray):
        return _checksum(value.tolist(), so_far)
    elif hasattr(value, "__array__"):
        return _checksum(np.asarray(value.detach().cpu() if hasattr(value, "detach") else value), so_far)
    return so_far
