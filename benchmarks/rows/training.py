"""Steps a second beside Stable-Baselines3, with the same settings, on one torch thread.

Both sides only learn: neither evaluates, records or saves. They take turns, and are timed in CPU seconds.
"""

import statistics
import time
from collections import deque

import torch
from measuring import Row, ratios
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.env_util import make_vec_env

from rollscope.core.training.algorithms.registry import algorithm_class, config_class
from rollscope.core.training.reporter import Reporter
from rollscope.core.training.trial import Trial

LAST_EPISODES = 5


def peer_ppo(env, config):
    return PPO(
        "MlpPolicy",
        env,
        learning_rate=config.lr,
        n_steps=config.n_steps,
        batch_size=config.batch_size,
        n_epochs=config.n_epochs,
        gamma=config.gamma,
        gae_lambda=config.gae_lambda,
        policy_kwargs={"net_arch": list(config.hidden)},
        seed=config.seed,
        device="cpu",
    )


def peer_sac(env, config):
    return SAC(
        "MlpPolicy",
        env,
        learning_rate=config.lr,
        learning_starts=config.learning_starts,
        batch_size=config.batch_size,
        gamma=config.gamma,
        tau=config.tau,
        policy_kwargs={"net_arch": list(config.hidden)},
        seed=config.seed,
        device="cpu",
    )


# The environment, the peer, the target and the settings.
CASES = {
    "ppo": (
        "CartPole-v1",
        peer_ppo,
        2,
        {"steps": 20_000, "lr": 1e-3, "gamma": 0.98, "gae_lambda": 0.8, "n_steps": 32, "n_epochs": 20},
    ),
    "sac": (
        "Pendulum-v1",
        peer_sac,
        1.3,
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


def time_peer(env_id, config, make_peer):
    model = make_peer(make_vec_env(env_id, config.n_envs, config.seed), config)
    start = time.process_time()
    model.learn(config.steps)
    speed = model.num_timesteps / (time.process_time() - start)
    return speed, statistics.mean(episode["r"] for episode in list(model.ep_info_buffer)[-LAST_EPISODES:])


def measure(scratch, repeats):
    torch.set_num_threads(1)
    for algo, (env_id, make_peer, target, settings) in CASES.items():
        configs = [config_class(algo)(**settings, eval_every=0, seed=seed) for seed in range(repeats)]
        turns = [(*time_ours(env_id, config), *time_peer(env_id, config, make_peer)) for config in configs]
        ours, our_returns, peers, peer_returns = zip(*turns, strict=True)
        yield Row(
            f"{algo.upper()} on {env_id}, beside Stable-Baselines3",
            ratios(ours, peers),
            at_least=target,
            detail=f"{statistics.median(ours):,.0f} against {statistics.median(peers):,.0f} steps a second; "
            f"returns by seed after {settings['steps']:,} steps: {listed(our_returns)} against {listed(peer_returns)}",
        )


def listed(returns):
    return ", ".join(f"{each:.0f}" for each in returns)
