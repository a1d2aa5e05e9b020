"""Charts as figures for a paper: at its column's width, with real text, in colours that survive colour blindness."""

import io
import logging
import math
import textwrap
import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.errors import InputError
from ...base.files import written_whole
from ...base.numbers import tick_texts
from ..seeds.bands import Aggregate, true_spans
from .charts import Chart, ChartForm, Pane, stacked_areas
from .fonts import choose_fonts
from .markup import printable, rows_as_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

FIGURE_KINDS = {"pdf": "PDF", "svg": "Vector drawing", "png": "Picture"}
COLUMN_INCHES = 3.25
PRINT_DPI = 300
MOST_LEGEND_ENTRIES = 24
OKABE_ITO = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
"""Less its yellow, which is too pale on white."""
_DASHES = ("-", (0, (4, 1.2)), (0, (1, 1)), (0, (5, 1, 1, 1)))
_MUTED = "#555555"
_UNDATED: dict[str, dict[str, Any]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}

_matplotlib_lock = threading.Lock()
"""Its settings belong to the whole process."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FigureStyle:
    width_inches: float = COLUMN_INCHES
    height_inches: float | None = None
    """None for as much as the chart needs."""
    font_points: float = 8
    title: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    """What to call entries in place of their own labels."""
    dashed: bool = False
    """For print in grey. Otherwise dashes come only once the colours are used up."""

    def __post_init__(self) -> None:
        if not all(1 <= inches <= 30 for inches in (self.width_inches, self.height_inches or 1)):
            raise InputError("a figure's width and height must be from 1 to 30 inches")

    def label(self, own: str) -> str:
        return printable(self.labels.get(own) or own)


def check_figure_path(path: Path) -> None:
    if path.suffix.lower()[1:] not in (*FIGURE_KINDS, "csv"):
        raise InputError(f"{path}: the name must end in .pdf, .svg or .png, or .csv for the plotted numbers")
    if path.is_dir():
        raise InputError(f"{path} is a folder")


def save_figure(chart: Chart, style: FigureStyle, path: Path) -> None:
    """In the format that the suffix names. A .csv gets the plotted numbers."""
    check_figure_path(path)
    suffix = path.suffix.lower()[1:]
    content = rows_as_text(chart.rows()).encode(errors="replace") if suffix == "csv" else render(chart, style, suffix)
    with written_whole(path) as draft:
        draft.write_bytes(content)


def render(chart: Chart, style: FigureStyle, suffix: str, dpi: float = PRINT_DPI) -> bytes:
    from matplotlib.style import context

    file = io.BytesIO()
    texts = [chart.x_label, chart.y_label, chart.note, style.title, *map(style.label, chart.labels)]
    with _matplotlib_lock:
        fonts = choose_fonts(frozenset(printable("".join([*texts, *(pane.title for pane in chart.panes)]))))
        if fonts.missing:
            chart, style = _with_code_points(chart, style, fonts.missing)
        with context(["default", _settings(style.font_points, fonts.fallbacks)]):
            _figure(chart, style).savefig(file, format=suffix, dpi=dpi, metadata=_UNDATED[suffix])
    return file.getvalue()


def _with_code_points(chart: Chart, style: FigureStyle, missing: frozenset[str]) -> tuple[Chart, FigureStyle]:
    """Boxes would make different labels look the same."""
    log.warning(
        "No installed font has %s, so the figure gives their code points. Install one that does, such as a Noto font.",
        " ".join(sorted(missing)),
    )
    table = {ord(character): f"<U+{ord(character):04X}>" for character in missing}
    x_label, y_label, note = (text.translate(table) for text in (chart.x_label, chart.y_label, chart.note))
    panes = tuple(replace(pane, title=pane.title.translate(table)) for pane in chart.panes)
    labels = {label: style.label(label).translate(table) for label in chart.labels}
    return (
        replace(chart, x_label=x_label, y_label=y_label, note=note, panes=panes),
        replace(style, title=style.title.translate(table), labels=labels),
    )


def _settings(points: float, fallback_fonts: Sequence[str]) -> dict[str, Any]:
    return {
        "text.parse_math": False,
        "pdf.fonttype": 42,
        "svg.fonttype": "none",
        "svg.hashsalt": "rollscope",
        "font.family": ["sans-serif", *fallback_fonts],
        **dict.fromkeys(["font.size", "axes.titlesize", "figure.labelsize"], points),
        **dict.fromkeys(["xtick.labelsize", "ytick.labelsize", "legend.fontsize"], points - 1),
        **dict.fromkeys(["axes.linewidth", "xtick.major.width", "ytick.major.width", "grid.linewidth"], 0.5),
        **dict.fromkeys(["xtick.major.size", "ytick.major.size"], 2.5),
        **dict.fromkeys(["axes.spines.top", "axes.spines.right", "legend.frameon"], False),
        "axes.grid": True,
        "axes.axisbelow": True,
        "axes.xmargin": 0.01,
        "grid.color": "#e6e6e6",
        "lines.linewidth": 1.1,
        "legend.columnspacing": 1.2,
        "legend.handletextpad": 0.5,
        "legend.labelspacing": 0.25,
        "legend.borderpad": 0,
        "legend.borderaxespad": 0.3,
    }


def _figure(chart: Chart, style: FigureStyle) -> "Figure":
    from matplotlib.figure import Figure

    width, line_inches = style.width_inches, style.font_points / 72 * 1.25
    intervals = chart.form is ChartForm.INTERVALS
    columns = max(min(len(chart.panes), int(width / (1.5 if intervals else 2))), 1)
    rows = math.ceil(len(chart.panes) / columns)
    figure = Figure((width, 2), layout="constrained")
    pens = _pens(chart, style.dashed)
    for number, pane in enumerate(chart.panes):
        axes = figure.add_subplot(rows, columns, number + 1)
        if intervals:
            _draw_intervals(axes, pane, pens, style, labelled=number % columns == 0)
        else:
            for area in stacked_areas(chart, pane):
                axes.fill_between(area.x, area.low, area.high, color=pens[area.label]["color"], lw=0)
            for entry in chart.lines_of(pane):
                _draw_line(axes, entry.data, pens[entry.label], chart.form)
        _label_axes(axes, chart, pane, leftmost=number % columns == 0, lowest=number >= len(chart.panes) - columns)
        for entry in () if intervals else pane.entries:
            _label_falls(axes, entry.data, pens[entry.label]["color"], style)

    note = textwrap.fill(printable(chart.note), _characters_in(width, style.font_points - 2))
    text_inches = (len(note.splitlines()) + 1.5 * bool(style.title) * intervals) * line_inches
    legend_inches = 0 if intervals else _add_legend(figure, chart, pens, style)
    pane_inches = (len(pens) * 1.4 + 4) * line_inches if intervals else min(width / columns * 0.62, 2.6)
    height = style.height_inches or rows * pane_inches + legend_inches + text_inches
    figure.set_size_inches(width, height)
    if style.title and intervals:
        figure.suptitle(printable(style.title), size=style.font_points + 1)
    if note:
        figure.supxlabel(note, size=style.font_points - 2, color=_MUTED)
    return figure


def _pens(chart: Chart, dashed: bool) -> dict[str, dict[str, Any]]:
    """The window's colours where the chart has them. A colour that comes again gets other dashes."""
    pens, uses = {}, Counter[str]()
    for number, label in enumerate(chart.labels):
        colour = chart.colours.get(label, OKABE_ITO[number % len(OKABE_ITO)])
        pens[label] = {"color": colour, "linestyle": _DASHES[(number if dashed else uses[colour]) % len(_DASHES)]}
        uses[colour] += 1
    return pens


