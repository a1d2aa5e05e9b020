"""JSON Lines: an object a line, with whichever keys were logged then."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...base.errors import UnreadableError
from ...base.progress import Progress
from ..configs.plain_data import DEEPEST_NESTING
from ..reader import File
from .lines import SMALLEST_ARROW_BYTES, LineTable
from .numbers import read_cell
from .rows import MOST_COLUMNS, Cells, Rows, check_width

MOST_ARROW_CELLS = 8_000_000
"""Arrow gives every key a cell in every row."""

PADDING = "\0\x1a \t\r\n"
"""Crashes leave NUL bytes at the end of a file, and old DOS tools a Ctrl-Z."""

Object = dict[str, Any]
_TOO_DEEP = f"is nested more than {DEEPEST_NESTING} levels deep"
_SHORTEST_TOO_DEEP = len('{"":}') * DEEPEST_NESTING


class JsonLines(LineTable):
    """Take either its `objects` or its `rows`."""

    def __init__(self, path: Path, options: Mapping[str, str] | None = None) -> None:
        super().__init__(path, options)
        self._example: Object = {}
        """Every key met so far, with a value of its type."""
        self._names: set[str] = set()

    def objects(self, file: File) -> Iterator[list[Object]]:
        """The valid lines that came since the last call, a block at a time."""
        return self._blocks(file, lambda block, _: (self._parse_lines(block, file.progress), len(block)))

    def rows(self, file: File) -> Iterator[Rows]:
        return self._blocks(
            file, lambda block, _: (self._parse_at_once(block) or self._learn(block, file.progress), len(block))
        )

    def _parse_lines(self, block: bytes, progress: Progress) -> list[Object]:
        objects = []
        lines = block.splitlines(keepends=True)
        for place, line in enumerate(lines):
            progress.check()
            if not (text := line.decode("utf-8-sig", "replace").strip(PADDING)):
                continue
            if isinstance(parsed := _object_or_fault(text), str):
                self._note_damaged(lines, place, parsed)
            else:
                objects.append(parsed)
        return objects

    def _learn(self, block: bytes, progress: Progress) -> Rows:
        """Reads line by line, and notes the keys, so that Arrow can take the blocks that bring no others."""
        objects = self._parse_lines(block, progress)
        rows = rows_of(objects, progress)
        self._names.update(rows.columns)
        check_width(len(self._names))
        if len(block) >= SMALLEST_ARROW_BYTES:
            for item in {tuple(item): item for item in objects}.values():
                _absorb(self._example, item)
        return rows

    def _parse_at_once(self, block: bytes) -> Rows | None:
        if not self._example or len(block) < SMALLEST_ARROW_BYTES:
            return None
        import pyarrow as pa
        from pyarrow import json as arrow_json

        from .arrow import rows_from_arrow

        lines = block.count(b"\n")
        try:
            kind, width = _arrow_type(self._example)
            if lines * width > MOST_ARROW_CELLS:
                return None
            table = arrow_json.read_json(
                pa.BufferReader(block),
                arrow_json.ReadOptions(use_threads=False, block_size=len(block) + 1),
                arrow_json.ParseOptions(explicit_schema=pa.schema(kind), unexpected_field_behavior="error"),
            )
            # Arrow minds neither two objects in a line nor an object over two.
            return rows_from_arrow(table) if table.num_rows == lines else None
        except (pa.ArrowException, UnicodeError, RecursionError):
            return None


def _object_or_fault(line: str) -> Object | str:
    try:
        parsed = json.loads(line.removesuffix(","))
    except RecursionError:
        return _TOO_DEEP
    except ValueError:
        parsed = None
    if type(parsed) is not dict:
        return "begins a JSON array, but each line must be one object" if line[0] == "[" else "is not a JSON object"
    if len(line) < _SHORTEST_TOO_DEEP or (line.count("{") <= DEEPEST_NESTING and line.count(":") <= MOST_COLUMNS):
        return parsed
    level, columns = [parsed], 0
    for _ in range(DEEPEST_NESTING):
        values = [value for item in level for value in item.values()]
        level = [value for value in values if type(value) is dict]
        columns += len(values) - len(level)
    return _TOO_DEEP if level else f"has more than {MOST_COLUMNS:,} keys" if columns > MOST_COLUMNS else parsed


def rows_of(objects: Sequence[Object], progress: Progress) -> Rows:
    """Nested keys are joined with "/". Booleans count as numbers; lists and nulls are left out."""
    found: dict[str, tuple[list[int], list[Any]]] = defaultdict(lambda: ([], []))

    def collect(item: Object, row: int, prefix: str, depth: int) -> None:
        if depth > DEEPEST_NESTING:
            raise UnreadableError(f"a value {_TOO_DEEP}")
        for key, value in item.items():
            if type(value) is dict:
                collect(value, row, f"{prefix}{key}/", depth + 1)
            elif value is not None and type(value) is not list:
                rows, values = found[prefix + key]
                rows.append(row)
                values.append(value)

    for row, item in enumerate(objects):
        progress.check()
        collect(item, row, "", 1)
    check_width(len(found))
    return Rows(len(objects), {_printable(name): _cells(*column) for name, column in found.items()})


def _cells(rows: list[int], values: list[Any]) -> Cells:
    if str not in set(map(type, values)):
        try:
            return Cells(np.array(rows, np.int64), np.array(values, np.float64))
        except OverflowError:
            pass
    return Cells.of(rows, [read_cell(value) if type(value) is str else _as_float(value) for value in values])


def _as_float(number: float) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def _printable(name: str) -> str:
    """JSON can spell half of a surrogate pair, which no file or terminal takes."""
    return name.encode(errors="replace").decode()


def _absorb(example: Object, item: Object) -> None:
    for key, value in item.items():
        if type(value) is dict and type(example.get(key)) is dict:
            _absorb(example[key], value)
        elif value not in (None, []) or key not in example:
            example[key] = value


def _arrow_type(example: object) -> tuple[Any, int]:
    """The type of a value, and how many columns it makes."""
    import pyarrow as pa

    match example:
        case dict():
            fields = {key: _arrow_type(value) for key, value in example.items()}
            width = sum(width for _, width in fields.values())
            return pa.struct([(key, kind) for key, (kind, _) in fields.items()]), width + 1
        case list():
            flat = example and type(example[0]) not in (dict, list)
            return pa.list_(_arrow_type(example[0] if flat else None)[0]), 1
        case bool():
            return pa.bool_(), 1
        case str():
            return pa.string(), 1
    return pa.float64(), 1
