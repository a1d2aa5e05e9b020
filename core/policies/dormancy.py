"""The share of a policy's hidden units that have stopped telling observations apart."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..base.errors import InputError
from ..base.progress import Progress
from ..envs.nested import value_at
from ..formats.rollscope.signals_file import read_signals
from ..runs import Checkpoint, Video
from ..training.algorithms.policies import load_policy
from ..training.algorithms.policy import Policy
from ..training.algorithms.state_files import POLICY_FILE

THRESHOLD = 0.025
"""As in Sokar et al. (2023), "The Dormant Neuron Phenomenon in Deep Reinforcement Learning"."""
MOST_EPISODES = 8
OBSERVATIONS_PER_EPISODE = 32
_ACTIVATIONS = nn.Tanh, nn.ReLU, nn.LeakyReLU, nn.ELU, nn.GELU, nn.SiLU, nn.Sigmoid


def dormancy_of_run(
    checkpoints: Sequence[Checkpoint], videos: Sequence[Video], progress: Progress
) -> dict[Checkpoint, dict[str, float]]:
    """By layer. Every checkpoint sees the same observations, taken from episodes across the run."""
    files = [video.signals_file for video in videos if video.signals_file]
    observations: list[Any] = []
    shares = {}
    for checkpoint in progress.over(checkpoints):
        if (checkpoint.file / POLICY_FILE).exists():  # it may be a user's Trainable's, or pruned by now
            policy = load_policy(checkpoint.file)
            observations = observations or _observations(policy, files)
            shares[checkpoint] = dormant_shares(policy, observations)
    return shares


@torch.no_grad()
def dormant_shares(policy: Policy, observations: Sequence[object]) -> dict[str, float]:
    """A unit is dormant when it is all but silent beside its layer, or all but constant, as a saturated tanh is."""
    shares: dict[str, float] = {}
    last_layer = [""]

    def note_layer(name: str, *_: object) -> None:
        last_layer[0] = name

    def measure(_module: nn.Module, _inputs: object, outputs: Tensor) -> None:
        units = outputs.movedim(1, 0).flatten(1)
        size = units.abs().mean(dim=1)
        dormant = (size <= THRESHOLD * size.mean()) | (units.std(dim=1, correction=0) <= THRESHOLD * size)
        shares[last_layer[0]] = float(dormant.float().mean()) if size.isfinite().all() else float("nan")

    hooks = []
    for name, module in policy.networks.named_modules():
        if isinstance(module, nn.Linear | nn.Conv2d):
            hooks.append(module.register_forward_hook(partial(note_layer, name)))
        elif isinstance(module, _ACTIVATIONS):
            hooks.append(module.register_forward_hook(measure))
    policy.assess(policy.inputs(np.stack([policy.preprocessor.transform(each) for each in observations])))
    for hook in hooks:
        hook.remove()
    return shares


def _observations(policy: Policy, files: Sequence[Path]) -> list[Any]:
    observations = []
    for number in _spread(len(files), MOST_EPISODES):
        signals = read_signals(files[number])
        frames = _spread(signals.steps + 1, OBSERVATIONS_PER_EPISODE) if signals.observations else []
        observations += [value_at(policy.observation_space, signals.observations, frame) for frame in frames]
    if not observations:
        raise InputError("Dormant units are measured on recorded episodes, and this run has none yet.")
    return observations


def _spread(count: int, most: int) -> list[int]:
    return [round(position) for position in np.linspace(0, count - 1, min(count, most))]
