"""Search for an expression over image bands, like NDVI, that separates a target from the rest."""

import argparse
import math
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from ..base.errors import InputError
from ..index_search.config import SearchConfig
from ..index_search.datasets.sources import AmbiguousAxisError
from ..index_search.datasets.store import Dataset, import_dataset, list_datasets
from ..index_search.datasets.tiles import split_tiles
from ..index_search.expressions.notation import as_text
from ..index_search.jobs import Limit, search_job
from ..index_search.scoring.full_pass import Scored, assess
from ..index_search.scoring.ranking import BASELINE_TITLES
from ..index_search.scoring.scorer import AUC
from ..index_search.search.reports import Reports
from ..recording.run_folder import check_new_folder
from ..training.jobs.folders import absolute
from .terminal import print_json, progress_bar
from .training import add_mirror_argument, add_new_run_arguments, count, run_job

USUAL_SECONDS = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "dataset", metavar="DATASET", help="a ZIP or folder of images/*.npy and masks/*.npy, or an imported one's name"
    )
    parser.add_argument(
        "--seconds", type=_seconds, metavar="N", help=f"how many seconds to search; by default {USUAL_SECONDS}"
    )
    parser.add_argument(
        "--iterations", type=count, metavar="N", help="end after N iterations; unlike --seconds, this repeats exactly"
    )
    parser.add_argument("--seed", metavar="S", help="the same seed gives the same search")
    parser.add_argument(
        "--bands",
        choices=("first", "last"),
        help="which axis of the images holds the bands, where their shapes leave it open",
    )
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    add_new_run_arguments(parser, example="max_length=15")
    add_mirror_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    settings = dict(arguments.settings) | ({} if arguments.seed is None else {"seed": arguments.seed})
    config = SearchConfig.of(settings)
    if arguments.out:
        check_new_folder(absolute(arguments.out))
    dataset = _dataset(arguments)
    split = split_tiles(dataset, config.set_aside_every)
    if split.note:
        print(split.note, file=sys.stderr)
    limit = Limit(arguments.seconds or (None if arguments.iterations else USUAL_SECONDS), arguments.iterations)
    job = search_job(dataset, settings, limit, arguments.out).mirrored(arguments.mirror)
    with redirect_stdout(sys.stderr if arguments.json else sys.stdout):
        status = run_job(job)
    if status or not (report := Reports(job.folder).read()):
        return 1

    def in_full(entry: Scored) -> Scored:
        """On a large dataset, a short search ends before it has rescored its best."""
        if entry.auc is not None:
            return entry
        with progress_bar("Scoring", " tiles") as progress:
            return assess(dataset, split, entry.tree, config.measure, progress).result()

    best = sorted(map(in_full, report.best), key=lambda entry: entry.rank)
    baselines = {kind: in_full(entry) for kind, entry in report.baselines.items()}
    if arguments.json:
        described = {kind: _described(baselines[kind]) if kind in baselines else None for kind in BASELINE_TITLES}
        print_json({"scored": report.scored, "best": list(map(_described, best)), "baselines": described})
    else:
        print(f"{report.scored:,} distinct expressions scored")
        labels = [*map(str, range(1, len(best) + 1)), *(BASELINE_TITLES[kind] for kind in baselines)]
        _print_table(labels, [*best, *baselines.values()], dataset, config.measure)
    return 0


def _seconds(text: str) -> float:
    try:
        if 0 < (seconds := float(text)) < math.inf:
            return seconds
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a number above 0, not {text!r}")


def _dataset(arguments: argparse.Namespace) -> Dataset:
    path = Path(arguments.dataset).expanduser()
    if not path.exists():
        datasets, problems = list_datasets()
        if named := [each for each in datasets if each.name.casefold() == arguments.dataset.casefold()]:
            return named[0]
        raise InputError("; ".join([f"no such file, folder or imported dataset: {arguments.dataset}", *problems[:1]]))
    try:
        with progress_bar("Importing", " tiles") as progress:
            return import_dataset(path.resolve(), band_axis=arguments.bands, progress=progress)
    except AmbiguousAxisError as error:
        raise InputError(f"{error}: say which, with --bands first or --bands last") from error


def _described(entry: Scored) -> dict[str, Any]:
    return {"expression": as_text(entry.tree), "auc": entry.auc, "auc_set_aside": entry.auc_set_aside}


def _print_table(labels: Sequence[str], entries: Sequence[Scored], dataset: Dataset, measure: str) -> None:
    rows = [["", "AUC", "Set aside", *["Reward"] * (measure != AUC), "Expression"]]
    for label, entry in zip(labels, entries, strict=True):
        scores = [entry.auc, entry.auc_set_aside, *[entry.score] * (measure != AUC)]
        texts = ["-" if score is None else f"{score:.4f}" for score in scores]
        rows.append([label, *texts, as_text(entry.tree, dataset.band_names)])
    for label, *texts, expression in rows:
        print(f"{label:<{max(map(len, labels))}}", *(f"{text:>9}" for text in texts), f" {expression}")
