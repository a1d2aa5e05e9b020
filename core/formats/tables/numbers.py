"""Numbers as programs print them, and as spreadsheets save them."""

import re
from collections.abc import Iterable

_WORDS = {"true": 1.0, "false": 0.0} | dict.fromkeys(["", "-", "–", "na", "n/a", "#n/a", "none", "null", "<na>", "\\n"])
_GROUPING = re.compile(r"(?<=\d)[ \u00a0\u202f'’](?=\d{3}(?!\d))")
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_FORMS = {
    ".": re.compile(r"[-+]?(?:\d*|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d*)?(?:[eE][-+]?\d+)?"),
    ",": re.compile(r"[-+]?(?:\d*|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?(?:[eE][-+]?\d+)?"),
}
_PRINTED = re.compile(r"(?:tensor|[aA]rray|(?:np|numpy)\.\w+)\(\[*([-+.\w]+)\]*(?:, *\w+=.*)?\)")
"""One number, as torch, JAX and numpy print it: tensor(0.5, device='cuda:0')."""
_SYMBOLS = str.maketrans("−\uff0d\uff0b\uff0e\uff0c\uff05", "--+.,%")
"""Unicode's minus, and the wide forms of East Asian keyboards."""
_OTHER_MARK = {".": ",", ",": "."}


def read_cell(text: str, decimal: str = ".") -> float | str | None:
    """A number, None for an empty cell, or else the text. `decimal` settles only what could be either, as 1,234."""
    if decimal == "." or "." not in text:
        try:
            return float(text)
        except ValueError:
            pass
    text = text.strip()
    if (word := text.lower()) in _WORDS:
        return _WORDS[word]
    if printed := _PRINTED.fullmatch(text):
        return read_cell(printed[1])
    spelled = _plainly_signed(text if text.isascii() else text.translate(_SYMBOLS))
    digits = _GROUPING.sub("", spelled).removesuffix("%").rstrip()
    for mark in decimal, _OTHER_MARK[decimal]:
        if _FORMS[mark].fullmatch(digits):
            try:
                number = float(digits.replace(_OTHER_MARK[mark], "").replace(mark, "."))
            except ValueError:
                break
            return number / 100 if spelled.endswith("%") else number
    return text


def _plainly_signed(text: str) -> str:
    """Spreadsheets also write -5 as (5) and as 5-."""
    if text.startswith("(") and text.endswith(")") and text[-2] not in ",(":  # not a tuple such as (5,)
        return f"-{text[1:-1]}"
    return f"-{text[:-1]}" if text.endswith("-") else text


def ambiguous_mark(text: str) -> str | None:
    """The mark in a number such as 1,234, which may be a decimal mark or part thousands."""
    match = _AMBIGUOUS.fullmatch(text.strip())
    return match[1] if match else None


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most of the unmistakable numbers use, if there are any."""
    lead = 0
    for cell in cells:
        if "." in cell or "," in cell:
            digits = _GROUPING.sub("", cell.strip())
            lead += bool(_FORMS["."].fullmatch(digits)) - bool(_FORMS[","].fullmatch(digits))
    return "." if lead > 0 else "," if lead < 0 else None
