"""The marks on a seek bar. Each kind has a shape of its own, so colour is never the only cue."""

from PySide6.QtCore import QPointF
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from ...core.episodes.highlights import HighlightKind
from ..shell.theme import Colours

GLYPH_HEIGHT = 17

_SHAPES: dict[HighlightKind, tuple[str, list[tuple[float, float]]]] = {
    HighlightKind.COUNTER: ("muted", [(-1.5, 0), (1.5, 0), (1.5, 6), (-1.5, 6)]),
    HighlightKind.TURN: ("warning", [(-2, -3), (2, -3), (2, 6), (-2, 6)]),
    HighlightKind.PENALTY: ("bad", [(-3.5, 2), (3.5, 2), (3.5, 5.5), (-3.5, 5.5)]),
    HighlightKind.REWARD: ("good", [(-3, -1), (3, -1), (3, 5), (-3, 5)]),
    HighlightKind.VALUE_DROP: ("bad", [(-6, -4.5), (6, -4.5), (0, 6)]),
    HighlightKind.TD_ERROR: ("warning", [(0, -5), (4.5, 0), (0, 5), (-4.5, 0)]),
    HighlightKind.DISAGREEMENT: ("text", [(0, -4), (5, 5), (-5, 5)]),
    HighlightKind.DIVERGENCE: (
        "text",
        [(-6, -6), (-2, -6), (0, -2), (2, -6), (6, -6), (1.8, 1), (1.8, 6), (-1.8, 6), (-1.8, 1)],
    ),
    HighlightKind.BOOKMARK: ("accent", [(-4, -6), (4, -6), (4, 6), (0, 2.5), (-4, 6)]),
}


def paint_glyph(painter: QPainter, kind: HighlightKind, x: float, colours: Colours) -> None:
    ink, corners = _SHAPES[kind]
    painter.setPen(QPen(QColor(colours.window), 0.8))
    painter.setBrush(QColor(getattr(colours, ink)))
    painter.drawPolygon(QPolygonF([QPointF(x + across, GLYPH_HEIGHT - 7 + down) for across, down in corners]))
