"""Statistics over seeds, from a script."""

import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..analysis.bands import Band
from ..analysis.charts import Chart
from ..analysis.estimates import Centre, Estimate
from ..analysis.figures import COLUMN_INCHES, FigureStyle, save_figure
from ..analysis.grouping import Rule
from ..analysis.normalising import Normalising, References, read_references
from ..analysis.plots import Plot, all_tags
from ..analysis.smoothing import Smoothing, SmoothingKind
from ..analysis.study import Question, Study, suggestion, usual_plot
from ..base.errors import InputError
from ..runs import Run
from .loading import PathLike, load

if TYPE_CHECKING:
    import pandas as pd

FIGURES = ("curves", "aggregates", "profiles", "improvement")


class Comparison:
    """Groups of runs compared on one tag. An interval is at 95 %, and NaN where there are too few seeds."""

    def __init__(self, study: Study) -> None:
        self._study = study

    def __repr__(self) -> str:
        return f"<Comparison of {len(self._study.groups)} groups on {self._study.question.plot.title!r}>"

    def summary(self) -> "pd.DataFrame":
        """A row for each group. The interval is the IQM's."""
        return _frame(summary_records(self._study))

    def scores(self) -> "pd.DataFrame":
        """A row for each run."""
        return _frame(
            {"group": name, "run": member.run.name, "environment": member.environment}
            | {"final": member.score.final, "best": member.score.best, "auc": member.score.area}
            | (
                {}
                if self._study.question.threshold is None
                else {"steps_to_threshold": member.score.steps_to_threshold}
            )
            for name, members in self._study.groups.items()
            for member in members
        )

    def curves(self, centre: str = "mean", band: str = "bootstrap", smooth: int = 1) -> "pd.DataFrame":
        """Each group's line and band in each environment, with the number of runs at each step."""
        frame = _chart_frame(chart_of(self._study, "curves", centre, band, smooth))
        return frame.rename(columns={"panel": "environment", "x": "step"})

    def aggregates(self) -> "pd.DataFrame":
        """The IQM and the optimality gap of normalised scores across environments."""
        return _frame(aggregate_records(self._study))

    def profiles(self) -> "pd.DataFrame":
        """The share of each group's runs whose normalised score is above each threshold."""
        frame = _chart_frame(self._study.profiles_chart())
        return frame.drop(columns="panel").rename(columns={"x": "threshold", "value": "share"})

    def improvement(self) -> "pd.DataFrame":
        """For each pair of groups, the probability that a run of one beats a run of the other."""
        return _frame(improvement_records(self._study))

    def save_figure(
        self,
        path: PathLike,
        kind: str = "curves",
        *,
        centre: str = "mean",
        band: str = "bootstrap",
        smooth: int = 1,
        width: float = COLUMN_INCHES,
        height: float | None = None,
        title: str = "",
        x_label: str | None = None,
        y_label: str | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> None:
        """As PDF, SVG or PNG, or the plotted numbers as CSV. Sizes are in inches; `labels` renames groups."""
        chart = chart_of(self._study, kind, centre, band, smooth)
        chart = replace(
            chart,
            x_label=chart.x_label if x_label is None else x_label,
            y_label=chart.y_label if y_label is None else y_label,
        )
        save_figure(chart, FigureStyle(width, height, title=title, labels=labels or {}), Path(path).expanduser())


def compare(
    *sources: PathLike | Run | Iterable[PathLike | Run],
    tag: str | None = None,
    group_by: str | Sequence[str] = (),
    pattern: str = "",
    last: int | None = None,
    threshold: float | None = None,
    normalise: References | PathLike = "range",
    seed: int = 0,
) -> Comparison:
    """Groups the runs, given as such or as folders, and compares them on a tag: the return unless told.

    A run's score is the mean of its `last` points, by default the last tenth. `normalise` is "range", "none", a pair
    of low and high scores by environment, or a CSV file of them. `seed` seeds the resampling.
    """
    given = [each for one in sources for each in ([one] if isinstance(one, str | os.PathLike | Run) else one)]
    runs = [
        *load(each for each in given if not isinstance(each, Run)),
        *(each for each in given if isinstance(each, Run)),
    ]
    return Comparison(study_of(runs, tag, group_by, pattern, last, threshold, normalise, seed))


def study_of(
    runs: Sequence[Run],
    tag: str | None,
    group_by: str | Sequence[str],
    pattern: str,
    last: int | None,
    threshold: float | None,
    normalise: References | PathLike,
    seed: int,
) -> Study:
    runs = list({run.id: run for run in runs}.values())
    if not runs:
        raise InputError("no runs were found")
    if not (plot := Plot.of_tag(tag) if tag else usual_plot(runs)):
        raise InputError(f"no tag looks like a return, so name one{suggestion('', all_tags(runs))}")
    keys = (group_by,) if isinstance(group_by, str) else tuple(group_by)
    known = {key for run in runs for key in run.hparams}
    for key in keys:
        if key not in known:
            raise InputError(f"no run has the hparam {key}{suggestion(key, known)}")
    rule = Rule(keys, pattern)
    if not any(re.search(pattern, run.name) for run in runs):
        raise InputError(f"the pattern {pattern} is found in no run's name, such as {runs[0].name}")
    if threshold is not None and not math.isfinite(threshold):
        raise InputError(f"the threshold must be a finite number, not {threshold}")
    return Study(runs, Question(plot, rule, last, threshold, _normalising(normalise), seed))


def chart_of(study: Study, kind: str, centre: str, band: str, smooth: int) -> Chart:
    for name, value, choices in ("figure", kind, FIGURES), ("centre", centre, Centre), ("band", band, Band):
        if value not in list(choices):
            raise InputError(f"the {name} must be one of {', '.join(choices)}, not {value}")
    if not 1 <= smooth <= 1_000_000:
        raise InputError(f"smoothing takes the mean of 1 to 1,000,000 points, not {smooth}")
    return {
        "curves": lambda: study.curves_chart(Centre(centre), Band(band), Smoothing(SmoothingKind.ROLLING, smooth)),
        "aggregates": study.aggregates_chart,
        "profiles": study.profiles_chart,
        "improvement": study.improvement_chart,
    }[kind]()


def summary_records(study: Study) -> list[dict[str, Any]]:
    timed = study.question.threshold is not None
    return [
        {"name": row.name, "n": row.n, "mean": row.mean, "median": row.median}
        | {"iqm": row.iqm.value, "ci": row.iqm.interval, "best": row.best, "auc": row.area}
        | ({"reached": row.reached, "steps_to_threshold": row.steps_to_threshold} if timed else {})
        | {"note": row.note}
        for row in study.summaries
    ]


def aggregate_records(study: Study) -> list[dict[str, Any]]:
    return [
        {"name": name, "n": study.run_count(name), "environments": len(study.strata[name])}
        | _fields("iqm", iqm)
        | _fields("optimality_gap", gap)
        for name, (iqm, gap) in study.aggregates.items()
    ]


def improvement_records(study: Study, most_groups: int | None = None) -> list[dict[str, Any]]:
    return [
        {"name": first, "over": second, "probability": estimate.value, "ci": estimate.interval}
        for (first, second), estimate in study.improvements(most_groups).items()
    ]


def with_intervals_split(records: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    def cells(record: Mapping[str, Any]) -> Iterable[tuple[str, Any]]:
        for key, value in record.items():
            if key.rpartition("_")[2] == "ci":
                yield from zip((f"{key}_low", f"{key}_high"), value or (None, None), strict=True)
            else:
                yield key, value

    return [dict(cells(record)) for record in records]


def _fields(name: str, estimate: Estimate) -> dict[str, Any]:
    return {name: estimate.value, f"{name}_ci": estimate.interval}


def _normalising(given: References | PathLike) -> Normalising:
    if isinstance(given, Mapping):
        return given
    return "range" if given == "range" else "none" if given == "none" else read_references(Path(given).expanduser())


def _frame(records: Iterable[Mapping[str, Any]]) -> "pd.DataFrame":
    import pandas as pd

    rows = with_intervals_split(records)
    return pd.DataFrame([{key: math.nan if value is None else value for key, value in row.items()} for row in rows])


def _chart_frame(chart: Chart) -> "pd.DataFrame":
    titles, *rows = chart.rows()
    return _frame(dict(zip(titles, row, strict=True)) for row in rows)
