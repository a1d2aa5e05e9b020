"""The numbers that a report's script draws."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from ..analysis.curves.axes import XAxis
from ..analysis.curves.builder import Curve
from ..analysis.curves.plots import Plot, Split, all_tags, curve_sections, split_sections, tags_by_environment
from ..analysis.curves.preparing import Bands, Preparer, pooling_of
from ..analysis.curves.smoothing import Smoothing
from ..analysis.figures.charts import steps_label
from ..analysis.seeds.bands import Aggregate
from ..base.progress import Progress
from ..runs import Floats, Run

POINTS_IN_ALL = 200_000
FEWEST_POINTS, MOST_POINTS = 60, 1000
"""Of one line."""
MOST_DEFAULT_PLOTS = 24
MOST_MARKS = 50


def offered_plots(runs: Sequence[Run], query: str = "", pinned: Sequence[Plot] = ()) -> list[Plot]:
    """In the order of the Curves panel."""
    sections = split_sections(curve_sections(all_tags(runs), query, pinned), tags_by_environment(runs), Split.RETURNS)
    return list(dict.fromkeys(plot for section in sections for plot in section.plots))


def points_per_line(runs: Sequence[Run], plots: Sequence[Plot]) -> int:
    lines = sum(len(plot.series_of(run)) for plot in plots for run in runs)
    return min(max(POINTS_IN_ALL // max(lines, 1), FEWEST_POINTS), MOST_POINTS)


def plot_data(
    plot: Plot, runs: Sequence[Run], bands: Bands | None, most: int, progress: Progress
) -> Mapping[str, object]:
    """Each line names its run or its group by position. A run that is in no band is drawn among the groups too."""
    wanted = [(run, series) for run in runs for series in plot.series_of(run)]
    pooling = pooling_of(plot, bands, wanted) if bands else None
    prepared = Preparer(XAxis.STEP, Smoothing()).prepare(wanted, pooling, progress)
    number_of = {run.id: number for number, run in enumerate(runs)}
    lines, pooled = [], {}
    for key, curve in prepared.curves.items():
        about = {"run": number_of[key[0]], "tag": key[1] * (len(plot.tags) > 1 and not plot.first_only)}
        if (data := prepared.aggregates.get(key)) and id(data) not in pooled:
            pooled[id(data)] = about | _band(data, most)
        lines.append(about | {"pooled": bool(data)} | _line(curve, most))
    return {"unit": steps_label(prepared.curves.values()), "lines": lines, "bands": list(pooled.values())}


def _line(curve: Curve, most: int) -> dict[str, object]:
    """A long one becomes the mean, lowest and highest value of equal spans of steps, so that no spike is lost."""
    x, y = curve.raw.x, curve.raw.y
    marks = {"nonFinite": _numbers(curve.non_finite_x[:: len(curve.non_finite_x) // MOST_MARKS + 1], 15)}
    if len(x) <= most:
        return marks | {"x": _numbers(x, 15), "y": _numbers(y, 7)}
    starts = np.unique(x.searchsorted(np.linspace(x[0], x[-1], most // 2, endpoint=False)))
    counts = np.diff(starts, append=len(x))
    return marks | {
        "x": _numbers(x[starts + counts // 2], 15),
        "y": _numbers(np.add.reduceat(y / counts.repeat(counts), starts)),
        "low": _numbers(np.minimum.reduceat(y, starts)),
        "high": _numbers(np.maximum.reduceat(y, starts)),
        "n": counts.tolist(),
    }


def _band(data: Aggregate, most: int) -> dict[str, object]:
    at = np.unique(np.linspace(0, len(data.x) - 1, min(2 * most, len(data.x))).round().astype(int))
    edges = {"low": _numbers(data.low[at]), "high": _numbers(data.high[at])}
    x = np.where(data.x[at] > 1000, data.x[at].round(), data.x[at])  # the grid that they share falls between steps
    return edges | {"x": _numbers(x, 12), "y": _numbers(data.centre[at]), "n": data.n[at].tolist()}


def _numbers(values: Floats, digits: int = 5) -> list[float | None]:
    """As short as JSON can have them."""
    rounded = (float(f"{value:.{digits}g}") for value in values.tolist())
    return [None if not math.isfinite(it) else int(it) if it.is_integer() and abs(it) < 1e15 else it for it in rounded]
