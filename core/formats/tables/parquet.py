"""Parquet files. Their index comes last, so any change reads them afresh."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from ...base.errors import IncompleteError, UnreadableError
from ..reader import File, Stamp
from .long_form import RUN_COLUMN, TAG_COLUMNS
from .names import plain
from .rows import Rows, Table, check_width

MOST_CELLS = 200_000_000
LARGEST_ROW_GROUP_BYTES = 2 << 30
CELLS_AT_ONCE = 200_000
_LABELS = (*TAG_COLUMNS, RUN_COLUMN)


class ParquetTable(Table):
    def __init__(self, path: Path, options: Mapping[str, str] | None = None) -> None:
        super().__init__(path, options)
        self._read_at: Stamp | None = None

    def outdated(self, file: File) -> bool:
        return self._read_at != file.stamp

    def rows(self, file: File) -> Iterator[Rows]:
        if self._read_at:
            return
        import pyarrow as pa
        from pyarrow import parquet

        from .arrow import holds_numbers, rows_from_arrow

        self._read_at = file.stamp
        with self.path.open("rb") as stream:
            try:
                source = parquet.ParquetFile(stream, page_checksum_verification=True)
            except (pa.ArrowException, OSError, UnicodeError) as error:
                raise IncompleteError(f"it is not a whole Parquet file ({str(error).splitlines()[0]})") from None
            fields, facts = source.schema_arrow, source.metadata
            names = [item.name for item in fields if holds_numbers(item.type) or pa.types.is_struct(item.type)]
            names += [item.name for item in fields if plain(item.name) in _LABELS and item.name not in names]
            names = [name for name in names if not name.startswith("__index_level_")]  # pandas' row numbers
            check_width(facts.num_columns)
            if facts.num_rows * facts.num_columns > MOST_CELLS:
                raise UnreadableError(f"it has more than {MOST_CELLS:,} cells")
            for group in range(facts.num_row_groups if names else 0):
                if facts.row_group(group).total_byte_size > LARGEST_ROW_GROUP_BYTES:
                    raise UnreadableError(
                        f"a group of its rows unpacks to more than {LARGEST_ROW_GROUP_BYTES >> 30} GB"
                    )
                try:
                    batches = source.iter_batches(CELLS_AT_ONCE // facts.num_columns, [group], names, use_threads=False)
                    yield from map(rows_from_arrow, batches)
                except (pa.ArrowException, OSError):
                    cause = f"group {group + 1} of its rows is damaged"
                    self.damage.note("group", f"{cause}; damaged groups were skipped, and the rest was read")
