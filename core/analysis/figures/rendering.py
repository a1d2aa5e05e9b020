"""Charts as figures for a paper: at its column's width, with real text, in colours that survive colour blindness."""

import io
import logging
import math
import textwrap
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.errors import InputError
from ...base.files import written_whole
from ...base.numbers import tick_texts
from ..curves.style import NO_LIMITS, Limits
from ..seeds.bands import Aggregate, true_spans
from .charts import Chart, ChartEntry, ChartForm, Pane, PaneAxes, stacked_areas
from .fonts import choose_fonts
from .markup import printable, rows_as_text
from .style import BUNDLED_FONTS, FigureStyle, LegendPlace, overlaid

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure
    from matplotlib.legend import Legend

FIGURE_KINDS = {"pdf": "PDF", "svg": "Vector drawing", "png": "Picture"}
MOST_VECTOR_POINTS = 5000
"""More dots than this are one picture within a PDF or SVG, which would otherwise open slowly."""
PRINT_DPI = 300
MOST_LEGEND_ENTRIES = 24
OKABE_ITO = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
"""Less its yellow, which is too pale on white."""
_DASHES = ("-", (0, (4, 1.2)), (0, (1, 1)), (0, (5, 1, 1, 1)))
_OUTSIDE = {
    LegendPlace.ABOVE: "upper center",
    LegendPlace.BELOW: "lower center",
    LegendPlace.RIGHT: "center right",
}
_MUTED = "#555555"
_UNDATED: dict[str, dict[str, Any]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}

_matplotlib_lock = threading.Lock()
"""Its settings belong to the whole process."""

log = logging.getLogger(__name__)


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

    file, characters = io.BytesIO(), set[str]()

    def collect(text: str, _: bool) -> str:
        characters.update(printable(text))
        return text

    _styled(chart, style, collect)
    with _matplotlib_lock:
        fonts = choose_fonts(frozenset(characters))
        if fonts.missing:
            log.warning(
                "No installed font has %s, so the figure gives their code points. "
                "Install one that does, such as a Noto font.",
                " ".join(sorted(fonts.missing)),
            )
        # Boxes would make different labels look the same.
        code_points = {ord(character): f"<U+{ord(character):04X}>" for character in fonts.missing}

        def word(text: str, is_typed: bool) -> str:
            text = printable(text).translate(code_points)
            return _checked_maths(text) if is_typed and style.maths else text.replace("$", r"\$")

        with context(["default", _settings(style, fonts.fallbacks)]):
            figure = _figure(_styled(chart, style, word), style)
            figure.savefig(file, format=suffix, dpi=dpi, metadata=_UNDATED[suffix])
    return file.getvalue()


def _styled(chart: Chart, style: FigureStyle, word: Callable[[str, bool], str]) -> Chart:
    """With the style's texts and limits, and its title as the name. `word` is told whether the user typed a text."""

    def text(typed: str | None, own: str) -> str:
        return word(own, False) if typed is None else word(typed, True)

    panes = []
    for pane in chart.panes:
        own, typed = chart.axes_of(pane), style.pane(pane.key)
        axes = replace(
            own,
            x_label=text(typed.x_label, own.x_label),
            y_label=text(typed.y_label, own.y_label),
            x_limits=overlaid(typed.x_limits, own.x_limits),
            y_limits=overlaid(typed.y_limits, own.y_limits),
        )
        panes.append(replace(pane, title=text(typed.title, pane.title), axes=axes))
    return replace(
        chart,
        name=text(style.title, ""),
        panes=tuple(panes),
        note=text(style.note, chart.note),
        names={label: text(style.labels.get(label) or None, chart.names.get(label, label)) for label in chart.labels},
    )


def _has_maths(text: str) -> bool:
    from matplotlib.cbook import is_math_text

    return is_math_text(text)


def _checked_maths(text: str) -> str:
    from matplotlib.mathtext import MathTextParser

    try:
        for line in filter(_has_maths, text.splitlines()):
            MathTextParser("path").parse(line)
    except (ValueError, RecursionError) as error:
        cause = str(error).strip().splitlines()[-1].partition(": ")[2].partition(", found")[0]
        raise InputError(f"Cannot read the maths in “{text}”: {cause}") from None
    return text


def _wrapped(text: str, room: int) -> str:
    return text if _has_maths(text) else textwrap.fill(text, room)


