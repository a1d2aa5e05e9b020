"""One plot of curves, and what the mouse does on it."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QContextMenuEvent, QMouseEvent, QPainter, QPen, QWheelEvent
from PySide6.QtWidgets import QApplication, QGraphicsView

from ...core.analysis.axes import UNIT_NAMES, XAxis
from ...core.analysis.leads import Stretch
from ...core.analysis.ranges import Range, x_range, y_range, zoomed
from ...core.library.alignment import Moment
from ...core.runs import StepUnit, Video
from ..shell.context import Shell
from ..shell.theme import faded
from .axes import Scale
from .canvas import Canvas
from .flags import RADIUS, Flag, paint_flags, paint_shade, paint_stretch
from .hover import REACH_PIXELS, HoverTable, Reading, readings_at
from .inquiry import Inquiry
from .lines import LinePainter, Trace, drawn_lines, strokes
from .marks import PlotMark, marks_on, paint_marks
from .projection import Projection
from .themed import ThemedPlot
from .view import View

MARK_REACH_PIXELS = 6
MOST_FLAGGED = 10
"""With more curves than this, only the current run's incidents are marked."""
_Key = Qt.KeyboardModifier
_X_SCALES: dict[XAxis, Scale] = {XAxis.STEP: "linear", XAxis.WALL_TIME: "clock", XAxis.ELAPSED: "duration"}