def _characters_in(inches: float, points: float) -> int:
    return max(int(inches * 72 / (points * 0.56)), 8)


def _draw_line(axes: "Axes", data: Aggregate, pen: Mapping[str, Any], form: ChartForm) -> None:
    stairs = form is ChartForm.STAIRS
    colour, falls, (supported, thin) = pen["color"], data.falls(), data.centre_by_support()
    # With an edge, so that a dip narrower than a dot still shows in the band.
    axes.fill_between(data.x, data.low, data.high, step="post" if stairs else None, color=colour, alpha=0.18, lw=0.4)
    axes.plot(data.x, supported, drawstyle="steps-post" if stairs else "default", **pen)
    axes.plot(data.x, thin, alpha=0.45, lw=0.5, **pen)
    # A lone point has no line, and its band no area.
    lone = [part.start for part in true_spans(np.isfinite(supported)) if part.stop == part.start + 1]
    axes.plot(data.x[lone], supported[lone], "o", ms=3, color=colour)
    for part in true_spans(np.isfinite(data.low)):
        if part.stop == part.start + 1:
            axes.vlines(data.x[part], data.low[part], data.high[part], color=colour, alpha=0.3, lw=5)
    axes.plot(data.x[falls], data.centre[falls], "o", ms=2.5, mfc="white", mew=0.7, color=colour)


def _label_falls(axes: "Axes", data: Aggregate, colour: str, style: FigureStyle) -> None:
    """Once the x axis has its range, of which a label takes about a seventh."""
    left, right = axes.get_xlim()
    label_width = (right - left) / 7
    for place, text in data.fall_labels(data.falls(), label_width).items():
        below = data.x[place], data.extent_after(place)[0]
        side = "right" if right - data.x[place] < label_width else "left"
        lettering: dict[str, Any] = {"ha": side, "va": "top", "size": style.font_points - 2, "color": colour}
        axes.annotate(text, below, (0, -2), textcoords="offset points", **lettering)
        axes.set_ymargin(0.09)  # room for it below the lowest band


