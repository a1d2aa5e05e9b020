"""Make a figure again from a saved view, with what its logs hold now."""

import argparse
import sys
from pathlib import Path

from ..analysis.figures.rendering import check_figure_path, save_figure
from ..base.errors import InputError
from ..remote.address import shown_path
from ..workspace.plots.figures import figures_in, open_view, shown_runs
from ..workspace.views import read_view
from ..workspace.workspace import Workspace
from .terminal import progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("view", type=Path, metavar="VIEW", help="a .rollscope file, saved after Export figure")
    parser.add_argument(
        "--out", required=True, type=Path, metavar="FILE", help="the .pdf, .svg or .png to write; .csv for the numbers"
    )
    parser.add_argument("--name", help="which figure, if the view has several: the title of the plot it began from")


def run(arguments: argparse.Namespace) -> None:
    out, view = arguments.out.expanduser(), read_view(arguments.view)
    check_figure_path(out)
    if out.suffix.lower() == ".csv" and out.exists() and any(map(out.resolve().is_relative_to, view.folders)):
        raise InputError(f"{out} lies among the logs that are read: choose another name")
    if not (figures := figures_in(view)):
        raise InputError(f"{view.file} has no figure of curve plots. Use File > Export figure, then save the view")
    name = arguments.name or (next(iter(figures)) if len(figures) == 1 else "")
    if name not in figures:
        raise InputError(f"choose a figure with --name: {', '.join(map(repr, figures))}")
    workspace = Workspace()
    try:
        open_view(view, workspace)
    finally:
        workspace.stop()
    runs = shown_runs(workspace)
    for problem in *workspace.problems, *(problem for run in runs.runs for problem in run.problems):
        print(f"Problem in {shown_path(problem.file)}: {problem.message}", file=sys.stderr)
    with progress_bar("Drawing", " curves") as progress:
        chart = runs.chart(name, figures[name], progress)
    save_figure(chart, figures[name].style, out)
    print(f"Wrote {out}")
