"""An algorithm stepped by hand, outside any run."""

from collections import defaultdict
from contextlib import contextmanager

import torch

from rollscope.core.training.algorithms.registry import algorithm_class, config_class
from rollscope.core.training.reporter import Reporter
from rollscope.core.training.trial import Trial

_REPLAY = {"n_envs": 2, "learning_starts": 40, "train_every": 20, "batch_size": 16, "buffer_size": 1000}
SMALL = {"ppo": {"n_envs": 2, "n_steps": 25, "n_epochs": 2, "batch_size": 20}, "dqn": _REPLAY, "sac": _REPLAY}


class Listener(Reporter):
    def __init__(self):
        self.scalars = defaultdict(list)
        self.episodes, self.videos, self.inexact = [], [], []
        self.heartbeats = self.checkpoints = 0

    def heartbeat(self):
        self.heartbeats += 1

    def log_scalar(self, tag, value, step):
        self.scalars[tag].append((step, value))

    def log_episode(self, *row):
        self.episodes.append(row)

    def log_video(self, tag, frames, step, fps, signals=None):
        self.videos.append((step, list(frames), fps, signals()))

    def ask_for_checkpoint(self):
        self.checkpoints += 1

    def report_inexact_restore(self, reason):
        self.inexact.append(reason)


@contextmanager
def learner(algo, env, restore=None, **settings):
    """Small and quick, unless `settings` say otherwise. Its reporter is a `Listener`."""
    config = config_class(algo)(**{"hidden": [16], "eval_every": 0, **SMALL[algo], **settings})
    with Trial(algorithm_class(algo), {"env": env, **config.to_dict()}, Listener()) as trial:
        if restore:
            trial.trainable.load_checkpoint(restore)
        yield trial.trainable


def train_to(algorithm, steps):
    """Returns the results of its iterations."""
    results = []
    while algorithm.env_steps < steps:
        results.append(algorithm.step())
    return results


def saved(algorithm, folder):
    folder.mkdir(parents=True)
    algorithm.save_checkpoint(folder)
    return folder


def weights(algorithm):
    return torch.nn.utils.parameters_to_vector(algorithm.policy.networks.parameters()).tolist()
