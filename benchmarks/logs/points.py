"""The curves that every generated log holds, and a digest by which a reader shows that it got all of them right."""

import os
import time
import zlib
from pathlib import Path

import numpy as np

TAGS = (
    "rollout/ep_rew_mean",
    "rollout/ep_len_mean",
    "time/fps",
    "train/approx_kl",
    "train/clip_fraction",
    "train/entropy_loss",
    "train/explained_variance",
    "train/loss",
    "train/policy_gradient_loss",
    "train/value_loss",
)
START_TIME = 1_700_000_000
DAY_S = 86_400


def wall_times(steps):
    return START_TIME + steps / 8


def noisy_curves(seed, tags, count):
    """In single precision, which every format keeps exactly."""
    random = np.random.default_rng(seed)
    trend = np.linspace(0, 1, count, dtype=np.float32)
    return {tag: trend + random.random(count, np.float32) for tag in tags}


def digest_of_curve(tag, steps, values, times):
    checksum = zlib.crc32(tag.encode())
    for column, dtype in (steps, np.int64), (values, np.float64), (times, np.float64):
        checksum = zlib.crc32(np.ascontiguousarray(column, dtype), checksum)
    return checksum


def digest_of_curves(steps, curves):
    """Digests add up, over curves and over runs."""
    times = wall_times(steps)
    return sum(digest_of_curve(tag, steps, values, times) for tag, values in curves.items())


def digest_of_runs(runs):
    """A histogram or an image counts one."""
    every = [series for run in runs for series in run.series.values()]
    others = sum(len(items) for run in runs for items in [*run.histograms.values(), *run.images.values()])
    return others + sum(digest_of_curve(one.tag, one.steps, one.values, one.wall_times) for one in every)


def make_finished(folder: Path):
    """Dates everything a day back, and leaves no writing for the system to do during a measurement."""
    then = time.time() - DAY_S
    for path in [folder, *folder.rglob("*")]:
        os.utime(path, (then, then))
    os.sync()
