import json
import shlex
import threading
from dataclasses import asdict
from itertools import count

import numpy as np
import pytest
import torch

import rollscope as rs
from rollscope.core.base.errors import InputError
from rollscope.core.commands import run_command
from rollscope.core.index_search.config import SearchConfig
from rollscope.core.index_search.datasets.store import remove_dataset, rename_dataset
from rollscope.core.index_search.expressions.notation import as_text, parse, plain_names
from rollscope.core.index_search.expressions.tree import END
from rollscope.core.index_search.jobs import Limit, resume_search_job, search_job
from rollscope.core.index_search.scoring import ranking, scorer
from rollscope.core.index_search.search import mcts as search_module
from rollscope.core.index_search.search import tree
from rollscope.core.index_search.search.mcts import Search
from rollscope.core.index_search.search.policy import RECENT, TokenPolicy
from rollscope.core.index_search.search.reports import Reports
from rollscope.core.index_search.trainable import IndexSearch
from rollscope.core.training.checkpoints.store import last_saved_step, newest_checkpoint
from rollscope.core.training.jobs.command_line import command_for
from rollscope.core.training.jobs.job import fork_job
from rollscope.core.training.loop import execute
from support.band_sets import QUICK, files_of, small_tiles, stored, write_zip


@pytest.fixture(autouse=True)
def one_torch_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


def searched(dataset, iterations, **settings):
    search = Search(dataset, SearchConfig.of(QUICK | settings))
    for _ in range(iterations):
        search.iterate()
    return search


def run(job):
    execute(job, threading.Event())
    return job.folder


def history(folder):
    reports = Reports(folder)
    reports.read()
    return [asdict(reports.read(iteration)) for iteration in list(reports.iterations)]


def curves(folder):
    (found,) = rs.load(folder)
    return {tag: series.values.tolist() for tag, series in found.series.items() if "per_second" not in tag}


def test_the_policy_proposes_with_the_odds_that_it_is_trained_on():
    policy, tokens, total = TokenPolicy(12, 6, 8), np.random.default_rng(0).integers(12, size=(5, 6)), None
    logits = policy(torch.from_numpy(np.vstack([np.full((RECENT, 5), END), tokens.T]))).detach()
    for position in range(7):
        odds, total = policy.odds(tokens[:, :position], total)
        np.testing.assert_allclose(odds, logits[position].exp(), rtol=1e-5)


@pytest.mark.slow
def test_learning_finds_what_chance_does_not(monkeypatch):
    monkeypatch.setattr(ranking, "CANDIDATES", 2)
    dataset = stored(small_tiles(index="c6 / c1 - c4 / c11", bands=13, size=32))
    settings = {"simulations": 512, "updates": 4, "hidden": 48, "buffer_size": 100}
    guided, control = (searched(dataset, 12, method=method, **settings) for method in ("tree", "random"))
    assert guided.ranking.best[0].auc > control.ranking.best[0].auc + 0.02


def test_the_list_is_distinct_and_the_shorter_wins_a_tie():
    search = searched(stored(), 3)
    best, baselines = search.ranking.best, search.ranking.baselines
    assert len(set(search.scorer.keys([each.tree for each in best]))) == 5
    assert [each.auc for each in best] == sorted((each.auc for each in best), reverse=True)
    assert as_text(baselines["normalised_difference"].tree) == "( c3 - c1 ) / ( c3 + c1 )"
    (ratio,) = [each for each in best if each.auc == pytest.approx(baselines["normalised_difference"].auc, abs=1e-9)]
    assert len(ratio.tokens) == 3


def test_tiles_set_aside_never_choose():
    tiles = small_tiles()
    flipped = [(name, image, ~mask if place in (1, 4) else mask) for place, (name, image, mask) in enumerate(tiles)]
    usual, misled = (searched(stored(each), 3).ranking.best for each in (tiles, flipped))
    assert [(each.tokens, each.auc) for each in usual] == [(each.tokens, each.auc) for each in misled]
    assert misled[0].auc_set_aside == pytest.approx(1 - usual[0].auc_set_aside)


@pytest.mark.parametrize("settings", [{"max_length": 1}, {"max_length": 4, "measure": "indexrl-search"}])
def test_the_length_limit_holds_also_where_little_is_left_to_find(settings):
    best = searched(stored(), 3, **settings).ranking.best
    assert len(best) >= 4
    assert max(len(each.tokens) for each in best) <= settings["max_length"]


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{"patience": 0}, {"patience": 1, "measure": "indexrl-final"}])
def test_resume_is_exact(tmp_path, monkeypatch, settings):
    """In the middle of rescoring, and with the tree and the memory of expressions overflowing."""
    monkeypatch.setattr(ranking, "VALUES_PER_ITERATION", 4 * ranking.LEAST_BLOCK_COST)
    monkeypatch.setattr(scorer, "MOST_REMEMBERED", 300)
    monkeypatch.setattr(tree, "MOST_NODES", 32)
    dataset = stored()
    whole = run(search_job(dataset, QUICK | settings, Limit(iterations=9), tmp_path / "whole"))
    parts = run(search_job(dataset, QUICK | settings, Limit(iterations=4), tmp_path / "parts"))
    rename_dataset(dataset, "renamed")
    with Reports(parts).file.open("a") as file:
        file.write('\n5 {"version":1}\n6 {"vers')  # as a killed run leaves it
    assert Reports(parts).read().iteration == 4
    run(resume_search_job(parts, Limit(iterations=5)))
    assert history(parts) == history(whole)
    assert curves(parts) == curves(whole)
    assert {"best/score", "loss/policy", "search/buffer_size"} <= curves(whole).keys()
    assert curves(whole)["search/buffer_size"][-1] < 500
    estimates = [report["best"][0]["auc"] is None for report in history(whole)]
    assert estimates == [True] + [False] * 8


