"""PPO's steps a second with its environments in processes, against stepping them in turn. It needs idle cores."""

import os
import time

import torch
from measuring import Row, ratios

from rollscope.core.training.algorithms.registry import algorithm_class
from rollscope.core.training.config.presets import make_config
from rollscope.core.training.reporter import Reporter
from rollscope.core.training.trial import Trial

COPIES, ROLLOUT = 8, 32
ROLLOUTS = {"HalfCheetah-v5": 40, "Humanoid-v5": 15, "mpe2.simple_spread_v4": 15}


def steps_a_second(env_id, processes):
    """By the clock, after a first rollout."""
    settings = {"n_envs": COPIES, "n_steps": ROLLOUT, "n_epochs": 1, "eval_every": 0, "env_processes": processes}
    config = make_config("ppo", env_id, settings)
    with Trial(algorithm_class("ppo"), {"env": env_id, **config.to_dict()}, Reporter()) as trial:
        trial.step()
        start = time.perf_counter()
        for _ in range(ROLLOUTS[env_id]):
            trial.step()
        return ROLLOUTS[env_id] * COPIES * ROLLOUT / (time.perf_counter() - start)


def measure(scratch, repeats):
    torch.set_num_threads(1)
    processes = min(os.cpu_count(), COPIES)
    for env_id in ROLLOUTS:
        turns = [(steps_a_second(env_id, processes), steps_a_second(env_id, 0)) for _ in range(repeats)]
        apart, together = zip(*turns, strict=True)
        detail = f"at best {max(apart):,.0f} against {max(together):,.0f} steps a second"
        yield Row(f"PPO on {env_id}, in {processes} processes", ratios(apart, together), detail=detail)
