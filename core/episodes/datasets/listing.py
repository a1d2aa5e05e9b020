"""A dataset's episodes as rows of the table that every run has."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from ...base.errors import UnreadableError
from ...base.numbers import counted
from ...base.progress import Progress
from ...formats.datasets.opening import errors_naming_episode, open_store
from ...formats.datasets.store import Outline
from ...remote.placeholders import NotFetchedError
from ...runs import Floats, StepUnit
from ...runs.dataset import EpisodeDataset
from ..table import ENDED, EPISODE, LENGTH, RETURN, Episodes

SUCCESS, TASK, FLAGS = "success", "task", "flags"
FLAG_NAMES = "damaged", "non-finite", "still", "jerky", "saturated", "odd length"
"""The column of flags has a bit for each."""
_FLAG_TEXTS = [
    ", ".join(name for bit, name in enumerate(FLAG_NAMES) if bits >> bit & 1) for bits in range(1 << len(FLAG_NAMES))
]
_MOST_NAMED = 5

Read = TypeVar("Read")


class DatasetRows:
    """Blank at first, and filled in as the episodes are read."""

    def __init__(self, dataset: EpisodeDataset) -> None:
        self.dataset = dataset
        names = LENGTH, RETURN, SUCCESS, ENDED, TASK
        self.columns: dict[str, Floats] = {name: np.full(len(dataset.numbers), np.nan) for name in names}
        self.flags = np.zeros(len(dataset.numbers), np.int64)
        self._tasks: dict[str, int] = {}
        self._first_damage = self._first_absence = ""

    def attempt(self, row: int, read: Callable[[int], Read]) -> Read | None:
        """None for an episode that is damaged, or still on its host."""
        number = self.dataset.numbers[row]
        try:
            with errors_naming_episode(self.dataset.path, number):
                return read(number)
        except NotFetchedError as error:
            self._first_absence = self._first_absence or f"Some episodes were not read: {error}"
        except UnreadableError as error:
            self._first_damage = self._first_damage or str(error)
            self.flag("damaged", row)
        return None

    def fill(self, row: int, outline: Outline) -> None:
        task = self._tasks.setdefault(outline.task, len(self._tasks)) if outline.task else None
        told = outline.length, outline.episode_return, outline.success, outline.terminated, task
        for column, value in zip(self.columns.values(), told, strict=True):
            column[row] = np.nan if value is None else value

    def flag(self, name: str, rows: int | np.ndarray) -> None:
        self.flags[rows] |= 1 << FLAG_NAMES.index(name)

    def table(self) -> Episodes:
        """A copy, as they stand."""
        columns = {EPISODE: np.array(self.dataset.numbers, float), **Episodes.blank(len(self.flags)).columns}
        flags = {FLAGS: np.where(self.flags, self.flags, np.nan)}
        columns |= {name: column.copy() for name, column in self.columns.items() if name != TASK}
        columns |= flags | {TASK: self.columns[TASK].copy()}
        labels = {SUCCESS: ("failed", "succeeded"), TASK: list(self._tasks), FLAGS: _FLAG_TEXTS}
        return Episodes(columns, unit=StepUnit.EPISODE, problem=self._problem(), dataset=self.dataset, labels=labels)

    def _problem(self) -> str:
        damaged = [str(self.dataset.numbers[row]) for row in np.flatnonzero(self.flags & 1).tolist()]
        if len(damaged) <= 1:
            return self._first_damage or self._first_absence
        named = ", ".join(damaged[:_MOST_NAMED]) + ", …" * (len(damaged) > _MOST_NAMED)
        return f"{counted(len(damaged), 'episode')} are damaged ({named}). {self._first_damage}"


def listed(dataset: EpisodeDataset, progress: Progress) -> Episodes:
    """Reads of each episode only what the table shows."""
    rows = DatasetRows(dataset)
    with open_store(dataset.format, dataset.path) as store:
        for row in progress.over(range(len(dataset.numbers))):
            if outline := rows.attempt(row, store.outline):
                rows.fill(row, outline)
    return rows.table()
