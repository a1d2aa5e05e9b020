"""Group the runs under these folders and give statistics over their seeds, as a table, JSON or a figure."""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..analysis.figures.markup import as_plain_text, printable
from ..analysis.figures.rendering import check_figure_path, save_figure
from ..analysis.figures.style import COLUMN_INCHES, FigureStyle
from ..analysis.seeds.bands import Band
from ..analysis.seeds.estimates import Centre, Interval
from ..analysis.seeds.study import Study
from ..base.numbers import number_text
from ..workspace.python_api import (
    FIGURES,
    aggregate_records,
    chart_of,
    distinguishing_keys,
    improvement_records,
    study_of,
    summary_records,
)
from .reading import read_logs
from .terminal import add_plugin_argument, log_path, print_json

_TITLES = {"name": "group", "iqm": "IQM", "auc": "AUC", "seeds": "seeds scored"} | dict.fromkeys(
    ["ci", "mean_ci", "iqm_ci", "optimality_gap_ci"], "95% CI"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=log_path, metavar="PATH", help="log folders, files or archives to read")
    add("--tag", help="the curve to compare on (default: the episode return)")
    add(
        "--group-by",
        action="append",
        default=[],
        metavar="KEY",
        help="group runs by the values of this hparam; may repeat (default: by experiment)",
    )
    add("--pattern", default="", metavar="REGEX", help="group by what this finds in each run's name")
    add("--last", type=int, metavar="K", help="a run's score is the mean of its last K points (default: a tenth)")
    add("--at", type=float, metavar="STEP", help="score runs up to this step (default: the last that they all reach)")
    add(
        "--interval",
        choices=[interval.value for interval in Interval],
        default="t",
        help="the 95%% intervals: t (Student's for the mean, Yuen's for the IQM; default), or rliable's bootstrap",
    )
    add("--threshold", type=float, metavar="SCORE", help="also give the steps that it took to reach this score")
    add(
        "--normalise",
        default="range",
        metavar="HOW",
        help="how to scale scores across environments: range (worst to best run; default), none, "
        "or a CSV file of environment, low, high",
    )
    add("--seed", type=int, default=0, help="seeds the bootstrap, so that its intervals repeat (default: 0)")
    add("--json", action="store_true", help="print the statistics as JSON")
    add_plugin_argument(parser)
    add = parser.add_argument_group("figure").add_argument
    add("--figure", type=Path, metavar="OUT", help="save a figure as .pdf, .svg or .png, or its numbers as .csv")
    add("--kind", choices=FIGURES, default="curves", help="what the figure shows (default: curves)")
    add(
        "--centre",
        choices=[centre.value for centre in Centre],
        default="mean",
        help="the line drawn for each group (default: mean)",
    )
    add("--band", choices=[band.value for band in Band], help="the band around each line (default: as --interval)")
    add("--smooth", type=int, default=1, metavar="N", help="first take each run's rolling mean of N points")
    add(
        "--width",
        type=float,
        default=COLUMN_INCHES,
        metavar="INCHES",
        help="the figure's width (default: %(default)s, one column of a paper)",
    )


def run(arguments: argparse.Namespace) -> None:
    style, figure = FigureStyle(arguments.width), arguments.figure and arguments.figure.expanduser()
    if figure:
        check_figure_path(figure)
    runs = read_logs(arguments.paths, arguments.plugins, figure)
    options = "tag", "group_by", "pattern", "last", "threshold", "normalise", "seed", "interval", "at"
    study = study_of(runs, **{name: getattr(arguments, name) for name in options})
    report = _report(study, pairs=arguments.json)
    if figure:
        save_figure(chart_of(study, arguments.kind, arguments.centre, arguments.band, arguments.smooth), style, figure)
    if arguments.json:
        print_json(report)
        return
    notes = filter(None, [study.score_note, study.interval_note])
    print(printable(study.heading), "", _table(report["groups"]), *map(printable, notes), sep="\n")
    if across := report.get("across_environments"):
        print("", _table(across["groups"]), printable(across["note"]), sep="\n")
    if figure:
        print(f"\nWrote {figure}")


def _report(study: Study, pairs: bool) -> dict[str, Any]:
    runs = {
        name: {
            "runs": [member.run.name for member in members],
            "failed_runs": [member.run.name for member in members if member.failed],
        }
        for name, members in study.groups.items()
    }
    report: dict[str, Any] = {
        "return_tag": study.tags[0],
        "tags": study.tags,
        "interval": study.study_config.interval.value,
        "groups": [record | runs[record["name"]] for record in summary_records(study)],
        "left_out": [run.name for run in study.left_out],
    }
    wanted = len(study.environments) > 1 or study.study_config.normalising != "range"
    if wanted and any(row.seeds for row in study.rows):
        report["across_environments"] = {
            "groups": aggregate_records(study),
            "improvement": improvement_records(study) if pairs else [],
            "note": study.aggregates_note,
        }
    return report


def _table(records: Sequence[Mapping[str, object]]) -> str:
    keys = [key for key in distinguishing_keys(records) if key not in ("runs", "failed_runs")]
    titles = [_TITLES.get(key, key.replace("_", " ")) for key in keys]
    rows = [[_cell(record[key]) for key in keys] for record in records]
    return as_plain_text([titles, *rows], [not isinstance(records[0][key], str) for key in keys])


def _cell(value: Any) -> str:
    if isinstance(value, tuple):
        return " to ".join(map(_cell, value))
    return "-" if value is None else value if isinstance(value, str) else number_text(value, 4)
