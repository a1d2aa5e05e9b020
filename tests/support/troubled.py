"""Curves with and without a fault, under Stable-Baselines3's tags. The thresholds are measured in benchmarks/doctor."""

from pathlib import Path

import numpy as np

from rollscope.core.runs import Run, Series, StepUnit

POINTS = 60
TIME = np.linspace(0, 1, POINTS)
NOISE = np.random.default_rng(0).normal(size=POINTS)
RETURN = "rollout/ep_rew_mean"
RISING, FLAT = 20 + 400 * TIME + 3 * NOISE, 20 + NOISE
SOUND = {
    RETURN: RISING,
    "train/approx_kl": 0.01 + 0.002 * NOISE,
    "train/entropy_loss": -0.69 + 0.3 * TIME,
    "train/value_loss": 50 + 5 * NOISE,
    "train/explained_variance": 0.9 * TIME,
}
SETTINGS = {"learning_rate": 0.01, "target_kl": None, "clip_range": 0.2, "ent_coef": 0.0, "vf_coef": 0.5, "gamma": 0.99}


def from_half(before, after):
    return np.where(TIME < 0.5, before, after)


def run_of(curves, hparams=None, times=None, **fields):
    """Its points stand at steps 100, 200 and so on."""
    series = {
        tag: Series.of(tag, 100 * np.arange(1, len(values) + 1), values, times, StepUnit.ENV_STEP)
        for tag, values in curves.items()
    }
    fields = {"id": "run", "name": "run", "path": Path("/nowhere"), "root": Path("/nowhere")} | fields
    return Run(series=series, hparams=hparams or {}, **fields)
