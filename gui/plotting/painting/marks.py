"""The current run's episodes and checkpoints, as marks on a plot."""

from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from ....core.analysis.curves.builder import Curve
from ....core.episodes.alignment import place
from ....core.episodes.kinds import Playable, StoredEpisode, kind_of, kind_of_curve
from ....core.episodes.points import same_numbers, value_on_curve
from ....core.episodes.step_labels import placed_text
from ....core.runs import Checkpoint, KeptEpisode, Run, Video
from ....core.workspace.cursor import MarkKind
from ....core.workspace.workspace import Workspace
from ...shell.theme import Colours
from .lines import Trace
from .projection import Projection

GAP_PIXELS = 7
_TRIANGLE = QPolygonF([QPointF(0, -4), QPointF(4.5, 4), QPointF(-4.5, 4)])


@dataclass(frozen=True)
class PlotMark:
    item: Playable | Checkpoint
    x: float
    y: float | None
    """None for a mark that stands on the axis."""
    aligned: bool
    chosen: bool
    placed: str
    """How it got there, in words."""
    foot: tuple[float, float] | None = None
    """For a dot that is off the line: the point of the line to which it is tied."""

    def position(self, projection: Projection) -> QPointF:
        area, point = projection.area, projection.point(self.x, self.y or 0.0)
        if self.y is None:
            point.setY(area.bottom() - (5 if isinstance(self.item, Checkpoint) else 14))
        else:
            point.setY(min(max(point.y(), area.top()), area.bottom()))
        return point


def marks_on(trace: Trace, run: Run, workspace: Workspace) -> list[PlotMark]:
    """Episodes of the curve's own kind sit on it, and checkpoints on the axis. What is unaligned stays off it."""
    curve, cursor, marks = trace.curve, workspace.cursor, []
    shown, own_kind = workspace.episodes.mark(run), kind_of_curve(run, curve.series.tag)
    chosen = [mark.item for mark in (shown, cursor.checkpoint(run)) if mark]
    videos = tuple(video for video in run.videos if kind_of(run, video) in (own_kind, None))
    groups: dict[MarkKind, tuple[Video | Checkpoint, ...]] = {"checkpoints": run.checkpoints, "videos": videos}
    for kind, items in () if curve.scattered else groups.items():
        for mark in place(run, items, curve.unit, cursor.factor(run, kind)):
            x = None if mark.step is None else curve.x_at_step(mark.step)
            if x is not None:
                foot = _on_line(curve, x) if kind == "videos" and mark.aligned and len(curve.smooth) else None
                is_chosen = any(mark.item is item for item in chosen)
                marks.append(PlotMark(mark.item, x, foot and foot[1], mark.aligned, is_chosen, placed_text(mark), foot))
    if shown and isinstance(shown.item, StoredEpisode) and kind_of(run, shown.item) is own_kind:
        marks += _mark_of_kept(curve, run, shown.item, is_picked=cursor.moment is not None)
    return marks


def _mark_of_kept(curve: Curve, run: Run, kept: StoredEpisode, is_picked: bool) -> list[PlotMark]:
    """The latest is on the line. One that the user picked is on its own point, where the curve has one for it."""
    step = (
        kept.step
        if kept.step is None or curve.unit is None
        else run.convert_step(kept.step, kept.step_unit, curve.unit)
    )
    if step is None or not len(curve.smooth) or (x := curve.x_at_step(step)) is None:
        return []
    own = value_on_curve(kept, curve.series.tag) if is_picked and isinstance(kept, KeptEpisode) else None
    if own is not None and curve.steps is not curve.raw.x:  # episodes of one step then differ in x
        at_its_step = np.flatnonzero(curve.steps == step)
        x = float(next(iter(curve.raw.x[at_its_step[same_numbers(curve.raw.y[at_its_step], own)]]), x))
    foot = _on_line(curve, x)
    return [PlotMark(kept, x, foot[1] if own is None else own, True, True, "", None if curve.scattered else foot)]


def _on_line(curve: Curve, x: float) -> tuple[float, float]:
    """Beyond an end, that end."""
    line = curve.line
    return float(min(max(x, line.x[0]), line.x[-1])), line.height_at(x)


def paint_marks(
    painter: QPainter, marks: list[PlotMark], colour: QColor, colours: Colours, projection: Projection
) -> None:
    """Hollow where unaligned, ringed where chosen."""
    taken, (left, right) = set(), projection.x
    for mark in sorted(marks, key=lambda mark: mark.chosen):
        if not left <= mark.x <= right:
            continue
        position = mark.position(projection)
        slot = type(mark.item), position.x() // GAP_PIXELS
        if slot in taken and not mark.chosen:
            continue
        taken.add(slot)
        if mark.foot and mark.foot != (mark.x, mark.y):
            foot = replace(mark, x=mark.foot[0], y=mark.foot[1]).position(projection)
            painter.setPen(QPen(colour, 1.2, Qt.PenStyle.DotLine))
            painter.drawLine(
                position, QPointF(min(max(foot.x(), projection.area.left()), projection.area.right()), foot.y())
            )
        outline = colours.text if mark.chosen else colours.surface if mark.aligned else colour
        painter.setPen(QPen(QColor(outline), 1.4 if mark.chosen else 1.0, j=Qt.PenJoinStyle.RoundJoin))
        painter.setBrush(colour if mark.aligned else QColor(colours.surface))
        if not isinstance(mark.item, Checkpoint):
            radius = 4.5 if mark.chosen else 3.8
            painter.drawEllipse(position, radius, radius)
        else:
            painter.drawPolygon(_TRIANGLE.translated(position))
