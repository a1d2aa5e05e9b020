"""The latest transitions, to learn from again and again."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import DTypeLike, NDArray

from ...base.errors import InputError, UnreadableError
from .state_files import REPLAY_FILE, read_state, write_state

Columns = dict[str, NDArray[Any]]


class ReplayBuffer:
    """Transitions are numbered from the start of the run, and number i lies in row i % capacity.

    Features and rewards are kept raw, so that they are normalised by the statistics of the moment they are used.
    """

    def __init__(self, capacity: int, features: Box, action_shape: tuple[int, ...], action_dtype: DTypeLike) -> None:
        self.capacity = capacity
        self._first = self._end = 0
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
        return self._end - self._first

    def add(self, ended: NDArray[np.bool_], **transitions: NDArray[Any]) -> None:
        """One for each environment, always in the same order."""
        end = self._end + len(ended)
        transitions["gap"] = len(ended) * ~ended
        rows = np.arange(self._end, end) % self.capacity
        for name, column in self._columns.items():
            column[rows] = transitions[name]
        self._first, self._end = max(self._first, end - self.capacity), end

    def cut_episodes(self) -> None:
        """What is added next does not continue the episodes under way."""
        numbers = np.arange(self._first, self._end)
        gaps, rows = self._columns["gap"], numbers % self.capacity
        gaps[rows[numbers + gaps[rows] >= self._end]] = 0

    def sample(self, count: int, random: np.random.Generator, steps: int = 1) -> Columns:
        """Stretches of `steps` transitions, or fewer where an episode or the buffer ends.

        "rewards" and "taken" are (steps, count), and "taken" is false past a stretch's end.
        """
        columns = self._columns
        numbers = np.empty((steps, count), np.int64)
        numbers[0] = random.integers(self._first, self._end, count)
        for step in range(1, steps):
            following = numbers[step - 1] + columns["gap"].take(numbers[step - 1] % self.capacity)
            numbers[step] = np.where(following < self._end, following, numbers[step - 1])
        rows = numbers % self.capacity
        taken = np.ones((steps, count), bool)
        taken[1:] = numbers[1:] > numbers[:-1]
        rows_of = {
            "features": rows[0],
            "actions": rows[0],
            "rewards": rows,
            "reached": rows[-1],
            "terminated": rows[-1],
        }
        return {name: columns[name].take(chosen, axis=0) for name, chosen in rows_of.items()} | {"taken": taken}

    def extent(self) -> dict[str, int]:
        """Which transitions it holds. A checkpoint keeps this after its copy of the buffer has been deleted."""
        return {"first": self._first, "end": self._end, "newest": _checksum(self._columns, self._end - 1)}

    def save(self, checkpoint: Path) -> None:
        filled = {name: column[: max(self._end, 1)] for name, column in self._columns.items()}
        write_state(checkpoint / REPLAY_FILE, {**self.extent(), "columns": filled})

    def restore(self, checkpoint: Path, extent: Mapping[str, int]) -> int:
        """Returns how many transitions are lost.

        Only a run's newest checkpoint keeps its buffer. That still holds an older one's transitions, all but those
        that have since been overwritten.
        """
        wanted = max(extent["first"], extent["end"] - self.capacity)
        self._first = self._end = extent["end"]
        for saved in _saved_buffers(checkpoint):
            columns = saved["columns"]
            if saved["first"] < self._end <= saved["end"] and _checksum(columns, self._end - 1) == extent["newest"]:
                self._first = max(wanted, saved["first"])
                numbers = np.arange(self._first, self._end)
                for name, column in self._columns.items():
                    column[numbers % self.capacity] = columns[name].take(numbers, axis=0, mode="wrap")
                break
        return self._first - wanted


def _saved_buffers(checkpoint: Path) -> Iterator[dict[str, Any]]:
    if (checkpoint / REPLAY_FILE).exists():
        yield read_state(checkpoint / REPLAY_FILE)
    for later in sorted(checkpoint.parent.glob(f"checkpoint_*/{REPLAY_FILE}")):
        with suppress(UnreadableError, FileNotFoundError):  # A run that is still going may just have deleted it.
            yield read_state(later)


def _checksum(columns: Columns, number: int) -> int:
    row = number % len(columns["rewards"])
    return zlib.crc32(b"".join(columns[name][row].tobytes() for name in ("features", "actions", "rewards", "reached")))
