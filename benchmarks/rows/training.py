"""Steps a second beside Stable-Baselines3 and SBX, with the same settings, on one torch thread.

All only learn: none evaluates, records or saves. They take turns, and are timed in CPU seconds.
SBX brings JAX, so the dev extra leaves it out: add it with `pip install sbx-rl`.
"""

import statistics
import time
from collections import deque
from importlib import import_module
from importlib.util import find_spec

import stable_baselines3
import torch
from measuring import Row, ratios
from peers import peer_model

from rollscope.core.training.algorithms.registry import algorithm_class, config_class
from rollscope.core.training.reporter import Reporter
from rollscope.core.training.trial import Trial

LAST_EPISODES = 5


# The environment, the target and the settings.
CASES = {
    "ppo": (
        "CartPole-v1",
        3,
        {"steps": 20_000, "lr": 1e-3, "gamma": 0.98, "gae_lambda": 0.8, "n_steps": 32, "n_epochs": 20},
    ),
    "sac": (
        "Pendulum-v1",
        2,
        {
            "steps": 4000,
            "lr": 3e-3,
            "gamma": 0.98,
            "tau": 0.02,
            "hidden": [64, 64],
            "batch_size": 128,
            "learning_starts": 100,
        },
    ),
}


class LastReturns(Reporter):
    def __init__(self):
        self.returns = deque(maxlen=LAST_EPISODES)

    def log_episode(self, step, episode_return, *_):
        self.returns.append(episode_return)


def time_ours(env_id, config):
    """Steps a second, and the mean return of the last training episodes."""
    reporter = LastReturns()
    with Trial(algorithm_class(config.algo), {"env": env_id, **config.to_dict()}, reporter) as trial:
        start = time.process_time()
        while (steps := trial.step()["timesteps_total"]) < config.steps:
            pass
        return steps / (time.process_time() - start), statistics.mean(reporter.returns)


def time_peer(env_id, config, library):
    """Also its speed in the second half, by when SBX has compiled its updates."""
    model, half = peer_model(env_id, config, library), config.steps // 2
    start = time.process_time()
    model.learn(half)
    halfway, steps_by_then = time.process_time(), model.num_timesteps
    model.learn(config.steps - steps_by_then, reset_num_timesteps=False)
    end = time.process_time()
    last_return = statistics.mean(episode["r"] for episode in list(model.ep_info_buffer)[-LAST_EPISODES:])
    return model.num_timesteps / (end - start), last_return, (model.num_timesteps - steps_by_then) / (end - halfway)


def measure(scratch, repeats):
    torch.set_num_threads(1)
    peers = {"Stable-Baselines3": stable_baselines3}
    if find_spec("sbx"):
        peers["SBX"] = import_module("sbx")
    else:
        print("SBX is left out, as it is not installed: pip install sbx-rl", flush=True)
    for algo, (env_id, target, settings) in CASES.items():
        configs = [config_class(algo)(**settings, eval_every=0, seed=seed) for seed in range(repeats)]
        turns = [
            [time_ours(env_id, config), *(time_peer(env_id, config, library) for library in peers.values())]
            for config in configs
        ]
        (ours, our_returns), *others = (zip(*side, strict=True) for side in zip(*turns, strict=True))
        for name, (speeds, returns, later_speeds) in zip(peers, others, strict=True):
            compiled = f" ({statistics.median(later_speeds):,.0f} once compiled)" if name == "SBX" else ""
            yield Row(
                f"{algo.upper()} on {env_id}, beside {name}",
                ratios(ours, speeds),
                at_least=None if name == "SBX" else target,
                detail=f"{statistics.median(ours):,.0f} against {statistics.median(speeds):,.0f}{compiled} steps a "
                f"second; returns by seed after {settings['steps']:,} steps: {listed(our_returns)} against "
                f"{listed(returns)}",
            )


def listed(returns):
    return ", ".join(f"{each:.0f}" for each in returns)
