"""Text episodes as loggers take and write them."""

import json
from collections.abc import Iterable, Mapping
from itertools import chain, count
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


class TextFiles:
    """One logger's. It leaves a file from an earlier launch alone, so that a resume can supersede those episodes."""

    def __init__(self) -> None:
        self._own: dict[tuple[str, int], PurePosixPath] = {}

    def append(self, folder: Path, name: str, rows: TextRows, step: int) -> None:
        if (name, step) not in self._own:
            first = file_of(name, step)
            files = chain([first], (first.with_stem(f"{first.stem}_{number}") for number in count(2)))
            self._own[name, step] = next(file for file in files if not (folder / file).exists())
        append_rows(folder / self._own[name, step], rows, step)


def append_rows(path: Path, rows: TextRows, step: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    drop_half_line(path)
    with path.open("a", encoding="utf-8") as file:
        file.write("".join(json.dumps({**row, "step": step}) + "\n" for row in rows))
