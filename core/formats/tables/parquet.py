"""Parquet files. Their index comes last, so any change reads them afresh."""

from collections.abc import Iterator, Mapping

import numpy as np

from ...base.errors import IncompleteError, UnreadableError
from ..configs.parsing import parse_json
from ..reader import File
from .long_form import TAG_COLUMNS
from .names import CLOCKS, INDEX, plain
from .rows import Cells, Rows, WholeTable, check_width
from .run_column import RUN_COLUMN_NAMES

MOST_CELLS = 200_000_000
LARGEST_ROW_GROUP_BYTES = 2 << 30
CELLS_AT_ONCE = 200_000
_LABELS = (*TAG_COLUMNS, *RUN_COLUMN_NAMES)
_UNNAMED_INDEX = "__index_level_"

CountedIndex = tuple[str, int, int]
"""Its name, its start and its stride."""


class ParquetTable(WholeTable):
    def all_rows(self, file: File) -> Iterator[Rows]:
        import pyarrow as pa
        from pyarrow import parquet

        from .arrow import holds_numbers, rows_from_arrow

        with self.path.open("rb") as stream:
            try:
                source = parquet.ParquetFile(stream, page_checksum_verification=True)
            except (pa.ArrowException, OSError, UnicodeError) as error:
                raise IncompleteError(f"it is not a whole Parquet file ({str(error).splitlines()[0]})") from None
            fields, facts = source.schema_arrow, source.metadata
            self.header = fields.names
            names = [item.name for item in fields if holds_numbers(item.type) or pa.types.is_struct(item.type)]
            names += [item.name for item in fields if plain(item.name) in _LABELS and item.name not in names]
            dates = [item.name for item in fields if pa.types.is_timestamp(item.type)]
            names += [name for name in dates if plain(name) in CLOCKS][:1]
            counted, first = _counted_index(fields.metadata or {}), 0
            check_width(facts.num_columns)
            if facts.num_rows * facts.num_columns > MOST_CELLS:
                raise UnreadableError(f"it has more than {MOST_CELLS:,} cells")
            for group in range(facts.num_row_groups if names else 0):
                if facts.row_group(group).total_byte_size > LARGEST_ROW_GROUP_BYTES:
                    raise UnreadableError(
                        f"a group of its rows unpacks to more than {LARGEST_ROW_GROUP_BYTES >> 30} GB"
                    )
                place, first = first, first + facts.row_group(group).num_rows
                try:
                    batches = source.iter_batches(CELLS_AT_ONCE // facts.num_columns, [group], names, use_threads=False)
                    for rows in map(rows_from_arrow, batches):
                        yield _indexed(rows, place, counted)
                        place += rows.count
                except (pa.ArrowException, OSError):
                    cause = f"group {group + 1} of its rows is damaged"
                    self.damage.note("group", f"{cause}; damaged groups were skipped, and the rest was read")


def _counted_index(metadata: Mapping[bytes, bytes]) -> CountedIndex | None:
    """pandas stores no column for an index that rises evenly, as steps do: only a note of how it counts."""
    try:
        notes = parse_json(metadata.get(b"pandas", b"null"))
    except UnreadableError:
        return None
    match notes:
        case {"index_columns": [{"kind": "range", "name": name, "start": int(start), "step": int(stride)}]}:
            return INDEX if name is None else str(name), start, stride
    return None


def _indexed(rows: Rows, place: int, counted: CountedIndex | None) -> Rows:
    columns = {name: cells for name, cells in rows.columns.items() if not name.startswith(_UNNAMED_INDEX)}
    if stored := rows.columns.get(f"{_UNNAMED_INDEX}0__"):
        columns[INDEX] = stored
    elif counted:
        (name, start, stride), places = counted, np.arange(rows.count)
        columns.setdefault(name, Cells(places, start + (place + places) * float(stride)))
    return Rows(rows.count, columns)
