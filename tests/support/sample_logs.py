"""Logs of many kinds for a window to work on, and the things that happen to files while it does."""

import json
import math
import shutil
from contextlib import suppress

import numpy as np

import rollscope
from rollscope.core.recording.event_writer import EventWriter
from rollscope.core.training.reporter import RunFailedError
from support.band_sets import files_of, small_tiles, write_zip
from support.clips import numbered_frame
from support.datasets import LEROBOT, write_d4rl
from support.episodes import write_episode, write_returns
from support.events import EVENT_FILE, record, scalar_record
from support.live import age
from support.simple_logs import write_run
from support.teams import team_run
from support.texts import log_hacking

ENV = "Rollscope/Factory-v0"
TINY = {"hidden": [8], "batch_size": 16, "n_envs": 2, "n_steps": 16, "n_epochs": 1}
TINY |= {"max_episode_steps": 12, "eval_episodes": 1}
"""Settings of PPO with which a run of a hundred steps has checkpoints and episodes."""
LARGE_POINTS = 8000
"""Enough for a file to be cached."""


def write_sample_logs(folder):
    random = np.random.default_rng(0)
    rollscope.train(ENV, steps=96, out=folder / "own", checkpoint_every=32, eval_every=32, **TINY)
    for number in range(6):
        returns = np.linspace(0, 100, 300) + random.normal(0, 2, 300)
        returns[200 + 10 * number : 270] -= 90
        curves = {"episode/return": returns, "loss/<b>": [*random.lognormal(0, 2, 99), math.nan, math.inf, 0, -1]}
        hparams = {"lr": 10.0 ** -(2 + number % 2), "seed": number // 2, "env": "Maze", "net": {"wide": number > 3}}
        write_run(folder / f"study/run {number}", curves | {"flat": [1] * 20, "once": [3]}, hparams)
    write_returns(folder / "clips", range(30))
    for step in 500, 1500, 2500:
        write_episode(folder / "clips", step, frames=20)
    write_returns(folder / "long clip", range(30))
    write_episode(folder / "long clip", 100, frames=400)
    (folder / "media").mkdir()
    with EventWriter(folder / "media") as writer:
        for step in range(4):
            writer.add_scalar("episode/return", step, step)
            writer.add_histogram("weights", [step, step + 1, step + 2], [5, step], step)
            writer.add_image("view", numbered_frame(step), step)
            writer.add_video("play", map(numbered_frame, range(3)), step, 10)
            writer.add_text("notes", f"<b>{step}</b>", step)
    (folder / "tables").mkdir()
    (folder / "tables/progress.csv").write_text("step,loss\n" + "".join(f"{n},{1 / n}\n" for n in range(1, 50)))
    (folder / "tables/0.monitor.csv").write_text('#{"t_start": 1.7e9}\nr,l,t\n' + "1,10,0.5\n" * 30)
    with suppress(RunFailedError):  # the Doctor has a fix to try for it
        rollscope.train(ENV, steps=64, out=folder / "diverged", eval_every=0, lr=1e30, **TINY)
    team_run(folder / "team", eval_episodes=1)
    with rollscope.get_logger("rollscope", folder, "answers") as logger:
        log_hacking(logger)
    shutil.copytree(LEROBOT / "v2", folder / "robot")
    write_d4rl(folder / "offline.hdf5")
    write_large_log(folder / "large")
    write_zip(folder / "fields.zip", files_of(small_tiles()))
    age(folder)
    return folder


def write_large_log(folder):
    folder.mkdir(parents=True)
    records = (scalar_record("loss", step, math.sin(step / 99)) for step in range(LARGE_POINTS))
    histogram = {"tag": "weights", "histo": {"min": 0, "max": 2, "bucket_limit": [1, 2], "bucket": [3, 4]}}
    histograms = (record(step, histogram) for step in range(0, LARGE_POINTS, 100))  # scalars alone are not cached
    (folder / EVENT_FILE).write_bytes(b"".join([*records, *histograms]))
    age(folder)


class LiveLogs:
    """Three other programs that go on logging."""

    def __init__(self, folder):
        self._folder, self._step = folder, 0

    def write(self, points=5):
        steps = range(self._step, self._step + points)
        self._step += points
        header = "" if (self._folder / "csv/progress.csv").exists() else "step,loss\n"
        lines = "".join(json.dumps({"step": step, "episode/return": step % 7}) + "\n" for step in steps)
        for name, data in {
            f"events/{EVENT_FILE}": b"".join(scalar_record("loss", step, step % 11) for step in steps),
            "csv/progress.csv": (header + "".join(f"{step},{step % 13}\n" for step in steps)).encode(),
            "lines/metrics.jsonl": lines.encode(),
        }.items():
            (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
            with (self._folder / name).open("ab") as file:
                file.write(data)


class FileChanger:
    """Changes the files under `folders`. What it takes from the first comes back from `original` sooner or later."""

    def __init__(self, random, original, folders):
        self._random, self._original, self._folders = random, original, folders
        self._live = LiveLogs(folders[0] / "live")

    def change(self):
        """Says what it did."""
        with suppress(OSError):  # the window writes and removes files too
            paths = sorted(path for folder in self._folders for path in folder.rglob("*"))
            path = self._random.choice(paths)
            harms = [self._remove, self._rename, *[self._cut, self._garble, self._touch] * path.is_file()]
            change = self._random.choice([self._grow, self._grow, self._mend, *self._random.sample(harms, 2)])
            change(path)
            return f"{change.__name__[1:]} {path if change in harms else ''}"
        return "nothing"

    def _grow(self, _):
        self._live.write()

    def _mend(self, _):
        for path in self._folders[0].rglob("moved-*"):
            self._remove(path)
        for source in self._original.rglob("*"):
            copy = self._folders[0] / source.relative_to(self._original)
            if source.is_file() and not (copy.is_file() and copy.stat().st_mtime == source.stat().st_mtime):
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(source, copy)

    def _remove(self, path):
        shutil.rmtree(path) if path.is_dir() else path.unlink()

    def _rename(self, path):
        path.rename(path.with_name(f"moved-{path.name}"))

    def _cut(self, path):
        path.write_bytes(path.read_bytes()[: self._random.randint(0, path.stat().st_size)])

    def _garble(self, path):
        with path.open("r+b") as file:
            file.seek(self._random.randint(0, path.stat().st_size))
            file.write(self._random.randbytes(8))

    def _touch(self, path):
        path.touch()
