"""CSV, TSV and their kin, as programs write them and as spreadsheets save them."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from ...base.progress import Progress
from ...runs import FileOption
from ..fileio.text import first_lines, first_lines_in
from ..reader import File
from .layout import HEAD_LINES, CsvLayout, decoded, detect_layout, records
from .lines import SMALLEST_ARROW_BYTES, LineTable
from .names import counts_whole_things
from .numbers import ambiguous_mark, read_cell
from .rows import Cells, Rows

LARGEST_HEAD_BYTES = 1 << 20
MOST_LINES_IN_A_ROW = 50
DECIMAL_MARKS = {"point": ".", "comma": ","}


class DelimitedTable(LineTable):
    def __init__(self, path: Path, options: Mapping[str, str] | None = None, default_names: Sequence[str] = ()) -> None:
        super().__init__(path, options)
        self.layout: CsvLayout | None = None
        self._default_names = default_names
        self._head_is_whole = False

    def outdated(self, file: File) -> bool:
        if super().outdated(file):
            return True
        # While a file is short, each new line may show that it is laid out in another way than it seemed.
        return not self._head_is_whole and self.layout not in (None, self._detect_layout(file))

    def rows(self, file: File) -> Iterator[Rows]:
        layout = self.layout = self.layout or self._detect_layout(file)
        self.header = layout.names
        if any("\ufffd" in name for name in layout.names):
            self.damage.note(
                "names",
                "it is neither UTF-8 nor UTF-16 text, so some letters of its column names are lost: save it as UTF-8",
            )
        return self._blocks(file, lambda block, last: self._parse(block, last, layout, file.progress))

    def _detect_layout(self, file: File) -> CsvLayout:
        if self.is_packed:
            self._head_is_whole = True
            return detect_layout(first_lines_in(self.unpacked(), HEAD_LINES, LARGEST_HEAD_BYTES), self._default_names)
        lines = first_lines(self.path, HEAD_LINES, min(file.stamp.size, LARGEST_HEAD_BYTES))
        ended = bool(lines) and lines[-1].endswith((b"\n", b"\r"))
        self._head_is_whole = (ended and len(lines) == HEAD_LINES) or file.stamp.size >= LARGEST_HEAD_BYTES
        # A line that is still being written says nothing sure, unless it is the first row of all.
        trusted = ended or (file.settled and len(lines) <= 2)
        return detect_layout(lines if trusted else lines[:-1], self._default_names)

    def _parse(self, block: bytes, last: bool, layout: CsvLayout, progress: Progress) -> tuple[Rows, int]:
        lines = block.splitlines(keepends=True)
        first = max(len(layout.preamble) - self._lines_read, 0)
        decimal = DECIMAL_MARKS.get(self.answers.get("decimal", ""), layout.decimal)
        if decimal == "." and len(block) >= SMALLEST_ARROW_BYTES and block.endswith(b"\n"):
            from .arrow import rows_of_plain_numbers

            if rows := rows_of_plain_numbers(
                b"".join(lines[first:]) if first else block, layout.separator, layout.names
            ):
                return rows, len(block)
        table, after_headers, taken = self._valid_rows(lines, first, last, layout, progress)
        # Steps are whole, so a mark in them that could be either parts thousands.
        counts = {name for name in layout.names if decimal is None and counts_whole_things(name)}
        if "decimal" in self.answers or decimal is None:
            decimal = self._ask_decimal(table, layout, decimal, counts)
        columns = {}
        for name, cells in zip(layout.names, zip(*table, strict=True), strict=False):
            progress.check()
            if name in counts:
                cells = tuple(_ungrouped(cell, layout) for cell in cells)
            if any(cells):
                columns[name] = _read_column(cells, decimal)
        return Rows(len(table), columns, after_headers), sum(map(len, lines[:taken]))

    def _valid_rows(
        self, lines: list[bytes], place: int, last: bool, layout: CsvLayout, progress: Progress
    ) -> tuple[list[list[str]], list[int], int]:
        """The rows that have all fields, those of them that follow the header again, and how many lines were taken.

        A quoted text may go on in lines to come.
        """
        texts, width = decoded(lines), len(layout.names)
        needed = width if layout.header is None else max(n for n, name in enumerate(layout.header, 1) if name)
        table: list[list[str]] = []
        after_headers = []
        while place < len(texts):
            progress.check()
            cells, span = _record_at(texts, place, layout.separator)
            if cells is None and not last and place + span == len(texts) and texts[place].count('"') % 2:
                break
            if cells is not None and (not "".join(cells).strip(" \t\x1a") or _is_comment(cells, layout)):
                place += span
            elif cells is not None and _is_header(cells, layout):
                after_headers.append(len(table))
                place += span
            elif cells is not None and len(cells) >= needed and not "".join(cells[width:]).strip():
                table.append(cells if len(cells) == width else (cells + [""] * width)[:width])
                place += span
            else:
                cause = f"has {len(cells)} fields, not {width}" if cells else "has a stray quote, or is too long"
                self._note_damaged(lines, place, cause)
                place += 1
        return table, after_headers, place

    def _ask_decimal(self, table: list[list[str]], layout: CsvLayout, answer: str | None, counts: set[str]) -> str:
        """Where no number shows what a mark means, it is taken as a decimal mark, and the user is told."""
        cells = (cell for row in table for name, cell in zip(layout.names, row, strict=True) if name not in counts)
        doubtful = (cell for cell in cells if ambiguous_mark(cell) in layout.doubtful_marks)
        if answer is None and not self.options and (cell := next(doubtful, None)):
            answer = ambiguous_mark(cell)
            cause = f"{cell.strip()} could have a decimal mark or a thousands separator"
            self.damage.note("decimal", f"{cause}; it was read as a decimal mark, which the file's options can change")
        if answer and not self.options:
            word = next(word for word, mark in DECIMAL_MARKS.items() if mark == answer)
            self.options.append(FileOption(self.path, "decimal", "Decimal mark", word, tuple(DECIMAL_MARKS)))
        return DECIMAL_MARKS[self.options[0].value] if self.options else "."


def _is_comment(cells: list[str], layout: CsvLayout) -> bool:
    first = cells[0]
    if not first.startswith("#") or _is_header(cells, layout):
        return False
    return len(cells) != len(layout.names) or first.startswith(("# ", "#{"))


def _is_header(cells: list[str], layout: CsvLayout) -> bool:
    """A writer that was restarted appends it again."""
    header = layout.header
    return header is not None and cells[0].strip() == header[0] and tuple(map(str.strip, cells)) == header


def _ungrouped(cell: str, layout: CsvLayout) -> str:
    mark = None if cell.isdigit() else ambiguous_mark(cell)
    return cell.replace(mark, "") if mark and mark in layout.doubtful_marks else cell


def _record_at(texts: list[str], place: int, separator: str) -> tuple[list[str] | None, int]:
    """The cells of the row that begins at a line, or None if its quotes are broken, and how many lines it spans."""
    text = texts[place]
    if '"' not in text:
        return (text.split() if separator == " " else text.rstrip("\r\n").split(separator)), 1
    reader = records(texts[place : place + MOST_LINES_IN_A_ROW], separator)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return None, reader.line_num


def _read_column(cells: Sequence[str], decimal: str) -> Cells:
    rows = range(len(cells)) if all(cells) else [row for row, cell in enumerate(cells) if cell]
    filled = list(filter(None, cells))
    if decimal == ".":
        try:
            return Cells(np.array(rows, np.int64), np.array(list(map(float, filled))))
        except ValueError:
            pass
    meanings = {cell: read_cell(cell, decimal) for cell in set(filled)}
    return Cells.of(rows, [meanings[cell] for cell in filled])
