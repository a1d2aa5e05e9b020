"""Checks that each algorithm, with its preset, learns what the docs say it does.

    python benchmarks/learning.py [--seeds 3] [--only Pendulum]

A run's last checkpoint plays 20 greedy episodes, on seeds that training never saw. The exit status is 1 if any
misses its target.
"""

import argparse
import statistics
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import rollscope as rs
from rollscope.core.envs.making import make_env
from rollscope.core.envs.vector import SEED_LIMIT
from rollscope.core.training.algorithms.playing import LiveEpisode
from rollscope.core.training.algorithms.policies import load_policy

EPISODES = 20
TARGETS = [
    ("ppo", "CartPole-v1", 475),
    ("dqn", "CartPole-v1", 400),
    ("sac", "Pendulum-v1", -200),
    ("ppo", "Acrobot-v1", -100),
    ("ppo", "MountainCar-v0", -150),
    ("ppo", "MountainCarContinuous-v0", 90),
    ("ppo", "Pendulum-v1", -200),
    # Random play scores about 0 in the factory.
    ("ppo", "Rollscope/Factory-v0", 15),
    ("ppo", "Rollscope/FactoryDict-v0", 15),
    ("ppo", "Rollscope/FactoryImage-v0", 10),
]


def mean_return(checkpoint, env_id):
    with closing(make_env(env_id)) as env:
        policy = load_policy(checkpoint, env)
        return statistics.mean(LiveEpisode(env, policy, SEED_LIMIT + n).play().returns[-1] for n in range(EPISODES))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", default="", help='the rows whose "ALGO ENV" holds this text')
    arguments = parser.parse_args()
    missed = False
    for algo, env_id, target in TARGETS:
        for seed in range(arguments.seeds if arguments.only in f"{algo} {env_id}" else 0):
            with TemporaryDirectory() as scratch:
                start = time.process_time()
                run = rs.train(env_id, algo, seed=seed, out=Path(scratch, "run"), eval_every=0, eval_episodes=1)
                seconds, last = time.process_time() - start, run.checkpoints[-1]
                score = mean_return(last.file, env_id)
            missed |= score < target
            print(
                f"{algo} {env_id} seed {seed}: {score:.1f} after {last.step:,} steps and {seconds:.0f} CPU seconds, "
                f"{'misses' if score < target else 'meets'} {target}",
                flush=True,
            )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
