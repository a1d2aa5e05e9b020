"""Write every point under these folders or files to one table: run, tag, step, wall_time, value."""

import argparse
from pathlib import Path

from ..analysis.curves.export import check_export_path, curves_of, export_curves
from ..base.errors import InputError
from ..base.numbers import counted
from .reading import read_logs
from .terminal import add_plugin_argument, log_path, progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", type=log_path, metavar="PATH", help="log folders, files or archives to read"
    )
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="the .csv or .parquet file to write")
    parser.add_argument(
        "--tag", action="append", default=[], metavar="GLOB", help="only tags that match, such as 'eval/*'; may repeat"
    )
    add_plugin_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    out = arguments.out.expanduser()
    check_export_path(out)
    runs = read_logs(arguments.paths, arguments.plugins, out)
    if not (curves := curves_of(runs, arguments.tag)):
        raise InputError(f"no tag matches {', '.join(arguments.tag)}" if arguments.tag else "no curves were found")
    with progress_bar("Writing", " points") as progress:
        count = export_curves(curves, out, progress)
    print(f"Wrote {counted(count, 'point')} to {out}")
