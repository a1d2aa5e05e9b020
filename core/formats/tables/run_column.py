"""Tables that hold several trainings in one set of columns, told apart by a column such as `seed`."""

from collections.abc import Sequence

from .names import plain
from .rows import Cells, Rows

MOST_TRAININGS = 1000
RUN_COLUMN_NAMES = frozenset(
    {"algo", "algorithm", "method", "variant", "env", "envid", "envname", "environment", "task", "game"}
    | {"run", "runid", "seed"}
)

Value = int | str
Training = tuple[tuple[str, Value], ...]
"""Its value in each of the columns that tell it apart. Empty where the table holds just one."""


class RunColumnFinder:
    """The combinations that the telling columns have had so far."""

    def __init__(self) -> None:
        self._seen: set[Training] = set()
        self._rows = 0

    def add(self, rows: Rows) -> None:
        self._rows += rows.count
        names = [name for name in rows.columns if plain(name) in RUN_COLUMN_NAMES]
        if names and len(self._seen) <= MOST_TRAININGS:
            self._seen.update(filter(None, trainings_of(rows, names)))

    def columns(self) -> tuple[str, ...]:
        """Those that vary. There are none where most rows differ, as when each episode has its own seed."""
        if len(self._seen) > min(MOST_TRAININGS, self._rows // 2):
            return ()
        names = [name for name, _ in {pair for training in self._seen for pair in training}]
        return tuple(sorted(name for name in set(names) if names.count(name) > 1))


def trainings_of(rows: Rows, names: Sequence[str]) -> list[Training]:
    """One for each row."""
    columns = [(name, _values(rows.columns[name])) for name in names if name in rows.columns]
    return [tuple((name, values[row]) for name, values in columns if row in values) for row in range(rows.count)]


def _values(cells: Cells) -> dict[int, Value]:
    numbers = zip(cells.rows.tolist(), cells.values.tolist(), strict=True)
    return {row: int(value) if value.is_integer() else str(value) for row, value in numbers} | dict(cells.texts)
