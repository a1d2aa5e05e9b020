"""A run of `plain_trainer`, and the command that forks it."""

import json
import shlex
import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

SCRIPT = Path(__file__).with_name("plain_trainer.py")
COMMAND = shlex.join([sys.executable, str(SCRIPT)]) + " --resume {checkpoint} --log-dir {out}/logs {settings}"


def write_progress(folder, steps):
    rows = "".join(f"{step},{step / 100}\n" for step in steps)
    (folder / "progress.csv").write_text(f"time/total_timesteps,rollout/ep_rew_mean\n{rows}")


def write_checkpoints(folder, steps):
    for step in steps:
        save_file({"w": np.zeros(2)}, folder / f"model_{step}.safetensors")


def write_parent(folder):
    """With a checkpoint every 1,000 of its 4,000 steps."""
    folder.mkdir(parents=True)
    write_progress(folder, range(100, 4100, 100))
    (folder / "config.json").write_text(json.dumps({"lr": 0.01, "note": "first"}))
    write_checkpoints(folder, range(1000, 4001, 1000))
    return folder
