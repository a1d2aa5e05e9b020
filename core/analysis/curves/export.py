"""Points out of Rollscope, as CSV or Parquet."""

import csv
import math
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...base.errors import InputError
from ...base.files import written_whole
from ...base.progress import Progress
from ...runs import Run, Series
from ..figures.markup import safe_cell

COLUMNS = ("run", "tag", "step", "wall_time", "value")
SUPERSEDED = "superseded"
"""One more column, where a restart took back any of the points."""
POINTS_AT_ONCE = {".csv": 2_000, ".parquet": 500_000}

NamedSeries = tuple[str, Series]
"""A run's name, and one of its series."""


class _ExportChunk(NamedTuple):
    run: str
    points: Series
    superseded: NDArray[np.bool_]


def curves_of(runs: Iterable[Run], patterns: Sequence[str] = ()) -> list[NamedSeries]:
    """The series whose tag is one of the glob patterns or matches one; all, if there is no pattern."""
    return [
        (run.name, series)
        for run in runs
        for tag, series in run.series.items()
        if not patterns or any(tag == pattern or fnmatchcase(tag, pattern) for pattern in patterns)
    ]


def check_export_path(path: Path) -> None:
    if path.suffix.lower() not in POINTS_AT_ONCE:
        raise InputError(f"{path}: the name must end in {' or '.join(POINTS_AT_ONCE)}")
    if path.is_dir():
        raise InputError(f"{path} is a folder")


def export_curves(curves: Sequence[NamedSeries], path: Path, progress: Progress | None = None) -> int:
    """Writes every point, in the format that the suffix names, and says how many. The file appears whole."""
    check_export_path(path)
    suffix = path.suffix.lower()
    marked = any(series.restarts and series.superseded.any() for _, series in curves)
    chunks = _chunks(curves, POINTS_AT_ONCE[suffix], progress or Progress())
    with written_whole(path) as draft:
        if suffix == ".csv":
            _write_csv(chunks, draft, marked)
        else:
            _write_parquet(chunks, draft, marked, np.result_type(np.int64, *{each.steps.dtype for _, each in curves}))
    return sum(len(series) for _, series in curves)


def _chunks(curves: Sequence[NamedSeries], size: int, progress: Progress) -> Iterator[_ExportChunk]:
    done, total = 0, sum(len(series) for _, series in curves)
    for name, series in curves:
        # A folder's name need not be valid text.
        run, tag = (text.encode(errors="replace").decode() for text in (name, series.tag))
        superseded = series.superseded
        for first in range(0, len(series), size):
            progress.report(done + first, total)
            part = slice(first, first + size)
            points = Series(tag, series.steps[part], series.values[part], series.wall_times[part])
            yield _ExportChunk(run, points, superseded[part])
        done += len(series)


def _write_csv(chunks: Iterable[_ExportChunk], path: Path, marked: bool) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*COLUMNS, SUPERSEDED] if marked else COLUMNS)
        for run, chunk, superseded in chunks:
            times = [None if math.isnan(time) else time for time in chunk.wall_times.tolist()]
            names = repeat(safe_cell(run)), repeat(safe_cell(chunk.tag))
            marks = [superseded.tolist()] if marked else []
            writer.writerows(zip(*names, chunk.steps.tolist(), times, chunk.values.tolist(), *marks, strict=False))


def _write_parquet(chunks: Iterable[_ExportChunk], path: Path, marked: bool, step_type: np.dtype) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    types = [pa.string(), pa.string(), pa.from_numpy_dtype(step_type), pa.float64(), pa.float64()]
    schema = pa.schema([*zip(COLUMNS, types, strict=True), *([(SUPERSEDED, pa.bool_())] if marked else [])])
    with path.open("wb") as file, parquet.ParquetWriter(file, schema) as writer:
        batches, held = [], 0
        for run, chunk, superseded in chunks:
            times = pa.array(chunk.wall_times, mask=np.isnan(chunk.wall_times))
            names = pa.repeat(run, len(chunk)), pa.repeat(chunk.tag, len(chunk))
            steps, marks = chunk.steps.astype(step_type, copy=False), [superseded] if marked else []
            batches.append(pa.record_batch([*names, steps, times, chunk.values, *marks], schema=schema))
            held += len(chunk)
            if held >= POINTS_AT_ONCE[".parquet"]:
                writer.write_table(pa.Table.from_batches(batches))
                batches, held = [], 0
        if batches:
            writer.write_table(pa.Table.from_batches(batches))
