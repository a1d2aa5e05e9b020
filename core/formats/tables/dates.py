"""A clock that is written as dates."""

from dataclasses import replace
from datetime import UTC, datetime

from .names import CLOCKS, DATES, plain
from .rows import Cells, Rows

_SHORTEST_DATE = len("2000-01-01")


def dated(rows: Rows) -> Rows:
    """Adds the Unix seconds of a clock column in ISO 8601, the one spelling whose day and month cannot be mixed up."""
    for name, cells in rows.columns.items():
        if cells.texts and plain(name) in CLOCKS:
            seconds = Cells.of(list(cells.texts), list(map(_seconds, cells.texts.values())))
            if len(seconds.rows):
                return replace(rows, columns={**rows.columns, DATES: seconds})
    return rows


def local_offset(seconds: float) -> float:
    """What to add to a time without a zone that was counted as UTC. Such times are local, as `datetime.now()` is."""
    try:
        return datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None).timestamp() - seconds
    except (ValueError, OverflowError, OSError):
        return 0.0


def _seconds(text: str) -> float | None:
    try:
        return datetime.fromisoformat(text).timestamp() if len(text) >= _SHORTEST_DATE else None
    except (ValueError, OverflowError, OSError):
        return None
