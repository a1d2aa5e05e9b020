"""Decoded frames, within a memory bound."""

from bisect import bisect, insort
from typing import Generic, TypeVar

T = TypeVar("T")


class FrameCache(Generic[T]):
    """Keeps the frames nearest to the one in view.

    Dropping the least recently used would not do: on the long way from a keyframe, it loses the very frames that a
    viewer going backwards wants next.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = max(capacity, 1)
        self.focus = 0
        self._frames: dict[int, T] = {}
        self._indices: list[int] = []

    def __contains__(self, index: int) -> bool:
        return index in self._frames

    def __getitem__(self, index: int) -> T:
        return self._frames[index]

    def nearest(self, index: int) -> int | None:
        after = bisect(self._indices, index)
        return min(self._indices[max(after - 1, 0) : after + 1], key=lambda held: abs(held - index), default=None)

    def put(self, index: int, frame: T) -> None:
        if index in self._frames:
            return
        self._frames[index] = frame
        insort(self._indices, index)
        if len(self._indices) > self.capacity:
            farthest_end = 0 if self.focus - self._indices[0] >= self._indices[-1] - self.focus else -1
            del self._frames[self._indices.pop(farthest_end)]

    def clear(self) -> None:
        self._frames.clear()
        self._indices.clear()