def _draw_intervals(axes: "Axes", pane: Pane, pens: Mapping[str, Any], style: FigureStyle, labelled: bool) -> None:
    for row, entry in enumerate(pane.entries):
        data, colour = entry.data, pens[entry.label]["color"]
        if np.isfinite(data.low[0]):
            axes.barh(row, data.high - data.low, 0.55, data.low, color=colour, alpha=0.45, lw=0)
        axes.plot(data.centre, [row], "o", ms=3.5, color=colour, clip_on=False)
    room = _characters_in(style.width_inches * 0.42, style.font_points - 1)
    labels = [textwrap.fill(style.label(entry.label), room) if labelled else "" for entry in pane.entries]
    axes.set_yticks(range(len(labels)), labels)
    axes.use_sticky_edges = False
    axes.set(ylim=(len(labels) - 0.5, -0.5), xmargin=0.08)
    axes.tick_params(axis="y", length=0)
    axes.grid(False, axis="y")
    axes.spines["left"].set_visible(False)


def _label_axes(axes: "Axes", chart: Chart, pane: Pane, leftmost: bool, lowest: bool) -> None:
    from matplotlib.ticker import Formatter, MaxNLocator, NullFormatter

    class ShortNumbers(Formatter):
        def __call__(self, x: float, pos: int | None = None) -> str:
            return f"{x:g}"

        def format_ticks(self, values: list[float]) -> list[str]:
            texts = tick_texts(list(values), values[1] - values[0] if len(values) > 1 else 0)
            return [text.replace("-", "\N{MINUS SIGN}") for text in texts]

    axes.set_title(printable(pane.title))
    axes.set_xlabel(printable(chart.x_label) * lowest)
    axes.set_ylabel(printable(chart.y_label) * leftmost)
    linear: list[Axis] = [] if chart.log_x else [axes.xaxis]
    if chart.log_x:
        axes.set_xscale("log", nonpositive="mask")
        axes.xaxis.set_major_formatter("{x:g}")
        left, right = chart.x_range or axes.get_xlim()
        axes.xaxis.set_minor_formatter("{x:g}" if right < left * 8 else NullFormatter())
    if chart.log_y:
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")
        bottom, top = axes.get_ylim()
        axes.yaxis.set_minor_formatter("{x:g}" if top < bottom * 8 else NullFormatter())
    elif chart.form is not ChartForm.INTERVALS:
        linear.append(axes.yaxis)
    for axis in linear:
        axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 2.5, 5, 10], min_n_ticks=3))
        axis.set_major_formatter(ShortNumbers())
    if chart.x_range:
        axes.set_xlim(chart.x_range)
    if chart.y_range:
        axes.set_ylim(chart.y_range)
    if chart.rule_at is not None:
        axes.axvline(chart.rule_at, color=_MUTED, lw=0.6, ls="--", zorder=1)


def _add_legend(figure: "Figure", chart: Chart, pens: Mapping[str, Any], style: FigureStyle) -> float:
    """Above the panes, where it hides nothing, with the title. Gives its height in inches."""
    from matplotlib.lines import Line2D

    room = _characters_in(style.width_inches, style.font_points - 1)
    handles, labels = [], []
    is_stacked = chart.form is ChartForm.STACKED  # whose areas only the legend names
    for label in chart.labels[: MOST_LEGEND_ENTRIES * (1 + is_stacked)]:
        counts = sorted({entry.data.n.max() for pane in chart.panes for entry in pane.entries if entry.label == label})
        seeds = "\N{EN DASH}".join(map(str, dict.fromkeys([counts[0], counts[-1]])))
        swatch = {"linestyle": "", "marker": "s"} if is_stacked and label != chart.total else {}
        handles.append(Line2D([], [], **pens[label] | swatch))
        labels.append(textwrap.fill(style.label(label) + f" (n={seeds})" * int(counts[-1] > 1), max(room - 7, 8)))
    if len(pens) > len(labels):
        handles.append(Line2D([], [], lw=0))
        labels.append(f"and {len(pens) - len(labels):,} more")
    columns = max(room // (max(map(len, labels), default=0) + 7), 1)
    title = {"title": printable(style.title), "title_fontsize": style.font_points + 1}
    legend = figure.legend(handles, labels, loc="outside upper center", ncols=columns, **title)
    return legend.get_window_extent().height / figure.dpi + 0.05
