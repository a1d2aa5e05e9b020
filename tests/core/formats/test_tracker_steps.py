"""Counters that go back, or are no whole numbers, in W&B's and Tune's logs."""

import csv
import json
import math

import numpy as np
import pytest
from wandb.proto.wandb_internal_pb2 import Record

from rollscope.core.analysis.curves.builder import as_logged
from rollscope.core.analysis.curves.export import curves_of, export_curves
from rollscope.core.analysis.expressions.formulas import Formula
from rollscope.core.ingest.cache import SourceCache
from rollscope.core.ingest.loading import load
from rollscope.core.runs import Status, StepMap, StepUnit
from support.clips import write_clip
from support.live import Live, age, contents
from support.offline_tools import run_script
from support.wandb_logs import framed


def drawn(run, tag="return"):
    curve = as_logged(run, run.series[tag])
    return list(zip(curve.steps.tolist(), curve.raw.y.tolist(), strict=True))


def line(first, last, value, every=100):
    return [(step, value) for step in range(first, last + 1, every)]


WRITER = """
    import sys, time, wandb

    settings = wandb.Settings(x_disable_stats=True, x_disable_meta=True, disable_git=True, silent=True)
    def launch(name):
        return wandb.init(dir=".", id=name, resume="allow", settings=settings)

    with launch("late") as run:
        run.define_metric("val/loss", step_metric="epoch")
        for step in range(500, 10_001, 500):
            run.log({"return": step / 250, "global_step": step})
        for step in range(2048, 10_241, 2048):
            run.log({"loss": 1, "global_step": step})
        for number in range(1, 41):
            run.log({"val/loss": number, "epoch": number / 16})
    for attempt, steps in enumerate([range(100, 1001, 100), range(800, 1501, 100)]):
        with launch("requeued") as run:
            for step in steps:
                run.log({"return": attempt, "global_step": step})
            if not attempt:
                run.log({"clip": wandb.Video(sys.argv[1], format="mp4")})
        with launch("stepped") as run:
            for step in range(5):
                run.log({"return": attempt}, step=step)
        time.sleep(1 - attempt)  # a folder is named after the second in which it was made
"""


@pytest.mark.slow
def test_runs_written_by_wandb(tmp_path):
    logs = tmp_path / "logs"
    logs.mkdir()
    run_script(WRITER, write_clip(tmp_path / "clip.mp4", 2), cwd=logs)
    late, requeued, stepped = load(logs)

    assert drawn(late) == [(step, step / 250) for step in range(500, 10_001, 500)]
    assert drawn(late, "loss") == line(2048, 10_240, 1, every=2048)
    epochs = [number / 16 for number in range(1, 41)]
    assert drawn(late, "val/loss") == list(zip(epochs, range(1, 41), strict=True))
    assert Formula.parsed("`val/loss` * 2").series(late, "twice").steps.tolist() == epochs
    export_curves(curves_of([late], ["val/loss"]), tmp_path / "points.csv")
    with (tmp_path / "points.csv").open() as file:
        assert [float(row["step"]) for row in csv.DictReader(file)] == epochs

    assert drawn(requeued) == line(100, 700, 0) + line(800, 1500, 1)
    assert (len(requeued.series["return"]), [video.tag for video in requeued.videos]) == (18, ["clip"])
    assert drawn(stepped) == line(0, 0, 0) + line(0, 4, 1, every=1)


def launch_records(rows, began_s, axis=None):
    records = [Record(metric={"glob_name": "*", "step_metric": axis})] if axis else []
    for number, row in enumerate(rows):
        row = {"_step": number, "_timestamp": began_s + number, **row}
        items = [{"key": key, "value_json": json.dumps(value)} for key, value in row.items()]
        records.append(Record(history={"item": items}))
    return [record.SerializeToString() for record in [*records, Record(exit={})]]


def followed(folder, launches, axis=None, apart_s=1000):
    """Writes the launches a record at a time, and checks after each that following equals a cold open."""
    live = Live(folder)
    for number, rows in enumerate(launches):
        # By their names alone, the folders would sort the other way round.
        path = folder / f"{'offline-run' if number else 'run'}-20250101_00000{number}-abc/run-abc.wandb"
        path.parent.mkdir()
        data, ends = framed(launch_records(rows, apart_s * number, axis))
        for end in ends:
            with path.open("ab") as file:
                file.write(data[file.tell() : end])
            run = live.run()
            cold = load(folder)[0]
            assert all(drawn(run, tag) == drawn(cold, tag) for tag in run.series)
    return run


def rows(points, axis="global_step"):
    return [{"return": value, axis: step} for step, value in points]


FIRST = line(100, 400, 0)


@pytest.mark.parametrize("axis", ["global_step", "_step", "declared"])
@pytest.mark.parametrize(
    ("second", "expected"),
    [
        (line(500, 600, 1), FIRST + line(500, 600, 1)),
        (line(300, 500, 1), line(100, 200, 0) + line(300, 500, 1)),
        (line(100, 200, 1), line(100, 200, 1)),
    ],
    ids=["goes on", "goes back to a checkpoint", "begins afresh"],
)
def test_a_new_launch_supersedes_only_what_it_does_again(tmp_path, axis, second, expected):
    declared = "frames" if axis == "declared" else None
    run = followed(tmp_path, [rows(FIRST, declared or axis), rows(second, declared or axis)], declared)
    assert drawn(run) == expected
    assert len(run.series["return"]) == len(FIRST + second)


