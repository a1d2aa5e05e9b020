"""Stable-Baselines3's monitor files: a row for each episode, and a file for each environment."""

import csv
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...base.errors import UnreadableError
from ...runs import Floats, Series, StepMap, StepUnit
from ...runs.series import GrowingArray
from ..fileio.gzipped import plain_name
from ..fileio.text import first_lines, text_of
from ..internal import InternalReader, InternalUpdate
from ..reader import Change, Clear, File, Folder, RunKey
from ..tables.delimited import DelimitedTable
from ..tables.rows import Cells, Rows
from .folders import MONITOR_ENDING, monitors_evaluation, run_of_monitors

_COLUMNS = ("r", "l", "t")
_LOOKS_RIGHT = re.compile(rb"t_start|(?:^|[\r\n])\W*r\W+l\W+t\b|\A[-0-9.e]+,[0-9]+,[0-9.]+|\A[^\r\n]*\Z", re.IGNORECASE)
_OF_ONE_ENVIRONMENT = re.compile(r"[0-9]+\.monitor\.")
_START = re.compile(r"t_start\W+([0-9]+(?:\.[0-9]+)?)")
_ENVIRONMENT = re.compile(r'env_id"+: "+([^"]+)')
_FUSED_HEADER = re.compile(r"\A(?:#[^\r\n]*\}\s*)?(r,l,t[^\r\n]*)")
_FUSED_RETURN = re.compile(r"-?[0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?$")
_LONGEST_HEAD_BYTES = 1 << 14
_LONGEST_EPISODE = 1e12


class _Episodes(NamedTuple):
    times: Floats
    wall_times: Floats
    columns: dict[str, Cells]


class MonitorReader(InternalReader):
    """As in SB3's own reader, episodes are merged by time, and the step is the sum of their lengths."""

    format = "sb3"
    priority = 5
    generality = 10

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        self._files: dict[Path, _MonitorFile] = {}
        self._steps = _Steps()

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        plain = plain_name(name)
        if not plain.lower().endswith(MONITOR_ENDING) or (plain != name and plain in folder.files):
            return False
        return bool(_LOOKS_RIGHT.search(b"".join(first_lines(folder.path / name, 1000, 1000))))

    @classmethod
    def source_of(cls, name: str, folder: Folder) -> Hashable:
        return folder.path, monitors_evaluation(name, folder), run_of_monitors(folder).path

    @classmethod
    def run_of(cls, file: File) -> RunKey:
        return RunKey(run_of_monitors(file.folder).path)

    def read(self, files: Sequence[File]) -> Iterator[Change]:
        run, afresh = self.run_of(files[0]), False
        new_episodes: list[_Episodes] = []
        for file in files:
            if file.path not in self._files or self._files[file.path].outdated(file):
                self._files[file.path], afresh = _MonitorFile(file.path, self.options), True
            for episodes in self._files[file.path].read(file):
                new_episodes.append(episodes)
                yield InternalUpdate(run)
        monitors = [self._files[file.path] for file in files]
        # One environment's row can reach the disk after a later row of another.
        if afresh or (len(files) > 1 and any(item.times[0] <= self._steps.latest_time for item in new_episodes)):
            self._steps, new_episodes = _Steps(), [episodes for monitor in monitors for episodes in monitor.episodes]
            yield Clear()
        update = InternalUpdate(run, self._steps.series(new_episodes) if new_episodes else [])
        update.started_s = min(filter(None, (monitor.started_s for monitor in monitors)), default=None)
        if monitors_evaluation(files[0].path.name, files[0].folder):  # its steps are not those of training
            update.series = [replace(item, tag=f"eval/{item.tag}", step_unit=StepUnit.INDEX) for item in update.series]
        else:
            if len(files) == 1:  # among several environments, an episode's number does not say whose episode it is
                update.step_maps[StepUnit.EPISODE] = self._steps.episode_map()
            if all(_OF_ONE_ENVIRONMENT.match(file.path.name) for file in files):
                update.step_maps[StepUnit.VECTOR_STEP] = StepMap.uniform(len(files))
        yield update
        yield Clear(run.about)
        for monitor in monitors:
            table = monitor.table
            yield InternalUpdate(run.about, problems=table.damage.all(), hparams=monitor.hparams, options=table.options)


