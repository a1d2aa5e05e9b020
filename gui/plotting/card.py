"""A plot with its title and buttons. It has its curves prepared in a worker."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QPoint, Signal
from PySide6.QtGui import QEnterEvent
from PySide6.QtWidgets import QFrame, QHBoxLayout, QVBoxLayout

from ...core.analysis.curves.axes import UNIT_NAMES, XAxis, axis_title, is_looked_up
from ...core.analysis.curves.builder import Curve, axis_basis, fork_step
from ...core.analysis.curves.counter_labels import reduction_label
from ...core.analysis.curves.plots import Plot
from ...core.analysis.curves.style import PlotStyle
from ...core.base.numbers import counted
from ...core.runs import Run, Series, StepUnit
from ...core.workspace.plots.view import PlotView
from ..shell.context import Shell
from ..shell.jobs import LatestJobRunner
from ..shell.theme import SPACE, small_font
from ..widgets.controls import icon_button
from ..widgets.labels import ElidedLabel, Label, restyle, tooltip
from .curve_plot import CurvePlot
from .hover import HoverTable
from .painting.lines import Trace
from .preparing import Pooling, Prepared, Preparer, in_groups

_NOTHING = Prepared(XAxis.STEP, {}, {})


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
        self._runs: Sequence[Run] = ()
        self._runner = LatestJobRunner(shell.jobs)
        self._preparer: Preparer | None = None
        self._asked: tuple[object, ...] = ()
        self._prepared = _NOTHING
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
        same_runs, self._runs = [run.id for run in runs] == [run.id for run in self._runs], runs
        plot_style = self._plot_style
        if not self._preparer or self._preparer.choice != (plot_style.axis, plot_style.smoothing):
            self._preparer, self._asked = Preparer(plot_style.axis, plot_style.smoothing), ()
        preparer = self._preparer
        wanted = [(run, series) for run in runs for series in plot.series_of(run)]
        versions = [
            (
                run.id,
                series.lineage,
                series.step_unit,
                *run.step_maps.values(),
                len(series),
                axis_basis(run, plot_style.axis),
            )
            for run, series in wanted
        ]
        pooling = self._pooling(wanted)
        if (versions, pooling) != self._asked:
            only_grown = same_runs and self._asked[1:] == (pooling,)
            self._asked = versions, pooling
            self._runner.run(lambda progress: preparer.prepare(wanted, pooling, progress), self._take)
            if only_grown:  # Painting the old points once more would double the cost of a live plot.
                return
        self._show_curves()

    def follow_view(self) -> None:
        """Bands are worked out more finely for the part in view."""
        self.graph.fit_view()
        if self._prepared.aggregates:
            self.show_plot(self.plot, self._runs)

    def release(self) -> None:
        """Lets go of everything held for a plot that is out of sight."""
        self._runner.cancel()
        self.plot, self._preparer, self._asked, self._prepared, self._runs = Plot("", ()), None, (), _NOTHING, ()
        self.graph.show_traces("", (), XAxis.STEP)

    def _pooling(self, wanted: Sequence[tuple[Run, Series]]) -> Pooling | None:
        """Seeds seldom run at the same time of day, so there are no groups against the wall clock."""
        grouping = self._shell.workspace.grouping
        if not (self._grouped and grouping.on) or self._plot_style.axis is XAxis.WALL_TIME:
            return None
        one_thing = self.plot.first_only or len(self.plot.tags) == 1
        names = {
            (run.id, series.tag): (grouping.name_of[run.id], "" if one_thing else f" · {series.tag}")
            for run, series in wanted
            if run.id in grouping.name_of
        }
        reruns = {run_id: same[0] for group in grouping.groups for same in group.reruns for run_id in same}
        return Pooling(names, grouping.centre, grouping.band, self.graph.focus, reruns)

    def _take(self, prepared: Prepared) -> None:
        self._prepared = prepared
        self._show_curves()
        if prepared.pooling and prepared.pooling.focus != self.graph.focus:  # it may follow from the curves
            self.follow_view()

    def _show_curves(self) -> None:
        workspace, prepared = self._shell.workspace, self._prepared
        highlighted = workspace.selection.highlighted
        present = [
            (run, curve)
            for run in self._runs
            for series in self.plot.series_of(run)
            if (curve := prepared.curves.get((run.id, series.tag)))
        ]
        any_highlighted = any(run.id in highlighted for run, _ in present)
        several_tags = len({curve.series.tag for _, curve in present}) > 1
        numbers = workspace.colours.in_use
        traces, seen = [], dict.fromkeys((run.id for run, _ in present), 0)
        for run, curve in present:
            # A run's second curve in one plot borrows a neighbouring colour.
            colour = self._shell.theme.run_colour(numbers.get(run.id, 0) + seen[run.id] * 3)
            seen[run.id] += 1
            name = workspace.names.of(run)
            label = f"{name} · {curve.series.tag}" if several_tags else name
            dimmed = any_highlighted and run.id not in highlighted
            traces.append(Trace(run.id, label, curve, colour, dimmed, self._fork_point(run, curve)))
        self.graph.show_traces(self.plot.title, in_groups(traces, prepared, workspace.names.of_group), prepared.axis)
        self._show_note(traces)
        self.curves_shown.emit()

    def _fork_point(self, run: Run, curve: Curve) -> tuple[float, float] | None:
        parent = run.parent and self._prepared.curves.get((run.parent.run_id, curve.series.tag))
        if not (parent and len(parent.smooth)) or (step := fork_step(run, parent.unit)) is None:
            return None
        x = parent.x_at_step(step) if self._prepared.axis is XAxis.STEP else None
        return None if x is None else (x, parent.smooth.height_at(x))

    def _show_note(self, traces: Sequence[Trace]) -> None:
        """Says so where x is not simply environment steps, or where values are out of the axis's reach."""
        units = {trace.curve.unit for trace in traces}
        note = detail = ""
        if (axis := self._prepared.axis) is not XAxis.STEP:
            if absent := [trace.label for trace in traces if not trace.curve.x_extent]:
                why = (
                    f"Their logs give no “{axis_title(axis)}” here" if is_looked_up(axis) else "Logged without a clock"
                )
                note = f"{len(absent):,} without {'x' if is_looked_up(axis) else 'times'}"
                detail = "\n".join([f"{why}:", *absent[:20]])
        elif units - {StepUnit.ENV_STEP, None}:
            names = sorted(UNIT_NAMES[unit] for unit in units)
            note, detail = names[0] if len(names) == 1 else "mixed units", f"The x axis counts {' and '.join(names)}"
        log_x, log_y = self._plot_style.has_log_x, self._plot_style.log_y
        lines = (trace.curve.raw for trace in traces if (log_x or log_y) and len(trace.curve.raw))
        below = int(sum((log_x and line.x[0] <= 0) or (log_y and line.extent(0, len(line))[0] <= 0) for line in lines))
        if below:
            note = " · ".join(filter(None, [note, "≤ 0 left out"]))
            detail = f"{detail}\nA log axis cannot show values of 0 or less, as in {counted(below, 'curve')}".strip()
        reduced, how = reduction_label((run, series.tag) for run in self._runs for series in self.plot.series_of(run))
        note, detail = " · ".join(filter(None, [reduced, note])), f"{how}\n{detail}".strip()
        self.note.setText(note)
        self.note.setToolTip(tooltip(detail))

    def _note_use(self) -> None:
        self.used.emit(self)

    def _show_menu(self) -> None:
        self.used.emit(self)
        self.menu_wanted.emit(self._more.mapToGlobal(QPoint(0, self._more.height())))
