"""The share of dormant units in each of a run's checkpoints."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..base.errors import InputError
from ..base.progress import Progress
from ..envs.nested import value_at
from ..formats.rollscope.signals_file import read_signals
from ..runs import Checkpoint, Video
from ..training.algorithms.dormancy import dormant_by_layer
from ..training.algorithms.policies import load_policy
from ..training.algorithms.policy import Policy
from ..training.algorithms.state_files import POLICY_FILE

MOST_EPISODES = 8
OBSERVATIONS_PER_EPISODE = 32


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


def dormant_shares(policy: Policy, observations: Sequence[object]) -> dict[str, float]:
    features = np.stack([policy.preprocessor.transform(each) for each in observations])
    return dormant_by_layer(policy, policy.inputs(features))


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
