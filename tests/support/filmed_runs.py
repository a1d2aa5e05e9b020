"""Trainings whose true steps are known, logged and filmed in the layouts of CleanRL and Stable-Baselines3."""

import json
import os
from typing import NamedTuple

import numpy as np

from support.clips import write_clip
from support.events import EVENT_FILE, record

BEGAN_S = 1.7e9
STEPS_A_SECOND = 10


class Ended(NamedTuple):
    step: int
    environment: int
    length: int


def play(environments, vector_steps, seed=0, pause=0, longest=40):
    """The episodes of environments that run side by side, in the order in which a script logs them."""
    random, ended = np.random.default_rng(seed), []
    for environment in range(environments):
        now = -pause
        while (now := now + pause + (length := int(random.integers(8, longest)))) <= vector_steps:
            ended.append(Ended(now * environments, environment, length))
    return sorted(ended)


def own(episodes):
    return [episode for episode in episodes if episode.environment == 0]


def time_at(step):
    return BEGAN_S + step / STEPS_A_SECOND


def write_points(folder, points, **hparams):
    """Appends `(tag, step, value)` to the event file, each at the time of its step."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / EVENT_FILE).open("ab") as file:
        for tag, step, value in points:
            file.write(record(step, {"tag": tag, "simple_value": value}, wall_time=time_at(step)))
    os.utime(folder / EVENT_FILE, (time_at(points[-1][1]),) * 2)
    if hparams:
        (folder / "config.json").write_text(json.dumps(hparams))
    return folder


def write_episodes(folder, episodes, **hparams):
    tags = "charts/episodic_return", "charts/episodic_length"
    return write_points(folder, [(tag, each.step, each.length) for each in episodes for tag in tags], **hparams)


def write_means(folder, last=4000, evaluated=False, **hparams):
    tags = ["rollout/ep_rew_mean", *["eval/mean_reward"] * evaluated]
    return write_points(folder, [(tag, step, 1) for step in range(100, last + 1, 100) for tag in tags], **hparams)


def film(path, frames=3, at_step=None):
    """Without a step, its time is that of a copy, long after training."""
    path.parent.mkdir(parents=True, exist_ok=True)
    write_clip(path, frames, 16, 16)
    os.utime(path, (time_at(10**7 if at_step is None else at_step),) * 2)
    return path


def places(items):
    return [(item.env_step, item.placed_by) for item in items]
