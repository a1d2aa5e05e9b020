"""Arrow's columns as ours. Arrow's own conversions to and from Python objects would import pandas."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
from pyarrow import csv

from .dates import local_offset
from .names import CLOCKS, DATES, plain
from .numbers import read_cell
from .rows import Cells, Rows

_TICKS_IN_A_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def rows_from_arrow(batch: pa.Table | pa.RecordBatch) -> Rows:
    """Nested names are joined with "/". Columns that hold neither numbers nor text are left out."""
    columns = [column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column for column in batch.columns]
    found: dict[str, Cells] = {}
    for name, cells in _leaves(batch.schema.names, columns):
        # A key "a/b" and a key "b" within "a" are one column.
        found[name] = found[name].joined(cells) if name in found else cells
    return Rows(batch.num_rows, found)


def rows_of_plain_numbers(block: bytes, separator: str, names: Sequence[str]) -> Rows | None:
    """The rows of a CSV block, if all are whole and each cell is empty or a number as programs print it."""
    if separator == " " or b'"' in block or (separator * (len(names) - 1)).encode() in block.splitlines():
        return None
    try:
        table = csv.read_csv(
            pa.BufferReader(block),
            csv.ReadOptions(use_threads=False, block_size=len(block) + 1, column_names=names),
            csv.ParseOptions(delimiter=separator),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.float64()), null_values=[""]),
        )
    except pa.ArrowException:
        return None
    return rows_from_arrow(table)


def holds_numbers(kind: pa.DataType) -> bool:
    types = pa.types
    return bool(types.is_floating(kind) or types.is_integer(kind) or types.is_boolean(kind) or types.is_decimal(kind))


def _leaves(names: Sequence[str], arrays: Sequence[pa.Array]) -> Iterator[tuple[str, Cells]]:
    for name, array in zip(names, arrays, strict=True):
        if array.null_count == len(array):
            continue
        if pa.types.is_struct(array.type):
            yield from _leaves([f"{name}/{field.name}" for field in array.type], array.flatten())
        elif pa.types.is_dictionary(array.type):
            yield from _leaves([name], [array.dictionary_decode()])
        elif holds_numbers(array.type):
            yield name, _numbers(array if array.type == pa.float64() else array.cast(pa.float64(), safe=False))
        elif pa.types.is_timestamp(array.type) and plain(name) in CLOCKS:
            ticks = _numbers(array.view(pa.int64()).cast(pa.float64(), safe=False))
            seconds = ticks.values / _TICKS_IN_A_SECOND[array.type.unit]
            yield DATES, Cells(ticks.rows, seconds + (0 if array.type.tz else local_offset(seconds[0])))
        elif pa.types.is_string(array.type) or pa.types.is_large_string(array.type):
            texts = array.to_pylist()
            meanings = {text: text and read_cell(text) for text in set(texts)} | {"": None}
            yield name, Cells.of(range(len(texts)), [meanings[text] for text in texts])


def _numbers(array: pa.Array) -> Cells:
    validity, data = array.buffers()
    span = slice(array.offset, array.offset + len(array))
    values = np.frombuffer(data, np.float64, span.stop)[span]
    if not array.null_count:
        return Cells(np.arange(len(values)), values.copy())
    rows = np.flatnonzero(np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[span])
    return Cells(rows, values[rows])
