"""Curve plots as a chart. The window and the command line make their figures here, and so make the same."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from msgspec import Struct
from msgspec import field as struct_field

from ...base.errors import InputError
from ...base.progress import Progress
from ...runs import Run
from ..curves.axes import AnyAxis, XAxis, axis_title, is_looked_up
from ..curves.builder import Curve
from ..curves.downsampling import Line
from ..curves.plots import Plot
from ..curves.preparing import Bands, Key, Prepared, Preparer, pooling_of
from ..curves.ranges import Range, band_focus, limited, limited_x, log_x_range, x_range, y_range
from ..curves.style import NO_LIMITS, PlotStyle
from ..seeds.short_names import method_label
from .charts import Chart, ChartEntry, ChartForm, Pane, PaneAxes, curves_note, steps_label
from .style import FigureStyle, HexColour, overlaid

FIGURE_COLUMNS = 2000
"""A longer line goes into a figure as the ends and extremes of each of so many columns."""
_TIME_LABELS: dict[AnyAxis, str] = {XAxis.WALL_TIME: "Unix time (s)", XAxis.ELAPSED: "Elapsed time (s)"}


class FigurePlot(Struct, frozen=True):
    plot: Plot
    style: PlotStyle
    """With any zoom as its limits."""


class SavedFigure(Struct, frozen=True, omit_defaults=True):
    plots: tuple[FigurePlot, ...] = ()
    """Empty for a chart that is not of curve plots."""
    style: FigureStyle = struct_field(default_factory=FigureStyle)
    names: dict[str, str] = {}
    colours: dict[str, HexColour] = {}
    """Both as the window had them, since it goes by a theme and by annotations that a view does not hold."""


@dataclass(frozen=True, eq=False)
class FigureRuns:
    """The runs that were shown at one moment."""

    runs: Sequence[Run]
    labels: Mapping[str, str]
    """By run id, as all below: whole names, which stay the same when other runs come."""
    names: Mapping[str, str]
    colour_numbers: Mapping[str, int]
    group_names: Mapping[str, str]
    bands: Bands
    grouped: bool
    palette: Sequence[str] = ()
    _panes: dict[tuple[Plot, PlotStyle], tuple[Pane, dict[str, tuple[str, int]]]] = field(default_factory=dict)

    def chart(self, name: str, figure: SavedFigure, progress: Progress) -> Chart:
        panes, looks = [], dict[str, tuple[str, int]]()
        for each in figure.plots:
            key = each.plot, _with_typed_x(each.style, figure.style, each.plot.title)
            if key not in self._panes:
                self._panes[key] = self._pane(*key, progress)
            pane, own = self._panes[key]
            panes.append(pane)
            looks = own | looks
        entries = [entry for pane in panes for entry in pane.entries]
        smoothings = [each.style.smoothing for each in figure.plots]
        note = curves_note(entries, self.bands.centre, self.bands.band, *smoothings)
        palette = self.palette
        colours = {label: palette[number % len(palette)] for label, (_, number) in looks.items() if palette}
        names = {label: short for label, (short, _) in looks.items()} | figure.names
        return Chart(name, ChartForm.LINES, tuple(panes), note=note, colours=colours | figure.colours, names=names)

    def _pane(self, plot: Plot, style: PlotStyle, progress: Progress) -> tuple[Pane, dict[str, tuple[str, int]]]:
        """With each entry's short name and colour number."""
        wanted = [(run, series) for run in self.runs for series in plot.series_of(run)]
        preparer, log_x = Preparer(style.axis, style.smoothing), style.has_log_x
        prepared = preparer.prepare(wanted, None, progress)
        curves = list(prepared.curves.values())
        if not any(len(curve.raw) for curve in curves):
            raise InputError(f"no shown run has “{plot.title}” against {axis_title(style.axis).lower()}")
        x = limited_x((log_x_range if log_x else x_range)(curves), style.x_limits, log_x)
        is_limited = style.x_limits != NO_LIMITS
        if self.grouped and style.axis is not XAxis.WALL_TIME:
            bands = self.bands._replace(focus=band_focus(x, log_x, is_limited))
            prepared = preparer.prepare(wanted, pooling_of(plot, bands, wanted), progress)
        entries, looks, lines = [], {}, list[Line]()
        for label, (name, number, keys) in self._members(prepared).items():
            own = [prepared.curves[key] for key in keys]
            if data := prepared.aggregates.get(keys[0]):
                alone = () if data.edges else tuple(each.line.reduced(*x, FIGURE_COLUMNS, log_x) for each in own)
                entry = ChartEntry(label, data, members=alone)
                lines += data.edges or [each.smooth for each in own]
            else:
                entry = _entry(label, own[0], x, log_x)
                lines.append(own[0].raw if entry.points else own[0].smooth)
            if len(entry.data.x):  # a log axis may leave none
                entries.append(entry)
                looks[label] = name, number
        y_limits = style.y_limits
        if is_limited or style.ignore_outliers:
            low, high = limited(y_range(lines, x, style.log_y, style.ignore_outliers), y_limits, style.log_y)
            y_limits = (10 ** min(low, 308), 10 ** min(high, 308)) if style.log_y else (low, high)
        x_label = axis_title(style.axis) if is_looked_up(style.axis) else _TIME_LABELS.get(style.axis)
        axes = PaneAxes(x_label or steps_label(curves), plot.subject, log_x, style.log_y, style.x_limits, y_limits)
        return Pane(plot.environment or "", tuple(entries), axes, plot.title), looks

    def _members(self, prepared: Prepared) -> dict[str, tuple[str, int, list[Key]]]:
        """By label: the short name, the colour number and the curves. A method is one entry of all panes."""
        keys = [key for key, curve in prepared.curves.items() if len(curve.smooth)]
        pooled = prepared.pooling.names if prepared.pooling else {}
        methods = {group.name: group.method for group in self.bands.groups if group.method}
        here = {pooled[key][0] for key in keys if key in pooled}
        if len({methods.get(name, name) for name in here}) < len(here):  # several environments share the pane
            methods = {}
        shown: dict[str, list[str]] = {}
        for group in self.bands.groups:
            if group.name in methods and not self.names.keys().isdisjoint(group.run_ids):
                shown.setdefault(group.method, []).append(self.group_names[group.name])
        short = {method: method_label(method, labels) for method, labels in shown.items()}
        tags = list(dict.fromkeys(tag for _, tag in keys))
        found: dict[str, tuple[str, int, list[Key]]] = {}
        for key in keys:
            run_id, tag = key
            if key in pooled:
                whole, ending = pooled[key]
                label = methods.get(whole, whole)
                name = short.get(label) or self.group_names[whole]
            else:
                label, name, ending = self.labels[run_id], self.names[run_id], f" · {tag}" * (len(tags) > 1)
            number = self.colour_numbers.get(run_id, 0) + 3 * tags.index(tag) * bool(ending)
            found.setdefault(label + ending, (name + ending, number, []))[2].append(key)
        return found


def _with_typed_x(style: PlotStyle, figure: FigureStyle, key: str) -> PlotStyle:
    return replace(style, x_limits=overlaid(figure.pane(key).x_limits, style.x_limits))


def _entry(label: str, curve: Curve, x: Range, log_x: bool) -> ChartEntry:
    """As in the window: points where they are bunched or scattered, and no line through an unsmoothed scatter."""
    points = (curve.raw.x, curve.raw.y) if curve.bunched or curve.scattered else None
    if points and curve.scattered and curve.smooth is curve.raw:
        return replace(ChartEntry.of_line(label, *points), points=points, joined=False)
    line = curve.line.reduced(*x, FIGURE_COLUMNS, log_x)
    return replace(ChartEntry.of_line(label, *line), points=points)
