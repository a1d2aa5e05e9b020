import math
import shutil
import sqlite3
from contextlib import closing
from pathlib import PureWindowsPath

import numpy as np
import pytest

from rollscope.core.base.files import uri_of
from rollscope.core.ingest.loading import load
from rollscope.core.runs import Status, StepUnit
from support.clips import write_clip
from support.live import Live, age, footprint
from support.points import only_run, write_files


def client_for(uri):
    from mlflow import MlflowClient

    return MlflowClient(uri)


@pytest.fixture(scope="module")
def empty_database(tmp_path_factory):
    """Made once, since MLflow's migrations take seconds."""
    folder = tmp_path_factory.mktemp("empty")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        client_for(f"sqlite:///{folder}/empty.db").search_experiments()
    return folder / "empty.db"


@pytest.fixture
def logs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs"


@pytest.fixture(params=["files", "database", "database with a write-ahead log"])
def client(request, logs):
    if request.param == "files":
        return client_for((logs / "store").as_uri())
    path = shutil.copyfile(request.getfixturevalue("empty_database"), logs / "tracking.db")
    if request.param != "database":
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("PRAGMA journal_mode = WAL")
    return client_for(f"sqlite:///{path}")


def start_run(client, logs, name, **tags):
    found = client.get_experiment_by_name("walk")
    experiment = found.experiment_id if found else client.create_experiment("walk", (logs / "kept").as_uri())
    return client.create_run(experiment, tags=tags, run_name=name).info.run_id


@pytest.mark.slow
def test_a_moved_store_is_read_whole_and_left_as_it_was(client, logs, tmp_path):
    parent = start_run(client, logs, "sweep")
    child = start_run(client, logs, "trial", **{"mlflow.parentRunId": parent})
    for key, value in {"lr": 1e-5, "net/width": 8, "config.json": "relu", "shape": (1, 2), "on": True}.items():
        client.log_param(child, key, value)
    points = [(3 * 2**31, 0.1), (5, math.nan), (5, math.inf), (7, -math.inf)]
    for time_ms, (step, value) in enumerate(points, 1_700_000_000_000):
        client.log_metric(child, "train/metrics/loss.csv", value, time_ms, step)
    client.log_artifact(child, write_clip(tmp_path / "eval_step_0010.mp4", 3), "videos")
    client.log_image(child, np.zeros((4, 4, 3), np.uint8), key="eval/view", step=9, synchronous=True)
    client.log_text(child, "it walks", "notes.txt")
    client.set_terminated(child, "FAILED")
    client.delete_run(start_run(client, logs, "deleted"))

    moved = shutil.copytree(logs, tmp_path / "moved #1?", ignore=shutil.ignore_patterns("*-shm"))
    before = footprint(moved)
    runs = load(moved)
    assert footprint(moved) == before
    assert not runs.problems
    assert [(run.id, run.name, run.status) for run in runs] == [
        (parent, "walk/sweep", Status.RUNNING),
        (child, "walk/trial", Status.FAILED),
    ]
    run = runs[1]
    assert run.parent.run_id == parent
    assert run.hparams == {"lr": 1e-5, "net/width": 8, "config.json": "relu", "shape": [1, 2], "on": True}
    (series,) = run.series.values()
    assert (series.tag, series.restarts) == ("train/metrics/loss.csv", ())
    assert repr(list(zip(series.steps.tolist(), series.values.tolist(), strict=True))) == repr(points)
    assert series.wall_times[1] == 1_700_000_000.001
    assert [(video.tag, video.step, video.file.is_relative_to(moved)) for video in run.videos] == [("eval", 10, True)]
    assert [image.step for image in run.images["eval/view"]] == [9]
    assert run.texts["notes"][0].text == "it walks"


def test_a_store_is_followed_while_mlflow_writes(client, logs):
    live = Live(logs)
    assert live.runs() == []
    run_id = start_run(client, logs, "a")
    client.log_metric(run_id, "loss", 1, step=1)
    lineage = live.run().series["loss"].lineage

    client.log_metric(run_id, "loss", 2, step=2)
    client.log_param(run_id, "lr", 0.1)
    client.set_terminated(run_id)
    before = footprint(logs)
    run = live.run()
    assert footprint(logs) == before
    assert (run.series["loss"].values.tolist(), run.hparams, run.status) == ([1, 2], {"lr": 0.1}, Status.FINISHED)
    assert run.series["loss"].lineage is lineage

    client.delete_run(run_id)
    assert live.runs() == []
    client.restore_run(run_id)
    assert live.run().series["loss"].values.tolist() == [1, 2]


@pytest.mark.parametrize("client", ["database", "database with a write-ahead log"], indirect=True)
def test_a_database_opened_alone_is_followed_also_when_rows_are_removed(client, logs):
    run_id = start_run(client, logs, "a")
    live = Live(logs / "tracking.db")
    for step in range(3):
        client.log_metric(run_id, "loss", 1, step=step)
        assert len(live.run().series["loss"]) == step + 1
    with closing(sqlite3.connect(logs / "tracking.db")) as connection, connection:
        connection.execute("DELETE FROM metrics WHERE step > 0")
    assert len(live.run().series["loss"]) == 1


