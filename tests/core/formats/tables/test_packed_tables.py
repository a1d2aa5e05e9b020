import gzip
import json

import pytest

from rollscope import load
from rollscope.core.formats.fileio import gzipped
from rollscope.core.formats.tables import json_array
from support.live import Live, age
from support.points import only_run, points, write_files

CSV = "step,reward\n1,5\n2,6\n"
RECORDS = [{"step": 1, "reward": 5}, {"step": 2, "reward": 6}]
POINTS = {"reward": [(1, 5), (2, 6)]}


def packed(text):
    return gzip.compress(text.encode())


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("seed.csv.gz", packed(CSV)),
        ("seed.csv.gz", packed(CSV[:14]) + packed(CSV[14:-1])),
        ("seed.jsonl.gz", packed("\n".join(map(json.dumps, RECORDS)))),
        ("seed.json", json.dumps(RECORDS, indent=2).encode("utf-16")),
        ("seed.json.gz", packed(json.dumps(RECORDS))),
        ("progress.json", json.dumps(RECORDS)),
    ],
)
def test_a_packed_table_reads_as_the_plain_one_with_its_config(tmp_path, name, contents):
    write_files(tmp_path, {f"a/{name}": contents, "a/config.json": '{"lr": 0.1}'})
    (run,) = load(tmp_path)
    assert (run.name, points(run), run.hparams, run.problems) == ("a", POINTS, {"lr": 0.1}, ())
    assert points(load(tmp_path / "a" / name)[0]) == POINTS


def test_packed_tables_make_runs_as_plain_ones_do(tmp_path):
    records = json.dumps(RECORDS)
    names = {"a/seed1.json": records, "a/seed2.json": records, "b/train.csv.gz": packed(CSV), "b/eval.json": records}
    write_files(tmp_path, names | {"c/log.csv": CSV, "c/log.csv.gz": packed(CSV), "d/people.json": '[{"id": 1}]'})
    assert {run.name: {tag: len(series) for tag, series in run.series.items()} for run in load(tmp_path)} == {
        "a/seed1.json": {"reward": 2},
        "a/seed2.json": {"reward": 2},
        "b": {"reward/eval": 2, "reward/train": 2},
        "c": {"reward": 2},
    }


def test_a_plain_table_keeps_its_id_beside_a_packed_one(tmp_path):
    write_files(tmp_path, {"a/seed1.csv": CSV})
    (before,) = load(tmp_path)
    write_files(tmp_path, {"a/seed2.csv.gz": packed(CSV)})
    assert [run.id == before.id for run in load(tmp_path)] == [True, False]


def test_a_gzipped_monitor_file_counts_steps(tmp_path):
    write_files(tmp_path, {"0.monitor.csv.gz": packed('#{"t_start": 1.0}\nr,l,t\n1,10,0.1\n2,20,0.2\n')})
    assert points(load(tmp_path)[0])["monitor/r"] == [(10, 1), (30, 2)]


def test_a_gzip_that_ends_early_keeps_its_whole_lines(tmp_path):
    whole = packed("step,reward\n" + "".join(f"{step},{step * 1001}\n" for step in range(3000)))
    write_files(tmp_path, {"log.csv.gz": whole[: len(whole) // 2]})
    live = Live(tmp_path)
    assert not live.run().problems
    age(tmp_path)
    run = live.run()
    assert 1000 < len(run.series["reward"]) < 3000
    assert all(value == step * 1001 for step, value in points(run)["reward"])
    assert "ends early" in run.problems[0].message
    write_files(tmp_path, {"log.csv.gz": whole})
    assert (len(live.run().series["reward"]), live.run().problems) == (3000, ())


def test_a_damaged_record_costs_only_itself(tmp_path):
    write_files(tmp_path, {"log.json": '[{"step": 1, "reward": 5}, {"step": 9, "rew, {"step": 2, "reward": 6}, {"st'})
    (run,) = load(tmp_path)
    assert points(run) == POINTS
    assert [problem.message.split(";")[0] for problem in run.problems] == [
        "record 2 is damaged",
        "the array's end is missing or damaged",
    ]


def test_an_array_is_followed_as_it_is_rewritten(tmp_path):
    write_files(tmp_path, {"log.json": json.dumps(RECORDS[:1])})
    live = Live(tmp_path)
    write_files(tmp_path, {"log.json": json.dumps(RECORDS)[:-1]})
    assert (points(live.run()), live.run().problems) == (POINTS, ())


def test_unpacking_stops_at_the_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(gzipped, "LARGEST_UNPACKED_BYTES", 100_000)
    monkeypatch.setattr(json_array, "LARGEST_BYTES", 10)
    write_files(tmp_path, {"a/log.csv.gz": packed(CSV + "3,7\n" * 300_000), "b/log.json": json.dumps(RECORDS)})
    gzip_problem, array_problem = load(tmp_path).problems
    assert "more than the limit" in gzip_problem.message
    assert "save it as .jsonl" in array_problem.message


@pytest.mark.parametrize(
    "text",
    ['{"step": [10, 20], "reward": [1.5, 2], "seed": 1}', '{"step":{"0":10,"1":20},"reward":{"0":1.5,"1":2}}'],
)
def test_a_json_object_of_columns_is_a_table(tmp_path, text):
    write_files(tmp_path, {"a/results.json": text, "b/grid.json": '{"epochs": [10, 20], "lr": [0.1, 0.2]}'})
    assert points(only_run(tmp_path)) == {"reward": [(10, 1.5), (20, 2)]}


def test_json_columns_of_different_lengths_are_not_paired(tmp_path):
    write_files(tmp_path, {"results.json": '{"step": [10, 20, 30], "eval_reward": [1, 2]}'})
    run = only_run(tmp_path)
    assert not run.series
    assert "'eval_reward' has 2 values and 'step' has 3" in run.problems[0].message
