"""Whether a file holds prompts and answers, by how it begins."""

import json
import re
from contextlib import suppress
from pathlib import Path

from ..fileio.text import first_lines
from .rows import are_sample_columns

WANDB_TABLE = ".table.json"
NUMBERED_COLUMN = re.compile(r"(input|output|score)_([0-9]+)")
"""verl gives W&B a row for each validation, with these columns for each sample."""
_FIRST_LINES, _HEAD_BYTES = 3, 4 << 20
_COLUMNS_START, _COLUMNS_BYTES = '"columns":', 64 << 10


def lines_hold_samples(path: Path) -> bool:
    """More than one line is tried, since the first may be damaged."""
    for line in first_lines(path, _FIRST_LINES, _HEAD_BYTES):
        with suppress(ValueError, RecursionError):
            row = json.loads(line.strip().removesuffix(b","))
            if isinstance(row, dict) and are_sample_columns([name for name, value in row.items() if _is_text(value)]):
                return True
    return False


def wandb_table_holds_samples(path: Path) -> bool:
    """One that is damaged or has yet to come goes by its name, so that it is not left out in silence."""
    with suppress(OSError, ValueError, TypeError, RecursionError), path.open(encoding="utf-8") as file:
        head = file.read(_COLUMNS_BYTES)
        columns, _ = json.JSONDecoder().raw_decode(head.partition(_COLUMNS_START)[2].lstrip())
        return are_sample_columns([NUMBERED_COLUMN.sub(r"\1", str(name)) for name in columns])
    return path.name.startswith(("completions_", "generations_"))


def _is_text(value: object) -> bool:
    """Or messages. A list of numbers is neither."""
    return isinstance(value, str) or (isinstance(value, list) and any(isinstance(item, dict) for item in value))