def _settings(style: FigureStyle, fallback_fonts: Sequence[str]) -> dict[str, Any]:
    from matplotlib.font_manager import get_font_names

    if style.font not in get_font_names():
        raise InputError(f"The font “{style.font}” is not installed. These always are: {', '.join(BUNDLED_FONTS)}")
    points, is_sans = style.font_points, any(map(style.font.lower().count, ("sans", "arial", "helvetica")))
    return {
        "mathtext.fontset": BUNDLED_FONTS.get(style.font, "stixsans" if is_sans else "stix"),
        "pdf.fonttype": 42,
        "svg.fonttype": "none",
        "svg.hashsalt": "rollscope",
        "font.family": [style.font, "sans-serif", *fallback_fonts],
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
    columns = max(min(len(chart.panes), style.columns or int(width / (1.5 if intervals else 1.8))), 1)
    rows = math.ceil(len(chart.panes) / columns)
    figure = Figure((width, 2), layout="constrained")
    pens, frames = _pens(chart, style), [chart.axes_of(pane) for pane in chart.panes]
    for number, (pane, frame) in enumerate(zip(chart.panes, frames, strict=True)):
        axes = figure.add_subplot(rows, columns, number + 1, title=pane.title)
        if intervals:
            _draw_intervals(axes, chart, pane, pens, style, labelled=number % columns == 0)
        else:
            for area in stacked_areas(chart, pane):
                axes.fill_between(area.x, area.low, area.high, color=pens[area.label]["color"], lw=0)
            for entry in chart.lines_of(pane):
                _draw_entry(axes, entry, pens[entry.label], chart.form, style.counts)
        # A label is said once for the panes that share it.
        if number + columns >= len(frames) or frames[number + columns].x_label != frame.x_label:
            axes.set_xlabel(frame.x_label)
        if number % columns == 0 or frames[number - 1].y_label != frame.y_label:
            axes.set_ylabel(frame.y_label)
        _scale_axes(axes, chart, frame)
        for entry in pane.entries if style.counts and not intervals else ():
            _label_falls(axes, entry.data, pens[entry.label]["color"], style)

    note = _wrapped(chart.note, _characters_in(width, style.font_points - 2))
    note_inches, title_inches = len(note.splitlines()) * line_inches * 0.8, bool(chart.name) * 1.4 * line_inches
    legend = None if intervals or style.legend is LegendPlace.NONE else _add_legend(figure, chart, pens, style)
    box = legend.get_window_extent() if legend and style.legend in _OUTSIDE else None
    right = (box.width / figure.dpi + 0.1) / width if box and style.legend is LegendPlace.RIGHT else 0
    legend_inches = box.height / figure.dpi + 0.05 if box and not right else 0
    pane_inches = (len(pens) * 1.4 + 4) * line_inches if intervals else min(width / columns * 0.5 + 0.4, 2.6)
    height = style.height_inches or rows * pane_inches + legend_inches + note_inches + title_inches
    figure.set_size_inches(width, height)
    # The layout would put a legend, a title and a note in the same margin, on top of each other.
    bottom, top = note_inches / height, 1 - title_inches / height
    if legend and box:
        legend.set_bbox_to_anchor((0, bottom, 1, top - bottom))
    bottom += legend_inches / height * (style.legend is LegendPlace.BELOW)
    top -= legend_inches / height * (style.legend is LegendPlace.ABOVE)
    figure.set_layout_engine("constrained", rect=(0, bottom, max(1 - right, 0.1), max(top - bottom, 0.1)))
    figure.text(0.5, 1 - 0.04 / height, chart.name, ha="center", va="top", size=style.font_points + 1)
    figure.text(0.5, 0.02 / height, note, ha="center", va="bottom", size=style.font_points - 2, color=_MUTED)
    return figure


def colours_of(chart: Chart, style: FigureStyle) -> dict[str, str]:
    """In the legend's order: the chosen colours, else the window's, else those that are least used."""
    chosen = {**chart.colours, **style.colours}
    uses = Counter(chosen.get(label) for label in chart.labels)
    for label in chart.labels:
        if label not in chosen:
            chosen[label] = min(OKABE_ITO, key=uses.__getitem__)
            uses[chosen[label]] += 1
    return {label: chosen[label] for label in style.ordered(chart.labels)}


def _pens(chart: Chart, style: FigureStyle) -> dict[str, dict[str, Any]]:
    """A colour that comes again gets other dashes."""
    pens, uses = {}, Counter[str]()
    for number, (label, colour) in enumerate(colours_of(chart, style).items()):
        pens[label] = {"color": colour, "linestyle": _DASHES[(number if style.dashed else uses[colour]) % len(_DASHES)]}
        uses[colour] += 1
    return pens


def _characters_in(inches: float, points: float) -> int:
    return max(int(inches * 72 / (points * 0.56)), 8)


def _draw_entry(axes: "Axes", entry: ChartEntry, pen: Mapping[str, Any], form: ChartForm, counts: bool) -> None:
    for x, y in entry.members:
        axes.plot(x, y, color=pen["color"], alpha=0.35, lw=0.4)
    if entry.points:
        dots: dict[str, Any] = {"alpha": 0.3 if entry.joined else 0.6, "ms": 1.8, "mew": 0, "zorder": 1.5}
        axes.plot(*entry.points, "o", color=pen["color"], rasterized=len(entry.points[0]) > MOST_VECTOR_POINTS, **dots)
    if entry.joined:
        _draw_line(axes, entry.data, pen, form, counts)


def _draw_line(axes: "Axes", data: Aggregate, pen: Mapping[str, Any], form: ChartForm, counts: bool) -> None:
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
    if counts:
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


def _draw_intervals(
    axes: "Axes", chart: Chart, pane: Pane, pens: Mapping[str, Any], style: FigureStyle, labelled: bool
) -> None:
    by_label = {entry.label: entry for entry in pane.entries}
    entries = [by_label[label] for label in style.ordered(list(by_label))]
    for row, entry in enumerate(entries):
        data, colour = entry.data, pens[entry.label]["color"]
        if np.isfinite(data.low[0]):
            axes.barh(row, data.high - data.low, 0.55, data.low, color=colour, alpha=0.45, lw=0)
        axes.plot(data.centre, [row], "o", ms=3.5, color=colour, clip_on=False)
    room = _characters_in(style.width_inches * 0.42, style.font_points - 1)
    labels = [_wrapped(chart.names[entry.label], room) if labelled else "" for entry in entries]
    axes.set_yticks(range(len(labels)), labels)
    axes.use_sticky_edges = False
    axes.set(ylim=(len(labels) - 0.5, -0.5), xmargin=0.08)
    axes.tick_params(axis="y", length=0)
    axes.grid(False, axis="y")
    axes.spines["left"].set_visible(False)


def _scale_axes(axes: "Axes", chart: Chart, frame: PaneAxes) -> None:
    from matplotlib.ticker import Formatter, FuncFormatter, MaxNLocator, NullFormatter

    class ShortNumbers(Formatter):
        def __call__(self, x: float, pos: int | None = None) -> str:
            return f"{x:g}"

        def format_ticks(self, values: list[float]) -> list[str]:
            texts = tick_texts(list(values), values[1] - values[0] if len(values) > 1 else 0)
            return [text.replace("-", "\N{MINUS SIGN}") for text in texts]

    def log_text(value: float, _: int | None) -> str:
        return tick_texts([value], value)[0]

    scaled: list[tuple[Axis, bool]] = [(axes.xaxis, frame.log_x)]
    if frame.log_x:
        axes.set_xscale("log", nonpositive="mask")
    if frame.log_y:
        axes.set_yscale("log")
    if frame.x_limits != NO_LIMITS:
        axes.set_xlim(*_usable(frame.x_limits, frame.log_x))
    if chart.form is not ChartForm.INTERVALS:
        scaled.append((axes.yaxis, frame.log_y))
        if frame.y_limits != NO_LIMITS:
            axes.set_ylim(*_usable(frame.y_limits, frame.log_y))
    for axis, is_log in scaled:
        if is_log:
            low, high = axis.get_view_interval()
            axis.set_major_formatter(FuncFormatter(log_text))
            axis.set_minor_formatter(FuncFormatter(log_text) if high < low * 8 else NullFormatter())
        else:
            axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 2.5, 5, 10], min_n_ticks=3))
            axis.set_major_formatter(ShortNumbers())
    if chart.rule_at is not None:
        axes.axvline(chart.rule_at, color=_MUTED, lw=0.6, ls="--", zorder=1)