class CurvePlot(ThemedPlot):
    """Click: move the cursor. Drag: pan. Shift and drag: zoom to a box. Ctrl and wheel: zoom. Double click: follow.

    Ctrl and drag, or a click on a flag: ask what moved first.
    """

    menu_wanted = Signal(object)
    used = Signal()

    def __init__(self, shell: Shell, view: View, hover: HoverTable) -> None:
        super().__init__(shell.theme, "Plot")
        self._shell, self._view, self._hover = shell, view, hover
        self.title = ""
        self.traces: Sequence[Trace] = ()
        self.marks: list[PlotMark] = []
        self.flags: list[Flag] = []
        self.exporting = False
        self._inquiry = Inquiry.of(shell)
        self._inquiry.changed.connect(self._raise_flags)
        self._axis = XAxis.STEP
        self._x: Range = 0.0, 1.0
        self._y: Range = 0.0, 1.0
        self._marked: Trace | None = None
        self._canvas = Canvas()
        self._pointer: QPointF | None = None
        self._readings: list[Reading] = []
        self._press: tuple[QPointF, Projection, Qt.KeyboardModifier] | None = None
        """Where, on what view, and with which key held."""
        self._dragging = False
        self.box.disableAutoRange()
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.FullViewportUpdate)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._paint_on = QTimer(self, singleShot=True, interval=0)
        self._paint_on.timeout.connect(self.viewport().update)

    @property
    def unfinished(self) -> bool:
        return self._paint_on.isActive()

    @property
    def hovered(self) -> Trace | None:
        return self._readings[0].trace if self._readings else None

    @property
    def projection(self) -> Projection:
        area = QRectF(self.box.sceneBoundingRect().toRect())
        area.setSize(area.size().expandedTo(QRectF(0, 0, 1, 1).size()))
        return Projection(area, self._x, self._y, self._view.look.log_y)

    @property
    def link(self) -> str:
        """Plots with the same link zoom together."""
        units = {trace.curve.unit or StepUnit.ENV_STEP for trace in self.traces}
        return self._axis if self._axis is not XAxis.STEP else units.pop() if len(units) == 1 else StepUnit.ENV_STEP

    def show_traces(self, title: str, traces: Sequence[Trace], axis: XAxis) -> None:
        if title != self.title:
            self.title, self._canvas = title, Canvas()
            self.setAccessibleName(f"Plot of {title}")
        if list(traces) != list(self.traces):
            self.traces = traces
        self._axis = axis
        run = self._shell.workspace.current
        self._marked = next((trace for trace in traces if run and trace.run_id == run.id), None)
        self.marks = marks_on(self._marked, run, self._shell.workspace.cursor) if run and self._marked else []
        self._raise_flags()
        self.fit_view()

    def fit_view(self) -> None:
        look, curves = self._view.look, [trace.curve for trace in self.traces]
        self._x = self._view.x_ranges.get(self.link) or x_range(curves, [mark.x for mark in self.marks if mark.aligned])
        self._y = self._view.y_ranges.get(self.title) or y_range(
            drawn_lines(self.traces), self._x, look.log_y, look.ignore_outliers
        )
        self.x_axis.set_kind(_X_SCALES[self._axis])
        self.y_axis.set_kind("log" if look.log_y else "linear")
        self.box.setRange(xRange=self._x, yRange=self._y, padding=0)
        self._read_under_pointer()

    def drawForeground(self, painter: QPainter, exposed: QRectF) -> None:
        projection, colours = self.projection, self.theme.colours
        area = projection.area
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if self.exporting:
            painter.setClipRect(area)
            lines = LinePainter(painter, projection, vector=True)
            for stroke in strokes(self.traces):
                stroke(lines)
            return
        painter.drawPixmap(area.topLeft(), self._canvas.pixmap(self.traces, projection, self.devicePixelRatioF()))
        if self._canvas.unfinished:
            self._paint_on.start()
        painter.setClipRect(area)
        self._lift_members(LinePainter(painter, projection))
        painter.setClipRect(area.adjusted(-RADIUS - 1, -5, RADIUS + 1, 5))
        if self._inquiry.stretch:
            paint_stretch(painter, self._inquiry.stretch, self.traces, colours, projection)
        if (x := self._cursor_x()) is not None and self._x[0] <= x <= self._x[1]:
            _draw_rule(painter, projection.pixel_x(x).item(), area, faded(colours.text, 0.7))
        if self._marked:
            paint_marks(painter, self.marks, self._marked.colour, colours, projection)
        paint_flags(painter, self.flags, colours, projection)
        if self._press and self._dragging and self._pointer and self._press[2] == _Key.ControlModifier:
            paint_shade(painter, self._press[0].x(), self._pointer.x(), colours, area)
        elif self._press and self._dragging and self._pointer and self._press[2] == _Key.ShiftModifier:
            painter.setPen(QColor(colours.accent))
            painter.setBrush(faded(colours.accent, 0.15))
            painter.drawRect(QRectF(self._press[0], self._pointer).normalized())
        elif self._readings:
            _draw_rule(painter, self._readings[0].point.x(), area, QColor(colours.faint))
            for reading in [self._readings[0], *(each for each in self._readings[1:12] if not each.trace.group)]:
                painter.setPen(QPen(reading.trace.colour, 1.5))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawEllipse(reading.point, 3, 3)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.used.emit()
        if event.button() == Qt.MouseButton.LeftButton:
            held = (key for key in (_Key.ShiftModifier, _Key.ControlModifier) if event.modifiers() & key)
            self._press, self._dragging = (event.position(), self.projection, next(held, _Key.NoModifier)), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._pointer = event.position()
        if self._press:
            start, before, key = self._press
            self._dragging |= (self._pointer - start).manhattanLength() >= QApplication.startDragDistance()
            if self._dragging and key == _Key.NoModifier:
                dx = before.x_at(start.x()) - before.x_at(self._pointer.x())
                dy = before.y_at(start.y()) - before.y_at(self._pointer.y())
                y = (before.y[0] + dy, before.y[1] + dy) if self.title in self._view.y_ranges else None
                self._view.zoom(self.link, (before.x[0] + dx, before.x[1] + dx), self.title, y)
        self._read_under_pointer()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if not self._press or event.button() != Qt.MouseButton.LeftButton:
            return
        (start, before, key), dragged = self._press, self._dragging
        self._press, self._dragging = None, False
        box = QRectF(start, event.position()).normalized()
        if not dragged and (flag := self._flag_at(event.position())):
            self._ask_about(flag)
        elif not dragged:
            self._move_cursor(event.position())
        elif key == _Key.ControlModifier:
            self._ask_between(before.x_at(box.left()), before.x_at(box.right()), start)
        elif key == _Key.ShiftModifier and box.width() > 4:
            x = before.x_at(box.left()), before.x_at(box.right())
            y = (before.y_at(box.bottom()), before.y_at(box.top())) if box.height() > 12 else None
            if zoomed(x, x[0], 0.5) != x:
                self._view.zoom(self.link, x, self.title, y if y and zoomed(y, y[0], 0.5) != y else None)
        self.viewport().update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._view.follow()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.zoom_by(0.998 ** event.angleDelta().y(), self.projection.x_at(event.position().x()))
        else:
            event.ignore()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self._move_cursor(QPointF(event.pos()))
        self._forget_pointer()
        self.menu_wanted.emit(event.globalPos())

    def leaveEvent(self, event: QEvent) -> None:
        self._forget_pointer()

    def hideEvent(self, event: QEvent) -> None:
        self._forget_pointer()

    def zoom_by(self, factor: float, centre: float | None = None) -> None:
        """About the training cursor unless told."""
        if centre is None:
            centre = self._cursor_x()
        if centre is None or not self._x[0] <= centre <= self._x[1]:
            centre = sum(self._x) / 2
        self._view.zoom(self.link, zoomed(self._x, centre, factor))

    def stretch_at_cursor(self) -> Stretch | None:
        """Of the current run: around the incident near the cursor, else a quarter of the view that leads up to it."""
        trace, reach = self._marked, (self._x[1] - self._x[0]) / 4
        if trace is None:
            return None
        x = self._cursor_x()
        x = self._x[1] if x is None else min(max(x, self._x[0]), self._x[1])
        stretch = _stretch(trace, x - 0.75 * reach, x + 0.25 * reach)
        flags = [flag for flag in self.flags if flag.trace is trace]
        near = [flag for flag in flags if stretch and stretch.start <= flag.step <= stretch.end]
        return Stretch.around(trace.run_id, trace.curve, near[-1].incident) if near else stretch

    def _lift_members(self, lines: LinePainter) -> None:
        """Out of their groups: the run whose episodes are marked on its curve, and the one under the pointer."""
        if self._marked and self._marked.group and any(mark.y is not None for mark in self.marks):
            lines.draw_lifted(self._marked, faded(self._marked.colour, 0.45))
        if self.hovered and self.hovered.group:
            lines.draw_lifted(self.hovered, QColor(self.theme.colours.text))

    def _cursor_x(self) -> float | None:
        workspace = self._shell.workspace
        moment, run, trace = workspace.cursor.moment, workspace.current, self._marked or next(iter(self.traces), None)
        if not (moment and run and trace):
            return None
        unit = trace.curve.unit
        step = moment.step if unit == moment.unit else run.convert_step(moment.step, moment.unit, unit)
        return None if step is None else trace.curve.x_at_step(step)

    def _mark_at(self, pointer: QPointF) -> PlotMark | None:
        projection = self.projection
        distances = [((mark.position(projection) - pointer).manhattanLength(), mark) for mark in self.marks]
        distance, mark = min(distances, key=lambda pair: pair[0], default=(0, None))
        return mark if distance <= MARK_REACH_PIXELS else None

    def _raise_flags(self) -> None:
        runs, few = self._shell.workspace.runs, len(self.traces) <= MOST_FLAGGED
        self.flags = [
            Flag(incident, trace)
            for trace in sorted(self.traces, key=lambda trace: trace is self._marked)
            if trace.run_id in runs and (trace is self._marked or (few and not (trace.dimmed or trace.group)))
            for incident in self._inquiry.incidents(runs[trace.run_id], trace.curve)
        ]
        self.viewport().update()

    def _flag_at(self, pointer: QPointF) -> Flag | None:
        projection = self.projection
        near = (flag for flag in self.flags[::-1] if QLineF(flag.position(projection), pointer).length() <= RADIUS + 2)
        return next(near, None)

    def _ask_about(self, flag: Flag) -> None:
        workspace, trace = self._shell.workspace, flag.trace
        workspace.selection.make_current(trace.run_id)
        workspace.cursor.move(Moment(flag.step, trace.curve.unit))
        self._inquiry.ask(Stretch.around(trace.run_id, trace.curve, flag.incident))

    def _ask_between(self, left: float, right: float, pointer: QPointF) -> None:
        """About the run on whose curve the drag began, or else the current one."""
        readings = readings_at(self.traces, self.projection, pointer)
        if not readings:
            return
        trace = readings[0].trace if readings[0].distance < REACH_PIXELS else self._marked or readings[0].trace
        if stretch := _stretch(trace, left, right):
            self._shell.workspace.selection.make_current(trace.run_id)
            self._inquiry.ask(stretch)

    def _move_cursor(self, pointer: QPointF) -> None:
        workspace = self._shell.workspace
        if (mark := self._mark_at(pointer)) and workspace.current:
            workspace.selection.make_current(workspace.current.id)
            workspace.cursor.choose(workspace.current, mark.item)
        elif readings := readings_at(self.traces, self.projection, pointer):
            workspace.selection.make_current(readings[0].trace.run_id)
            workspace.cursor.move(Moment(float(readings[0].step), readings[0].trace.curve.unit))

    def _forget_pointer(self) -> None:
        if self._pointer:
            self._hover.hide()
        self._pointer, self._readings = None, []
        self.viewport().update()

    def _read_under_pointer(self) -> None:
        if self._pointer:
            flag = self._flag_at(self._pointer)
            self.viewport().setCursor(Qt.CursorShape.PointingHandCursor if flag else Qt.CursorShape.ArrowCursor)
            self._readings = [] if self._dragging else readings_at(self.traces, self.projection, self._pointer)
            if self._readings:
                note = flag.text if flag else _mark_text(self._mark_at(self._pointer))
                self._hover.show_readings(self._readings, note, self, self._pointer.toPoint())
            else:
                self._hover.hide()
        self.viewport().update()


def _stretch(trace: Trace, left: float, right: float) -> Stretch | None:
    curve = trace.curve
    start, end = np.interp([left, right], curve.raw.x, curve.steps).tolist() if len(curve.raw) else (0, 0)
    return Stretch(trace.run_id, curve.series.tag, start, end, curve.unit) if start < end else None


def _draw_rule(painter: QPainter, x: float, area: QRectF, colour: QColor) -> None:
    painter.fillRect(QRectF(round(x), area.top(), 1, area.height()), colour)


def _mark_text(mark: PlotMark | None) -> str:
    if mark is None:
        return ""
    item = mark.item
    text = f"{'Episode' if isinstance(item, Video) else 'Checkpoint'} {item.file.name}"
    return text if mark.aligned else f"{text}: unaligned, at {item.step:,} {UNIT_NAMES[item.step_unit]} as written"
