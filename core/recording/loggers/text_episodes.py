"""Text episodes as loggers take and write them."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from ...base.errors import InputError
from ...base.files import drop_half_line
from ...formats.samples.reader import LOGGED_FOLDER
from ...formats.samples.rows import sample_of

TextRows = list[dict[str, Any]]


def checked_rows(name: str, episodes: Iterable[Any]) -> TextRows:
    """`episodes` hold only Python's own types."""
    rows = list(episodes)
    for number, row in enumerate(rows):
        if not isinstance(row, Mapping) or sample_of({str(key): value for key, value in row.items()}) is None:
            raise InputError(
                f'episode {number} of {name!r} must be a mapping with "prompt" and "completion", or "messages"'
            )
    return rows


def file_of(name: str, step: int) -> PurePosixPath:
    return PurePosixPath(LOGGED_FOLDER, name, f"step_{step}.jsonl")


def append_rows(path: Path, rows: TextRows, step: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    drop_half_line(path)
    with path.open("a", encoding="utf-8") as file:
        file.write("".join(json.dumps({**row, "step": step}) + "\n" for row in rows))
