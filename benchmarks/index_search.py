"""Index search beside uniform random search, in CPU seconds on one thread.

    python benchmarks/index_search.py [--seeds 5] [--seconds 5] [--dataset PATH [--dataset-seconds 20]]...

Random search is the same program without the tree and the policy: it has the same grammar, the same scoring, and counts
equivalent forms once too. Both first try each band and each ratio. A search's time includes setting it up.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import torch

from rollscope.core.index_search.config import METHODS, SearchConfig
from rollscope.core.index_search.datasets.store import import_dataset, store_dataset
from rollscope.core.index_search.datasets.synthetic import planted_tiles
from rollscope.core.index_search.datasets.tiles import split_tiles
from rollscope.core.index_search.expressions.notation import as_text, parse
from rollscope.core.index_search.scoring.full_pass import Scored, assess
from rollscope.core.index_search.search.mcts import Search

EASY = "(c5 - c2) / (c5 + c2)"
HARD = ["c10 / c3 - c6 / c2", "(c7 - c3) / (c11 + c1)", "c2 * c9 / (c5 + c12) / c0"]
CLOSE_ENOUGH = 0.001
"""An AUC this near the planted expression's counts as finding it."""


@dataclass
class Outcome:
    best: Scored
    seconds: float
    per_second: float
    first_list_s: float


def search(dataset, method, seed, seconds, goal=2.0):
    """Until the time is up or the goal is reached."""
    began = time.process_time()
    searching = Search(dataset, SearchConfig(seed=seed, method=method))
    searching.iterate()
    first_list_s = time.process_time() - began
    while time.process_time() - began < seconds and searching.ranking.best[0].score < goal:
        searching.iterate()
    spent = time.process_time() - began
    return Outcome(searching.ranking.best[0], spent, searching.scorer.scored / spent, first_list_s)


def planted(index, bands, seed):
    dataset = store_dataset(planted_tiles(index, bands, seed=seed), "planted", reuse=True)
    split = split_tiles(dataset, SearchConfig().set_aside_every)
    return dataset, assess(dataset, split, parse(index, dataset.band_names)).result().auc


def compare(dataset, seeds, seconds, goal=2.0):
    """The methods take turns, so that they meet the same load."""
    by_seed = [[search(dataset, method, seed, seconds, goal) for method in METHODS] for seed in range(seeds)]
    for method, outcomes in zip(METHODS, zip(*by_seed, strict=True), strict=True):
        aucs = " ".join(f"{each.best.auc:.4f}" for each in outcomes)
        aside = statistics.mean(each.best.auc_set_aside or float("nan") for each in outcomes)
        rate, first = (
            statistics.median(getattr(each, key) for each in outcomes) for key in ("per_second", "first_list_s")
        )
        print(f"  {method:6}  AUC {aucs}  set aside {aside:.4f}  {rate:6,.0f} a second  first list {first:.2f} s")
        if goal <= 1:
            times = [f"{each.seconds:.1f}" for each in outcomes if each.best.score >= goal]
            print(f"          found on {len(times)} of {seeds} seeds" + f", after {', '.join(times)} s" * bool(times))
        print(f"          best: {as_text(max(outcomes, key=lambda each: each.best.score).best.tree)}", flush=True)


def import_seconds():
    script = "import time, rollscope.core.index_search.trainable; print(time.process_time())"
    return float(subprocess.check_output([sys.executable, "-c", script]))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=5, help="for each search of a planted set; 0 leaves them out")
    parser.add_argument("--dataset", type=Path, action="append", default=[], help="a ZIP or folder of your own")
    parser.add_argument("--dataset-seconds", type=float, default=20)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    print(f"Starting Python and importing torch takes {import_seconds():.1f} s, once, which no figure below includes.")
    for seed, (index, bands) in enumerate([(EASY, 8), *((index, 13) for index in HARD)] if arguments.seconds else []):
        dataset, auc = planted(index, bands, seed)
        print(f"{index} among {bands} bands, AUC {auc:.4f}; {arguments.seconds:g} s")
        compare(dataset, arguments.seeds, arguments.seconds, auc - CLOSE_ENOUGH)
    for path in arguments.dataset:
        print(f"{path.name}; {arguments.dataset_seconds:g} s")
        compare(import_dataset(path), arguments.seeds, arguments.dataset_seconds)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["ROLLSCOPE_HOME"] = home
        main()
