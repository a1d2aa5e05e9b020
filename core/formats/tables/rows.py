"""A block of a table's rows, held by column. Tables of logs are sparse, so a column lists only its filled cells."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from ...base.errors import UnreadableError
from ...runs import FileOption, Floats, Ints
from ..fileio.damage import Damage
from ..reader import File, Stamp

MOST_COLUMNS = 20_000


@dataclass(frozen=True, eq=False)
class Cells:
    rows: Ints
    """Where in the block each of the numbers stands."""
    values: Floats
    texts: Mapping[int, str] = field(default_factory=dict)
    """The cells that hold something else, by row."""

    @classmethod
    def of(cls, rows: Sequence[int], cells: Sequence[float | str | None]) -> Self:
        texts = {row: cell for row, cell in zip(rows, cells, strict=True) if type(cell) is str}
        numbers = [place for place, cell in enumerate(cells) if type(cell) is float]
        return cls(np.array(rows, np.int64)[numbers], np.array([cells[place] for place in numbers], np.float64), texts)

    def joined(self, other: "Cells") -> "Cells":
        rows, values = np.concatenate([self.rows, other.rows]), np.concatenate([self.values, other.values])
        order = np.argsort(rows, kind="stable")
        return Cells(rows[order], values[order], {**self.texts, **other.texts})

    def spread(self, count: int) -> Floats:
        """A value for each row of the block: NaN where there is no number."""
        values = np.full(count, np.nan)
        values[self.rows] = self.values
        return values


@dataclass(frozen=True, eq=False)
class Rows:
    count: int
    columns: Mapping[str, Cells]
    after_headers: Sequence[int] = ()
    """The rows that follow a repeat of the header. `count` stands for the first row of the next block."""


class TableParser(ABC):
    """One pass through a file, which goes on as the file grows."""

    def __init__(self, path: Path, options: Mapping[str, str] | None = None) -> None:
        self.path = path
        self.answers = options or {}
        self.damage = Damage(path)
        self.header: Sequence[str] = ()
        """The columns that the file names, filled or not. Known once `rows` has yielded."""
        self.options: list[FileOption] = []

    @abstractmethod
    def outdated(self, file: File) -> bool:
        """Whether what was read no longer holds. Then withdraw it, and read with a new instance."""

    @abstractmethod
    def rows(self, file: File) -> Iterator[Rows]:
        """The valid rows that came since the last call. The others are noted in `damage`."""


class WholeTable(TableParser):
    """For a format in which any change to the file means reading it afresh."""

    _read_at: Stamp | None = None

    @abstractmethod
    def all_rows(self, file: File) -> Iterator[Rows]: ...

    def outdated(self, file: File) -> bool:
        return self._read_at != file.stamp

    def rows(self, file: File) -> Iterator[Rows]:
        if not self._read_at:
            self._read_at = file.stamp
            yield from self.all_rows(file)


def check_width(columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise UnreadableError(f"it has more than {MOST_COLUMNS:,} columns")
