"""Trains teams with their presets: MAPPO beside independent learners beside random play.

    python benchmarks/teams.py [--seeds 3] [--only spread]

A run's last checkpoint plays 100 greedy episodes, on seeds that training never saw, and random play gets the same
seeds. A return is the sum over the agents. The exit status is 1 if any run misses its target.
"""

import argparse
import statistics
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import rollscope as rs
from rollscope.core.envs.making import make_env
from rollscope.core.envs.vector import SEED_LIMIT
from rollscope.core.training.algorithms.episodes.evaluation import play_together
from rollscope.core.training.algorithms.policies import load_policy

SEEDS = range(SEED_LIMIT, SEED_LIMIT + 100)
TARGETS = {"Rollscope/MultiRobotFactory-v0": 60, "mpe2.simple_spread_v4": -65}
LEARNERS = {
    "MAPPO": {"share_policy": True, "central_critic": True},
    "independent": {"share_policy": False, "central_critic": False},
}


def random_returns(env_id):
    with closing(make_env(env_id)) as env:
        env.action_space.seed(0)
        for seed in SEEDS:
            env.reset(seed=seed)
            total, ended = 0.0, False
            while not ended:
                _, reward, terminated, truncated, _ = env.step(env.action_space.sample())
                total, ended = total + reward, terminated or truncated
            yield total


def greedy_returns(checkpoint, env_id):
    with ExitStack() as made:
        envs = [made.enter_context(make_env(env_id)) for _ in SEEDS]
        return play_together(envs, load_policy(checkpoint, envs[0]), SEEDS, lambda: None)[0]


def with_error(returns):
    return f"{statistics.mean(returns):.1f} ± {statistics.stdev(returns) / len(returns) ** 0.5:.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", default="", help="the environments whose id holds this text")
    arguments = parser.parse_args()
    missed = False
    for env_id, target in ((env_id, target) for env_id, target in TARGETS.items() if arguments.only in env_id):
        print(f"{env_id} random play: {with_error(list(random_returns(env_id)))}", flush=True)
        for seed in range(arguments.seeds):
            for name, settings in LEARNERS.items():
                with TemporaryDirectory() as scratch:
                    start = time.process_time()
                    run = rs.train(env_id, seed=seed, out=Path(scratch, "run"), eval_every=0, **settings)
                    seconds, last = time.process_time() - start, run.checkpoints[-1]
                    returns = greedy_returns(last.file, env_id)
                misses = statistics.mean(returns) < target
                missed |= misses
                print(
                    f"{env_id} {name} seed {seed}: {with_error(returns)} after {last.step:,} steps and "
                    f"{seconds:.0f} CPU seconds, {'misses' if misses else 'meets'} {target}",
                    flush=True,
                )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
