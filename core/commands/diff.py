"""Show what changed between two runs (config, command line, code, packages), or between two checkpoints (each tensor).

Two folders that each hold one run's logs are taken as runs. Nothing in them is run.
"""

import argparse
import re
import sys
from pathlib import Path
from typing import Any

from ..analysis.figures.markup import as_plain_text
from ..analysis.hparams.table import MISSING, Difference
from ..analysis.provenance.run_diff import RunDiff, diff_runs
from ..analysis.weights.changes import TensorChange, TensorStatus, compare_weights, summary_text
from ..base.errors import InputError
from ..base.numbers import counted, number_text
from ..formats.checkpoints.opening import open_weights
from ..formats.checkpoints.weights import Weights
from ..ingest.loading import Runs, load
from ..remote.fetching import fetch
from ..runs import Run
from ..runs.distinct_names import with_distinct_names
from .terminal import log_path, print_json, progress_bar

_CHECKPOINT_FOLDER = re.compile(r"(?:checkpoint|ckpt|global_step)[-_]?[0-9]+")
"""Hugging Face's repeat the run's curves."""
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("first", type=log_path, metavar="FIRST", help="the run or checkpoint to compare from")
    parser.add_argument("second", type=log_path, metavar="SECOND", help="the run or checkpoint to compare it with")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--runs", action="store_true", help="take both paths as runs, and compare how they were made")
    kind.add_argument(
        "--weights", action="store_true", help="take both paths as checkpoints, and compare their tensors"
    )
    parser.add_argument("--json", action="store_true", help="print everything as JSON")


def run(arguments: argparse.Namespace) -> None:
    paths = arguments.first, arguments.second
    may_be_runs = all(path.is_dir() and not _CHECKPOINT_FOLDER.fullmatch(path.name) for path in paths)
    if arguments.runs or (may_be_runs and not arguments.weights):
        with progress_bar("Reading", "B") as progress:
            found = [load(path, progress=progress) for path in paths]
        if arguments.runs or all(any(map(_has_logs, runs)) for runs in found):
            first, second = with_distinct_names(map(_only_run, paths, found))
            _print_runs(diff_runs(first, second), arguments.json)
            return
    _print_weights(arguments)


def _has_logs(run: Run) -> bool:
    """Lone weights open as a run too."""
    return bool(run.series or run.status)


def _only_run(path: Path, runs: Runs) -> Run:
    for problem in runs.problems:
        print(f"rollscope: {problem.file}: {problem.message}", file=sys.stderr)
    meant = [run for run in runs if run.path == path] or runs
    if len(meant) != 1:
        raise InputError(f"{path} holds {counted(len(runs), 'run')}: give the folder of one")
    return meant[0]


def _print_runs(diff: RunDiff, as_json: bool) -> None:
    if not as_json:
        print(_CONTROL.sub("\ufffd", str(diff)))  # a patch may hold what a terminal would obey
        return
    report = {
        "runs": diff.names,
        "config": [_difference_report(each) for each in diff.config],
        "command": [diff.first.command, diff.second.command],
        "commits": [[each.commit for each in side.repositories] for side in (diff.first, diff.second)],
        "packages": [_difference_report(each) for each in diff.packages],
        "lines": [line._asdict() for line in diff.lines],
    }
    print_json(report)


def _difference_report(difference: Difference) -> dict[str, Any]:
    return {name: value for name, value in vars(difference).items() if value is not MISSING}


def _print_weights(arguments: argparse.Namespace) -> None:
    first, second = _open(arguments.first), _open(arguments.second)
    with progress_bar("Comparing", " values") as progress:
        changes = compare_weights(first, second, progress)
    if problem := next((change.problem for change in changes if change.problem), None):
        raise InputError(problem)
    several = next((weights for weights in (first, second) if weights.parts), None)
    if several and not any(change.before and change.after for change in changes):
        raise InputError(
            f"{several.path} holds {len(several.parts):,} files of weights, such as {several.parts[0]}, "
            "and the other has none of them: give one checkpoint"
        )
    if arguments.json:
        print_json({"tensors": [_report(change) for change in changes]})
        return
    rows = [("Tensor", "Shape", "Relative change", "Cosine"), *map(_cells, changes)]
    print(as_plain_text(rows, numeric=(False, False, True, True)), summary_text(changes), sep="\n")


def _open(path: Path) -> Weights:
    weights = open_weights(fetch(path))
    for problem in weights.problems:
        print(f"rollscope: {problem.file}: {problem.message}", file=sys.stderr)
    if not weights.tensors:
        raise InputError(f"{path} holds no tensors that can be read")
    return weights


def _report(change: TensorChange) -> dict[str, Any]:
    return {
        "name": change.name,
        "shape": change.shape,
        "relative_change": change.sums and change.sums.relative_change,
        "cosine": change.sums and change.sums.cosine,
        "status": change.status,
        "shape_before": change.before and change.before.shape,
    }


def _cells(change: TensorChange) -> tuple[str, str, str, str]:
    name, shape = repr(change.name)[1:-1], str(list(change.shape))
    if change.status is TensorStatus.RESHAPED and change.before:
        shape = f"{list(change.before.shape)} to {shape}"
    if change.sums is None:
        return name, shape, change.status, ""
    cosine = change.sums.cosine
    return name, shape, number_text(change.sums.relative_change, 4), "" if cosine is None else f"{cosine:.5f}"
