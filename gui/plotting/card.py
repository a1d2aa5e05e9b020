"""A plot with its title and buttons. It has its curves prepared in a worker."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QEvent, QPoint, Signal
from PySide6.QtGui import QEnterEvent
from PySide6.QtWidgets import QFrame, QHBoxLayout, QVBoxLayout

from ...core.analysis.curves.axes import XAxis
from ...core.analysis.curves.plots import Plot
from ...core.analysis.curves.preparing import Bands
from ...core.analysis.curves.style import PlotStyle
from ...core.runs import Run
from ...core.workspace.plots.view import PlotView
from ..shell.context import Shell
from ..shell.jobs import LatestJobRunner
from ..shell.theme import SPACE, small_font
from ..widgets.controls import icon_button
from ..widgets.labels import ElidedLabel, Label, restyle, tooltip
from .curve_plot import CurvePlot
from .drawing import MANY_RUNS, Drawing, DrawingBuilder, PlotRequest
from .hover import HoverTable
from .tracing import Appearance

_NOTHING = Drawing(XAxis.STEP)


class PlotCard(QFrame):
    used = Signal(object)
    pin_wanted = Signal(object)
    enlarge_wanted = Signal(object)
    menu_wanted = Signal(object)
    options_wanted = Signal(object)
    curves_shown = Signal()

    def __init__(self, shell: Shell, view: PlotView, hover: HoverTable, pinnable: bool, grouped: bool) -> None:
        super().__init__()
        self.setObjectName("card")
        self._shell, self._view = shell, view
        self.plot = Plot("", ())
        self._runner = LatestJobRunner(shell.jobs)
        self._builder = DrawingBuilder()
        self._request: PlotRequest | None = None
        self._drawing = _NOTHING
        self._grouped = grouped

        self.graph = CurvePlot(shell, view, hover)
        self.graph.used.connect(self._note_use)
        self.graph.menu_wanted.connect(self.menu_wanted)
        self.title = ElidedLabel(kind="title")
        self.note = Label(tone="muted")
        self.note.setFont(small_font(self.font()))
        self.note.setContentsMargins(SPACE // 2, 0, SPACE // 2, 0)
        self.pin_button = icon_button(shell.theme, "pin", "Pin", lambda: self.pin_wanted.emit(self.plot))
        self.pin_button.setCheckable(True)
        self.enlarge_button = icon_button(shell.theme, "expand", "Enlarge", lambda: self.enlarge_wanted.emit(self.plot))
        self.enlarge_button.setCheckable(True)
        self._more = icon_button(shell.theme, "more", "More", self._show_menu)
        self.options_button = icon_button(shell.theme, "sliders", "Options", lambda: self.options_wanted.emit(self))
        self.options_button.setCheckable(True)
        self._extra_buttons = [self.pin_button] * pinnable + [self.enlarge_button, self._more]
        self.enlargeable = True
        head = QHBoxLayout()
        head.setSpacing(0)
        head.setContentsMargins(SPACE, 0, 0, 0)
        head.addWidget(self.title, 1)
        head.addWidget(self.note)
        for button in *self._extra_buttons, self.options_button:
            button.setIconSize(button.iconSize() * 0.8)
            head.addWidget(button)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(3, 3, 3, 1)
        layout.setSpacing(0)
        layout.addLayout(head)
        layout.addWidget(self.graph)

    @property
    def _plot_style(self) -> PlotStyle:
        return self._view.style_of(self.plot.title)

    def set_outlined(self, outlined: bool) -> None:
        restyle(self, "outlined", outlined)

    def show_buttons(self) -> None:
        """Those that are off leave their room to the title, unless the pointer is here."""
        for button in self._extra_buttons:
            is_offered = self.enlargeable or button is not self.enlarge_button
            button.setVisible(is_offered and (self.underMouse() or button.isChecked()))
        own = self.plot.title in self._view.overrides
        self.options_button.setChecked(own)
        self.options_button.setToolTip("This plot has options of its own" if own else "Options for this plot")

    def enterEvent(self, event: QEnterEvent) -> None:
        self.show_buttons()

    def leaveEvent(self, event: QEvent) -> None:
        self.show_buttons()

    def show_plot(self, plot: Plot, runs: Sequence[Run]) -> None:
        if plot != self.plot:
            self.release()
            self.plot = plot
            self.title.setText(plot.title)
        request = PlotRequest(plot, runs, self._plot_style, self._bands(), Appearance.of(self._shell, runs))
        before, self._request = self._request, request
        if request != before:
            self._runner.run(partial(self._builder.drawing, request), self._take, in_turn=len(runs) > MANY_RUNS)
        if before and not before.appearance.names.keys() <= request.appearance.names.keys():
            self._take(self._drawing)
        elif request == before or not before:  # else the old points would be painted once more, at twice the cost
            self._show_curves()

    def follow_view(self) -> None:
        """Bands are worked out more finely for the part in view."""
        self.graph.fit_view()
        if self._request and self._request.bands and self._request.bands.focus != self.graph.focus:
            self.show_plot(self.plot, self._request.runs)

    def release(self) -> None:
        """Lets go of everything held for a plot that is out of sight."""
        self._runner.cancel()
        self.plot, self._builder, self._request, self._drawing = Plot("", ()), DrawingBuilder(), None, _NOTHING
        self.graph.show_traces("", (), XAxis.STEP)

    def _bands(self) -> Bands | None:
        """Seeds seldom run at the same time of day, so there are no groups against the wall clock."""
        grouping = self._shell.workspace.grouping
        if not (self._grouped and grouping.on) or self._plot_style.axis is XAxis.WALL_TIME:
            return None
        return Bands(grouping.groups, grouping.name_of, grouping.centre, grouping.band, self.graph.focus)

    def _take(self, drawing: Drawing) -> None:
        """A run that was closed or hidden meanwhile goes at once."""
        shown = self._request.appearance.names if self._request else {}
        traces = [trace for trace in drawing.traces if trace.run_id in shown]
        self._drawing = drawing if len(traces) == len(drawing.traces) else drawing._replace(traces=traces)
        self._show_curves()
        if drawing.pooling and drawing.pooling.focus != self.graph.focus:  # it may follow from the curves
            self.follow_view()

    def _show_curves(self) -> None:
        axis, traces, note, _ = self._drawing
        self.graph.show_traces(self.plot.title, traces, axis)
        self.note.setText(note.text)
        self.note.setToolTip(tooltip(note.detail))
        self.curves_shown.emit()

    def _note_use(self) -> None:
        self.used.emit(self)

    def _show_menu(self) -> None:
        self.used.emit(self)
        self.menu_wanted.emit(self._more.mapToGlobal(QPoint(0, self._more.height())))
