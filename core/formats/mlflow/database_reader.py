"""MLflow's SQLite store. Its artifacts lie in folders named after the runs' ids, and join them by that name."""

import sqlite3
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from operator import itemgetter
from pathlib import Path

import numpy as np

from ...runs import Series
from ..fileio.damage import Damage
from ..grouping import places_by_key
from ..internal import InternalUpdate
from ..reader import Change, Clear, File, Folder, RunKey
from ..sqlite.database import WAL_SUFFIX, Database, is_sqlite, tables
from ..sqlite.following import DatabaseReader, GrowingTable, Row
from .description import DELETED, TAGS, MlflowDescription
from .system_tags import step_unit_of

SUFFIXES = (".db", ".db3", ".sqlite", ".sqlite3")
ARTIFACT_FOLDERS = frozenset({"mlruns", "mlartifacts"})
TABLES = frozenset({"experiments", "runs", "metrics", "params", "tags"})

_RUNS = f"""
    SELECT run_uuid, runs.name, experiments.name, status,
        '{DELETED}' IN (runs.lifecycle_stage, experiments.lifecycle_stage)
    FROM runs LEFT JOIN experiments USING (experiment_id)
"""
_METRICS = "run_uuid, key, step, timestamp, CASE WHEN is_nan THEN NULL ELSE value END"
_TAGS = f"SELECT run_uuid, key, value FROM tags WHERE key IN ({', '.join('?' * len(TAGS))})"
_MODELS = "SELECT source_id, destination_id, step FROM inputs WHERE destination_type = 'MODEL_OUTPUT'"
_COLUMNS = np.dtype(
    [("rowid", np.int64), ("run", object), ("tag", object), ("step", np.int64), ("time_ms", float), ("value", float)]
)


class MlflowDatabase(DatabaseReader):
    format = "mlflow"
    generality = -10

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        self._runs: dict[str, MlflowDescription] = {}
        self._metrics: GrowingTable | None = None

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        main = name.removesuffix(WAL_SUFFIX)
        likely = main.lower().endswith(SUFFIXES) or "mlflow" in main.lower() or main == folder.opened_file
        if main not in folder.files or not (likely or ARTIFACT_FOLDERS & folder.subfolders):
            return False
        return is_sqlite(folder.path / main) and _may_be_store(main, folder)

    def read_tables(self, connection: sqlite3.Connection, path: Path, file: File) -> Iterator[Change]:
        if not tables(connection) >= TABLES:
            return
        if self._metrics is None or self._metrics.was_rewritten(connection):
            self._runs, self._damage = {}, Damage(path)
            self._metrics = GrowingTable("metrics", _METRICS, self._damage)
            yield Clear()
        # Before the runs, so that no point belongs to a run that is not known yet.
        newest = self._metrics.newest(connection)
        runs = _descriptions(connection)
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

        for rows in self._metrics.new_rows(connection, newest):
            for run_id, series in _series_by_run(rows).items():
                if run_id in runs:
                    yield InternalUpdate(RunKey(path, run_id), series=series)
        if problems := self._damage.new_problems():
            shown = next((run_id for run_id, description in runs.items() if not description.deleted), None)
            yield InternalUpdate(RunKey(path, shown), problems=problems)


def _may_be_store(name: str, folder: Folder) -> bool:
    """Another program's database is left alone. A young store may have no tables yet."""
    try:
        return Database(folder.path / name).glance(lambda it: "experiments" in tables(it) or not tables(it))
    except sqlite3.Error as error:
        if "mlflow" in name.lower() or name == folder.opened_file or ARTIFACT_FOLDERS & folder.subfolders:
            return True  # reading it tells the cause
        if isinstance(error, sqlite3.OperationalError):  # it was not opened, so it may be anyone's
            raise
        return False


def _descriptions(connection: sqlite3.Connection) -> dict[str, MlflowDescription]:
    runs = {row[0]: MlflowDescription(*row) for row in connection.execute(_RUNS)}
    for run_id, key, value in connection.execute("SELECT run_uuid, key, value FROM params"):
        if run_id in runs:
            runs[run_id].params[key] = str(value)
    for run_id, key, value in connection.execute(_TAGS, TAGS):
        if run_id in runs:
            runs[run_id].tags[key] = value
    if "logged_models" in tables(connection):  # from MLflow 3 on
        for run_id, model_id, step in connection.execute(_MODELS):
            if run_id in runs and type(step) is int:
                runs[run_id].model_steps[model_id] = step
    return runs


def _series_by_run(rows: list[Row]) -> dict[str, list[Series]]:
    table = np.array(rows, _COLUMNS)
    steps, wall_times, values = table["step"], table["time_ms"] / 1000, table["value"]
    # The largest float stands for infinity.
    values = np.where(np.abs(values) == sys.float_info.max, np.copysign(np.inf, values), values)
    series = defaultdict(list)
    for places in places_by_key(map(itemgetter(1, 2), rows)):
        _, run_id, tag, *_ = rows[places[0]]
        series[run_id].append(Series(tag, steps[places], values[places], wall_times[places], step_unit_of(tag)))
    return series
