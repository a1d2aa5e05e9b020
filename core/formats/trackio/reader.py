"""Trackio's database of a project."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ...base.progress import Progress
from ...runs import Problem, StepUnit, Video
from ..fileio.damage import Damage
from ..grouping import places_by_key
from ..huggingface.arguments import is_arguments
from ..internal import Ignorer, InternalUpdate
from ..reader import Change, Clear, File, Folder, RunKey
from ..sqlite.database import WAL_SUFFIX, Database, is_sqlite, tables
from ..sqlite.following import DatabaseReader, GrowingTable, Row
from ..wandb.rows import history_of_objects
from .logged import MEDIA_FOLDER, LoggedRun, hparams_of
from .tables import METRICS, SYSTEM_METRICS, configs, is_trackio, log_table, object_of, text_of, wall_time_of

SUFFIX = ".db"


class TrackioDatabase(DatabaseReader):
    format = "trackio"
    generality = -11

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        self._pass: _DatabasePass | None = None
        self._scripts_tags: dict[str, set[str]] = {}

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        main = name.removesuffix(WAL_SUFFIX)
        return (
            main in folder.files and (main.endswith(SUFFIX) or main == folder.opened_file) and _is_project(main, folder)
        )

    def read_tables(self, connection: sqlite3.Connection, path: Path, file: File) -> Iterator[Change]:
        if not is_trackio(connection):
            return
        if self._pass and not self._pass.was_rewritten(connection):
            yield from self._pass.read(connection, file.progress)
        else:
            self._pass, self._scripts_tags = None, {}
        while not self._pass or self._pass.outdated:
            self._pass = _DatabasePass(path, self._scripts_tags)
            yield Clear()
            yield from self._pass.read(connection, file.progress)


class TrackioMedia(Ignorer):
    """`media/<project>/<run's name>/<step>/`. Runs may share a name, so only the database says whose a file is."""

    format = "trackio"
    generality = -9

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        if MEDIA_FOLDER not in folder.path.parts or not folder.path.name.isdecimal():
            return False
        match list(islice(folder.ancestry(), 5)):
            case [_, _, project, media, home] if media.path.name == MEDIA_FOLDER:
                return TrackioDatabase.claims(project.path.name + SUFFIX, home)
        return False


class _DatabasePass:
    """One pass through a database, which goes on as rows are added."""

    def __init__(self, path: Path, scripts_tags: dict[str, set[str]]) -> None:
        self._path, self._scripts_tags = path, scripts_tags
        self._damage = Damage(path)
        self._tables: dict[str, GrowingTable] = {}
        self._runs: dict[str, LoggedRun] = {}
        self._configs: dict[str, bytes] = {}
        self._videos: dict[str, list[Video]] = {}
        self._last_rows: dict[str, Row] = {}
        """Of each run. They show when one has been deleted or renamed."""
        self._axis_changed = False

    @property
    def outdated(self) -> bool:
        return self._axis_changed or any(run.system.outdated for run in self._runs.values())

    def was_rewritten(self, connection: sqlite3.Connection) -> bool:
        present = tables(connection)
        return not self._configs.keys() <= {text_of(row[0]) for row in configs(connection)} or any(
            name not in present or table.was_rewritten(connection, self._last_rows.values() if name == METRICS else ())
            for name, table in self._tables.items()
        )

    def read(self, connection: sqlite3.Connection, progress: Progress) -> Iterator[Change]:
        present = [name for name in (METRICS, SYSTEM_METRICS) if name in tables(connection)]
        self._tables |= {
            name: log_table(connection, name, self._damage) for name in present if name not in self._tables
        }
        # Before the configs, which are stored with a run's first rows.
        newest = {name: self._tables[name].newest(connection) for name in present}
        for row in configs(connection):
            yield from self._configure(*row)
        for name in present:
            for rows in self._tables[name].new_rows(connection, newest[name]):
                for places in places_by_key(row[1] for row in rows):
                    yield from self._take(name, [rows[place] for place in places], progress)
        if problems := self._damage.new_problems():
            yield InternalUpdate(next((run.key for run in self._runs.values()), RunKey(self._path)), problems=problems)

    def _configure(self, id_cell: bytes, name_cell: bytes, cell: bytes) -> Iterator[Change]:
        run_id = text_of(id_cell)
        if run_id in self._configs and self._configs[run_id] == cell:
            return
        self._configs[run_id], config = cell, object_of(cell)
        yield from self._begin(run_id, text_of(name_cell), config or {})
        run = self._runs[run_id]
        self._axis_changed |= run.from_trainer != is_arguments(config or {})
        yield from self._about(run_id)

    def _begin(self, run_id: str, name: str, config: dict[str, Any]) -> Iterator[Change]:
        if run_id not in self._runs:
            key = RunKey(self._path, run_id)
            self._runs[run_id] = LoggedRun(key, config, self._scripts_tags.setdefault(run_id, set()))
            yield InternalUpdate(key, name=f"{self._path.stem}/{name}", run_id=None if run_id == name else run_id)

    def _take(self, table: str, rows: Sequence[Row], progress: Progress) -> Iterator[Change]:
        """Rows of one run."""
        run_id = text_of(rows[0][1])
        yield from self._begin(run_id, text_of(rows[0][2]), {})
        run, valid, objects = self._runs[run_id], [], []
        for row in rows:
            if type(row[4]) is int and (logged := object_of(row[5])) is not None:
                valid.append(row)
                objects.append(logged)
            else:
                cause = f"row {row[0]:,} of the table {table} is not a step and a JSON object"
                self._damage.note("row", f"{cause}; such rows were skipped, and the rest was read")
        history, wall_times = history_of_objects(objects, progress), np.array([wall_time_of(row[3]) for row in valid])
        if table == SYSTEM_METRICS:
            yield InternalUpdate(run.key, series=run.system.series(wall_times, history.numbers))
            return
        self._last_rows[run_id], env_step_tag = rows[-1], run.env_step_tag
        update = run.update(np.array([row[4] for row in valid], np.int64), wall_times, history)
        videos, update.videos = update.videos, []
        yield update
        self._videos.setdefault(run_id, []).extend(videos)
        if videos or run.env_step_tag != env_step_tag:
            yield from self._about(run_id)

    def _about(self, run_id: str) -> Iterator[Change]:
        """What later rows may change: the config, and the unit of the videos' steps."""
        run, config = self._runs[run_id], object_of(self._configs.get(run_id, b"{}"))
        unit = StepUnit.ITERATION if run.from_trainer else StepUnit.INDEX if run.env_step_tag else None
        about = InternalUpdate(run.key.about, hparams=hparams_of(config or {}))
        about.videos = [replace(video, step_unit=unit) for video in self._videos.get(run_id, ())]
        if config is None:
            about.problems.append(Problem(self._path, "the run's config is not a JSON object; the rest was read"))
        yield Clear(about.run)
        yield about


def _is_project(name: str, folder: Folder) -> bool:
    """Trackio makes its lock file first, which tells while the database is still empty, or when it is damaged."""
    path = folder.path / name
    has_lock = f"{path.stem}.lock" in folder.files
    try:
        if not is_sqlite(path):
            return False
        return Database(path).glance(lambda connection: is_trackio(connection) or (has_lock and not tables(connection)))
    except sqlite3.Error:
        return has_lock or folder.path.name == "trackio"