class _MonitorFile:
    def __init__(self, path: Path, options: Mapping[str, str]) -> None:
        self.table = DelimitedTable(path, options, default_names=_COLUMNS)
        self.episodes: list[_Episodes] = []
        self.hparams: dict[str, str] = {}
        self.started_s: float | None = None
        self._refused = False
        self._names: dict[str, str] | None = None
        self._rows_read = 0
        self._last_written = 0.0
        self._elapsed = 0.0

    def outdated(self, file: File) -> bool:
        return self._refused or self.table.outdated(file)

    def read(self, file: File) -> Iterator[_Episodes]:
        try:
            blocks = self.table.rows(file)
            notes = "".join(self.table.layout.preamble if self.table.layout else ())
            if (environment := _ENVIRONMENT.search(notes)) and environment[1] != "None":
                self.hparams["env_id"] = environment[1]
            start = self.started_s = float(found[1]) if (found := _START.search(notes)) else None
            for rows in blocks:
                if rows.count and (episodes := self._episodes(rows, start)):
                    self.episodes.append(episodes)
                    yield episodes
        except UnreadableError as error:  # it must not cost the other environments' files
            self._refused = True
            self.table.damage.note("refused", f"{error}; the rest of it was not read")

    def _episodes(self, rows: Rows, start: float | None) -> _Episodes | None:
        if self._names is None:
            self._names = self._written_names()
        columns = {self._names.get(name, name): cells for name, cells in rows.columns.items()}
        returns, lengths, written = (columns.get(name) or Cells.of([], []) for name in _COLUMNS)
        valid = (np.abs(lengths.spread(rows.count)) < _LONGEST_EPISODE) & np.isfinite(written.spread(rows.count))
        valid[list(returns.texts)] = False
        if not valid.all():
            row = int(valid.argmin())
            text = next((cells.texts[row] for cells in (returns, lengths, written) if row in cells.texts), "")
            cause = f"row {self._rows_read + row + 1:,} has {text[:40]!r} where r, l and t must be numbers"
            self.table.damage.note("row", f"{cause}; such rows were skipped, and the rest was read")
        self._rows_read += rows.count
        if not valid.any():
            return None
        places = np.cumsum(valid) - 1
        kept = {
            name: Cells(places[cells.rows[valid[cells.rows]]], cells.values[valid[cells.rows]])
            for name, cells in columns.items()
        }
        times = self._rising(kept.pop("t").values) + (start or 0.0)
        return _Episodes(times, times if start else np.full(len(times), np.nan), kept)

    def _written_names(self) -> dict[str, str]:
        """By the table's names. It finds no header where a lost line end fused that to the notes or the first row."""
        layout = self.table.layout
        names = layout.names if layout else ()
        written = names if layout and layout.header else self._fused_header(len(names)) or names
        return {old: new.lower() if new.lower() in _COLUMNS else new for old, new in zip(names, written, strict=True)}

    def _fused_header(self, width: int) -> list[str] | None:
        found = _FUSED_HEADER.search(text_of(b"".join(first_lines(self.table.path, 2, _LONGEST_HEAD_BYTES))))
        if not found:
            return None
        names = next(csv.reader([found[1]]))
        if len(names) == 2 * width - 1:
            names[width - 1 :] = [_FUSED_RETURN.sub("", names[width - 1])]
            if found[0].startswith("#") and len(found[0].splitlines()) == 1:  # the table took it for a comment
                self.table.damage.note("fused", "its first episode is fused to its header; the rest was read")
        return names if len(set(names)) == len(names) == width and all(names) else None

    def _rising(self, written: Floats) -> Floats:
        """A monitor that appends to an old file counts its seconds from zero again."""
        gaps = np.maximum(np.diff(written, prepend=self._last_written), 0)
        times = np.cumsum(np.append(self._elapsed, gaps))[1:]
        self._last_written, self._elapsed = float(written[-1]), float(times[-1])
        return times


class _Steps:
    """Counts the steps of the episodes that it is given."""

    def __init__(self) -> None:
        self.latest_time = -np.inf
        self._numbers = GrowingArray(np.empty(0, np.int64))
        self._ends = GrowingArray(np.empty(0, np.int64))

    def episode_map(self) -> StepMap:
        return StepMap(self._numbers.array, self._ends.array)

    def series(self, blocks: Sequence[_Episodes]) -> list[Series]:
        times = np.concatenate([block.times for block in blocks])
        order = np.argsort(times, kind="stable")
        ranks = np.argsort(order)
        wall_times = np.concatenate([block.wall_times for block in blocks])[order]
        lengths = np.concatenate([block.columns["l"].values for block in blocks]).astype(np.int64)
        ends = np.cumsum(lengths[order]) + self._ends.array[-1:].sum()
        self.latest_time = float(times[order[-1]])
        self._numbers.extend(np.arange(len(ends)) + len(self._ends))
        self._ends.extend(ends)

        pieces = defaultdict(list)
        first = 0
        for block in blocks:
            for name, cells in block.columns.items():
                pieces[name].append((ranks[first + cells.rows], cells.values))
            first += len(block.times)
        series = []
        for name, column in pieces.items():
            places, values = map(np.concatenate, zip(*column, strict=True))
            by_time = np.argsort(places)
            places = places[by_time]
            series.append(
                Series(f"monitor/{name}", ends[places], values[by_time], wall_times[places], StepUnit.ENV_STEP)
            )
        return series
