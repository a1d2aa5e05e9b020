"""Statistics over seeds, from a script."""

import logging
import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..analysis.curves.plots import Plot, all_tags
from ..analysis.curves.smoothing import Smoothing, SmoothingKind
from ..analysis.figures.charts import Chart
from ..analysis.figures.rendering import save_figure
from ..analysis.figures.style import COLUMN_INCHES, FigureStyle
from ..analysis.seeds.bands import Band
from ..analysis.seeds.estimates import Centre, Estimate, Interval
from ..analysis.seeds.grouping import Rule
from ..analysis.seeds.members import GroupMember
from ..analysis.seeds.normalising import Normalising, References, read_references
from ..analysis.seeds.study import GroupRow, Study, StudyConfig, suggestion, usual_plot
from ..base.errors import InputError
from ..ingest.loading import PathLike, load
from ..runs import Run

if TYPE_CHECKING:
    import pandas as pd

FIGURES = ("curves", "aggregates", "profiles", "improvement")

log = logging.getLogger(__name__)


class Comparison:
    """Groups of runs compared on one tag. An interval is at 95 %, and NaN where there are too few seeds."""

    def __init__(self, study: Study) -> None:
        self._study = study

    def __repr__(self) -> str:
        return f"<Comparison of {len(self._study.groups)} groups on {self.return_tag!r}>"

    @property
    def return_tag(self) -> str:
        """The tag compared on. Where runs call their return by different names, the commonest: `scores` has each."""
        return self._study.tags[0]

    def summary(self) -> "pd.DataFrame":
        """A row for each group, with the statistics of its runs' scores.

        `ci_low` and `ci_high` are the interval of the interquartile mean (IQM), and `mean_ci_low` and `mean_ci_high`
        that of the mean.
        """
        return _frame(summary_records(self._study))

    def scores(self) -> "pd.DataFrame":
        """A row for each run. One without a score at the common step has NaN, and a note says why."""
        timed = self._study.study_config.threshold is not None
        return _frame(
            {"group": name} | _run_record(member, timed)
            for name, members in self._study.groups.items()
            for member in members
        )

    def curves(self, centre: str = "mean", band: str | None = None, smooth: int = 1) -> "pd.DataFrame":
        """Each group's line and band in each environment, with the number of runs at each step.

        :param centre: The line: "mean", "median" or "iqm".
        :param band: "ci" (the t interval), "bootstrap", "stderr", "std" or "range". By default, the interval that
            `compare` was given.
        :param smooth: Each run is first smoothed by a rolling mean of this many points; 1 for none.
        """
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
        band: str | None = None,
        smooth: int = 1,
        width: float = COLUMN_INCHES,
        height: float | None = None,
        title: str = "",
        x_label: str | None = None,
        y_label: str | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> None:
        """Writes a figure for a paper, or the numbers that it plots.

        :param path: Its suffix chooses the format: `.pdf`, `.svg` or `.png`, or `.csv` for the numbers.
        :param kind: "curves", "aggregates", "profiles" or "improvement": it shows what the method of that name gives.
        :param centre: The line of a curve: "mean", "median" or "iqm".
        :param band: The band around it, as for `curves`.
        :param smooth: Each run is first smoothed by a rolling mean of this many points; 1 for none.
        :param width: In inches. The default is one column of a two-column paper.
        :param height: In inches. By default, it is chosen to suit the figure.
        :param title: Stands above the figure.
        :param x_label: Replaces the label of the x axis.
        :param y_label: Replaces the label of the y axis.
        :param labels: By a group's name, what the figure calls it instead.
        """
        chart = chart_of(self._study, kind, centre, band, smooth)
        chart = replace(
            chart,
            x_label=chart.x_label if x_label is None else x_label,
            y_label=chart.y_label if y_label is None else y_label,
        )
        save_figure(chart, FigureStyle(width, height, title=title, labels=dict(labels or {})), Path(path).expanduser())


