"""Fuzz targets for runs that are several files. One file is changed, and what the others hold must stay as it was."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np

from rollscope.core.ingest.loading import load
from support.live import age
from support.mutating import changed_json, scrambled
from support.points import write_files

FIXTURES = Path(__file__).parents[1] / "fixtures"


class ChangedFolder:
    """`witness` is the tag and the values of a curve in `kept`."""

    def __call__(self, chance, folder):
        name, data = chance.choice(list(self.changed.items()))
        if name.endswith(".json") and chance.random() < 0.7:
            value = json.loads(data)
            for _ in range(chance.randint(1, 4)):
                value = changed_json(chance, value)
            data = json.dumps(value, indent=2).encode()
        elif name.endswith(".npz") and chance.random() < 0.7:
            data = with_changed_member(chance, data)
        else:
            for _ in range(chance.randint(1, 3)):
                data = scrambled(chance, data)
        write_files(folder, self.kept | self.changed | {name: data})
        age(folder)
        runs = load(folder, cache=False)
        assert all(problem.file == folder / name and problem.message for problem in runs.problems), runs.problems
        (run,) = runs
        assert all(len(each.steps) == len(each.values) == len(each.wall_times) > 0 for each in run.series.values())
        tag, values = self.witness
        assert run.series[tag].values.tolist() == values
        return "a problem" if runs.problems else "read"


def with_changed_member(chance, data):
    """The checksum is made anew."""
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(stream := io.BytesIO(), "w") as new:
        victim = chance.choice(old.namelist())
        for name in old.namelist():
            new.writestr(name, scrambled(chance, old.read(name)) if name == victim else old.read(name))
    return stream.getvalue()


def fixture_files(folder, *patterns):
    root = FIXTURES / folder
    files = (file for it in patterns for file in sorted(root.glob(it)) if file.is_file())
    return {file.relative_to(root).as_posix(): file.read_bytes() for file in files}


def saved(save, *arrays, **named):
    save(stream := io.BytesIO(), *arrays, **named)
    return stream.getvalue()


class Sacred(ChangedFolder):
    witness = "witness", [1, 2]

    def __init__(self, seeds):
        self.kept = {"cout.txt": b"", "progress.csv": b"step,witness\n1,1\n2,2\n"}
        self.changed = fixture_files("sacred/logs/2", "*.json")


class D3rlpy(ChangedFolder):
    witness = "time_algorithm_update", [1, 2]

    def __init__(self, seeds):
        self.kept = {"time_algorithm_update.csv": b"1,10,1\n2,20,2\n"}
        self.changed = fixture_files("d3rlpy/logs/offline", "params.json", "loss.csv", "*fc.bias_grad.csv", "*.d3")


class Scope(ChangedFolder):
    witness = "episode/score", [1.5, 3, 4.5]

    def __init__(self, seeds):
        self.kept = fixture_files("scope/logs", "scope/episode-score.float")
        self.changed = fixture_files("scope/logs", "scope/train*.float", "scope/*.txt/*.txt", "ckpt/*/*.pkl")


class Arrays(ChangedFolder):
    witness = "scores", [1, 2]

    def __init__(self, seeds):
        self.kept = {"scores.npy": saved(np.save, [1, 2])}
        self.changed = {
            "losses.npy": saved(np.save, np.arange(5, dtype=">f4")),
            "returns.npy": saved(np.save, np.arange(8).reshape(4, 2)),
            "log.npz": saved(np.savez_compressed, steps=[1, 2, 3], success=np.ones((3, 2), bool), algo="ppo"),
        }
