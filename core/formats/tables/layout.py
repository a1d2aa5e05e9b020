"""How a CSV file is laid out, judged by its first lines: separator, header and decimal mark."""

import csv
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from .names import CLOCKS, INDEX, counts_whole_things, is_step_name, plain
from .numbers import ambiguous_mark, decimal_mark, read_cell
from .rows import check_width

if TYPE_CHECKING:
    from _csv import Reader

HEAD_LINES = 40
_SEPARATORS = "\t;|, "
"""Where two split a file equally well, the earlier is meant: the later may be a decimal mark, or part of a text."""
_NUMBER_ROWS_JUDGED = 8
_LONGEST_NUMBER = 40
_INDEX_HEADERS = ("", "Unnamed: 0")


@dataclass(frozen=True)
class CsvLayout:
    separator: str
    names: tuple[str, ...]
    header: tuple[str, ...] | None
    """The cells of the header as written, if there is one."""
    preamble: tuple[str, ...]
    """The lines before the first row: titles, comments and the header."""
    decimal: str | None

    @property
    def doubtful_marks(self) -> tuple[str, ...]:
        """Those that may be either in a number such as 1,234. Programs write a point with any other separator."""
        return (",", ".") if self.separator == ";" else (",",)


class _Record(NamedTuple):
    cells: list[str]
    end: int
    """The number of its last line."""
    has_numbers: bool

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith("#")


def decoded(lines: Sequence[bytes]) -> list[str]:
    """Without the NULs that a crash leaves."""
    return [line.decode(errors="replace").removeprefix("\ufeff").replace("\0", "") for line in lines]


def records(lines: Sequence[str], separator: str) -> "Reader":
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def detect_layout(head: Sequence[bytes], default_names: Sequence[str] = ()) -> CsvLayout:
    """`default_names` are those of the first columns where the file has no header."""
    lines = decoded(head)
    text = "".join(lines)
    splits = {mark: _split(lines, mark) for mark in _SEPARATORS if mark in text or mark == ","}
    separator = max(splits, key=lambda mark: _fit(splits[mark], mark))
    found = splits[separator]
    width = _usual_width(found)
    header = _header(found, width)
    width = len(header.cells) if header else max(width, len(default_names))
    check_width(width)
    names = header.cells if header else [*default_names, *[""] * (width - len(default_names))]
    if header and names[0] in _INDEX_HEADERS:
        names = [INDEX, *names[1:]]
    start = header.end if header else next((item.end - 1 for item in found if not item.is_comment), len(lines))
    rows = [item.cells for item in found if item.end > start]
    # A spreadsheet that writes semicolons may have kept a long time as text, with the point that it came with.
    clocks = {place for place, name in enumerate(names) if separator == ";" and plain(name) in CLOCKS}
    cells = (cell for row in rows for place, cell in enumerate(row) if place not in clocks)
    decimal = decimal_mark(cells) or _decimal_by_steps(names, rows, separator)
    written = tuple(header.cells) if header else None
    return CsvLayout(separator, _distinct(names), written, tuple(lines[:start]), decimal)


def _decimal_by_steps(names: Sequence[str], rows: Sequence[list[str]], separator: str) -> str | None:
    """Steps are whole, so the mark in a step such as 2,048 parts thousands, and the other one is the decimal mark."""
    places = [place for place, name in enumerate(names) if counts_whole_things(name)]
    steps = (row[place] for row in rows if len(row) == len(names) for place in places)
    marks = {ambiguous_mark(step) for step in steps if not step.endswith("000")}
    return "." if "," in marks else "," if "." in marks and separator in ";\t" else None


def _split(lines: Sequence[str], separator: str) -> list[_Record]:
    found = []
    reader = records(lines, separator)
    while reader.line_num < len(lines):
        try:
            cells = [cell.strip() for cell in next(reader)]
        except csv.Error:
            continue
        if separator == " " and cells[:1] == ["#"] and len(cells) > 1:  # as numpy writes a header
            cells = [f"#{cells[1]}", *cells[2:]]
        if any(cells):
            numbers = (type(read_cell(cell)) is float for cell in cells if len(cell) <= _LONGEST_NUMBER)
            found.append(_Record(cells, reader.line_num, any(numbers)))
    return found


def _usual_width(found: Sequence[_Record]) -> int:
    rows = [item for item in found if not item.is_comment]
    widths = Counter(len(item.cells) for item in [item for item in rows if item.has_numbers] or rows)
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _fit(found: Sequence[_Record], separator: str) -> tuple[int, ...]:
    """A separator fits if it gives several columns, under a header, with numbers, in many rows."""
    width = _usual_width(found)
    rows = [item for item in found if len(item.cells) == width and not item.is_comment]
    header = _header(found, width)
    has_numbers = any(item.has_numbers for item in rows)
    # One named column of decimal commas is not two columns without names.
    named = header is not None and (width > 1 or sum(not item.has_numbers for item in found) == 1)
    return has_numbers, named, width > 1, separator != " ", len(rows)


def _header(found: Sequence[_Record], width: int) -> _Record | None:
    """The line that names a step column, or else the fullest line of words above the numbers."""
    above: list[_Record] = []
    rows_seen = 0
    for item in found:
        if item.cells[0].startswith("#{"):  # the notes that begin a monitor file
            continue
        names_a_step = item.filled > 1 and len(item.cells) >= width - 1 and any(map(is_step_name, item.cells))
        if names_a_step and (not item.has_numbers or (item.filled > 2 and not above)):
            return item
        if item.has_numbers and len(item.cells) == width and not item.is_comment:
            is_title = item.filled <= 2 and item.filled < width and type(read_cell(item.cells[0])) is str  # "Seed,7,,"
            rows_seen += not is_title
            if rows_seen >= _NUMBER_ROWS_JUDGED:
                break
        elif not item.has_numbers and not rows_seen and item.filled <= width <= len(item.cells):
            above.append(item)
    return max(reversed(above), key=lambda item: (not item.is_comment, item.filled), default=None)


def _distinct(names: Sequence[str]) -> tuple[str, ...]:
    uses: Counter[str] = Counter()
    distinct = []
    for number, written in enumerate(names, 1):
        name = " ".join((written.removeprefix("#") if number == 1 else written).strip().splitlines())
        name = name or f"column {number}"
        uses[name] += 1
        distinct.append(name if uses[name] == 1 else f"{name} ({uses[name]})")
    return tuple(distinct)
