"""Write every point under these folders or files to one table: run, tag, step, wall_time, value."""

import argparse
import sys
from pathlib import Path

from ..analysis.export import check_export_path, curves_of, export_curves
from ..base.errors import InputError
from ..library.loading import load
from .terminal import existing_path, progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=existing_path, metavar="PATH")
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="a .csv or .parquet file")
    parser.add_argument(
        "--tag", action="append", default=[], metavar="GLOB", help="only tags that match, such as 'eval/*'; may repeat"
    )


def run(arguments: argparse.Namespace) -> None:
    out = arguments.out.expanduser()
    check_export_path(out)
    with progress_bar("Reading", "B") as progress:
        runs = load(*arguments.paths, progress=progress)
    for problem in runs.problems:
        print(f"Problem in {problem.file}: {problem.message}", file=sys.stderr)
    if out.resolve() in {*arguments.paths, *(option.file for item in runs for option in item.options)}:
        raise InputError(f"{out} is one of the logs that were read: choose another name")
    if not (curves := curves_of(runs, arguments.tag)):
        raise InputError(f"no tag matches {', '.join(arguments.tag)}" if arguments.tag else "no curves were found")
    with progress_bar("Writing", " points") as progress:
        count = export_curves(curves, out, progress)
    print(f"Wrote {count:,} {'point' if count == 1 else 'points'} to {out}")
