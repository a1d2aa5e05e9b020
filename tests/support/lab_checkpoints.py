"""Checkpoints as the example package's lab saves them."""

import re
import sys
from pathlib import Path

import torch
from torch import nn

from rollscope.core.base import plugins
from rollscope.core.policies import registry

EXAMPLE_LOADER = Path(__file__).parents[2] / "docs/examples/rollscope-lab/rollscope_lab/policies.py"


def save_actor(file, sign=1):
    """For CartPole. It pushes towards where the pole is falling, or with a negative sign away from there."""
    actor = nn.Sequential(nn.Linear(4, 1), nn.Tanh(), nn.Linear(1, 2))
    weights = {"0.weight": [[0.0, 0, 1, 1]], "0.bias": [0.0], "2.weight": [[-sign], [sign]], "2.bias": [0.0, 0]}
    actor.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
    file.parent.mkdir(parents=True, exist_ok=True)
    torch.save(actor.state_dict(), file)
    return actor


def filled_in(template):
    """A policy file for what `save_actor` saves."""
    network = "torch.nn.Sequential(torch.nn.Linear(4, 1), torch.nn.Tanh(), torch.nn.Linear(1, 2))"
    return re.sub("raise NotImplementedError.*", f"return {network}", template)


def forget_plugins(monkeypatch):
    """The files that a test loads are gone after it."""
    monkeypatch.setattr(plugins, "_loaded", {})
    monkeypatch.setattr(registry, "_last_found", [])
    monkeypatch.setattr(sys, "path", list(sys.path))
