"""Write one HTML file for someone without Rollscope: plots, the comparison, what differs, notes, findings and clips."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..analysis.curves.plots import all_tags
from ..analysis.figures.markup import printable
from ..analysis.seeds.study import suggestion
from ..base.errors import InputError
from ..base.numbers import size_text
from ..report.clips import MOST_DEFAULT_CLIPS, ReportClip, last_clips
from ..report.plots import MOST_DEFAULT_PLOTS, offered_plots
from ..report.writing import ReportContents, write_report
from ..runs import Run
from ..workspace.annotations import AnnotationStore
from ..workspace.selection import Selection
from .reading import read_logs
from .terminal import add_plugin_argument, log_path, progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=log_path, metavar="PATH", help="a folder or file of logs")
    add("--out", required=True, type=Path, metavar="FILE.html", help="the file to write")
    add("--title", default="", help="its heading (default: the environments)")
    add(
        "--tags",
        default="",
        metavar="FILTER",
        help=f"plot the tags that this word or regular expression finds (default: the first {MOST_DEFAULT_PLOTS})",
    )
    add = parser.add_mutually_exclusive_group().add_argument
    add(
        "--clip",
        action="append",
        default=[],
        metavar="RUN[@STEP]",
        help="that run's last video, or the one nearest to an environment step; may repeat "
        f"(default: the last of {MOST_DEFAULT_CLIPS} runs)",
    )
    add("--no-clips", action="store_true", help="leave out all clips")
    add_plugin_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    out = arguments.out.expanduser()
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"a report is an HTML file, so its name must end in .html, unlike {out}")
    every, selection = read_logs(arguments.paths, arguments.plugins, out), Selection()
    selection.take_annotations(AnnotationStore().sync())
    selection.take_aliases(every)
    if not (listed := selection.matching(every)):
        raise InputError("all of these runs are hidden in the window" if every else "no runs were found")
    if hidden := len(every) - len(listed):
        print(f"Left out, as hidden in the window: {hidden:,} of {len(every):,} runs", file=sys.stderr)
    runs = [replace(each, name=selection.annotation(each.id).name or each.name) for each in listed]
    plots = offered_plots(runs, arguments.tags)
    if arguments.tags and not plots:
        raise InputError(f"no tag matches {arguments.tags}{suggestion(arguments.tags, all_tags(runs))}")
    if not arguments.tags and len(plots) > MOST_DEFAULT_PLOTS:
        print(f"Drawing {MOST_DEFAULT_PLOTS} of {len(plots):,} plots. Choose others with --tags", file=sys.stderr)
        del plots[MOST_DEFAULT_PLOTS:]
    clips = [_clip(text, runs) for text in arguments.clip] or last_clips(runs)[:MOST_DEFAULT_CLIPS]
    notes = {each.id: selection.annotation(each.id).whole_note for each in runs}
    report = ReportContents(runs, plots, () if arguments.no_clips else clips, arguments.title, notes=notes)
    with progress_bar("Writing", " parts") as progress:
        left_out = write_report(report, out, progress)
    for reason in left_out:
        print(printable(reason), file=sys.stderr)
    print(f"Wrote {out} ({size_text(out.stat().st_size)})")


def _clip(text: str, runs: Sequence[Run]) -> ReportClip:
    filmed = {each.name: each for each in runs if each.videos}
    if text in filmed:
        return last_clips([filmed[text]])[0]
    name, _, step = text.rpartition("@")
    if name not in filmed or not step.isdecimal():
        raise InputError(f"--clip {text} is not a run with videos, or RUN@STEP{suggestion(text, filmed)}")
    if not (placed := [video for video in filmed[name].videos if video.env_step is not None]):
        raise InputError(f"the steps of the videos of {name} are not known: leave out @{step}")
    return ReportClip(filmed[name], min(placed, key=lambda video: abs((video.env_step or 0) - int(step))))
