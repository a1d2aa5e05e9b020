"""All that a plot does for each of its runs, which is kept off the GUI thread."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...core.analysis.curves.axes import AnyAxis
from ...core.analysis.curves.builder import axis_basis
from ...core.analysis.curves.plots import Plot
from ...core.analysis.curves.preparing import Bands, Pooling, Prepared, Preparer, pooling_of
from ...core.analysis.curves.ranges import x_range, y_range
from ...core.analysis.curves.style import PlotStyle
from ...core.base.progress import Progress
from ...core.runs import Run, Series
from .painting.lines import Trace, drawn_lines
from .tracing import Appearance, Note, note_on, traces_of

MANY_RUNS = 200
"""Plots of more are prepared in turn. Side by side they would only fight over the GIL, and all be late."""


@dataclass(frozen=True)
class PlotRequest:
    plot: Plot
    runs: Sequence[Run]
    style: PlotStyle
    bands: Bands | None
    appearance: Appearance


class Drawing(NamedTuple):
    axis: AnyAxis
    traces: Sequence[Trace] = ()
    note: Note = Note()
    pooling: Pooling | None = None


class DrawingBuilder:
    """For one plot, and touched by one runner's jobs only."""

    def __init__(self) -> None:
        self._preparer: Preparer | None = None
        self._prepared: tuple[object, Prepared] | None = None
        self._drawn: tuple[object, Drawing] | None = None

    def drawing(self, request: PlotRequest, progress: Progress) -> Drawing:
        """The same object as last time, where nothing of this plot has changed."""
        style = request.style
        wanted = [(run, series) for run in progress.over(request.runs) for series in request.plot.series_of(run)]
        prepared = self._prepare(request, wanted, progress)
        facts = [(run.parent, run.counter_reductions) for run, _ in wanted]
        basis = self._prepared, facts, request.appearance, style.has_log_x, style.log_y
        if not self._drawn or self._drawn[0] != basis:
            traces = traces_of(wanted, prepared, request.appearance, progress)
            # The lines remember their extents, so that the window fits its view quickly.
            y_range(progress.over(drawn_lines(traces)), x_range(trace.curve for trace in traces))
            self._drawn = basis, Drawing(style.axis, traces, note_on(traces, wanted, style), prepared.pooling)
        return self._drawn[1]

    def _prepare(self, request: PlotRequest, wanted: Sequence[tuple[Run, Series]], progress: Progress) -> Prepared:
        axis, smoothing = request.style.axis, request.style.smoothing
        if not self._preparer or self._preparer.choice != (axis, smoothing):
            self._preparer, self._prepared = Preparer(axis, smoothing), None
        versions = [
            (run.id, series.lineage, series.step_unit, *run.step_maps.values(), len(series), axis_basis(run, axis))
            for run, series in wanted
        ]
        pooling = request.bands and pooling_of(request.plot, request.bands, wanted)
        if not self._prepared or self._prepared[0] != (versions, pooling):
            self._prepared = (versions, pooling), self._preparer.prepare(wanted, pooling, progress)
        return self._prepared[1]
