"""A table of samples as text to read."""

import json
from collections.abc import Iterable, Mapping
from typing import Any


def samples_text(rows: Iterable[Mapping[str, Any]]) -> str:
    """For each row a heading with its numbers, then each of its texts under the column's name."""
    return "\n\n\n".join(_sample_text(number, row) for number, row in enumerate(rows, 1))


def _sample_text(number: int, row: Mapping[str, object]) -> str:
    cells = {name: value for name, value in row.items() if name != "step" and value is not None}
    numbers = [f"{name} {_plain(value)}" for name, value in cells.items() if isinstance(value, int | float)]
    texts = [f"{name}:\n{_plain(value)}" for name, value in cells.items() if not isinstance(value, int | float)]
    return "\n\n".join([" · ".join([f"## Sample {number}", *numbers]), *texts])


def _plain(value: Any) -> str:
    match value:
        case float():
            return f"{value:.6g}"
        case str() | int():
            return str(value)
        case {"role": str(role), "content": str(content)} if len(value) == 2:
            return f"[{role}] {content}"
        case [{"role": _}, *_]:
            return "\n".join(map(_plain, value))
    return json.dumps(value, ensure_ascii=False, default=str)
