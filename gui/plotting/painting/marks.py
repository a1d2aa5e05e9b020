"""The current run's episodes and checkpoints, as marks on a plot."""

from dataclasses import dataclass

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from ....core.analysis.curves.builder import Curve
from ....core.episodes.alignment import place
from ....core.episodes.kinds import Playable, kind_of, kind_of_curve
from ....core.episodes.points import value_on_curve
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
    for kind, items in groups.items():
        for mark in place(run, items, curve.unit, cursor.factor(run, kind)):
            x = None if mark.step is None else curve.x_at_step(mark.step)
            if x is not None:
                on_curve = kind == "videos" and mark.aligned and len(curve.smooth)
                y = curve.smooth.height_at(x) if on_curve else None
                is_chosen = any(mark.item is item for item in chosen)
                marks.append(PlotMark(mark.item, x, y, mark.aligned, is_chosen, placed_text(mark)))
    if shown and isinstance(shown.item, KeptEpisode) and kind_of(run, shown.item) is own_kind:
        marks += _mark_of_kept(curve, run, shown.item)
    return marks


def _mark_of_kept(curve: Curve, run: Run, kept: KeptEpisode) -> list[PlotMark]:
    """On its own point where the curve has one for each episode's return or length, else on the line."""
    step = kept.step if curve.unit is None else run.convert_step(kept.step, kept.step_unit, curve.unit)
    if step is None or not len(curve.smooth) or (x := curve.x_at_step(step)) is None:
        return []
    own = value_on_curve(kept, curve.series.tag)
    return [PlotMark(kept, x, curve.smooth.height_at(x) if own is None else own, True, True, "")]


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
        if not isinstance(mark.item, Checkpoint):
            radius = 4.5 if mark.chosen else 3.8
            painter.drawEllipse(mark.position(projection), radius, radius)
        else:
            painter.drawPolygon(_TRIANGLE.translated(mark.position(projection)))
