"""Opening 1 M points of W&B, MLflow and JSON Lines, beside each tool's own reader and pandas, less the imports."""

import os
from functools import partial

from logs.points import TAGS
from logs.trackers import write_json_lines, write_mlflow_database, write_mlflow_files, write_wandb
from measuring import Row, in_turns, ratios
from opening import against, compile_modules, opened_cold, wandb_reader_seconds

STEPS = 1_000_000 // len(TAGS)


def reading_seconds(reader, folder, digest):
    return opened_cold(folder, digest, reader).reading_s


CONTESTS = [
    ("W&B, beside `wandb leet history`", write_wandb, wandb_reader_seconds, 5),
    ("MLflow's file store, beside its client", write_mlflow_files, partial(reading_seconds, "mlflow"), 5),
    ("MLflow's SQLite store, beside its client", write_mlflow_database, partial(reading_seconds, "mlflow"), 5),
    ("JSON Lines, beside pandas", write_json_lines, partial(reading_seconds, "pandas"), 1),
]


def measure(scratch, repeats):
    os.environ.update(MLFLOW_ALLOW_FILE_STORE="true", MLFLOW_LOGGING_LEVEL="WARNING")
    compile_modules()
    for what, write, peer, target in CONTESTS:
        folder = scratch / write.__name__
        log = folder, write(folder, STEPS)
        ours, theirs = in_turns(repeats, partial(reading_seconds, "rollscope", *log), partial(peer, *log))
        yield Row(f"Open 1 M points of {what}", ratios(theirs, ours), at_least=target, detail=against(ours, theirs))
