"""The rows of a file of samples, read when they are wanted: JSON Lines, Parquet, or a W&B table."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...base.errors import UnreadableError
from ...base.progress import Progress
from ..fileio.damage import errors_naming
from ..reader import File, Folder, Stamp
from ..tables.json_lines import JsonLines
from .sniffing import NUMBERED_COLUMN, WANDB_TABLE

Rows = list[dict[str, Any]]
LARGEST_BYTES = 1 << 30
_BATCH_ROWS = 512


class SampleFile:
    """Of JSON Lines that grow, only the new ones are read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines = None if path.name.endswith((".parquet", WANDB_TABLE)) else JsonLines(path)
        self._read: tuple[Stamp, bool] | None = None

    @property
    def problems(self) -> list[str]:
        return [f"{self.path}: {problem.message}" for problem in self._lines.damage.all()] if self._lines else []

    def is_current(self, stamp: Stamp) -> bool:
        return self._read is not None and self._read[0] == stamp and (self._read[1] or not stamp.is_quiet)

    def was_rewritten(self, stamp: Stamp) -> bool:
        if self._lines:
            return self._lines.outdated(self._file(stamp, Progress()))
        return self._read is not None and self._read[0] != stamp

    def new_rows(self, stamp: Stamp, progress: Progress) -> Iterator[Rows]:
        before, file = self._read, self._file(stamp, progress)
        self._read = stamp, file.settled
        if self._lines:
            yield from self._lines.objects(file)
        elif before is None:
            with errors_naming(self.path):
                yield from _parquet_rows(self.path) if self.path.suffix == ".parquet" else [_wandb_rows(self.path)]

    def _file(self, stamp: Stamp, progress: Progress) -> File:
        return File(self.path, Folder(self.path.parent, None), stamp, stamp.is_quiet, progress)


def _parquet_rows(path: Path) -> Iterator[Rows]:
    import pyarrow as pa
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            _check_size(sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups)))
            for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
                yield batch.to_pylist()
    except (pa.ArrowException, OSError) as error:
        raise UnreadableError(f"it is not a valid Parquet file ({error})") from None


def _wandb_rows(path: Path) -> Rows:
    _check_size(path.stat().st_size)
    table = json.loads(path.read_bytes())
    rows = [dict(zip(map(str, table["columns"]), row, strict=False)) for row in table["data"]]
    if not rows or "output_1" not in rows[-1]:
        return rows
    # Each of verl's tables repeats the rows of those before it.
    samples: dict[str, dict[str, Any]] = defaultdict(lambda: {"step": rows[-1].get("step")})
    for name, value in rows[-1].items():
        if column := NUMBERED_COLUMN.fullmatch(name):
            samples[column[2]][column[1]] = value
    return list(samples.values())


def _check_size(size: int) -> None:
    if size > LARGEST_BYTES:
        raise UnreadableError(f"it holds more than {LARGEST_BYTES >> 20:,} MB, the limit for one table of samples")
