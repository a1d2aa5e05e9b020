"""CSV, TSV and their kin, as programs write them and as spreadsheets save them."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from ...base.gate import paint_gate
from ...runs import FileOption
from ..reader import File
from .layout import HEAD_LINES, Layout, decoded, detect_layout, records
from .lines import SMALLEST_ARROW_BYTES, LineTable
from .numbers import ambiguous_mark, read_cell
from .rows import Cells, Rows

LARGEST_HEAD_BYTES = 1 << 20
MOST_LINES_IN_A_ROW = 50
DECIMAL_MARKS = {"point": ".", "comma": ","}


class DelimitedTable(LineTable):
    def __init__(self, path: Path, options: Mapping[str, str] | None = None, default_names: Sequence[str] = ()) -> None:
        super().__init__(path, options)
        self.layout: Layout | None = None
        self._default_names = default_names
        self._head_is_whole = False

    def outdated(self, file: File) -> bool:
        if super().outdated(file):
            return True
        # While a file is short, each new line may show that it is laid out in another way than it seemed.
        return not self._head_is_whole and self.layout not in (None, self._detect_layout(file))

    def rows(self, file: File) -> Iterator[Rows]:
        layout = self.layout = self.layout or self._detect_layout(file)
        if any("\ufffd" in name for name in layout.names):
            self.damage.note(
                "names", "it is not UTF-8 text, so some letters of its column names are lost: save it as UTF-8"
            )
        return self._blocks(file, lambda block, last: self._parse(block, last, layout))

    def _detect_layout(self, file: File) -> Layout:
        head = bytearray()
        limit = min(file.stamp.size, LARGEST_HEAD_BYTES)
        with self.path.open("rb") as stream:
            for _ in range(HEAD_LINES):
                head += stream.readline(limit - len(head))
        lines = bytes(head).splitlines(keepends=True)[:HEAD_LINES]
        ended = bool(lines) and lines[-1].endswith((b"\n", b"\r"))
        self._head_is_whole = (ended and len(lines) == HEAD_LINES) or len(head) == LARGEST_HEAD_BYTES
        # A line that is still being written says nothing sure, unless it is the first row of all.
        trusted = ended or (file.settled and len(lines) <= 2)
        return detect_layout(lines if trusted else lines[:-1], self._default_names)

    def _parse(self, block: bytes, last: bool, layout: Layout) -> tuple[Rows, int]:
        lines = block.splitlines(keepends=True)
        first = max(len(layout.preamble) - self._lines_read, 0)
        decimal = DECIMAL_MARKS.get(self.answers.get("decimal", ""), layout.decimal)
        if decimal == "." and len(block) >= SMALLEST_ARROW_BYTES and block.endswith(b"\n"):
            from .arrow import rows_of_plain_numbers

            if rows := rows_of_plain_numbers(
                b"".join(lines[first:]) if first else block, layout.separator, layout.names
            ):
                return rows, len(block)
        table, taken = self._sound_rows(lines, first, last, layout)
        if "decimal" in self.answers or decimal is None:
            decimal = self._ask_decimal(table, layout, decimal)
        columns = {}
        for name, cells in zip(layout.names, zip(*table, strict=True), strict=False):
            paint_gate.wait()
            if any(cells):
                columns[name] = _read_column(cells, decimal)
        return Rows(len(table), columns), sum(map(len, lines[:taken]))

    def _sound_rows(self, lines: list[bytes], place: int, last: bool, layout: Layout) -> tuple[list[list[str]], int]:
        """The rows that have all fields, and how many lines were taken: a quoted text may go on in lines to come."""
        texts, width = decoded(lines), len(layout.names)
        needed = width if layout.header is None else max(n for n, name in enumerate(layout.header, 1) if name)
        table = []
        while place < len(texts):
            paint_gate.wait()
            cells, span = _record_at(texts, place, layout.separator)
            if cells is None and not last and place + span == len(texts) and texts[place].count('"') % 2:
                break
            if cells is not None and (not "".join(cells).strip(" \t\x1a") or self._is_remark(cells, layout)):
                place += span
            elif cells is not None and len(cells) >= needed and not "".join(cells[width:]).strip():
                table.append(cells if len(cells) == width else (cells + [""] * width)[:width])
                place += span
            else:
                cause = f"has {len(cells)} fields, not {width}" if cells else "has a stray quote, or is too long"
                self._note_damaged(lines, place, cause)
                place += 1
        return table, place

    @staticmethod
    def _is_remark(cells: list[str], layout: Layout) -> bool:
        """A comment, or the header again, as a writer that was restarted appends it."""
        first = cells[0]
        if first.startswith("#"):
            return len(cells) != len(layout.names) or first.startswith(("# ", "#{"))
        return (
            layout.header is not None
            and first.strip() == layout.header[0]
            and tuple(map(str.strip, cells)) == layout.header
        )

    def _ask_decimal(self, table: list[list[str]], layout: Layout, answer: str | None) -> str:
        """Where no number shows what a mark means, it is taken as a decimal mark, and the user is told."""
        marks = "," if layout.separator != ";" else ".,"
        doubtful = (cell for row in table for cell in row if (mark := ambiguous_mark(cell)) and mark in marks)
        if answer is None and not self.options and (cell := next(doubtful, None)):
            answer = ambiguous_mark(cell)
            cause = f"{cell.strip()} could have a decimal mark or a thousands separator"
            self.damage.note("decimal", f"{cause}; it was read as a decimal mark, which the file's options can change")
        if answer and not self.options:
            word = next(word for word, mark in DECIMAL_MARKS.items() if mark == answer)
            self.options.append(FileOption(self.path, "decimal", "Decimal mark", word, tuple(DECIMAL_MARKS)))
        return DECIMAL_MARKS[self.options[0].value] if self.options else "."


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
