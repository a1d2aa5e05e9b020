"""One run as W&B, MLflow and a JSON Lines logger write it. Each writer gives its digest."""

import json
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

import numpy as np

from rollscope.core.formats.wandb.fragments import BLOCK_BYTES, FIRST, HEADER, LAST, MIDDLE, WHOLE
from rollscope.core.formats.wandb.records import MAGIC

from .points import START_TIME, TAGS, digest_of_curves, make_finished, noisy_curves, wall_times

_INDEXES = "SELECT name, sql FROM sqlite_master WHERE type = 'index' AND tbl_name = 'metrics' AND sql IS NOT NULL"


def write_json_lines(folder: Path, count):
    steps, curves = _run(count)
    folder.mkdir()
    with (folder / "metrics.jsonl").open("w") as file:
        for row in _rows({"step": steps, "wall_time": wall_times(steps), **curves}):
            print(json.dumps(row), file=file)
    return _finish(folder, steps, curves)


def write_wandb(folder: Path, count):
    steps, curves = _run(count)
    times = wall_times(steps)
    rows = _rows({"_step": steps, "_timestamp": times, "_runtime": times - START_TIME, **curves})
    run_folder = folder / "offline-run-20231114_221320-bench"
    run_folder.mkdir(parents=True)
    (run_folder / "run-bench.wandb").write_bytes(_in_blocks(_wandb_records(rows)))
    return _finish(folder, steps, curves)


def write_mlflow_files(folder: Path, count):
    steps, curves = _run(count)
    run_id = _start_mlflow_run(folder.as_uri(), folder)
    (metrics,) = folder.glob(f"*/{run_id}/metrics")
    for tag, values in curves.items():
        (metrics / tag).parent.mkdir(exist_ok=True)
        points = zip(_milliseconds(steps), values.tolist(), steps.tolist(), strict=True)
        (metrics / tag).write_text("".join(f"{time} {value} {step}\n" for time, value, step in points))
    return _finish(folder, steps, curves)


def write_mlflow_database(folder: Path, count):
    steps, curves = _run(count)
    folder.mkdir()
    run_id = _start_mlflow_run(f"sqlite:///{folder}/mlflow.db", folder)
    moments = zip(_milliseconds(steps), steps.tolist(), _rows(curves), strict=True)
    points = ((run_id, tag, value, time, step) for time, step, row in moments for tag, value in row.items())
    with closing(sqlite3.connect(folder / "mlflow.db")) as connection, connection:
        # Making the indexes afterwards is several times faster.
        indexes = connection.execute(_INDEXES).fetchall()
        connection.executescript(
            "PRAGMA cache_size = -1000000;" + "".join(f"DROP INDEX {name};" for name, _ in indexes)
        )
        columns = "run_uuid, key, value, timestamp, step, is_nan"
        connection.executemany(f"INSERT INTO metrics ({columns}) VALUES (?, ?, ?, ?, ?, 0)", points)
        connection.executescript(";".join(statement for _, statement in indexes))
    return _finish(folder, steps, curves)


def _run(count):
    return np.arange(count), noisy_curves(0, TAGS, count)


def _finish(folder, steps, curves):
    make_finished(folder)
    return digest_of_curves(steps, curves)


def _rows(columns):
    for row in zip(*(column.tolist() for column in columns.values()), strict=True):
        yield dict(zip(columns, row, strict=True))


def _milliseconds(steps):
    return (wall_times(steps) * 1000).astype(np.int64).tolist()


def _start_mlflow_run(uri, folder):
    from mlflow import MlflowClient

    client = MlflowClient(uri)
    run_id = client.create_run(client.create_experiment("bench", (folder / "artifacts").as_uri())).info.run_id
    client.set_terminated(run_id)
    return run_id


def _wandb_records(rows):
    """As W&B 0.32 does, it puts two summary records before each row of the history."""
    from wandb.proto.wandb_internal_pb2 import Record

    yield Record(run={"run_id": "bench", "project": "bench"})
    clock = [{"nested_key": ["_wandb", "runtime"], "value_json": "0"}, {"key": "_runtime", "value_json": "0"}]
    runtime, summary, history = Record(summary={"update": clock}), Record(), Record()
    for row in rows:
        if not history.history.item:
            items = [
                (history.history.item.add(nested_key=[key]), summary.summary.update.add(nested_key=[key]))
                for key in row
            ]
        for (item, latest), value in zip(items, row.values(), strict=True):
            item.value_json = latest.value_json = str(value)
        history.history.step.num = row["_step"]
        yield from (runtime, summary, history)
    yield Record(exit={"exit_code": 0})


def _in_blocks(records):
    data = bytearray(MAGIC)
    for number, record in enumerate(records, 1):
        record.num = number
        rest, kinds = record.SerializeToString(), (FIRST, WHOLE)
        while rest:
            if (room := BLOCK_BYTES - len(data) % BLOCK_BYTES - HEADER.size) < 0:
                data += bytes(-len(data) % BLOCK_BYTES)
                continue
            piece, rest = rest[:room], rest[room:]
            kind, kinds = kinds[not rest], (MIDDLE, LAST)
            data += HEADER.pack(zlib.crc32(bytes([kind]) + piece), len(piece), kind) + piece
    return data
