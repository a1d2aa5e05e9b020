"""Small Trainables without torch, and ways to look at the runs that they make."""

import json
import random
import time
from pathlib import Path

import rollscope as rs
from rollscope.core.formats.rollscope.layout import MODEL_FILE, checkpoint_folders
from rollscope.core.formats.rollscope.run_file import current_record


class Walker(rs.Trainable):
    """A seeded random walk. `crash_at`, `nan_at` and `scores` count iterations; `sleep_s` slows each down."""

    def setup(self, config):
        self.random = random.Random(config.get("seed", 0))
        self.position, self.count = 0.0, 0

    def step(self):
        self.count += 1
        if self.count == self.config.get("crash_at"):
            raise KeyError("fell off")
        time.sleep(self.config.get("sleep_s", 0))
        self.position += self.config.get("stride", 1) * self.random.random()
        loss = float("nan") if self.count == self.config.get("nan_at") else 1 / self.count
        result = {"walk": {"position": self.position}, "loss": loss, "timesteps_this_iter": 10}
        return result | ({"score": self.config["scores"][self.count - 1]} if "scores" in self.config else {})

    def save_checkpoint(self, checkpoint_dir):
        (checkpoint_dir / "walk.json").write_text(json.dumps([self.position, self.count, self.random.getstate()]))

    def load_checkpoint(self, checkpoint_dir):
        self.position, self.count, (version, words, gauss) = json.loads((checkpoint_dir / "walk.json").read_text())
        self.random.setstate((version, tuple(words), gauss))


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


def status_of(folder):
    return current_record(folder).status if (folder / "run.json").exists() else None


def curves(run, after=-1):
    """The points that count, in the order written."""
    points = {
        tag: zip(each.steps[~each.superseded].tolist(), each.values[~each.superseded].tolist(), strict=True)
        for tag, each in run.series.items()
    }
    later = {tag: [point for point in each if point[0] > after] for tag, each in points.items()}
    return {tag: each for tag, each in later.items() if each}


def final_weights(folder):
    return (checkpoint_folders(folder)[-1] / MODEL_FILE).read_bytes()


def files_of(folder):
    """With their times, but for that of the empty lock, which some versions of filelock truncate as they take it."""
    files = filter(Path.is_file, folder.rglob("*"))
    return {path: (path.read_bytes(), path.name == ".lock" or path.stat().st_mtime_ns) for path in files}
