import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from rollscope import InputError, compare
from rollscope.core.analysis.hparams.columns import at_common_step
from rollscope.core.analysis.hparams.metrics import Metric
from rollscope.core.analysis.hparams.table import HparamTableBuilder
from rollscope.core.base.progress import Progress
from rollscope.core.commands import run_command
from rollscope.core.runs import Run, Series, Status
from support.simple_logs import write_run


def rising(name, end, status=None, then=(), steps=None):
    """Its return is its step."""
    steps = np.arange(0, end + 1, 10) if steps is None else steps
    series = Series.of("return", [*steps, *(end + 10 * np.arange(1, len(then) + 1))], [*steps, *then])
    return Run(name, name, Path("/logs", name), Path("/logs"), status=status, series={"return": series})


def seeds(name, *ends):
    return [rising(f"{name}_s{seed}", end) for seed, end in enumerate(ends)]


def table(*runs, **options):
    summary = compare(runs, last=1, **options).summary().fillna(-1)
    return summary[["name", "n", "failed", "mean"]].to_numpy().tolist()


def test_groups_with_different_budgets_are_compared_where_the_shorter_ends():
    runs = [*seeds("ppo", 1000, 1000, 1000), *seeds("sac", 200, 200, 200)]
    assert table(*runs) == [["ppo", 3, 0, 200], ["sac", 3, 0, 200]]
    assert table(*runs, at=1000) == [["ppo", 3, 0, 1000], ["sac", 3, 3, -1]]


def test_a_somewhat_shorter_run_sets_the_step_and_a_far_shorter_one_has_failed():
    assert table(*seeds("a", 1000, 1000, 700), *seeds("b", 1000, 1000, 90)) == [["a", 3, 0, 700], ["b", 3, 1, 700]]


def test_neither_a_smoke_test_nor_a_run_trained_on_nor_a_crash_moves_the_step():
    runs = [*seeds("a", 1000, 1000, 9000), *seeds("smoke", 20, 20), rising("a_s3", 900, Status.FAILED)]
    assert table(*runs) == [["a", 4, 1, 1000], ["smoke", 2, 2, -1]]


def test_a_run_that_is_short_by_design_sets_the_step():
    assert table(*seeds("a", 1000, 1000), rising("a_s2", 200, Status.FINISHED)) == [["a", 3, 0, 200]]
    as_many_episodes = rising("a_s2", 0, steps=np.arange(0, 201, 2))
    assert table(*seeds("a", 1000, 1000), as_many_episodes) == [["a", 3, 0, 200]]


def test_a_run_under_way_has_not_failed():
    comparison = compare(seeds("a", 1000, 1000), rising("a_s2", 100, Status.RUNNING), last=1)
    (row,) = comparison.summary().itertuples()
    assert (row.failed, row.seeds, row.mean) == (0, 2, 1000)
    assert "1 run not that far yet" in row.note


def test_runs_whose_last_episodes_end_at_different_steps_keep_all_their_points():
    ends = [np.cumsum(np.random.default_rng(seed).integers(20, 200, 100)) for seed in range(3)]
    runs = [rising(f"a_s{seed}", 0, steps=steps[steps <= 3000]) for seed, steps in enumerate(ends)]
    assert compare(runs, last=1).scores().final.tolist() == [run.series["return"].values[-1] for run in runs]


def test_a_run_that_ends_in_nan_has_no_score_however_late():
    runs = [*seeds("a", 1000, 1000), rising("a_s2", 990, then=[math.nan]), rising("b_s0", 0, then=[math.inf])]
    assert table(*runs) == [["a", 3, 1, 1000], ["b", 1, 1, -1]]
    assert compare(runs).aggregates()[["n", "failed"]].to_numpy().tolist() == [[2, 1]]
    assert compare(runs).scores().failed.tolist() == [False, False, True, True]
    with pytest.raises(InputError, match="no run has a score"):
        compare(runs[2:]).aggregates()


def test_a_nan_like_those_that_the_curve_came_back_from_is_no_failure():
    series = Series.of("return", range(6), [math.nan, 1, math.nan, 2, 3, math.nan])
    assert table(replace(rising("a", 0), series={"return": series})) == [["a", 1, 0, 3]]


def test_failures_are_counted_in_the_text_and_in_the_json(tmp_path, capsys):
    for seed, curve in enumerate([[5] * 20, [7] * 20, [900] * 3, [math.nan] * 20]):
        write_run(tmp_path / f"ppo_s{seed}", {"return": curve})
    run_command("compare", [str(tmp_path)])
    assert "at step 1,900; 2 of 4 runs failed" in capsys.readouterr().out
    run_command("compare", [str(tmp_path), "--json"])
    (group,) = json.loads(capsys.readouterr().out)["groups"]
    assert [group[key] for key in ("n", "failed", "seeds", "mean", "step")] == [4, 2, 2, 6, 1900]
    assert group["failed_runs"] == ["ppo_s2", "ppo_s3"]


def test_hparams_are_set_against_tails_at_a_common_step():
    runs = [*seeds("a", 1000, 1000, 600, 50), rising("b", 990, then=[math.nan])]
    hparam_table, note = at_common_step(HparamTableBuilder().build(runs, [Metric("return")]), Progress())
    assert hparam_table.metrics[Metric("return")][:4] == pytest.approx([570, 570, 570, math.nan], nan_ok=True)
    assert "at step 600" in note
    assert math.isnan(Metric("return").of(runs[-1]))


def test_the_only_seed_that_survived_sets_the_step():
    assert table(*seeds("a", 1000, 100, 70)) == [["a", 3, 2, 1000]]


def test_a_group_that_is_scored_long_before_its_end_says_so():
    notes = compare([*seeds("ppo", 1000, 1000, 1000), *seeds("sac", 80, 80, 80)]).summary()["note"]
    assert ["goes on to step 1,000" in note for note in notes] == [True, False]


@pytest.mark.parametrize(("tag", "row"), [("value_loss", [1, 1000]), ("losses/explained_variance", [0, 600])])
def test_a_run_that_ends_with_a_nan_loss_has_failed(tag, row):
    last = rising("a_s3", 600)
    broken = replace(last, series={**last.series, tag: Series.of(tag, [300, 600], [1, math.nan])})
    assert table(*seeds("a", 1000, 1000, 1000), broken) == [["a", 4, *row]]


def test_a_seed_that_died_before_its_first_episode_has_failed():
    assert table(*seeds("a", 1000, 1000), replace(rising("a_s2", 0), series={})) == [["a", 3, 1, 1000]]
