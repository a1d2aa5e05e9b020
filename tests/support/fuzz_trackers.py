"""Fuzz targets for the Trainer's output folder and Trackio's database."""

import json
import sqlite3
from contextlib import closing, suppress

from rollscope.core.base.errors import UnreadableError
from rollscope.core.base.progress import Progress
from rollscope.core.formats.reader import Stamp
from rollscope.core.formats.samples.reading import SampleFile
from rollscope.core.ingest.loading import load
from support.fuzz_folders import ChangedFolder, fixture_files
from support.live import age
from support.mutating import changed_json, scrambled
from support.tracker_logs import copy_trackio, log_to_trackio


class Trainer(ChangedFolder):
    witness = "witness", [1, 2]

    def __init__(self, seeds):
        self.kept = {"progress.csv": b"step,witness\n1,1\n2,2\n"}
        self.changed = fixture_files("trl/grpo", "checkpoint-6/*.json", "checkpoint-6/*.bin", "completions/*6.parquet")

    def __call__(self, chance, folder):
        outcome = super().__call__(chance, folder)
        with suppress(UnreadableError):
            file = next(folder.glob("completions/*"))
            assert all(isinstance(rows, list) for rows in SampleFile(file).new_rows(Stamp.of(file.stat()), Progress()))
        return outcome


class Trackio:
    """Changed rows between sound ones. Then bytes of the file are overwritten."""

    def __init__(self, seeds):
        with closing(sqlite3.connect(copy_trackio(seeds / "trackio"))) as connection:
            self.rows = [json.loads(cell) for (cell,) in connection.execute("SELECT metrics FROM metrics")]
            (self.config,) = (json.loads(cell) for (cell,) in connection.execute("SELECT config FROM configs LIMIT 1"))

    def __call__(self, chance, folder):
        database = copy_trackio(folder)
        with closing(sqlite3.connect(database)) as connection, connection:
            connection.execute("PRAGMA synchronous = OFF")
            for number in range(5):
                data = json.dumps(changed_json(chance, chance.choice(self.rows[-4:]))).encode()
                data = scrambled(chance, data) if chance.random() < 0.1 else data
                table = chance.choice(["metrics", "metrics", "system_metrics"])
                log_to_trackio(connection, "new", chance.choice([0, -1, 2**63 - 1, number]), data, table=table)
                log_to_trackio(connection, "new", number, {"witness": number}, changed_json(chance, self.config))
        age(folder)
        runs = load(folder, cache=False)
        (run,) = (run for run in runs if run.name == "cart/new")
        assert run.series["witness"].values.tolist() == list(range(5))

        data = bytearray(database.read_bytes())
        for _ in range(chance.randint(1, 8)):
            start = chance.randrange(0, len(data), 4096) + chance.choice([0, 8, 4000]) + chance.randrange(90)
            data[start : start + 2] = chance.randbytes(2)
        database.write_bytes(data)
        age(folder)
        assert all(problem.message for problem in load(folder, cache=False).problems)
        return "a problem" if runs.problems else "read"
