"""One plot of curves, with its marks, flags and cursor."""

import html
import time
from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QGraphicsView

from ...core.analysis.curves.axes import AnyAxis, TagAxis, XAxis, axis_title, is_looked_up
from ...core.analysis.curves.ranges import Range, band_focus, limited, limited_x, log_x_range, x_range, y_range, zoomed
from ...core.analysis.curves.style import NO_LIMITS, PlotStyle
from ...core.runs import StepUnit
from ...core.workspace.plots.view import PlotView
from ..shell.context import Shell
from ..shell.theme import faded, small_font
from .painting.axes import Scale
from .painting.canvas import Canvas
from .painting.flags import RADIUS, Flag, paint_flags, paint_step_range
from .painting.lines import LinePainter, Trace, drawn_lines, strokes
from .painting.marks import PlotMark, marks_on, paint_marks
from .painting.projection import Projection
from .themed import ThemedPlot

MOST_FLAGGED = 10
"""With more curves than this, only the current run's incidents are marked."""
AIMING_MS = 3000
"""For so long after the pointer last moved on a plot, new points do not rescale it."""
TURN_S = 0.003
"""One plot in this time goes on painting, so that input is taken between any two."""
_X_SCALES: dict[AnyAxis, Scale] = {XAxis.WALL_TIME: "clock", XAxis.ELAPSED: "duration"}


