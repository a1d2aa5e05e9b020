"""Reading a file of samples when it is shown. A training leaves thousands, so opening a run only lists them."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from ...base.errors import UnreadableError
from .formatting import samples_text

MOST_SAMPLES = 1000
LARGEST_BYTES = 256 << 20


def read_samples(path: Path) -> str:
    if path.stat().st_size > LARGEST_BYTES:
        raise UnreadableError(f"{path}: it is larger than {LARGEST_BYTES >> 20} MB, the limit for samples")
    rows = _parquet_rows(path) if path.suffix == ".parquet" else list(islice(_json_rows(path), MOST_SAMPLES + 1))
    return samples_text(rows[:MOST_SAMPLES]) + f"\n\n\n… and more in {path.name}" * (len(rows) > MOST_SAMPLES)


def _parquet_rows(path: Path) -> list[dict[str, Any]]:
    import pyarrow as pa
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            if (
                sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups))
                > LARGEST_BYTES
            ):
                raise UnreadableError(
                    f"{path}: it unpacks to more than {LARGEST_BYTES >> 20} MB, the limit for samples"
                )
            batch = next(file.iter_batches(MOST_SAMPLES + 1, use_threads=False), None)
            rows = batch.to_pylist() if batch else []
    except UnreadableError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        raise UnreadableError(f"{path}: it is not a valid Parquet file ({error})") from None
    return [{name: _conversation(value) for name, value in row.items()} for row in rows]


def _conversation(value: object) -> Any:
    """TRL stores messages of differing shapes as JSON text."""
    if isinstance(value, list) and all(isinstance(item, str) and item.startswith('{"') for item in value):
        return list(map(_object_or_text, value))
    return value


def _json_rows(path: Path) -> Iterator[dict[str, Any]]:
    with path.open(encoding="utf-8", errors="replace") as file:
        for line in filter(str.strip, file):
            row = _object_or_text(line)
            yield row if isinstance(row, dict) else {"damaged line": line.strip()}


def _object_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
