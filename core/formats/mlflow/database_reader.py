"""MLflow's SQLite store. Its artifacts lie in folders named after the runs' ids, and join them by that name."""

import sqlite3
import sys
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import closing
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from ...base.errors import IncompleteError, UnreadableError
from ...runs import Series
from ..grouping import places_by_key
from ..internal import InternalReader, InternalUpdate
from ..reader import Change, Clear, File, Folder, RunKey
from .database import WAL_SUFFIX, Database, is_sqlite, tables
from .description import DELETED, TAGS, MlflowDescription

SUFFIXES = (".db", ".db3", ".sqlite", ".sqlite3")
ARTIFACT_FOLDERS = frozenset({"mlruns", "mlartifacts"})
TABLES = frozenset({"experiments", "runs", "metrics", "params", "tags"})
ROWS_PER_QUERY = 20_000
"""The writer waits while a query runs."""

_RUNS = f"""
    SELECT run_uuid, runs.name, experiments.name, status,
        '{DELETED}' IN (runs.lifecycle_stage, experiments.lifecycle_stage)
    FROM runs LEFT JOIN experiments USING (experiment_id)
"""
_METRICS = """
    SELECT rowid, run_uuid, key, step, timestamp, CASE WHEN is_nan THEN NULL ELSE value END FROM metrics
    WHERE rowid BETWEEN ? AND ? ORDER BY rowid LIMIT ?
"""
_COLUMNS = np.dtype(
    [("rowid", np.int64), ("run", object), ("tag", object), ("step", np.int64), ("time_ms", float), ("value", float)]
)


class MlflowDatabase(InternalReader):
    format = "mlflow"
    priority = 12
    generality = -10

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        self._database: Database | None = None
        self._stamps: object = None
        self._runs: dict[str, MlflowDescription] = {}
        self._last_row: tuple[Any, ...] | None = None

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        main = name.removesuffix(WAL_SUFFIX)
        likely = main.lower().endswith(SUFFIXES) or "mlflow" in main.lower() or main == folder.opened_file
        if main not in folder.files or not (likely or ARTIFACT_FOLDERS & folder.subfolders):
            return False
        return is_sqlite(folder.path / main) and _may_be_store(main, folder)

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
        try:
            with closing(database.connect()) as connection:
                if tables(connection) >= TABLES:
                    yield from self._read_store(connection, database.path)
        except (sqlite3.Error, IncompleteError) as error:
            if database.stamps() != stamps or getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                self.watching = True  # its writer got in the way: try again at the next poll
                if not files[0].settled:
                    return
            raise UnreadableError(f"SQLite cannot read it: {error}") from None
        self._stamps = stamps

    def _read_store(self, connection: sqlite3.Connection, path: Path) -> Iterator[Change]:
        # Before the runs, so that no point belongs to a run that is not known yet.
        ((newest,),) = connection.execute("SELECT coalesce(max(rowid), 0) FROM metrics")
        runs = _descriptions(connection)
        if not self._still_has_last_row(connection):
            self._runs, self._last_row = {}, None
            yield Clear()
        for run_id in self._runs.keys() - runs.keys():
            yield Clear(RunKey(path, run_id))
            yield Clear(RunKey(path, run_id).about)
        for run_id, description in runs.items():
            if description != self._runs.get(run_id):
                key = RunKey(path, run_id)
                yield Clear(key.about)
                yield description.update(key.about)
                yield InternalUpdate(key, run_id=run_id)
        self._runs = runs

        while rows := self._rows_after_last(connection, newest):
            self._last_row = rows[-1]
            for run_id, series in _series_by_run(rows).items():
                if run_id in runs:
                    yield InternalUpdate(RunKey(path, run_id), series=series)

    def _rows_after_last(self, connection: sqlite3.Connection, newest: int) -> list[tuple[Any, ...]]:
        first = self._last_row[0] + 1 if self._last_row else 0
        return connection.execute(_METRICS, (first, newest, ROWS_PER_QUERY)).fetchall()

    def _still_has_last_row(self, connection: sqlite3.Connection) -> bool:
        """Rows are only added, unless the database was cleaned up or replaced."""
        row = self._last_row
        return row is None or connection.execute(_METRICS, (row[0], row[0], 1)).fetchall() == [row]


def _may_be_store(name: str, folder: Folder) -> bool:
    """Another program's database is left alone. A young store's tables may all be in its log still."""
    try:
        found = Database(folder.path / name).tables_on_disk()
    except sqlite3.Error as error:
        if "mlflow" in name.lower() or name == folder.opened_file or ARTIFACT_FOLDERS & folder.subfolders:
            return True  # reading it tells the cause
        if isinstance(error, sqlite3.OperationalError):  # it was not opened, so it may be anyone's
            raise
        return False
    return not found or "experiments" in found


def _descriptions(connection: sqlite3.Connection) -> dict[str, MlflowDescription]:
    runs = {row[0]: MlflowDescription(*row) for row in connection.execute(_RUNS)}
    for run_id, key, value in connection.execute("SELECT run_uuid, key, value FROM params"):
        if run_id in runs:
            runs[run_id].params[key] = str(value)
    for run_id, key, value in connection.execute("SELECT run_uuid, key, value FROM tags WHERE key IN (?, ?, ?)", TAGS):
        if run_id in runs:
            runs[run_id].tags[key] = value
    return runs


def _series_by_run(rows: list[tuple[Any, ...]]) -> dict[str, list[Series]]:
    table = np.array(rows, _COLUMNS)
    steps, wall_times, values = table["step"], table["time_ms"] / 1000, table["value"]
    # The largest float stands for infinity.
    values = np.where(np.abs(values) == sys.float_info.max, np.copysign(np.inf, values), values)
    series = defaultdict(list)
    for places in places_by_key(map(itemgetter(1, 2), rows)):
        _, run_id, tag, *_ = rows[places[0]]
        series[run_id].append(Series(tag, steps[places], values[places], wall_times[places]))
    return series
