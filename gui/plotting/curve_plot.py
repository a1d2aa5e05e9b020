"""What the mouse and the keyboard do on a plot of curves."""

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QContextMenuEvent, QFocusEvent, QMouseEvent, QPainter, QPen, QWheelEvent
from PySide6.QtWidgets import QApplication

from ...core.analysis.curves.axes import UNIT_NAMES, axis_title, is_looked_up
from ...core.analysis.curves.ranges import panned, x_range, zoomed
from ...core.analysis.diagnosis.change_points import StepSelection
from ...core.episodes.alignment import Moment
from ...core.episodes.kinds import StoredEpisode
from ...core.runs import Checkpoint
from ...core.workspace.plots.view import PlotView
from ..shell.context import Shell
from ..shell.focus import focus_visibly
from ..shell.theme import faded
from .hover import REACH_PIXELS, HoveredPoint, HoverTable, readings_at
from .painting.flags import RADIUS, Flag, paint_shade
from .painting.lines import Trace
from .painting.marks import PlotMark
from .painting.projection import Projection
from .trace_plot import TracePlot, draw_rule

MARK_REACH_PIXELS = 6
CURSOR_STEPS_IN_VIEW = 50
PAN_SHARE = 0.2
_Key = Qt.KeyboardModifier


class CurvePlot(TracePlot):
    """Click: move the cursor. Drag: pan. Shift and drag: zoom to a box. Ctrl and wheel: zoom. Double click: follow.

    Ctrl and drag, or a click on a flag: ask what moved first.
    """

    menu_wanted = Signal(object)
    used = Signal()
    clicked = Signal()

    def __init__(self, shell: Shell, view: PlotView, hover: HoverTable) -> None:
        super().__init__(shell, view)
        self._hover = hover
        self._pointer: QPointF | None = None
        self._keyed = False
        """Whether keys lead the pointer. It then keeps to the cursor, wherever that is drawn."""
        self._readings: list[HoveredPoint] = []
        self._press: tuple[QPointF, Projection, Qt.KeyboardModifier] | None = None
        """Where, on what view, and with which key held."""
        self._dragging = False
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    @property
    def hovered(self) -> Trace | None:
        return self._readings[0].trace if self._readings else None

    def fit_view(self) -> None:
        super().fit_view()
        if self._keyed:
            self._read_at_cursor()
        elif self._pointer:
            self._read_under_pointer()

    def drawForeground(self, painter: QPainter, exposed: QRectF) -> None:
        super().drawForeground(painter, exposed)
        if self.exporting or not self._pointer:
            return
        colours, area = self.theme.colours, self.projection.area
        if self._press and self._dragging and self._press[2] == _Key.ControlModifier:
            paint_shade(painter, self._press[0].x(), self._pointer.x(), colours, area)
        elif self._press and self._dragging and self._press[2] == _Key.ShiftModifier:
            painter.setPen(QColor(colours.accent))
            painter.setBrush(faded(colours.accent, 0.15))
            painter.drawRect(QRectF(self._press[0], self._pointer).normalized())
        elif self._readings:
            draw_rule(painter, self._readings[0].point.x(), area, QColor(colours.faint))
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
        self._pointer, self._keyed = event.position(), False
        self._aiming.start()
        if self._press:
            start, before, key = self._press
            self._dragging |= (self._pointer - start).manhattanLength() >= QApplication.startDragDistance()
            if self._dragging and key == _Key.NoModifier:
                x = panned(before.x, (start.x() - self._pointer.x()) / before.area.width(), before.log_x)
                dy = before.y_at(start.y()) - before.y_at(self._pointer.y())
                y = (before.y[0] + dy, before.y[1] + dy) if self.title in self._view.y_ranges else None
                self._view.zoom(self.link, x, self.title, y)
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
            self.clicked.emit()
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
        if event.reason() == QContextMenuEvent.Reason.Mouse:
            self._move_cursor(QPointF(event.pos()))
        self._forget_pointer()
        self.menu_wanted.emit(event.globalPos())

    def leaveEvent(self, event: QEvent) -> None:
        self._forget_pointer()

    def hideEvent(self, event: QEvent) -> None:
        self._forget_pointer()

    def focusInEvent(self, event: QFocusEvent) -> None:
        self.used.emit()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._forget_pointer()

    def step_cursor(self, direction: int) -> None:
        """Along the current run's curve, or else the first, by a logged point or more. The view follows it."""
        trace = self._leading
        if not (trace and len(line := trace.curve.smooth)):
            return
        projection, x = self.projection, self._cursor_x()
        x = min(line.x[-1], self._x[1]) if x is None else x
        stride = direction * projection.area.width() / CURSOR_STEPS_IN_VIEW
        index = line.nearest(projection.x_at(projection.point(x, 0).x() + stride))
        if line.x[index] == line.x[line.nearest(x)]:
            beyond = line.x.searchsorted(line.x[index], "right" if direction > 0 else "left") - (direction < 0)
            index = min(max(int(beyond), 0), len(line) - 1)
        self._go_to_point(trace, trace.curve.position(index), trace.curve.steps[index])
        self._bring_into_view(float(line.x[index]))
        focus_visibly(self)
        self._keyed = True
        self._read_at_cursor()

    def step_to_flag(self, direction: int) -> None:
        """As a click on it does. After the last comes the first."""
        places = [(x, flag) for flag in self.flags if (x := flag.trace.curve.x_at_step(flag.step)) is not None]
        places.sort(key=lambda place: place[0] * direction)
        if not places:
            self._shell.notify("This plot has no flags")
            return
        here = self._cursor_x()
        x, flag = next((each for each in places if here is None or (each[0] - here) * direction > 0), places[0])
        self._forget_pointer()
        self._bring_into_view(x)
        self._ask_about(flag)

    def pan(self, right: int, up: int) -> None:
        self._forget_pointer()
        x, y = panned(self._x, right * PAN_SHARE, self._log_x), panned(self._y, up * PAN_SHARE)
        self._view.zoom(self.link, x, self.title, y if up else None)

    def zoom_y_by(self, factor: float) -> None:
        """About the current run's value at the cursor, where that is in view."""
        projection, x, centre = self.projection, self._cursor_x(), sum(self._y) / 2
        if self._marked and x is not None and len(line := self._marked.curve.line):
            height = projection.y_at(projection.point(x, line.height_at(x)).y())
            centre = height if self._y[0] <= height <= self._y[1] else centre
        self._view.zoom(self.link, self._x, self.title, zoomed(self._y, centre, factor))

    def zoom_to_current_run(self) -> None:
        if self._marked:
            self._view.zoom(self.link, x_range([self._marked.curve]))
        else:
            self._shell.notify("This plot has no curve of the current run")

    def steps_at_cursor(self) -> StepSelection | None:
        """Of the current run: around the incident near the cursor, else a quarter of the view that leads up to it."""
        trace, reach = self._marked, (self._x[1] - self._x[0]) / 4
        if trace is None or trace.curve.x_extent is None:
            return None
        x = self._cursor_x()
        x = min(max(self._x[1] if x is None else x, self._x[0]), self._x[1], trace.curve.x_extent[1])
        selected = _steps_between(trace, x - 0.75 * reach, x + 0.25 * reach)
        flags = [flag for flag in self.flags if flag.trace is trace]
        near = [flag for flag in flags if selected and selected.start <= flag.step <= selected.end]
        return StepSelection.around(trace.run_id, trace.curve, near[-1].incident) if near else selected

    def steps_in_view(self) -> StepSelection | None:
        return _steps_between(self._marked, *self._x) if self._marked else None

    def _bring_into_view(self, x: float) -> None:
        if not self._x[0] <= x <= self._x[1] and (x > 0 or not self._log_x):
            area = self.projection.area
            share = (self.projection.point(x, 0).x() - area.center().x()) / area.width()
            self._view.zoom(self.link, panned(self._x, share, self._log_x))

    def _mark_at(self, pointer: QPointF) -> PlotMark | None:
        projection = self.projection
        marks = (mark for mark in self.marks if not isinstance(mark.item, StoredEpisode))
        distances = [((mark.position(projection) - pointer).manhattanLength(), mark) for mark in marks]
        distance, mark = min(distances, key=lambda pair: pair[0], default=(0, None))
        return mark if distance <= MARK_REACH_PIXELS else None

    def _flag_at(self, pointer: QPointF) -> Flag | None:
        projection = self.projection
        near = (flag for flag in self.flags[::-1] if QLineF(flag.position(projection), pointer).length() <= RADIUS + 2)
        return next(near, None)

    def _ask_about(self, flag: Flag) -> None:
        workspace, trace, curve = self._shell.workspace, flag.trace, flag.trace.curve
        if len(at_its_step := np.flatnonzero(curve.steps == flag.step)):
            strays = abs(curve.raw.y[at_its_step] - curve.smooth.y[max(at_its_step[0] - 1, 0)])
            self._go_to_point(trace, curve.position(at_its_step[strays.argmax()]), flag.step)
        else:
            workspace.selection.make_current(trace.run_id)
            workspace.cursor.move(Moment(flag.step, curve.unit))
        self._step_range.select(StepSelection.around(trace.run_id, trace.curve, flag.incident))

    def _ask_between(self, left: float, right: float, pointer: QPointF) -> None:
        """About the run on whose curve the drag began, or else the current one."""
        readings = readings_at(self.traces, self.projection, pointer)
        if not readings:
            return
        trace = readings[0].trace if readings[0].distance < REACH_PIXELS else self._marked or readings[0].trace
        if selected := _steps_between(trace, left, right):
            self._shell.workspace.selection.make_current(trace.run_id)
            self._step_range.select(selected)

    def _move_cursor(self, pointer: QPointF) -> None:
        workspace, mark = self._shell.workspace, self._mark_at(pointer)
        nearest = next(iter(readings_at(self.traces, self.projection, pointer)), None)
        if mark and nearest and isinstance(mark.item, Checkpoint):  # the deepest dip reaches down to the triangles
            to_mark, to_point = (
                QLineF(each, pointer).length() for each in (mark.position(self.projection), nearest.point)
            )
            mark = mark if to_mark <= to_point else None
        if mark and workspace.current:
            workspace.selection.make_current(workspace.current.id)
            workspace.cursor.choose(workspace.current, mark.item)
        elif nearest:
            self._go_to_point(nearest.trace, nearest.position, nearest.step)

    def _go_to_point(self, trace: Trace, position: int, step: float) -> None:
        workspace, curve = self._shell.workspace, trace.curve
        if run := workspace.runs.get(trace.run_id):
            workspace.selection.make_current(run.id)
            workspace.cursor.move_to_point(run, curve.series.tag, int(position), Moment(float(step), curve.unit))

    def _forget_pointer(self) -> None:
        if self._pointer:
            self._hover.hide()
        self._pointer, self._keyed, self._readings = None, False, []
        if self._aiming.isActive():
            self._aiming.stop()
            self.fit_view()
        self.viewport().update()

    def _read_at_cursor(self) -> None:
        trace, x = self._leading, self._cursor_x()
        if not (trace and len(line := trace.curve.smooth)) or x is None or not self._x[0] <= x <= self._x[1]:
            self._forget_pointer()
            return
        index = line.nearest(x)
        pointer = self.projection.point(line.x[index], line.y[index])
        readings = readings_at(self.traces, self.projection, pointer, slack=0)
        self._list(sorted(readings, key=lambda reading: reading.trace is not trace), pointer)

    def _read_under_pointer(self) -> None:
        if pointer := self._pointer:
            shape = Qt.CursorShape.PointingHandCursor if self._flag_at(pointer) else Qt.CursorShape.ArrowCursor
            self.viewport().setCursor(shape)
            self._list([] if self._dragging else readings_at(self.traces, self.projection, pointer), pointer)

    def _list(self, readings: list[HoveredPoint], pointer: QPointF) -> None:
        self._pointer, self._readings = pointer, readings
        if readings:
            note = flag.text if (flag := self._flag_at(pointer)) else _mark_text(self._mark_at(pointer))
            x_title = axis_title(self.axis) if is_looked_up(self.axis) else ""
            self._hover.show_readings(readings, note, self, pointer.toPoint(), x_title)
        else:
            self._hover.hide()
        self.viewport().update()


def _steps_between(trace: Trace, left: float, right: float) -> StepSelection | None:
    curve = trace.curve
    if curve.scattered or not len(curve.raw):
        return None
    start, end = sorted(np.interp([left, right], curve.raw.x, curve.steps).tolist())
    return StepSelection(trace.run_id, curve.series.tag, start, end, curve.unit) if start < end else None


def _mark_text(mark: PlotMark | None) -> str:
    if mark is None:
        return ""
    item = mark.item
    text = f"{'Checkpoint' if isinstance(item, Checkpoint) else 'Episode'} {item.file.name}"
    if mark.aligned:
        return f"{text}: {mark.placed}"
    return f"{text}: unaligned, at {item.step:,} {UNIT_NAMES[item.step_unit]} as written"
