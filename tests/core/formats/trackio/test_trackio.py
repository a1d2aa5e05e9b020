import math
import sqlite3
from contextlib import closing

import pytest

from rollscope.core.ingest.loading import load
from rollscope.core.runs import StepUnit
from rollscope.core.runs.tags import return_tag
from support.live import Live, age, footprint
from support.points import points
from support.tracker_logs import copy_trackio, log_to_trackio


@pytest.fixture
def database(tmp_path):
    return copy_trackio(tmp_path / "logs")


@pytest.fixture
def writer(database):
    with closing(sqlite3.connect(database, isolation_level=None)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        yield connection


def by_name(runs):
    return {run.name.removeprefix("cart/"): run for run in runs}


@pytest.mark.parametrize("alone", [False, True])
def test_what_trackio_wrote_is_read_whole_and_left_as_it_was(database, alone):
    before = footprint(database.parent)
    runs = load(database if alone else database.parent, cache=False)
    assert footprint(database.parent) == before
    assert ([run.name for run in runs], runs.problems) == (["cart/ppo-0", "cart/ppo-1"], [])
    run = runs[1]
    assert run.hparams == {"seed": 1, "net.width": 64, "env": "CartPole-v1", "trackio.group": "ppo"}
    assert set(run.series) == {"episode/return", "global_step", "loss/value", "time", "system/cpu/utilization"}
    assert points(run)[return_tag(run)] == [(step, 10.0 * step + 1) for step in range(5)]
    assert repr(run.series["loss/value"].values.tolist()) == repr([0.5, math.nan, math.inf, -math.inf, 0.1])
    cpu = run.series["system/cpu/utilization"]
    assert (cpu.values.tolist(), cpu.step_unit) == ([50, 51, 52, 53, 54], StepUnit.SECOND)
    (video,) = run.videos
    assert (video.tag, video.step, video.env_step, video.file.parts[-3]) == ("play", 3, 300, "ppo-1")
    assert run.images["view"][0].file.is_file()
    assert run.histograms["actions"][0].counts.tolist() == [1, 2, 1]
    assert run.texts["note"][0].text == "# Done"
    assert run.texts["samples"][0].text == "## Sample 1 · reward 1\n\nprompt:\nsay yes"


def test_the_write_ahead_log_is_followed_through_renames_and_deletions(database, writer):
    live = Live(database.parent)
    log_to_trackio(writer, "new", 0, {"return": 1}, {"lr": 0.1})
    log_to_trackio(writer, "new", 0, {"gpu": 9}, table="system_metrics")
    assert database.with_name("cart.db-wal").stat().st_size
    before = footprint(database.parent)
    assert points(by_name(live.runs())["new"]) == {"return": [(0, 1)], "system/gpu": [(0, 9)]}
    assert footprint(database.parent) == before

    log_to_trackio(writer, "new", 7, {"return": 2, "system/gpu": 1}, {"rate": 0.2})
    run = by_name(live.runs())["new"]
    assert points(run) == {"return": [(0, 1), (7, 2)], "system/gpu": [(7, 1)], "system/gpu/sampled": [(0, 9)]}
    assert run.hparams == {"rate": 0.2}

    for table in "metrics", "configs", "system_metrics":
        writer.execute(f"UPDATE {table} SET run_name = 'best' WHERE run_name = 'ppo-1'")
    assert set(by_name(live.runs())) == {"ppo-0", "best", "new"}
    for table in "metrics", "configs", "system_metrics":
        writer.execute(f"DELETE FROM {table} WHERE run_name = 'ppo-0'")
    assert set(by_name(live.runs())) == {"best", "new"}


def test_an_early_database_whose_tables_are_all_in_its_log(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db", isolation_level=None)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("CREATE TABLE metrics (id INTEGER PRIMARY KEY, timestamp, run_name, step, metrics)")
        connection.execute("""INSERT INTO metrics VALUES (1, '2025-06-01T12:00:00', 'a', 5, '{"loss": 2}')""")
        (run,) = load(tmp_path, cache=False)
    assert (run.name, points(run)) == ("old/a", {"loss": [(5, 2)]})


def test_a_damaged_row_costs_only_itself_and_media_stay_in_their_folder(database, writer):
    outside = {"view": {"_type": "trackio.image", "file_path": "../../secret.png"}}
    for step, values in enumerate([{"a": 0}, b'{"a": 1\xff', b"[]", outside, {"a": 4}]):
        log_to_trackio(writer, "new", step, values)
    runs = load(database.parent, cache=False)
    assert (points(by_name(runs)["new"]), by_name(runs)["new"].images) == ({"a": [(0, 0), (4, 4)]}, {})
    assert [problem.file for problem in runs.problems] == [database]


def test_a_damaged_page_costs_only_the_rows_on_it(database):
    with closing(sqlite3.connect(database)) as connection, connection:
        for step in range(500):
            log_to_trackio(connection, "long", step, {"a": 1000 + step})
    data = bytearray(database.read_bytes())
    start = data.rindex(b'{"a": 1250}') // 4096 * 4096
    data[start : start + 4096] = bytes(4096)
    database.write_bytes(data)
    age(database.parent)
    runs = load(database.parent, cache=False)
    left = [(step, 1000 + step) for step in range(500) if b'{"a": %d}' % (1000 + step) in data]
    assert 400 < len(left) < 500
    assert points(by_name(runs)["long"]) == {"a": left}
    assert [problem.file for problem in runs.problems] == [database]
