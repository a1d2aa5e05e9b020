"""Show how much each tensor changed from one checkpoint to another, whoever wrote them. Nothing in them is run."""

import argparse
import sys
from pathlib import Path
from typing import Any

from ..analysis.figures.markup import as_plain_text
from ..analysis.weights.changes import TensorChange, TensorStatus, compare_weights, summary_text
from ..base.errors import InputError
from ..base.numbers import number_text
from ..formats.checkpoints.opening import open_weights
from ..formats.checkpoints.weights import Weights
from .terminal import existing_path, print_json, progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("first", type=existing_path, metavar="CHECKPOINT", help="a file or folder: the one before")
    parser.add_argument("second", type=existing_path, metavar="CHECKPOINT", help="the one after")
    parser.add_argument("--json", action="store_true", help="print every tensor as JSON")


def run(arguments: argparse.Namespace) -> None:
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
    weights = open_weights(path)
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
        "status": change.fate,
        "shape_before": change.before and change.before.shape,
    }


def _cells(change: TensorChange) -> tuple[str, str, str, str]:
    name, shape = repr(change.name)[1:-1], str(list(change.shape))
    if change.fate is TensorStatus.RESHAPED and change.before:
        shape = f"{list(change.before.shape)} to {shape}"
    if change.sums is None:
        return name, shape, change.fate, ""
    cosine = change.sums.cosine
    return name, shape, number_text(change.sums.relative_change, 4), "" if cosine is None else f"{cosine:.5f}"