def _usable(limits: Limits, is_log: bool) -> list[float | None]:
    return [None if is_log and limit is not None and limit <= 0 else limit for limit in limits]


def _add_legend(figure: "Figure", chart: Chart, pens: Mapping[str, Any], style: FigureStyle) -> "Legend":
    """Inside, it stands in the first pane."""
    from matplotlib.lines import Line2D

    across = style.legend in (LegendPlace.ABOVE, LegendPlace.BELOW)
    room = _characters_in(style.width_inches * (1 if across else 0.45), style.font_points - 1)
    handles, labels = [], []
    is_stacked = chart.form is ChartForm.STACKED  # whose areas only the legend names
    for label in list(pens)[: MOST_LEGEND_ENTRIES * (1 + is_stacked)]:
        entries = [entry for pane in chart.panes for entry in pane.entries if entry.label == label]
        counts = sorted({entry.data.n.max() for entry in entries})
        seeds = "\N{EN DASH}".join(map(str, dict.fromkeys([counts[0], counts[-1]])))
        swatch: dict[str, Any] = {"linestyle": "", "marker": "s"} if is_stacked and label != chart.total else {}
        if not any(entry.joined for entry in entries):
            swatch = {"linestyle": "", "marker": "o", "ms": 3}
        handles.append(Line2D([], [], **pens[label] | swatch))
        text = chart.names.get(label, label) + f" (n={seeds})" * int(style.counts and counts[-1] > 1)
        labels.append(_wrapped(text, max(room - 7, 8)))
    if len(pens) > len(labels):
        handles.append(Line2D([], [], lw=0))
        labels.append(f"and {len(pens) - len(labels):,} more")
    place: Any = _OUTSIDE.get(style.legend, style.legend.value)
    if style.legend not in _OUTSIDE:
        return figure.axes[0].legend(handles, labels, loc=place, frameon=True, edgecolor="none", borderpad=0.2)
    columns = max(room // (max(map(len, labels), default=0) + 7), 1) if across else 1
    return figure.legend(handles, labels, loc=place, ncols=columns)
