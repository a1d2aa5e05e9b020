"""Tables as training scripts write them, with pandas or with print."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from rollscope.core.formats.tables.numbers import read_cell
from rollscope.core.ingest.loading import load
from support.live import Live
from support.points import append, only_run, points, write_files

WRITERS = {
    "log.csv": pd.DataFrame.to_csv,
    "log.parquet": lambda frame, path: frame.to_parquet(path, row_group_size=2),
    "log.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True, date_format="iso"),
}


@pytest.mark.parametrize("file", ["log.csv", "log.parquet"])
@pytest.mark.parametrize("name", ["step", None])
@pytest.mark.parametrize("index", [pd.RangeIndex(100, 400, 100), pd.Index([5, 7, 30])], ids=["even", "uneven"])
def test_the_index_of_a_frame_is_its_step(tmp_path, file, name, index):
    WRITERS[file](pd.DataFrame({"reward": [1, 2, 3]}, index.rename(name)), tmp_path / file)
    assert points(only_run(tmp_path)) == {"reward": list(zip(index, [1, 2, 3], strict=True))}


@pytest.mark.parametrize("file", ["log.csv", "log.parquet"])
def test_row_numbers_are_no_curve_and_make_no_table_a_log(tmp_path, file):
    WRITERS[file](pd.DataFrame({"step": [10, 20], "reward": [1, 2]}), tmp_path / file)
    (tmp_path / "data").mkdir()
    WRITERS[file](pd.DataFrame({"price": [1, 2]}), tmp_path / "data" / file.replace("log", "houses"))
    assert points(only_run(tmp_path)) == {"reward": [(10, 1), (20, 2)]}


def test_an_index_that_starts_again_gives_way_to_the_row_number(tmp_path):
    write_files(tmp_path, {"log.csv": ",reward\n0,1\n2,2\n"})
    live = Live(tmp_path)
    assert points(live.run()) == {"reward": [(0, 1), (2, 2)]}
    append(tmp_path / "log.csv", "0,3\n")
    assert points(live.run()) == {"reward": [(0, 1), (1, 2), (2, 3)]}


@pytest.mark.parametrize("file", WRITERS)
@pytest.mark.parametrize("zone", [None, UTC])
def test_dates_are_the_clock(tmp_path, file, zone):
    dates = [datetime(2024, 3, 5, 12, minute, 7, 250_000, zone) for minute in (1, 2)]
    WRITERS[file](pd.DataFrame({"step": [1, 2], "Timestamp": dates, "reward": [1, 2]}), tmp_path / file)
    (series,) = only_run(tmp_path).series.values()
    np.testing.assert_allclose(series.wall_times, [date.timestamp() for date in dates], rtol=0, atol=1e-3)


def test_dates_that_could_be_read_two_ways_are_no_clock(tmp_path):
    write_files(tmp_path, {"log.csv": "step,date,reward\n1,01/02/2024,5\n"})
    assert np.isnan(only_run(tmp_path).series["reward"].wall_times).all()


def test_printed_tensors_are_numbers():
    printed = ["tensor(0.5000)", "tensor([5.e-01], device='cuda:0', grad_fn=<MeanBackward0>)", "np.float32(0.5)"]
    assert [read_cell(text, ",") for text in printed] == [0.5] * 3
    assert read_cell("tensor([0.5, 1.5])") == "tensor([0.5, 1.5])"


def test_a_bare_column_is_a_log_by_its_files_name(tmp_path):
    write_files(tmp_path, {"a/rewards.csv": "1.5\n2.5\n", "b/prices.csv": "1.5\n2.5\n"})
    assert [points(run) for run in load(tmp_path, cache=False)] == [{"column 1": [(0, 1.5), (1, 2.5)]}]


@pytest.mark.parametrize("file", WRITERS)
@pytest.mark.parametrize("order", [["algo", "seed", "step"], ["step", "algo", "seed"]])
def test_each_training_in_a_table_is_a_run(tmp_path, file, order):
    rows = [(algo, "Pong", seed, step, seed + step) for algo in ("dqn", "ppo") for seed in (1, 2) for step in (10, 20)]
    frame = pd.DataFrame(rows, columns=["algo", "env", "seed", "step", "reward"]).astype({"algo": "category"})
    WRITERS[file](frame.sort_values(order), tmp_path / file)
    runs = load(tmp_path, cache=False)
    assert [run.name for run in runs] == [f"log/algo={algo}, seed={seed}" for algo in ("dqn", "ppo") for seed in (1, 2)]
    assert (runs[1].hparams, points(runs[1])) == ({"algo": "dqn", "seed": 2}, {"reward": [(10, 12), (20, 22)]})


def test_a_second_seed_splits_a_growing_table(tmp_path):
    write_files(tmp_path, {"log.csv": "seed,step,reward\n0,1,5\n0,2,6\n0,3,7\n"})
    live = Live(tmp_path)
    assert len(live.runs()) == 1
    append(tmp_path / "log.csv", "1,1,8\nbroken\n")
    assert [(points(run), len(run.problems)) for run in live.runs()] == [
        ({"reward": [(1, 5), (2, 6), (3, 7)]}, 1),
        ({"reward": [(1, 8)]}, 1),
    ]


@pytest.mark.parametrize(
    "rows", ["7,1,5\n8,1,6\n9,2,7\n6,2,7\n", "0,1,5\n1,2,6\n0,3,7\n1,4,7\n"], ids=["many", "rising"]
)
def test_the_seeds_of_one_trainings_episodes_do_not_split_it(tmp_path, rows):
    write_files(tmp_path, {"log.csv": f"seed,step,reward\n{rows}"})
    assert len(only_run(tmp_path).series["reward"]) == 4
