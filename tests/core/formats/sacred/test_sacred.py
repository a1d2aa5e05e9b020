import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
import torch

from rollscope.core.ingest.loading import load
from rollscope.core.runs import Status, StepUnit
from rollscope.core.runs.tags import return_tag
from support.events import scalar_record
from support.live import Live, age
from support.points import only_run, points, write_files

LOGS = Path(__file__).parents[3] / "fixtures/sacred/logs"
RETURNS = [(0, 0.5), (100, 1.5), (200, 2.5)]
PYMARL = {"name": "qmix", "seed": 7, "t_max": 200, "test_nepisode": 8, "runner": "episode", "learner": "q_learner"}
STARTED = datetime(2024, 2, 3, 4, 5, 6, 500_000, UTC)


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(LOGS / "1", tmp_path / "sacred/1")


def edit(file, **entries):
    file.write_text(json.dumps(json.loads(file.read_text()) | entries, indent=2))


def test_each_folder_is_a_run_with_its_ending():
    runs = load(LOGS, cache=False)
    assert [(run.name, run.status) for run in runs] == [
        ("1", Status.FINISHED),
        ("2", Status.FAILED),
        ("3", Status.STOPPED),
    ]
    finished, failed, _ = runs
    assert failed.error.startswith("Traceback")
    assert failed.error.endswith("ValueError: the agent fell over")
    assert finished.hparams == {
        "seed": 1,
        "ending": "return",
        "hidden": [8, 8],
        "env_args.map_name": "3m",
        "bounds": [0, 1],
    }
    assert finished.texts["result"][0].text == "2.5"
    assert not runs.problems


def test_curves_come_from_both_files_with_numpy_and_torch_numbers():
    run = only_run(LOGS / "1")
    assert points(run) == {
        "return_mean": RETURNS,
        "grad_norm": [(0, 0.25), (100, 1.25), (200, 2.25)],
        "loss": [(0, 1), (1, 0.5), (2, 0.25)],
        "visits": [(number, number) for number in range(40)],
    }
    assert [run.series[tag].step_unit for tag in ("return_mean", "loss", "visits")] == [
        StepUnit.ENV_STEP,
        None,
        StepUnit.INDEX,
    ]
    logged = json.loads((LOGS / "1/metrics.json").read_text())["return_mean"]["timestamps"][0]
    assert run.series["return_mean"].wall_times[0] == datetime.fromisoformat(f"{logged}Z").timestamp()
    assert return_tag(run) == "return_mean"


@pytest.mark.parametrize("kept", ["metrics.json", "info.json config.json", "info.json run.json"])
def test_a_published_run_needs_only_some_files(folder, kept):
    for file in folder.iterdir():
        if file.name not in kept:
            file.unlink()
    assert points(only_run(folder))["return_mean"] == RETURNS


def test_other_files_of_these_names_are_not_sacreds(tmp_path):
    write_files(tmp_path, {"a/config.json": '{"lr": 1}', "a/metrics.json": '{"loss": [1, 2]}', "a/run.json": "{}"})
    assert not any("sacred" in run.formats for run in load(tmp_path, cache=False))


@pytest.mark.parametrize(
    "damage", [lambda text: text.replace("1.5", "1.?", 1), lambda text: text[: text.index("1.5") + 1]]
)
def test_damage_costs_one_point(folder, damage):
    curves = {tag: {"steps": [1, 2], "values": [1.0, last]} for tag, last in [("a", 2.0), ("b", 1.5), ("c", 3.0)]}
    text = damage(json.dumps(curves, indent=2))
    write_files(folder, {"metrics.json": text})
    run = only_run(folder)
    assert ("a" in run.series, "c" in run.series) == (True, '"c"' in text)
    assert points(run)["b"] == [(1, 1.0)]
    assert points(run)["return_mean"] == RETURNS
    (problem,) = run.problems
    assert problem.file.name == "metrics.json"
    assert '"b" is damaged or cut short, from line 12' in problem.message