def test_a_stop_cuts_into_an_iteration_and_the_resume_is_exact(tmp_path, monkeypatch):
    monkeypatch.setattr(search_module, "WAVE", 48)
    monkeypatch.setattr(IndexSearch, "stop_grace_s", 0)
    dataset, stop, waves, score_once = stored(), threading.Event(), count(), scorer.Scorer.score_once
    whole = run(search_job(dataset, QUICK, Limit(iterations=3), tmp_path / "whole"))

    def stopping_in_the_second_iteration(*arguments):
        if next(waves) == 5:
            stop.set()
        return score_once(*arguments)

    monkeypatch.setattr(scorer.Scorer, "score_once", stopping_in_the_second_iteration)
    assert execute(search_job(dataset, QUICK, Limit(iterations=3), tmp_path / "cut"), stop) == "stopped"
    assert last_saved_step(tmp_path / "cut") == len(history(tmp_path / "cut")) == 1
    assert history(run(resume_search_job(tmp_path / "cut", Limit()))) == history(whole)


def test_typed_limits():
    assert [str(Limit.parse(text)) for text in ("90s", " 1.5 H", "2500 iterations")] == [
        "1 min 30 s",
        "1 h 30 min",
        "2,500 iterations",
    ]
    for text in "90", "0 s", "2.5 iterations":
        with pytest.raises(InputError, match="neither a time"):
            Limit.parse(text)


def test_forks(tmp_path):
    dataset = stored()
    checkpoint = newest_checkpoint(run(search_job(dataset, QUICK, Limit(iterations=2), tmp_path / "parent")))
    same, reseeded = (
        history(run(fork_job(checkpoint, tmp_path / name, 3, changes)))
        for name, changes in [("a", {}), ("b", {"seed": 1})]
    )
    assert [report["iteration"] for report in same] == [3]
    assert same != reseeded
    with pytest.raises(InputError, match="cannot change max_length"):
        run(fork_job(checkpoint, tmp_path / "longer", 3, {"max_length": "15"}))
    remove_dataset(dataset)
    with pytest.raises(InputError, match=r"dataset small is not among .* import it again"):
        run(fork_job(checkpoint, tmp_path / "orphan", 3))


def test_the_copied_command_repeats_a_timed_search_and_its_fork(tmp_path):
    dataset = stored()
    parent = run(search_job(dataset, QUICK | {"seed": 4}, Limit(seconds=1e-6), tmp_path / "parent"))
    with pytest.raises(InputError, match="at step 1 already"):  # its time is up, so it would do nothing
        fork_job(newest_checkpoint(parent), tmp_path / "child")
    child = run(fork_job(newest_checkpoint(parent), tmp_path / "child", 2, {"exploration": "3"}))
    rename_dataset(dataset, "-it's renamed")
    for folder in parent, child:
        _, name, *arguments = shlex.split(command_for(folder))
        assert run_command(name, arguments) == 0
        assert history(tmp_path / f"{folder.name}_again") == history(folder)


def command(*arguments):
    return run_command(
        "index-search", [*map(str, arguments), *(f"--set={key}={value}" for key, value in QUICK.items())]
    )


def test_the_command_prints_json(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(ranking, "VALUES_PER_ITERATION", 1)  # as on a dataset too large to rescore in the time
    source = write_zip(tmp_path / "set.zip", files_of(small_tiles()))
    assert command(source, "--seconds", "0.001", "--seed", 3, "--out", tmp_path / "run", "--json") == 0
    report = json.loads(capsys.readouterr().out)
    assert report["scored"] > 50
    assert len({parse(each["expression"], plain_names(4)) for each in report["best"]}) == 5
    assert report["best"][0]["auc"] >= report["baselines"]["normalised_difference"]["auc"] > 0.97
    assert report["baselines"]["band"]["auc_set_aside"] < report["best"][0]["auc_set_aside"]
    (found,) = rs.load(tmp_path / "run")
    assert (found.status, found.hparams["dataset"], found.hparams["seed"], found.problems) == ("finished", "set", 3, ())


def test_the_command_says_when_no_tile_is_set_aside(capsys):
    stored(small_tiles(1))
    assert command("Small", "--iterations", 1) == 0
    printed = capsys.readouterr()
    assert "Too few tiles" in printed.err
    assert "( c3 - c1 ) / ( c3 + c1 )" in printed.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--seconds", "0"], "above 0"),
        (["--seed", "x"], "seed must be"),
        (["--set", "depth=3"], "no setting 'depth'"),
        ([], "--bands first or --bands last"),
    ],
)
def test_the_command_refuses_in_one_line(tmp_path, capsys, arguments, message):
    source = write_zip(tmp_path / "cube.zip", {"images/a.npy": np.ones((3, 3, 3)), "masks/a.npy": np.eye(3)})
    with pytest.raises(SystemExit, match="2"):
        command(source, "--out", tmp_path / "run", *arguments)
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "run").exists()
