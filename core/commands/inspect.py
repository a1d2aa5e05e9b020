"""List the runs under these folders or files, and what they hold."""

import argparse
from typing import Any

import numpy as np

from ..analysis.diagnosis.health import health
from ..base.numbers import counted
from ..ingest.loading import load
from ..ingest.unread import NamesByFolder
from ..ingest.unread_advice import advice_on, kinds_text
from ..runs import Run, Series
from ..runs.meanings import quantities_of, stacks_of
from ..runs.tags import return_tag
from .terminal import add_plugin_argument, log_path, print_json, prints_to_stderr, progress_bar

_STEP_FIELDS = ("step", "step_unit", "env_step", "placed_by")

MOST_NAMED = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", type=log_path, metavar="PATH", help="log folders, files or archives to read"
    )
    parser.add_argument("--json", action="store_true", help="print everything as JSON")
    parser.add_argument("--no-cache", action="store_true", help="neither use nor fill the cache of large logs")
    add_plugin_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    with prints_to_stderr(), progress_bar("Reading", "B") as progress:
        runs = load(*arguments.paths, cache=not arguments.no_cache, progress=progress, plugins=arguments.plugins)
    if arguments.json:
        problems = [_fields(problem, "file", "message") for problem in runs.problems]
        print_json(
            {"runs": [_run_report(run) for run in runs], "problems": problems, "unread_files": runs.unread_files}
        )
        return
    names = {run.id: run.name for run in runs}
    for run in runs:
        print(_run_text(run, names), end="\n\n")
    if runs and runs.unread_names:
        print(
            ". ".join(
                [
                    f"Not read, outside the runs: {_unread_text(runs.unread_names)}",
                    *advice_on(_names(runs.unread_names)),
                ]
            )
        )
    for problem in runs.problems:
        print(f"Problem in {problem.file}: {problem.message}")
    print(f"{counted(len(runs), 'run')}, {counted(len(runs.problems), 'problem')}")


def _run_report(run: Run) -> dict[str, Any]:
    return _fields(run, "id", "name", "path", "formats", "status", "hparams") | {
        "parent": run.parent and _fields(run.parent, "run_id", "step"),
        "return_tag": return_tag(run),
        "unread_files": run.unread_files,
        "stacks": _stack_names(run),
        "health": _health_report(run),
        "quantities": {tag: quantity.name.lower() for tag, quantity in quantities_of(run).items()},
        "series": [_series_report(series) for series in run.series.values()],
        "histograms": [{"tag": tag, "count": len(items)} for tag, items in run.histograms.items()],
        "images": [{"tag": tag, "count": len(items)} for tag, items in run.images.items()],
        "texts": [{"tag": tag, "count": len(items)} for tag, items in run.texts.items()],
        "videos": [_fields(video, "file", "tag", *_STEP_FIELDS, "frames", "height", "width") for video in run.videos],
        "checkpoints": [_fields(item, "file", *_STEP_FIELDS, "parameters") for item in run.checkpoints],
    }


def _stack_names(run: Run) -> list[str]:
    return list(dict.fromkeys(stack.name for stack in stacks_of(run)))


def _health_report(run: Run) -> dict[str, Any]:
    found = health(run)
    non_finite = found.non_finite and _fields(found.non_finite, "tag", "step")
    return _fields(found, "state", "reason", "needs_attention") | {"non_finite": non_finite}


def _series_report(series: Series) -> dict[str, Any]:
    finite = series.values[np.isfinite(series.values)]
    with np.errstate(over="ignore", invalid="ignore"):
        total = finite.sum()
    return {
        "tag": series.tag,
        "count": len(series),
        "superseded": series.superseded.sum(),
        "first": [series.steps[0], series.values[0]],
        "last": [series.steps[-1], series.values[-1]],
        "min": finite.min() if len(finite) else None,
        "max": finite.max() if len(finite) else None,
        "sum": total,
        "step_unit": series.step_unit,
    }


def _run_text(run: Run, names: dict[str, str]) -> str:
    facts = [", ".join(run.formats), run.status or ""]
    for noun, items in ("hparam", run.hparams), ("video", run.videos), ("checkpoint", run.checkpoints):
        facts.append(counted(len(items), noun) if items else "")
    facts.append(counted(len(run.dataset.numbers), "episode") if run.dataset else "")
    lines = [f"{run.name}  ({'; '.join(filter(None, facts))})", f"  {run.path}"]
    if parent := run.parent:
        at_step = "" if parent.step is None else f", forked at step {parent.step:,}"
        lines.append(f"  Parent: {names.get(parent.run_id, parent.run_id)}{at_step}")
    lines.append(f"  Health: {health(run).text}")
    if stacks := _stack_names(run):
        lines.append(f"  Stack: {', '.join(stacks)}")
    if run.series:
        lines.append(f"  Main return: {return_tag(run) or 'no tag clearly is one'}")
    if unread := run.unread_names():
        lines.append(f"  Not read: {_unread_text(unread)}")
    width, quantities = max(map(len, run.series), default=0), quantities_of(run)
    for tag, series in run.series.items():
        current = series.current_positions()
        notes = [f"last {series.values[last]:.6g} at step {series.steps[last]:,}" for last in current[-1:]]
        notes += [f"{len(series) - len(current):,} superseded"] if len(current) < len(series) else []
        notes += [quantities[tag]] if tag in quantities else []
        lines.append(f"  {tag:<{width}}  {counted(len(series), 'point'):>16}  {', '.join(notes)}")
    return "\n".join(lines)


def _unread_text(unread: NamesByFolder) -> str:
    names = _names(unread)
    return ", ".join(sorted(names)) if len(names) <= MOST_NAMED else f"{kinds_text(names)}, which --json lists"


def _names(unread: NamesByFolder) -> list[str]:
    return [name for names in unread.values() for name in names]


def _fields(item: object, *names: str) -> dict[str, Any]:
    return {name: getattr(item, name) for name in names}
