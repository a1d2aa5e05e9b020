"""The current run's episodes and checkpoints, as marks on a plot."""

from dataclasses import dataclass

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from ....core.episodes.alignment import place
from ....core.episodes.step_labels import placed_text
from ....core.runs import Checkpoint, Run, Video
from ....core.workspace.cursor import MarkKind, TrainingCursor
from ...shell.theme import Colours
from .lines import Trace
from .projection import Projection

GAP_PIXELS = 7
_TRIANGLE = QPolygonF([QPointF(0, -4), QPointF(4.5, 4), QPointF(-4.5, 4)])


@dataclass(frozen=True)
class PlotMark:
    item: Video | Checkpoint
    x: float
    y: float | None
    """None for a mark that stands on the axis."""
    aligned: bool
    chosen: bool
    placed: str
    """How it got there, in words."""

    def position(self, projection: Projection) -> QPointF:
        area, point = projection.area, projection.point(self.x, self.y or 0.0)
        if self.y is None:
            point.setY(area.bottom() - (5 if isinstance(self.item, Checkpoint) else 14))
        else:
            point.setY(min(max(point.y(), area.top()), area.bottom()))
        return point


def marks_on(trace: Trace, run: Run, cursor: TrainingCursor) -> list[PlotMark]:
    """Episodes sit on the curve and checkpoints on the axis. What is unaligned stays off the curve."""
    curve, marks = trace.curve, []
    chosen = [mark.item for mark in (cursor.episode(run), cursor.checkpoint(run)) if mark]
    groups: dict[MarkKind, tuple[Video | Checkpoint, ...]] = {"checkpoints": run.checkpoints, "videos": run.videos}
    for kind, items in groups.items():
        for mark in place(run, items, curve.unit, cursor.factor(run, kind)):
            x = None if mark.step is None else curve.x_at_step(mark.step)
            if x is not None:
                on_curve = kind == "videos" and mark.aligned and len(curve.smooth)
                y = curve.smooth.height_at(x) if on_curve else None
                is_chosen = any(mark.item is item for item in chosen)
                marks.append(PlotMark(mark.item, x, y, mark.aligned, is_chosen, placed_text(mark)))
    return marks


def paint_marks(
    painter: QPainter, marks: list[PlotMark], colour: QColor, colours: Colours, projection: Projection
) -> None:
    """Hollow where unaligned, ringed where chosen."""
    taken, (left, right) = set(), projection.x
    slots = projection.area.width() / GAP_PIXELS / (right - left)
    for mark in sorted(marks, key=lambda mark: mark.chosen):
        if not left <= mark.x <= right:
            continue
        slot = type(mark.item), (mark.x - left) * slots // 1
        if slot in taken and not mark.chosen:
            continue
        taken.add(slot)
        outline = colours.text if mark.chosen else colours.surface if mark.aligned else colour
        painter.setPen(QPen(QColor(outline), 1.4 if mark.chosen else 1.0, j=Qt.PenJoinStyle.RoundJoin))
        painter.setBrush(colour if mark.aligned else QColor(colours.surface))
        if isinstance(mark.item, Video):
            radius = 4.5 if mark.chosen else 3.8
            painter.drawEllipse(mark.position(projection), radius, radius)
        else:
            painter.drawPolygon(_TRIANGLE.translated(mark.position(projection)))
