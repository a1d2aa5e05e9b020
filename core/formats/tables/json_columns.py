"""A JSON file that is one object of columns: lists, or objects by row number as pandas writes them."""

import json
import re
from collections.abc import Iterator
from itertools import zip_longest

from ...base.errors import IncompleteError, UnreadableError
from .json_lines import Object

_NUMBER = r"(?:-?[0-9][-+.eE0-9]*|null|NaN)"
FIRST_COLUMN = re.compile(rf'\s*\{{\s*"[^"]*"\s*:\s*(?:\[\s*{_NUMBER}\s*,|\{{\s*"0"\s*:\s*{_NUMBER}\s*,)')


def records_of_columns(text: str) -> Iterator[Object]:
    """Values that are no columns, such as a seed, are left out."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise IncompleteError(f"its JSON is damaged or cut short ({error})") from None
    columns = {
        name: column if isinstance(column, list) else list(column.values())
        for name, column in document.items()
        if isinstance(column, list) or (isinstance(column, dict) and all(map(str.isdecimal, column)))
    }
    lengths = {name: len(column) for name, column in columns.items() if column}
    if len(set(lengths.values())) > 1:
        short, long = min(lengths, key=lengths.__getitem__), max(lengths, key=lengths.__getitem__)
        raise UnreadableError(
            f"its lists differ in length, so they make no rows: {short[:40]!r} has {lengths[short]:,} values "
            f"and {long[:40]!r} has {lengths[long]:,}. Save each with its steps in a file of its own"
        )
    return (dict(zip(columns, row, strict=True)) for row in zip_longest(*columns.values()))
