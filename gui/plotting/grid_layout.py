"""Where a grid's plots and headers go. Every row is filled from edge to edge."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from PySide6.QtCore import QRect, QSize

from ...core.analysis.curves.plots import Plot, Section
from ...core.workspace.plots.view import PlotSize
from ..shell.theme import SPACE

HEADER_HEIGHT = 24
FEWEST_IN_VIEW = 4
LOWEST_ROW = 150
TALLEST_SHAPE = 0.62
"""A row's height as a share of its plots' width, unless that is less than its size asks for."""


class _Measures(NamedTuple):
    narrowest: int
    height: int
    in_view: int
    """So many rows fit a low window, or one more where they would show few plots."""
    most_columns: int
    """On a very wide screen plots grow instead."""


_MEASURES = {
    PlotSize.SMALL: _Measures(205, 170, 3, 9),
    PlotSize.MEDIUM: _Measures(300, 230, 2, 6),
    PlotSize.LARGE: _Measures(470, 330, 1, 4),
    PlotSize.HUGE: _Measures(1000, 560, 0, 2),
}

Slot = tuple[str, Plot]
"""A section's key, and a plot in it."""


class GridLayout(NamedTuple):
    cards: dict[Slot, QRect]
    headers: dict[str, tuple[Section, QRect]]
    height: int


class _GridCell(NamedTuple):
    section: Section
    plot: Plot | None
    """None in the row of a closed section."""


def lay_out(
    sections: Sequence[Section], is_closed: Callable[[Section], bool], room: QSize, size: PlotSize
) -> GridLayout:
    measures, width = _MEASURES[size], room.width() + SPACE // 2
    columns = min(max(width // measures.narrowest, 1), measures.most_columns)
    rows = list(_rows(sections, is_closed, columns))
    are_few = columns < 3 or sum(map(len, rows[: measures.in_view])) < FEWEST_IN_VIEW <= sum(map(len, rows))
    fitting = room.height() // max(measures.in_view + are_few, 1) - HEADER_HEIGHT
    cards: dict[Slot, QRect] = {}
    headers: dict[str, tuple[Section, QRect]] = {}
    top = 0
    for row in rows:
        pitch, column, row_top = width // len(row), 0, top
        for _, same in groupby(row, key=lambda cell: cell.section.key):
            cells = list(same)
            if (section := cells[0].section).title and section.key not in headers:
                headers[section.key] = (
                    section,
                    QRect(column * pitch + 2, row_top, len(cells) * pitch - SPACE, HEADER_HEIGHT),
                )
                top = row_top + HEADER_HEIGHT
            column += len(cells)
        wanted = min(max(int(pitch * TALLEST_SHAPE), measures.height), 2 * measures.height)
        height = max(min(wanted, fitting), LOWEST_ROW)
        for column, (section, plot) in enumerate(row):
            if plot:
                cards[section.key, plot] = QRect(SPACE // 2 + column * pitch, top, pitch - SPACE, height - SPACE + 2)
        top += height if row[0].plot else 0
    return GridLayout(cards, headers, top)


def _rows(sections: Sequence[Section], is_closed: Callable[[Section], bool], columns: int) -> Iterator[list[_GridCell]]:
    """Sections that are shorter than a row share one. A longer one has rows of nearly equal length."""
    shared: list[_GridCell] = []
    for section in sections:
        cells = [_GridCell(section, plot) for plot in section.plots]
        if shared and (is_closed(section) or len(shared) + len(cells) > columns):
            yield shared
            shared = []
        if is_closed(section):
            yield [_GridCell(section, None)]
        elif len(cells) <= columns:
            shared += cells
        else:
            count = -(-len(cells) // columns)
            length, longer = divmod(len(cells), count)
            ends = [row * length + min(row, longer) for row in range(count + 1)]
            yield from (cells[start:stop] for start, stop in pairwise(ends))
    if shared:
        yield shared