def compare(
    *sources: PathLike | Run | Iterable[PathLike | Run],
    tag: str | None = None,
    group_by: str | Sequence[str] = (),
    pattern: str = "",
    last: int | None = None,
    threshold: float | None = None,
    normalise: References | PathLike = "range",
    seed: int = 0,
    interval: str = "t",
    at: float | None = None,
    plugins: PathLike | Iterable[PathLike] = (),
) -> Comparison:
    """Groups runs into experiments, and gives statistics over their seeds.

    Each damaged file and each plugin that failed is logged as a warning.

    :param sources: Folders, files or runs, or lists of them.
    :param tag: The curve to compare on. By default, the episode return.
    :param group_by: The hparams whose values make a group. Without them and `pattern`, a group is an experiment.
    :param pattern: A regular expression. Runs are grouped by what it finds in their names.
    :param last: A run's score is the mean of this many last points, by default the last tenth.
    :param threshold: Also gives the steps that it took to reach this score.
    :param normalise: How scores are scaled across environments: "range" (the worst run is 0 and the best 1), "none",
        a pair of low and high scores by environment, or a CSV file of them.
    :param seed: Seeds the bootstrap, so that its intervals repeat.
    :param interval: "t" (Student's for the mean, Yuen's for the IQM), or "bootstrap" for rliable's percentile method.
    :param at: Scores runs up to this step, by default the last that they have in common.
    :param plugins: Python files with your own readers. They are run, and stay loaded for later calls.
    """
    given = [each for one in sources for each in ([one] if isinstance(one, str | os.PathLike | Run) else one)]
    read = load((each for each in given if not isinstance(each, Run)), plugins=plugins)
    for problem in read.problems:
        log.warning("Problem in %s: %s", problem.file, problem.message)
    runs = [*read, *(each for each in given if isinstance(each, Run))]
    return Comparison(study_of(runs, tag, group_by, pattern, last, threshold, normalise, seed, interval, at))


def study_of(
    runs: Sequence[Run],
    tag: str | None,
    group_by: str | Sequence[str],
    pattern: str,
    last: int | None,
    threshold: float | None,
    normalise: References | PathLike,
    seed: int,
    interval: str,
    at: float | None,
) -> Study:
    _check_choice("interval", interval, Interval)
    runs = list({run.id: run for run in runs}.values())
    if not runs:
        raise InputError("no runs were found")
    if not (plot := Plot.of_tag(tag) if tag else usual_plot(runs)):
        raise InputError(
            f"no tag is clearly the mean return, so name one (--tag, or tag=){suggestion('', all_tags(runs))}"
        )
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
    return Study(runs, StudyConfig(plot, rule, last, threshold, _normalising(normalise), seed, Interval(interval), at))


def chart_of(study: Study, kind: str, centre: str, band: str | None, smooth: int) -> Chart:
    """Without a `band`, it is the interval of the study's table."""
    band = band or (Band.INTERVAL if study.study_config.interval is Interval.T else Band.BOOTSTRAP)
    for name, value, choices in ("figure", kind, FIGURES), ("centre", centre, Centre), ("band", band, Band):
        _check_choice(name, value, choices)
    if not 1 <= smooth <= 1_000_000:
        raise InputError(f"smoothing takes the mean of 1 to 1,000,000 points, not {smooth}")
    return {
        "curves": lambda: study.curves_chart(Centre(centre), Band(band), Smoothing(SmoothingKind.ROLLING, smooth)),
        "aggregates": study.aggregates_chart,
        "profiles": study.profiles_chart,
        "improvement": study.improvement_chart,
    }[kind]()


def summary_records(study: Study) -> list[dict[str, Any]]:
    timed = study.study_config.threshold is not None
    return [
        {"name": row.name, "n": row.runs, "failed": row.failed, "seeds": row.seeds}
        | _statistics(row)
        | ({"reached": row.reached, "steps_to_threshold": row.steps_to_threshold} if timed else {})
        | {"step": row.step, "note": row.note}
        for row in study.rows
    ]


def distinguishing_keys(records: Sequence[Mapping[str, object]]) -> list[str]:
    """The columns that a table for reading needs. Its heading has the step."""
    idle = {"step": True, "failed": not any(record.get("failed") for record in records)}
    idle["seeds"] = all(record.get("seeds") == record.get("n") for record in records)
    return [key for key in records[0] if not idle.get(key) and any(each[key] not in (None, "") for each in records)]


def aggregate_records(study: Study) -> list[dict[str, Any]]:
    return [
        {"name": name, "n": study.run_count(name), "failed": study.failed_count(name)}
        | {"environments": len(study.strata[name])}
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


def _check_choice(name: str, value: str, choices: Iterable[str]) -> None:
    if value not in list(choices):
        raise InputError(f"the {name} must be one of {', '.join(choices)}, not {value}")


def _statistics(row: GroupRow) -> dict[str, Any]:
    if not (of := row.summary):
        return dict.fromkeys(["mean", "mean_ci", "median", "iqm", "ci", "best", "auc"])
    centres = _fields("mean", of.mean) | {"median": of.median, "iqm": of.iqm.value, "ci": of.iqm.interval}
    return centres | {"best": of.best, "auc": of.area}


def _run_record(member: GroupMember, timed: bool) -> dict[str, Any]:
    score, why = member.score, member.shortfall or member.span.failure
    return (
        {"run": member.run.name, "environment": member.environment}
        | {"final": score and score.final, "best": score and score.best, "auc": score and score.area}
        | ({"steps_to_threshold": member.steps_to_threshold} if timed else {})
        | {"tag": member.curve and member.curve.series.tag, "failed": member.failed}
        | {"note": f"a run {why.value}" if why else ""}
    )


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
