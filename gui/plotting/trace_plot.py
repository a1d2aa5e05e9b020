"""One plot of curves, with its marks, flags and cursor."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, QTimer
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QGraphicsView

from ...core.analysis.curves.axes import XAxis
from ...core.analysis.curves.ranges import Range, x_range, y_range, zoomed
from ...core.runs import StepUnit
from ...core.workspace.plots.view import PlotView
from ..shell.context import Shell
from ..shell.theme import faded
from .painting.axes import Scale
from .painting.canvas import Canvas
from .painting.flags import RADIUS, Flag, paint_flags, paint_step_range
from .painting.lines import LinePainter, Trace, drawn_lines, strokes
from .painting.marks import PlotMark, marks_on, paint_marks
from .painting.projection import Projection
from .themed import ThemedPlot

MOST_FLAGGED = 10
"""With more curves than this, only the current run's incidents are marked."""
_X_SCALES: dict[XAxis, Scale] = {XAxis.STEP: "linear", XAxis.WALL_TIME: "clock", XAxis.ELAPSED: "duration"}


class TracePlot(ThemedPlot):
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
        self._axis = XAxis.STEP
        self._x: Range = 0.0, 1.0
        self._y: Range = 0.0, 1.0
        self._marked: Trace | None = None
        self._painted: tuple[object, ...] = ()
        self.canvas = Canvas()
        self.box.disableAutoRange()
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.FullViewportUpdate)
        self._paint_on = QTimer(self, singleShot=True, interval=0)
        self._paint_on.timeout.connect(self.viewport().update)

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
        return Projection(area, self._x, self._y, self._view.style.log_y)

    @property
    def link(self) -> str:
        """Plots with the same link zoom together."""
        units = {trace.curve.unit or StepUnit.ENV_STEP for trace in self.traces}
        return self._axis if self._axis is not XAxis.STEP else units.pop() if len(units) == 1 else StepUnit.ENV_STEP

    def show_traces(self, title: str, traces: Sequence[Trace], axis: XAxis) -> None:
        if title != self.title:
            self.title, self.canvas = title, Canvas()
            self.setAccessibleName(f"Plot of {title}")
        if list(traces) != list(self.traces):
            self.traces = traces
        self._axis = axis
        run = self._shell.workspace.current
        self._marked = next((trace for trace in self.traces if run and trace.run_id == run.id), None)
        self.marks = marks_on(self._marked, run, self._shell.workspace) if run and self._marked else []
        self._raise_flags()
        self.fit_view()

    def fit_view(self) -> None:
        plot_style, curves = self._view.style, [trace.curve for trace in self.traces]
        self._x = self._view.x_ranges.get(self.link) or x_range(curves, [mark.x for mark in self.marks if mark.aligned])
        self._y = self._view.y_ranges.get(self.title) or y_range(
            drawn_lines(self.traces), self._x, plot_style.log_y, plot_style.ignore_outliers
        )
        self.x_axis.set_kind(_X_SCALES[self._axis])
        self.y_axis.set_kind("log" if plot_style.log_y else "linear")
        if self.box.targetRange() != [list(self._x), list(self._y)]:
            self.box.setRange(xRange=self._x, yRange=self._y, padding=0)
        self._repaint_if_changed()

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
            centre = sum(self._x) / 2
        self._view.zoom(self.link, zoomed(self._x, centre, factor))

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
        unit = trace.curve.unit
        step = moment.step if unit == moment.unit else run.convert_step(moment.step, moment.unit, unit)
        return None if step is None else trace.curve.x_at_step(step)

    def _raise_flags(self) -> None:
        runs, few = self._shell.workspace.runs, len(self.traces) <= MOST_FLAGGED
        self.flags = [
            Flag(incident, trace)
            for trace in sorted(self.traces, key=lambda trace: trace is self._marked)
            if trace.run_id in runs and (trace is self._marked or (few and not (trace.dimmed or trace.group)))
            for incident in self._shell.workspace.incidents.found_in(runs[trace.run_id], trace.curve)
        ]
        self._repaint_if_changed()

    def _repaint_if_changed(self) -> None:
        """Every plot gets every update, and during training a needless paint takes time from the trainers."""
        view = self._x, self._y, self._view.style.log_y, self._cursor_x(), self._step_range.steps
        if (painted := (*view, self.traces, self._marked, self.marks, self.flags)) != self._painted:
            self._painted = painted
            self.viewport().update()


def draw_rule(painter: QPainter, x: float, area: QRectF, colour: QColor) -> None:
    painter.fillRect(QRectF(round(x), area.top(), 1, area.height()), colour)
