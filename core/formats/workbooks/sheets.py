"""A workbook's sheets as CSV, so that titles, headers and numbers typed as text mean what they do there."""

import csv
import io
import warnings
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path

from ...base.errors import IncompleteError, UnreadableError
from ..fileio.damage import errors_naming
from ..reader import Clear, File, Folder, Update
from ..tables.delimited import DelimitedTable
from ..tables.following import TableReader
from ..tables.rows import TableParser
from ..tables.run_assignment import RunAssignment

LARGEST_UNPACKED_BYTES = 512 << 20
MOST_CELLS = 20_000_000
_ROWS_AT_ONCE = 2000
_OLD_OR_LOCKED = b"\xd0\xcf\x11\xe0"

Row = Sequence[object]


def sheets_of(path: Path) -> Iterator[tuple[str, Iterator[Row]]]:
    """Each sheet's title, and its rows without the empty cells at their ends. A formula is its last result."""
    import openpyxl  # slow to import

    # It warns of every style and extension that it would lose in saving.
    warnings.filterwarnings("ignore", module="openpyxl")
    with path.open("rb") as file, errors_naming(path):
        if file.read(len(_OLD_OR_LOCKED)) == _OLD_OR_LOCKED:
            raise UnreadableError("it has a password, or Excel's old format: save it as a plain .xlsx or as CSV")
        if not zipfile.is_zipfile(file):
            raise IncompleteError("it is not a whole workbook")
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > LARGEST_UNPACKED_BYTES:
                raise UnreadableError(f"it unpacks to more than the limit of {LARGEST_UNPACKED_BYTES >> 20} MB")
        with closing(openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)) as book:
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # writers misstate them
                yield sheet.title, _trimmed(sheet.iter_rows(values_only=True), path)


def _trimmed(rows: Iterator[Row], path: Path) -> Iterator[Row]:
    width = 0
    with errors_naming(path):
        for count, row in enumerate(filter(None, rows), 1):
            filled = next((end for end in range(len(row), 0, -1) if row[end - 1] is not None), 0)
            width = max(width, filled)
            if count * width > MOST_CELLS:
                raise UnreadableError(f"a sheet has more than {MOST_CELLS:,} cells")
            if filled:
                yield row[:filled]


class SheetTable(DelimitedTable):
    def __init__(self, path: Path, options: Mapping[str, str], rows: Sequence[Row]) -> None:
        super().__init__(path, options)
        self.is_packed = True
        self._rows = rows

    def unpacked(self) -> Iterator[bytes]:
        width = max(map(len, self._rows), default=0)
        for start in range(0, len(self._rows), _ROWS_AT_ONCE):
            text = io.StringIO()
            some = self._rows[start : start + _ROWS_AT_ONCE]
            csv.writer(text).writerows([*row, *[None] * (width - len(row))] for row in some)
            yield text.getvalue().encode(errors="replace")


class SheetReader(TableReader):
    """For one reading of one sheet. The workbook's reader makes it."""

    def __init__(self, options: Mapping[str, str], rows: Sequence[Row], place: RunAssignment) -> None:
        super().__init__(options)
        self._rows, self._place = rows, place

    @classmethod
    def claims(cls, name: str, folder: Folder) -> bool:
        return False

    def open_table(self, file: File) -> TableParser:
        return SheetTable(file.path, self.options, self._rows)

    def updates(self, file: File) -> Iterator[Update | None]:
        """Those that were not withdrawn, after a None for each chance to pause."""
        kept: list[Update] = []
        for change in self.read_table(file, self._place):
            if isinstance(change, Clear):
                kept = [update for update in kept if change.run not in (None, update.run)]
            else:
                kept.append(change)
                yield None
        yield from kept