@pytest.mark.parametrize("client", ["database"], indirect=True)
def test_a_transaction_that_was_cut_off_is_not_shown_or_rolled_back_in_place(client, logs, tmp_path):
    run_id = start_run(client, logs, "a")
    client.log_metric(run_id, "loss", 1)
    with closing(sqlite3.connect(logs / "tracking.db")) as connection:
        connection.execute("PRAGMA cache_size = 1")
        insert = "INSERT INTO metrics (run_uuid, key, value, timestamp, step, is_nan) VALUES (?, 'loss', 0, 0, ?, 0)"
        connection.executemany(insert, [(run_id, step) for step in range(2000)])
        killed = shutil.copytree(logs, tmp_path / "killed")
    before = footprint(killed)
    assert killed / "tracking.db-journal" in before
    (run,) = load(killed)
    assert (run.series["loss"].values.tolist(), run.problems) == ([1], ())
    assert footprint(killed) == before


def test_a_cut_database_is_a_problem_and_another_programs_is_not(empty_database, logs):
    (logs / "mlflow.db").write_bytes(empty_database.read_bytes()[:10_000])
    with closing(sqlite3.connect(logs / "history.db")) as connection:
        connection.execute("CREATE TABLE runs (id)")
    age(logs)
    assert [problem.file.name for problem in load(logs).problems] == ["mlflow.db"]


def test_a_cut_database_of_any_name_is_a_problem_beside_artifacts(empty_database, tmp_path):
    (tmp_path / "mlartifacts").mkdir()
    (path := tmp_path / "tracking.db").write_bytes(empty_database.read_bytes()[:5000])
    age(tmp_path)
    assert [problem.file for problem in load([tmp_path]).problems] == [path]


def test_sqlite_opens_a_windows_network_path(empty_database, tmp_path):
    shutil.copyfile(empty_database, path := tmp_path / "50% of #1?é.db")
    # POSIX takes two slashes for one, so the first two folders can stand for a server and its share.
    network_path = PureWindowsPath(f"/{path}")
    assert network_path.drive.startswith("\\\\")
    with closing(sqlite3.connect(f"{uri_of(network_path)}?mode=ro", uri=True)) as connection:
        assert connection.execute("SELECT name FROM experiments").fetchall() == [("Default",)]
    assert uri_of(PureWindowsPath(r"C:\my logs\mlflow.db")) == "file:///C:/my%20logs/mlflow.db"


@pytest.mark.parametrize("client", ["files"], indirect=True)
def test_damage_in_the_file_store_costs_only_itself(client, logs):
    run_id = start_run(client, logs, "a")
    (folder,) = logs.glob(f"store/*/{run_id}")
    time = "1700000000000"
    lines = [f"{time} 1 1", f"{time} 2.", f"{time} 3 3 data 0f1e", f"{time} 4 4{time} 5 5", "", f"{time} 6 6\r"]
    (folder / "metrics/loss").write_text("\n".join([*lines, f"{time} 7"]))
    (folder / "metrics/early").write_text(f"{time} 1\n{time} 2\n")
    (folder / "meta.yaml").write_text("")
    age(logs)
    run = Live(logs).run()
    assert (run.name, run.series["loss"].steps.tolist()) == ("walk/a", [1, 3, 6])
    assert run.series["early"].values.tolist() == [1, 2]
    assert {problem.file.name: problem.message.split(";")[0] for problem in run.problems} == {
        "loss": "line 2 is not a time, a value and a step",
        "meta.yaml": "it is empty",
    }


@pytest.mark.parametrize("client", ["files"], indirect=True)
def test_a_damaged_experiment_is_a_problem_and_its_runs_are_read(client, logs):
    run_id = start_run(client, logs, "only")
    (meta,) = [folder.parent / "meta.yaml" for folder in logs.rglob(run_id) if (folder / "meta.yaml").exists()]
    meta.write_text("name: [")
    age(logs)
    (run,) = load(logs)
    assert [problem.file for problem in run.problems] == [meta]


def test_logged_models_are_checkpoints_of_their_run(client, logs, tmp_path):
    from mlflow.entities import LoggedModelOutput
    from mlflow.models import Model
    from safetensors.numpy import save_file

    start_run(client, logs, "other")
    run_id = start_run(client, logs, "trial")
    live = Live(logs)
    for step, readable in (20, True), (10, False):
        model_id = client.create_logged_model(client.get_run(run_id).info.experiment_id, source_run_id=run_id).model_id
        client.log_outputs(run_id, [LoggedModelOutput(model_id, step)])
        client.log_metric(run_id, "return", 1, step=step, model_id=model_id)
        (saved := tmp_path / model_id).mkdir()
        Model(run_id=run_id, model_id=model_id).save(saved / "MLmodel")
        if readable:
            save_file({"weight": np.zeros(3, np.float32)}, saved / "model.safetensors")
        client.log_model_artifacts(model_id, str(saved))
    other, run = live.runs()
    assert [(each.step, each.parameters) for each in run.checkpoints] == [(10, None), (20, 3)]
    assert (run.series["return"].steps.tolist(), other.checkpoints, run.problems) == ([20, 10], (), ())


def test_the_steps_of_system_metrics_count_samples(tmp_path):
    run = f"mlruns/0/{'a' * 32}"
    files = {f"{run}/metrics/system/{name}": "1700000000000 1 0\n" for name in ("gpu_0_power_usage_watts", "own")}
    write_files(tmp_path, files | {f"{run}/meta.yaml": f"run_id: {'a' * 32}\nstatus: 3\n"})
    assert [series.step_unit for series in only_run(tmp_path).series.values()] == [StepUnit.INDEX, None]
