"""Runs with recorded episodes whose every frame and signal tells its own number."""

import json

import numpy as np

from rollscope.core.formats.rollscope.signals_file import write_signals
from rollscope.core.runs.signals import EpisodeSignals
from support.clips import write_clip
from support.live import age


def write_returns(folder, returns, every=100):
    """A curve that says it counts environment steps."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = ({"total_timesteps": index * every, "episode/return": value} for index, value in enumerate(returns))
    (folder / "metrics.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    age(folder)
    return folder


def numbered_signals(steps):
    """In frame i: observation i, value 100 + i, action i % 3, and reward 10 + i."""
    frames, actions = np.arange(steps + 1.0), np.arange(steps) % 3
    return EpisodeSignals(
        rewards=10 + frames[:-1],
        actions={"": actions},
        observations={"": np.column_stack([frames, -frames])},
        values=100 + frames,
        action_probabilities=0.1 + 0.7 * np.eye(3)[actions],
        counters={"tens": frames // 10},
        terminated=True,
        action_names=("left", "stay", "right"),
    )


def write_episode(folder, step, frames=40, **clip_options):
    clip = folder / f"eval-step-{step}.mp4"
    write_signals(clip.with_suffix(".npz"), numbered_signals(frames - 1))
    write_clip(clip, frames, **clip_options)
    age(clip, clip.with_suffix(".npz"))
    return clip
