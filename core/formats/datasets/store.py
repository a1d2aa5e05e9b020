"""What every kind of dataset offers, and how its columns become an episode."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...base.errors import UnreadableError
from ...remote.fetching import fetch
from ...remote.placeholders import NotFetchedError, size_on_host
from ...runs import Problem
from ...runs.signals import LAST_FRAME_REPEATS, NO_ENDING, NO_REWARDS, EpisodeSignals
from ..fileio.git_lfs import is_lfs_pointer

Array = NDArray[Any]
SUCCESS_KEYS = ("success", "is_success")
_SMALLEST_PICTURE_SIDE = 16
_LARGEST_COLUMN_BYTES = 2 << 30


@dataclass(frozen=True)
class LazyRows:
    """A column that is read a row at a time, as pictures are."""

    count: int
    row: Callable[[int], Array]

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> Array:
        return self.row(index)


Column = Array | LazyRows


class Outline(NamedTuple):
    """What a table shows of an episode. None stands for what the dataset does not say."""

    length: int
    episode_return: float | None = None
    terminated: bool | None = None
    success: bool | None = None
    task: str = ""


@dataclass(frozen=True, eq=False)
class DatasetEpisode:
    outline: Outline
    signals: EpisodeSignals
    cameras: Mapping[str, LazyRows] = field(default_factory=dict)
    """A picture for each frame, in the shape and type in which it is stored."""


class EpisodeStore(ABC):
    """An open dataset, for one thread at a time. Close it."""

    numbers: Sequence[int]
    fps: float | None = None

    def __init__(self, path: Path, may_fetch: bool = False) -> None:
        """With `may_fetch`, the files of a remote episode are fetched when it is read."""
        self.path, self._may_fetch = path, may_fetch
        self.hparams: dict[str, Any] = {}
        self.problems: list[Problem] = []
        self.action_bounds: dict[str, tuple[Array, Array]] = {}
        self._resources = ExitStack()
        with ExitStack() as undo:
            undo.callback(self.close)
            self._open()
            undo.pop_all()

    @abstractmethod
    def _open(self) -> None:
        """Finds `numbers` and the rest, and reads as little as it can."""

    @abstractmethod
    def read(self, number: int) -> DatasetEpisode: ...

    def outline(self, number: int) -> Outline:
        return self.read(number).outline

    def episode_keys(self) -> Sequence[int]:
        """For each of `numbers`. A store whose episodes can get other numbers gives what stays with them."""
        return self.numbers

    def frames_in_video(self, number: int, file: Path) -> list[int]:
        """Which frame of that video file shows each step. Empty if the episode is not in it."""
        return []

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _part(self, file: Path) -> Path:
        """A file that holds some of the episodes."""
        return local(fetch(file) if self._may_fetch else file)


def local(file: Path) -> Path:
    """Refuses what only stands in for a file."""
    size = file.stat().st_size
    if size_on_host(file, size):
        raise NotFetchedError.of(file)
    if is_lfs_pointer(file.parent, file.name, size):
        raise UnreadableError(f"{file} is a Git LFS pointer: run git lfs pull")
    return file


def is_picture_shape(shape: Sequence[int], dtype: np.dtype) -> bool:
    """Of one row. Small ones are grids of symbols."""
    sides = shape[:2] if len(shape) == 2 or shape[2:] in ((1,), (3,)) else shape[1:] if shape[:1] == (3,) else ()
    return dtype == np.uint8 and len(sides) == 2 and min(sides) >= _SMALLEST_PICTURE_SIDE


def check_size(name: str, shape: Sequence[int], dtype: np.dtype) -> None:
    """A small compressed file can announce any size."""
    if math.prod(shape) * dtype.itemsize > _LARGEST_COLUMN_BYTES:
        raise UnreadableError(f"{name} is past the limit of {_LARGEST_COLUMN_BYTES >> 30} GiB")


def success_in(columns: Mapping[str, Column]) -> bool | None:
    """Whether it succeeded at any step."""
    found = [columns[key] for key in SUCCESS_KEYS if key in columns]
    return bool(np.any(found[0] == 1)) if found and isinstance(found[0], np.ndarray) else None


def episode_of(
    actions: Mapping[str, Column],
    observations: Mapping[str, Column],
    rewards: Column | None,
    *,
    last: Mapping[str, Column] | None = None,
    extras: Mapping[str, Column] | None = None,
    terminated: bool | None = None,
    success: bool | None = None,
    task: str = "",
    **more: Any,
) -> DatasetEpisode:
    """Observations have a row for each step, or one more. `last` has one row: what the last step led to.

    Those `extras` that are a number a row become counters, and `more` goes to the signals as it is.
    """
    taken = {key: column for key, column in actions.items() if _is_numeric(column) and isinstance(column, np.ndarray)}
    counted = [*taken.values(), *([] if rewards is None else [rewards])] or list(observations.values())
    if not (counted and (steps := len(counted[0]))):
        raise UnreadableError("it has no steps")
    if any(len(column) != steps for column in counted):
        raise UnreadableError("its actions and rewards differ in length")
    details: dict[str, Any] = {NO_REWARDS: rewards is None, NO_ENDING: terminated is None}
    numbers, cameras = {}, {}
    for key, column in observations.items():
        if len(column) not in (steps, steps + 1):
            raise UnreadableError(f"it has {steps:,} steps, but {len(column):,} rows of {key or 'observations'}")
        if len(column) == steps:
            details[LAST_FRAME_REPEATS] = details.get(LAST_FRAME_REPEATS) or key not in (last or {})
            column = _extended(column, (last or {}).get(key))
        if isinstance(column, LazyRows):
            cameras[key] = column
        elif is_picture_shape(column.shape[1:], column.dtype):
            cameras[key] = LazyRows(len(column), column.__getitem__)
        else:
            numbers[key] = column
    counters = {
        key: np.append(column.astype(float), [np.nan] * (steps + 1 - len(column)))
        for key, column in (extras or {}).items()
        if isinstance(column, np.ndarray) and _is_numeric(column) and column.size == len(column) in (steps, steps + 1)
    }
    earned = np.zeros(steps) if rewards is None else np.asarray(rewards, float).reshape(steps)
    signals = EpisodeSignals(
        earned, taken, numbers, counters=counters, terminated=bool(terminated), details=details, task=task, **more
    )
    success = success_in(extras or {}) if success is None else success
    episode_return = None if rewards is None else total(earned)
    return DatasetEpisode(Outline(steps, episode_return, terminated, success, task), signals, cameras)


def key_of(*parts: object) -> int:
    """Of arrays and plain values. It is stored, so it must be the same in every release."""
    data = b"|".join(part.tobytes() if isinstance(part, np.ndarray) else ascii(part).encode() for part in parts)
    return int.from_bytes(hashlib.sha256(data).digest()[:6])


def total(rewards: Array) -> float:
    with np.errstate(all="ignore"):
        return float(rewards.sum(dtype=float))


def _is_numeric(column: Column) -> bool:
    return isinstance(column, np.ndarray) and column.dtype.kind in "biuf"


def _extended(column: Column, last: Column | None) -> Column:
    """By the last frame, which repeats the one before where the dataset has none."""
    steps = len(column)
    if isinstance(column, LazyRows):
        return LazyRows(steps + 1, lambda at: column[min(at, steps - 1)] if at < steps or last is None else last[0])
    return np.concatenate([column, column[-1:] if last is None else [last[0]]])
