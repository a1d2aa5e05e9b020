"""What the readers of trackers' databases share: when to read, and which rows are new."""

import sqlite3
from abc import abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from ...base.errors import IncompleteError, UnreadableError
from ..fileio.damage import Damage
from ..internal import InternalReader
from ..reader import Change, File, Folder, RunKey
from .database import WAL_SUFFIX, Database

ROWS_PER_QUERY = 20_000
"""The writer waits while a query runs."""
SINGLE_TRIES = 10_000
"""After so many lost rows on end, the search for a valid one takes ever longer strides."""

Row = tuple[Any, ...]


class DatabaseReader(InternalReader):
    """Its source is a database and its write-ahead log."""

    priority = 12

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        self._database: Database | None = None
        self._stamps: object = None

    @abstractmethod
    def read_tables(self, connection: sqlite3.Connection, path: Path, file: File) -> Iterator[Change]:
        """Yields what is new in the database at `path`. `file` is it or its log."""

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return folder.path / name.removesuffix(WAL_SUFFIX)

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        return RunKey(file.path)

    def read(self, files: Sequence[File]) -> Iterator[Change]:
        self._database = database = self._database or Database(Path(str(files[0].path).removesuffix(WAL_SUFFIX)))
        if (stamps := database.stamps()) == self._stamps:
            return
        # The log of a file that was opened alone is not among the files that the library follows.
        self.watching = bool(files[0].folder.opened_file) and database.in_wal_mode
        damaged = False
        try:
            with closing(database.connect()) as connection:
                for change in self.read_tables(connection, database.path, files[0]):
                    damaged |= bool(getattr(change, "problems", ()))
                    yield change
        except (sqlite3.Error, IncompleteError) as error:
            if database.stamps() != stamps or getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                self.watching = True  # its writer got in the way: try again at the next poll
                if not files[0].settled:
                    return
            raise UnreadableError(f"SQLite cannot read it: {error}") from None
        # Without a lock, pages that are being written look damaged. This has it read afresh.
        if damaged and not files[0].settled and database.stamps() != stamps:
            raise IncompleteError("it changed while it was being read")
        self._stamps = stamps


class GrowingTable:
    """A table to which rows are added. Each row that it gives begins with its rowid."""

    def __init__(self, name: str, columns: str, damage: Damage) -> None:
        self._name, self._damage = name, damage
        self._query = f"SELECT rowid, {columns} FROM {name} WHERE rowid BETWEEN ? AND ? ORDER BY rowid LIMIT ?"
        self._last: Row | None = None

    def newest(self, connection: sqlite3.Connection) -> int:
        return int(connection.execute(f"SELECT coalesce(max(rowid), 0) FROM {self._name}").fetchone()[0])

    def was_rewritten(self, connection: sqlite3.Connection, also: Iterable[Row] = ()) -> bool:
        """Whether the last row read, or one of these, is no longer as it was."""
        rows = [self._last, *also] if self._last else []
        return any(connection.execute(self._query, (row[0], row[0], 1)).fetchall() != [row] for row in rows)

    def new_rows(self, connection: sqlite3.Connection, newest: int) -> Iterator[list[Row]]:
        """In blocks. A damaged page costs only the rows on it."""
        first, lost = self._last[0] + 1 if self._last else 0, 0
        while first <= newest:
            rows, valid = self._rows(connection, first, newest, ROWS_PER_QUERY)
            if not (valid or rows):  # the cursor reads ahead, which costs the row before the damage
                rows, valid = self._rows(connection, first, newest, 1)
            if rows and first <= rows[-1][0] <= newest:
                self._last, first, lost = rows[-1], rows[-1][0] + 1, 0
                yield rows
            elif valid and not rows:
                return
            else:
                cause = f"the table {self._name} is damaged at row {max(first, 1):,}"
                self._damage.note(self._name, f"{cause}; damaged rows were skipped, and the rest was read")
                first, lost = first + (1 << max(lost - SINGLE_TRIES, 0)), lost + 1

    def _rows(self, connection: sqlite3.Connection, first: int, last: int, count: int) -> tuple[list[Row], bool]:
        """Those up to any damage, and whether there was none."""
        rows: list[Row] = []
        try:
            rows.extend(connection.execute(self._query, (first, last, count)))
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF != sqlite3.SQLITE_CORRUPT:
                raise
            return rows, False
        return rows, True