class TracePlot(ThemedPlot):
    _turn_taken_at = 0.0
    """When any plot last went on with its unfinished picture."""

    def __init__(self, shell: Shell, view: PlotView) -> None:
        super().__init__(shell.theme, "Plot")
        self._shell, self._view = shell, view
        self.title = ""
        self.traces: Sequence[Trace] = ()
        self.marks: list[PlotMark] = []
        self.flags: list[Flag] = []
        self.exporting = False
        self._step_range = shell.workspace.step_range
        self._step_range.changed.connect(self._raise_flags)
        shell.workspace.incidents.changed.connect(self._raise_flags)
        self.axis: AnyAxis = XAxis.STEP
        self._log_x = self._log_y = False
        self._fitted_to: tuple[object, ...] = ()
        self._fit_basis: tuple[object, ...] = ()
        """All that the last fit to these traces went by."""
        self._units: set[StepUnit] = set()
        self._x: Range = 0.0, 1.0
        self._y: Range = 0.0, 1.0
        self._marked: Trace | None = None
        self._painted: tuple[object, ...] = ()
        self.canvas = Canvas()
        self.box.disableAutoRange()
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.FullViewportUpdate)
        self._paint_on = QTimer(self, singleShot=True, interval=0)
        self._paint_on.timeout.connect(self._take_turn)
        self._aiming = QTimer(self, singleShot=True, interval=AIMING_MS)
        self._aiming.timeout.connect(self.fit_view)
        self.x_axis.label.setFont(small_font(self.font()))

    @property
    def plot_style(self) -> PlotStyle:
        return self._view.style_of(self.title)

    @property
    def hovered(self) -> Trace | None:
        return None

    @property
    def unfinished(self) -> bool:
        return self._paint_on.isActive()

    @property
    def projection(self) -> Projection:
        area = QRectF(self.box.sceneBoundingRect().toRect())
        area.setSize(area.size().expandedTo(QRectF(0, 0, 1, 1).size()))
        return Projection(area, self._x, self._y, self._log_y, self._log_x)

    @property
    def link(self) -> str:
        """Plots with the same link zoom together."""
        if self.axis is not XAxis.STEP:
            return f"tag:{self.axis.tag}" if isinstance(self.axis, TagAxis) else self.axis
        return next(iter(self._units)) if len(self._units) == 1 else StepUnit.ENV_STEP

    @property
    def focus(self) -> Range | None:
        """The part of x in which bands should be finer than over the whole."""
        is_limited = self.link in self._view.x_ranges or self.plot_style.x_limits != NO_LIMITS
        return band_focus(self._x, self._log_x, is_limited)

    def show_traces(self, title: str, traces: Sequence[Trace], axis: AnyAxis) -> None:
        if title != self.title:
            self.title, self.canvas = title, Canvas()
            self.setAccessibleName(f"Plot of {title}")
        if traces is not self.traces:
            self.traces, self._units = traces, {trace.curve.unit or StepUnit.ENV_STEP for trace in traces}
            self._fit_basis = ()
        self.axis = axis
        run = self._shell.workspace.current
        self._marked = next((trace for trace in self.traces if run and trace.run_id == run.id), None)
        self.marks = marks_on(self._marked, run, self._shell.workspace) if run and self._marked else []
        self._raise_flags()
        self.fit_view()

    def fit_view(self) -> None:
        plot_style, view = self.plot_style, self._view
        zoom = view.x_ranges.get(self.link), view.y_ranges.get(self.title)
        fitted_to = self.title, self.axis, plot_style, zoom, bool(self.traces)
        basis = fitted_to, [mark.x for mark in self.marks if mark.aligned]
        if fitted_to != self._fitted_to or (basis != self._fit_basis and not self._aiming.isActive()):
            self._fitted_to, self._fit_basis = fitted_to, basis
            self._fit(plot_style, *zoom)
        self._repaint_if_changed()

    def _fit(self, plot_style: PlotStyle, x: Range | None, y: Range | None) -> None:
        """A zoom goes before typed limits, and those before the data."""
        self._log_x, self._log_y = plot_style.has_log_x, plot_style.log_y
        if x is None or (self._log_x and x[0] <= 0):
            curves, marks = (trace.curve for trace in self.traces), [mark.x for mark in self.marks if mark.aligned]
            whole = (log_x_range if self._log_x else x_range)(curves, marks)
            x = limited_x(whole, x or plot_style.x_limits, self._log_x)
        if y is None:
            fitted = y_range(drawn_lines(self.traces), x, self._log_y, plot_style.ignore_outliers)
            y = limited(fitted, plot_style.y_limits, self._log_y)
        self._x, self._y = x, y
        self.x_axis.set_kind("log" if self._log_x else _X_SCALES.get(self.axis, "linear"))
        name = axis_title(self.axis) if is_looked_up(self.axis) else ""
        name = "Elapsed seconds" if self._log_x and self.axis is XAxis.ELAPSED else html.escape(name)
        if name != self.x_axis.labelText:
            self.x_axis.setLabel(name)
        self.y_axis.set_kind("log" if self._log_y else "linear")
        if self.box.targetRange() != [list(along := self.projection.x_along), list(y)]:
            self.box.setRange(xRange=along, yRange=y, padding=0)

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
        painter.drawImage(area.topLeft(), self.canvas.image(self.traces, projection, self.devicePixelRatioF()))
        if self.canvas.unfinished:
            self._paint_on.start()
        painter.setClipRect(area)
        if self.traces and not any(trace.curve.x_extent for trace in self.traces):
            painter.setPen(QColor(colours.muted))
            text = f"These logs give no\n“{axis_title(self.axis)}” for this curve"
            painter.drawText(area, Qt.AlignmentFlag.AlignCenter, text)
        self._draw_members_apart(LinePainter(painter, projection))
        painter.setClipRect(area.adjusted(-RADIUS - 1, -5, RADIUS + 1, 5))
        if self._step_range.steps:
            paint_step_range(painter, self._step_range.steps, self.traces, colours, projection)
        if (x := self._cursor_x()) is not None and self._x[0] <= x <= self._x[1]:
            draw_rule(painter, projection.pixel_x(x).item(), area, faded(colours.text, 0.7))
        if self._marked:
            paint_marks(painter, self.marks, self._marked.colour, colours, projection)
        paint_flags(painter, self.flags, colours, projection)

    def zoom_by(self, factor: float, centre: float | None = None) -> None:
        """About the training cursor unless told."""
        if centre is None:
            centre = self._cursor_x()
        if centre is None or not self._x[0] <= centre <= self._x[1]:
            centre = self.projection.x_at(self.projection.area.center().x())
        self._view.zoom(self.link, zoomed(self._x, centre, factor, self._log_x))

    def _take_turn(self) -> None:
        if time.monotonic() - TracePlot._turn_taken_at < TURN_S:
            self._paint_on.start()
        else:
            TracePlot._turn_taken_at = time.monotonic()
            self.viewport().update()

    def _draw_members_apart(self, lines: LinePainter) -> None:
        """Out of their groups: the run whose episodes are marked on its curve, and the one under the pointer."""
        if self._marked and self._marked.group and any(mark.y is not None for mark in self.marks):
            lines.draw_ungrouped(self._marked, faded(self._marked.colour, 0.45))
        if self.hovered and self.hovered.group:
            lines.draw_ungrouped(self.hovered, QColor(self.theme.colours.text))

    @property
    def _leading(self) -> Trace | None:
        """The curve that the cursor goes along: the current run's, or else the first."""
        return self._marked or next(iter(self.traces), None)

    def _cursor_x(self) -> float | None:
        workspace = self._shell.workspace
        moment, run, trace = workspace.cursor.moment, workspace.current, self._leading
        if not (moment and run and trace):
            return None
        curve, point = trace.curve, workspace.cursor.point
        # Points of one step may lie apart on such an axis.
        is_here = is_looked_up(self.axis) and point and (point.run_id, point.tag) == (trace.run_id, curve.series.tag)
        if point and is_here and (x := curve.x_at_position(point.position)) is not None:
            return x
        unit = curve.unit
        step = moment.step if unit == moment.unit else run.convert_step(moment.step, moment.unit, unit)
        return None if step is None else trace.curve.x_at_step(step)

    def _raise_flags(self) -> None:
        runs, few = self._shell.workspace.runs, len(self.traces) <= MOST_FLAGGED
        self.flags = [
            Flag(incident, trace)
            for trace in sorted(self.traces if few else filter(None, [self._marked]), key=lambda it: it is self._marked)
            if trace.run_id in runs and (trace is self._marked or (few and not (trace.dimmed or trace.group)))
            for incident in self._shell.workspace.incidents.found_in(runs[trace.run_id], trace.curve)
        ]
        self._repaint_if_changed()

    def _repaint_if_changed(self) -> None:
        """Every plot gets every update, and during training a needless paint takes time from the trainers."""
        view = self._x, self._y, self._log_x, self._log_y, self._cursor_x(), self._step_range.steps
        if (painted := (*view, self.traces, self._marked, self.marks, self.flags)) != self._painted:
            self._painted = painted
            self.viewport().update()


def draw_rule(painter: QPainter, x: float, area: QRectF, colour: QColor) -> None:
    painter.fillRect(QRectF(round(x), area.top(), 1, area.height()), colour)
