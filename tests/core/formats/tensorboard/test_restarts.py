"""Which points a restart supersedes, and that nothing else does."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stable_baselines3 import PPO
from torch.utils.tensorboard import SummaryWriter

import rollscope as rs
from rollscope.core.analysis.curves.builder import as_logged
from rollscope.core.analysis.curves.export import curves_of, export_curves
from rollscope.core.base.progress import Progress
from rollscope.core.episodes.sources import EpisodeFinder
from rollscope.core.episodes.table import RETURN, STEP
from rollscope.core.formats.tensorboard.records import framed
from rollscope.core.formats.tensorboard.schema import SESSION_START, messages
from rollscope.core.ingest import cache
from rollscope.core.ingest.cache import SourceCache
from rollscope.core.runs import Restart, Series
from support.events import EVENT_FILE, record
from support.live import Live, age, contents
from support.points import append, only_run, points

TAG = "charts/episodic_return"


def log(writer, steps, value, tag=TAG):
    for step in steps:
        writer.add_scalar(tag, value, step)
    writer.flush()


def session(folder, steps, value, **arguments):
    with SummaryWriter(folder, **arguments) as writer:
        log(writer, steps, value)


def lost(run, tag=TAG):
    series = run.series[tag]
    return series.steps[series.superseded].tolist()


def mean_of_all(folder):
    (score,) = rs.compare(folder, tag=TAG, last=10_000).scores()["final"]
    return score


def start(step, wall_time):
    return framed(
        messages.Event(wall_time=wall_time, step=step, session_log={"status": SESSION_START}).SerializeToString()
    )


def scalars(steps, wall_time):
    return b"".join(record(step, {"tag": TAG, "simple_value": 1}, wall_time=wall_time) for step in steps)


@given(st.lists(st.integers(0, 9), max_size=12), st.lists(st.tuples(st.integers(0, 9), *[st.integers(0, 12)] * 2)))
def test_a_point_is_superseded_by_any_restart_that_covers_it(steps, spans):
    restarts = [Restart(step, max(span), min(span) or None) for step, *span in spans]
    expected = [
        any((start or 0) <= place < end and step >= at for at, end, start in restarts)
        for place, step in enumerate(steps)
    ]
    assert Series.of("a", steps, steps, restarts=restarts).superseded.tolist() == expected


@pytest.mark.parametrize("own_writer", [False, True])
def test_a_point_without_a_step_costs_no_other(tmp_path, own_writer):
    with SummaryWriter(tmp_path) as writer:
        log(writer, range(100, 10_001, 100), 1)
        if not own_writer:
            writer.add_scalar(TAG, 102)
    if own_writer:
        session(tmp_path, [None], 102)
    run = only_run(tmp_path)
    assert len(as_logged(run, run.series[TAG]).raw) == 101
    assert mean_of_all(tmp_path) == 2


def test_a_later_script_that_counts_something_else_is_no_restart(tmp_path):
    session(tmp_path, range(0, 100_000, 1000), 1)
    session(tmp_path, range(10), 2)
    assert lost(only_run(tmp_path)) == []


def test_a_counter_that_begins_again_in_one_writer_is_no_restart(tmp_path):
    session(tmp_path, [*range(10)] * 3, 1)
    assert lost(only_run(tmp_path)) == []


@pytest.mark.parametrize("purge_step", [None, 0])
def test_writers_at_once_all_count(tmp_path, purge_step):
    live = Live(tmp_path)
    with SummaryWriter(tmp_path, purge_step=purge_step) as one, SummaryWriter(tmp_path, purge_step=purge_step) as two:
        for first in 0, 500:
            for writer, value in (one, 0), (two, 10):
                log(writer, range(first + value, first + 500, 100), value)
                assert lost(live.run()) == []
    assert mean_of_all(tmp_path) == 5


def test_a_purge_supersedes_in_every_tag_before_anything_new_is_logged(tmp_path):
    with SummaryWriter(tmp_path) as writer:
        log(writer, range(10), 1)
        log(writer, [4, 8], 1, "eval")
        for step in 5, 6, 7:
            writer.add_scalars("loss", {"policy": 1}, step)
    live = Live(tmp_path)
    before = live.run().series[TAG]
    with SummaryWriter(tmp_path, purge_step=6) as writer:
        writer.flush()
        run = live.run()
        assert [lost(run, tag) for tag in (TAG, "eval", "loss/policy")] == [[6, 7, 8, 9], [8], [6, 7]]
        assert run.series[TAG].lineage is not before.lineage
        log(writer, [8, 20], 5)
        writer.add_scalars("loss", {"policy": 2}, 8)
    run = live.run()
    curve = as_logged(run, run.series[TAG])
    assert (curve.raw.x.tolist(), [tail.x.tolist() for tail in curve.superseded]) == (
        [*range(6), 8, 20],
        [[6, 7, 8, 9]],
    )
    assert lost(run, "loss/policy") == [6, 7]
    assert mean_of_all(tmp_path) == 2


def test_the_episode_table_has_the_episodes_that_count(tmp_path):
    session(tmp_path, [10, 20, 30, None], 1)
    session(tmp_path, [25], 2, purge_step=20)
    columns = EpisodeFinder().episodes(only_run(tmp_path), None, Progress()).columns
    assert (columns[STEP].tolist(), columns[RETURN].tolist()) == ([0, 10, 25], [1, 1, 2])


def test_a_run_whose_points_are_all_purged_has_no_curve_and_no_score(tmp_path):
    session(tmp_path / "purged", range(5), 1)
    session(tmp_path / "purged", [], 1, purge_step=0)
    session(tmp_path / "whole", range(5), 3)
    run = only_run(tmp_path / "purged")
    assert len(as_logged(run, run.series[TAG]).raw) == 0
    assert rs.compare(tmp_path, tag=TAG).scores()["final"].dropna().tolist() == [3]


def test_a_purge_in_a_subfolder_leaves_the_run_above_alone(tmp_path):
    session(tmp_path, range(5), 1)
    session(tmp_path / "eval", [], 1, purge_step=0)
    assert [lost(run) for run in rs.load(tmp_path) if run.series] == [[]]


@pytest.mark.parametrize("cut", range(4))
def test_a_purge_within_a_file_wherever_the_reading_paused(tmp_path, cut):
    pieces = [scalars(range(300), 1), start(297, 2), scalars([298, 299], 3), start(299, 4)]
    append(tmp_path / EVENT_FILE, b"".join(pieces[:cut]))
    live = Live(tmp_path)
    append(tmp_path / EVENT_FILE, b"".join(pieces[cut:]))
    assert np.flatnonzero(live.run().series[TAG].superseded).tolist() == [297, 298, 299, 301]


def test_our_own_resume_holds_although_the_clock_was_set_back(tmp_path):
    append(tmp_path / "events.out.tfevents.1700000000.rollscope.1", scalars(range(5), 1000))
    append(tmp_path / "events.out.tfevents.1700000001.rollscope.2", start(3, 500) + scalars([3, 4], 501))
    assert only_run(tmp_path).series[TAG].current_positions().tolist() == [0, 1, 2, 5, 6]


def test_files_of_one_second_are_taken_in_the_order_in_which_they_began(tmp_path):
    append(tmp_path / "events.out.tfevents.1700000000.host.1.9", scalars(range(5), 1.1))
    append(tmp_path / "events.out.tfevents.1700000000.host.1.10", scalars([3, 4, 5], 1.2))
    assert lost(only_run(tmp_path)) == [3, 4]


def test_a_new_writer_that_retraces_steps_is_a_restart_but_spares_one_still_at_work(tmp_path):
    with SummaryWriter(tmp_path) as evaluator:
        with SummaryWriter(tmp_path) as first:
            log(first, range(100, 1000, 100), 1)
            log(first, [400, 800], 1, "seldom")
        log(evaluator, [850], 7)
        with SummaryWriter(tmp_path) as second:
            log(second, [None, 700, 800], 2)
            log(second, [800], 2, "seldom")
        log(evaluator, [950], 7)
    run = only_run(tmp_path)
    assert (lost(run), lost(run, "seldom")) == ([700, 800, 900], [800])


def test_stable_baselines3_resumed_from_an_earlier_checkpoint(tmp_path):
    logs = tmp_path / "logs"
    model = PPO("MlpPolicy", "CartPole-v1", n_steps=64, n_epochs=1, seed=0, device="cpu", tensorboard_log=str(logs))
    model.learn(128).save(tmp_path / "model.zip")
    model.logger.close()
    model.learn(192, reset_num_timesteps=False).logger.close()
    live = Live(logs)
    assert lost(live.run(), "time/fps") == []
    resumed = PPO.load(tmp_path / "model.zip", model.get_env(), device="cpu")
    resumed.learn(128, reset_num_timesteps=False).logger.close()
    run = live.run()
    series = run.series["rollout/ep_rew_mean"]
    assert (series.steps[series.current_positions()].tolist(), lost(run, series.tag)) == (
        [64, 128, 192, 256],
        [192, 256, 320],
    )


def test_the_cache_keeps_the_evidence(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "SMALLEST_SOURCE_BYTES", 0)
    logs = tmp_path / "logs"
    session(logs / "events", range(10), 1)
    session(logs / "events", [8, 9], 1, purge_step=7)
    session(logs / "events", [8, 9, 10], 1)
    (logs / "table").mkdir()
    append(logs / "table" / "progress.csv", table([1, 2, 3, 4, 3, 4]))
    age(logs)
    first = Live(logs, cache=SourceCache(tmp_path / "cache")).runs()
    assert len(list((tmp_path / "cache").iterdir())) == 4
    again = Live(logs, cache=SourceCache(tmp_path / "cache")).runs()
    assert list(map(contents, again)) == list(map(contents, first))
    assert list(map(lost, again)) == [[7, 8, 9, 8, 9], [3, 4]]


@pytest.mark.parametrize("name", ["points.csv", "points.parquet"])
def test_an_export_marks_what_is_superseded(tmp_path, name):
    logs, file = tmp_path / "run", tmp_path / name
    read = pd.read_csv if name.endswith("csv") else pd.read_parquet
    session(logs, [1, 2, 3], 1)
    export_curves(curves_of([only_run(logs)]), file)
    assert "superseded" not in read(file)
    session(logs, [3], 2, purge_step=2)
    export_curves(curves_of([only_run(logs)]), file)
    assert read(file)["superseded"].tolist() == [False, True, True, False]
    curves = points(only_run(file))
    assert (curves[f"{TAG}/run"], curves[f"{TAG}/run/superseded"]) == ([(1, 1), (3, 2)], [(2, 1), (3, 1)])


HEADER = None
TABLES = {
    "resumed": ([10, 20, 30, 40, 50, 30, 40], [30, 40, 50]),
    "resumed twice, with uneven episodes": ([9, 31, 52, 80, 99, 60, 85, 104, 130, 150, 110, 135], [80, 99, 130, 150]),
    "begun again under a new header": ([10, 20, 30, HEADER, 10, 20], [10, 20, 30]),
    "resumed after a stray row": ([10, 20, 0, 30, 40, 50, 30, 40], [30, 40, 50]),
    "a last row at step 0": ([10, 20, 30, 40, 0], []),
    "a last row at an earlier step": ([10, 20, 30, 40, 20], []),
    "a late row": ([10, 20, 30, 40, 20, 50, 60], []),
    "a row far ahead": ([10, 20, 9000, 30, 40, 50], []),
    "a counter for each epoch": ([0, 1, 2, 3] * 3, []),
    "evaluation episodes at the end": ([1000, 2000, 3000, 4000, 0, 1, 2], []),
    "two writers in turn": ([0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15], []),
    "a second writer behind the first": ([100, 200, 300, 400, 500, HEADER, 0, 5, 10, 600], []),
    "a header that is only repeated": ([10, 20, HEADER, 30, 40], []),
}


def table(steps):
    return "".join(f"step,{TAG}\n" if step is HEADER else f"{step},1\n" for step in [HEADER, *steps])


@pytest.mark.parametrize(("steps", "superseded"), TABLES.values(), ids=TABLES)
def test_a_table_shows_a_resume_by_its_header_or_by_retracing_steps(tmp_path, steps, superseded):
    live = Live(tmp_path)
    for line in table(steps).splitlines(keepends=True):
        append(tmp_path / "progress.csv", line)
        live.runs()
    assert lost(live.run()) == superseded
    assert len(live.run().series[TAG]) == len([step for step in steps if step is not HEADER])


def test_rows_about_something_else_supersede_nothing(tmp_path):
    rows = [{"step": step, "loss": 1} for step in range(10)] + [{"step": step, "eval": 1} for step in range(4, 10, 2)]
    append(tmp_path / "metrics.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    assert lost(only_run(tmp_path), "loss") == []
