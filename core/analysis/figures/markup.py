"""Tables for documents and spreadsheets. The first row holds the titles, and whatever the cells say stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

Cells = Sequence[Sequence[str]]

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|~$&]")
_LATEX = str.maketrans(
    {character: rf"\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"\(\pm\)",
        # After the end of a row, LaTeX would take these for its arguments.
        "[": "{[}",
        "*": "{*}",
    }
)


def as_markdown(cells: Cells, numeric: Sequence[bool]) -> str:
    titles, *rows = [[_MARKDOWN_SPECIAL.sub(r"\\\g<0>", _one_line(cell)) for cell in row] for row in cells]
    rule = ["---:" if right else "---" for right in numeric]
    return "".join(f"| {' | '.join(row)} |\n" for row in (titles, rule, *rows))


def as_latex(cells: Cells, numeric: Sequence[bool]) -> str:
    """Needs no package."""
    titles, *rows = [" & ".join(_one_line(cell).translate(_LATEX) for cell in row) + r" \\" for row in cells]
    begin = r"\begin{tabular}{" + "".join("r" if right else "l" for right in numeric) + "}"
    return "\n".join([begin, r"\hline", titles, r"\hline", *rows, r"\hline", r"\end{tabular}", ""])


def as_plain_text(cells: Cells, numeric: Sequence[bool]) -> str:
    rows = [[_one_line(cell) for cell in row] for row in cells]
    layout = [(max(map(len, column)), right) for column, right in zip(zip(*rows, strict=True), numeric, strict=True)]
    padded = (
        [cell.rjust(width) if right else cell.ljust(width) for cell, (width, right) in zip(row, layout, strict=True)]
        for row in rows
    )
    return "".join("  ".join(row).rstrip() + "\n" for row in padded)


def safe_cell(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    return f"'{text}" if _FORMULA.match(text) else text


def rows_as_text(rows: Iterable[Iterable[Any]], separator: str = ",") -> str:
    """CSV or TSV text for a spreadsheet. Numbers stay numbers, None is an empty cell, and all else is text."""
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(
        [cell if cell is None or isinstance(cell, Real) else safe_cell(str(cell)) for cell in row] for row in rows
    )
    return text.getvalue()


def printable(text: str) -> str:
    """Control characters and broken names would spoil a terminal or an SVG file."""
    return "".join(character if character.isprintable() or character == "\n" else " " for character in text)


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())
