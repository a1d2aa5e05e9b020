"""The latest transitions, to learn from again and again."""

import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import DTypeLike, NDArray

from ...base.errors import InputError

Columns = dict[str, NDArray[Any]]


class ReplayBuffer:
    """Transitions are numbered from the start of the run, and number i lies in row i % capacity.

    Features and rewards are kept raw, so that they are normalised by the statistics of the moment they are used.
    """

    def __init__(self, capacity: int, features: Box, action_shape: tuple[int, ...], action_dtype: DTypeLike) -> None:
        self.capacity = capacity
        self.first = self.end = 0
        try:
            self._columns: Columns = {
                "features": np.zeros((capacity, *features.shape), features.dtype),
                "actions": np.zeros((capacity, *action_shape), action_dtype),
                "rewards": np.zeros(capacity, np.float32),
                "reached": np.zeros((capacity, *features.shape), features.dtype),
                "terminated": np.zeros(capacity, bool),
                "gap": np.zeros(capacity, np.int32),  # To the episode's next transition; 0 where there is none.
            }
        except (MemoryError, ValueError) as error:
            raise InputError(f"buffer_size={capacity} needs more memory than this machine has") from error

    def __len__(self) -> int:
        return self.end - self.first

    def add(self, ended: NDArray[np.bool_], **transitions: NDArray[Any]) -> None:
        """One for each environment, always in the same order."""
        self._make_room_for_masks(transitions)
        end = self.end + len(ended)
        transitions["gap"] = len(ended) * ~ended
        rows = np.arange(self.end, end) % self.capacity
        for name, column in self._columns.items():
            column[rows] = transitions.get(name, False)
        self.first, self.end = max(self.first, end - self.capacity), end

    def _make_room_for_masks(self, columns: Columns) -> None:
        """The column of the actions that were forbidden in what was reached exists only once there is such a mask."""
        if "forbidden" in columns and "forbidden" not in self._columns:
            self._columns["forbidden"] = np.zeros((self.capacity, columns["forbidden"].shape[1]), bool)

    def cut_episodes(self) -> int:
        """What is added next does not continue the episodes under way. Returns the first number that this changes."""
        numbers = np.arange(self.first, self.end)
        gaps = self._columns["gap"]
        under_way = numbers[numbers + gaps[numbers % self.capacity] >= self.end]
        gaps[under_way % self.capacity] = 0
        return int(under_way.min(initial=self.end))

    def sample(self, count: int, random: np.random.Generator, steps: int = 1) -> Columns:
        """Spans of `steps` transitions, or fewer where an episode or the buffer ends.

        "rewards" and "taken" are (steps, count), and "taken" is false past a stretch's end.
        """
        columns = self._columns
        numbers = np.empty((steps, count), np.int64)
        numbers[0] = random.integers(self.first, self.end, count)
        for step in range(1, steps):
            following = numbers[step - 1] + columns["gap"].take(numbers[step - 1] % self.capacity)
            numbers[step] = np.where(following < self.end, following, numbers[step - 1])
        rows = numbers % self.capacity
        taken = np.ones((steps, count), bool)
        taken[1:] = numbers[1:] > numbers[:-1]
        rows_of = {
            "features": rows[0],
            "actions": rows[0],
            "rewards": rows,
            "reached": rows[-1],
            "terminated": rows[-1],
            "forbidden": rows[-1],
        }
        found = {name: columns[name].take(chosen, axis=0) for name, chosen in rows_of.items() if name in columns}
        return found | {"taken": taken}

    def extent(self) -> dict[str, int]:
        """Which transitions it holds, and a checksum of the newest."""
        row = (self.end - 1) % self.capacity
        newest = b"".join(self._columns[name][row].tobytes() for name in ("features", "actions", "rewards", "reached"))
        return {"first": self.first, "end": self.end, "newest": zlib.crc32(newest)}

    def segments(self, first: int, end: int) -> Iterator[tuple[int, int, Columns]]:
        """The transitions with these numbers, as views: in two parts where they wrap round."""
        while first < end:
            row = first % self.capacity
            count = min(end - first, self.capacity - row)
            yield first, first + count, {name: column[row : row + count] for name, column in self._columns.items()}
            first += count

    def clear(self, end: int) -> None:
        """The next transition will have this number."""
        self.first = self.end = end

    def prepend(self, columns: Columns, first: int, row_zero: int) -> None:
        """Takes those from `first` up to the oldest that it holds. Number `row_zero` is, or was, in their row 0."""
        self._make_room_for_masks(columns)
        for start, stop, own in self.segments(first, self.first):
            rows = np.arange(start, stop) - row_zero
            for name, column in own.items():
                column[:] = columns[name].take(rows, axis=0, mode="wrap") if name in columns else False
        self.first = first