def test_values_are_not_paired_with_steps_after_a_lost_line(folder):
    text = json.dumps({"a": {"steps": [1, 2, 3], "values": [1.5, 2.5, 3.5]}}, indent=2)
    write_files(folder, {"metrics.json": text.replace("1.5,\n      2.5", "1.?5")})
    assert "a" not in only_run(folder).series


def test_entries_that_are_no_points_are_named(folder):
    edit(folder / "info.json", won=[1, "?", True], won_T=[5, 6, 7, 8], odd=[1, 2, 3], odd_T=[1])
    run = only_run(folder)
    assert points(run)["won"] == [(5, 1), (7, 1)]
    assert "'won' and 1 more" in run.problems[0].message


def test_a_live_run_is_followed_through_rewrites_until_its_heartbeat_stops(folder):
    edit(folder / "run.json", status="RUNNING")
    live = Live(folder)
    assert live.run().status is Status.RUNNING
    whole = (folder / "metrics.json").read_text()
    write_files(folder, {"metrics.json": whole[:90]})
    live.library.refresh()
    (run,) = live.library.runs.values()
    assert (len(run.series["loss"]), run.problems) == (3, ())
    write_files(folder, {"metrics.json": whole})
    edit(folder / "metrics.json", loss={"steps": [0, 1, 2, 3], "values": [4, 3, 2, 1]})
    assert points(live.run())["loss"][-1] == (3, 1)
    age(folder)
    assert live.run().status is Status.INTERRUPTED


def test_pymarl_is_not_called_interrupted_for_ending_its_own_process(folder):
    edit(folder / "run.json", status="RUNNING")
    edit(folder / "config.json", **PYMARL)
    age(folder)
    assert only_run(folder).status is None
    write_files(folder, {"cout.txt": "[INFO 04:05:06] my_main Finished Training\nExiting Main\n"})
    assert only_run(folder).status is Status.FINISHED


def pymarl_run(results, number, token, started):
    folder = shutil.copytree(LOGS / "1", results / f"sacred/{number}")
    edit(folder / "config.json", **PYMARL, save_model=True, use_tensorboard=True)
    edit(folder / "run.json", start_time=started.replace(tzinfo=None).isoformat())
    events = b"".join(scalar_record(tag, step, value) for tag in ("return_mean", "extra") for step, value in RETURNS)
    write_files(results, {f"tb_logs/{token}/events.out.tfevents.{int(started.timestamp())}.host": events})
    (model := results / f"models/{token}/{100 * number}").mkdir(parents=True)
    for name in "agent", "mixer":
        torch.save({"fc.weight": torch.ones(2, 3)}, model / f"{name}.th")
    torch.save({"state": {0: {"square_avg": torch.ones(2, 3)}}, "param_groups": []}, model / "opt.th")


@pytest.mark.parametrize("token", ["qmix__2024-02-03_09-35-{:02}", "qmix_seed7_3m_2024-02-02 20:05:{:02}.700000"])
def test_pymarls_models_and_events_join_their_runs_from_any_time_zone(tmp_path, token):
    for number, second in (1, 6), (2, 11):
        pymarl_run(tmp_path, number, token.format(second), STARTED.replace(second=second))
    runs = load(tmp_path, cache=False)
    assert [run.name for run in runs] == ["sacred/1", "sacred/2"]
    for number, run in enumerate(runs, 1):
        assert [(it.step, it.step_unit, it.parameters) for it in run.checkpoints] == [
            (100 * number, StepUnit.ENV_STEP, 12)
        ]
        assert points(run)["return_mean"] == points(run)["extra"] == RETURNS
        assert {series.step_unit for tag, series in run.series.items() if tag != "visits"} == {StepUnit.ENV_STEP}
        assert np.isfinite(run.series["return_mean"].wall_times).all()
        assert only_run(tmp_path / "tb_logs" / run.checkpoints[0].file.parent.name).id in run.aliases


def test_pymarls_models_stay_apart_where_the_time_zone_is_in_doubt(tmp_path):
    for number, minute in (1, 5), (2, 20):
        pymarl_run(tmp_path, number, f"qmix__2024-02-03_04-{minute:02}-06", STARTED.replace(minute=minute))
    assert not any(run.checkpoints for run in load(tmp_path, cache=False) if "sacred" in run.formats)
