"""A text as spans of one style: a terminal's colours, as an environment renders them, and a search's matches."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from .search import MATCH_END, MATCH_START

_SWITCH = re.compile(f"\x1b\\[([0-9;]{{0,40}})m|([{MATCH_START}{MATCH_END}])")


@dataclass(frozen=True)
class SpanStyle:
    colour: int | None = None
    """One of the terminal's eight, from 0 for black to 7 for white."""
    background: int | None = None
    is_bold: bool = False
    is_match: bool = False


def styled_spans(text: str) -> Iterator[tuple[str, SpanStyle]]:
    style, start = SpanStyle(), 0
    for switch in _SWITCH.finditer(text):
        yield text[start : switch.start()], style
        start = switch.end()
        style = replace(style, is_match=switch[2] == MATCH_START) if switch[2] else _switched(style, switch[1])
    yield text[start:], style


def _switched(style: SpanStyle, codes: str) -> SpanStyle:
    for code in (int(each or 0) for each in codes.split(";")):
        tens, colour = divmod(code, 10)
        if code in (38, 48):  # the rest names a colour of a larger palette
            break
        if code == 0:
            style = SpanStyle(is_match=style.is_match)
        elif code in (1, 22):
            style = replace(style, is_bold=code == 1)
        elif tens in (3, 9):
            style = replace(style, colour=colour if colour < 8 else None)
        elif tens in (4, 10):
            style = replace(style, background=colour if colour < 8 else None)
    return style