def test_launches_with_no_step_at_all_are_joined_end_to_end(tmp_path):
    run = followed(tmp_path, [[{"return": attempt}] * 2 for attempt in range(3)])
    assert drawn(run) == list(enumerate([0, 0, 1, 1, 2, 2]))


def test_a_point_at_step_0_before_the_checkpoint_is_loaded_costs_nothing(tmp_path):
    run = followed(tmp_path, [rows(FIRST), rows([(0, -1), *line(500, 600, 1)])])
    assert drawn(run) == [(0, -1), *FIRST, *line(500, 600, 1)]


@pytest.mark.parametrize("counter", ["_step", "episode"])
def test_a_counter_that_begins_again_while_the_training_goes_on_costs_nothing(tmp_path, counter):
    def counted(points):
        return [{**row, counter: 5 * number} for number, row in enumerate(rows(points), 1)]

    run = followed(tmp_path, [counted(line(100, 300, 0)), counted(line(400, 500, 1))], counter)
    assert sorted(value for _, value in drawn(run)) == [0, 0, 0, 1, 1]
    if counter == "_step":
        assert drawn(run) == line(100, 300, 0) + line(400, 500, 1)


def test_launches_that_ran_at_once_both_count(tmp_path):
    run = followed(tmp_path, [rows(FIRST), rows(line(150, 350, 1))], apart_s=1)
    assert drawn(run) == sorted(FIRST + line(150, 350, 1))


def test_within_a_launch_nothing_is_a_restart(tmp_path):
    run = followed(tmp_path, [rows(FIRST + line(150, 250, 1))])
    assert drawn(run) == sorted(FIRST + line(150, 250, 1))


def test_an_axis_that_turns_fractional_while_it_is_followed(tmp_path):
    run = followed(tmp_path, [rows([(1, 0), (2, 0), (2.25, 1), (3, 1)], "epoch")], "epoch")
    assert run.series["return"].steps.tolist() == [1, 2, 2.25, 3]


def test_a_requeued_run_comes_from_the_cache_as_it_was_and_grows(tmp_path):
    padding = [{"pad": "x" * 300_000}]
    for number, points in enumerate([FIRST, line(300, 500, 1)]):
        (path := tmp_path / f"offline-run-20250101_00000{number}-abc/run-abc.wandb").parent.mkdir()
        path.write_bytes(framed(launch_records(rows(points) + padding, 1000 * number))[0])
    age(tmp_path)
    (cold,), live = load(tmp_path), Live(tmp_path, cache=SourceCache())
    assert (contents(live.run()), live.run().status) == (contents(cold), Status.FINISHED)
    more = launch_records([{"return": 1, "global_step": 600, "_step": 4}], 2000)
    data = framed(launch_records(rows(points) + padding, 1000) + more)[0]
    with path.open("ab") as file:
        file.write(data[file.tell() :])
    assert drawn(live.run()) == line(100, 200, 0) + line(300, 600, 1)


def test_a_map_that_goes_back_converts_both_ways():
    step_map = StepMap(np.array([0, 2, 4, 6]), np.array([100, 300, 150, 250]))
    assert step_map.to_env_steps(np.arange(7.0)).tolist() == [100, 200, 300, 300, 150, 200, 250]
    assert [step_map.from_env_step(step) for step in (50, 120, 200, 300, 301)] == [None, 0.2, 5, 2, None]
    assert (step_map.to_env_step(7), step_map.to_env_step(math.nan)) == (None, None)


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        ([(1, 10, 1), (2, 20, 2), (3, 10, 1), (4, 20, 2), (5, 10, 1), (6, 10, 1)], [10, 20, 30, 40, 50, 60]),
        ([(1, 10, 1), (2, 20, 2), (3, 30, 3), (3, 10, 1), (4, 20, 2)], [10, 20, None, 30, 40]),
        ([(1, 10, 1), (2, 20, 2), (3, 30, 3), (1, 30, 1), (2, 40, 2)], [10, 20, None, 30, 40]),
        ([(1, 10, 1), (2, 20, 2), (1, 10, 1), (2, 20, 2)], [None, None, 10, 20]),
        ([(1, 10, 1), (2, 20, 2), (3, 30, 3), (4, 40, 4), (5, 35, 5)], [10, 20, 30, 40, 35]),
        ([(1, 10, 1), (2, 20, 2), (1, 30, 3), (2, 40, 4)], [10, 20, 30, 40]),
    ],
    ids=[
        "steps begin again",
        "and an iteration is done again",
        "iterations begin again",
        "both do",
        "steps dip",
        "the trainable's own iteration goes back",
    ],
)
def test_tunes_counters(tmp_path, results, expected):
    """A result is its iteration, its environment step, and its count since the restore. None is superseded."""
    (tmp_path / "params.json").write_text("{}")
    live = Live(tmp_path)
    for number, counters in enumerate(results):
        result = dict(zip(["training_iteration", "timesteps_total", "iterations_since_restore"], counters, strict=True))
        with (tmp_path / "result.json").open("a") as file:
            print(json.dumps({"return": number, **result}), file=file)
        live.run()
    for run in live.run(), load(tmp_path)[0]:
        assert drawn(run) == sorted((step, number) for number, step in enumerate(expected) if step)
        assert as_logged(run, run.series["return"]).unit is StepUnit.ENV_STEP
