"""Checks that each algorithm, with its preset, learns what the docs say it does, in some rows beside Stable-Baselines3.

    python benchmarks/learning.py [--seeds 3] [--only Pendulum] [--beside-sb3] [--results FILE] [--table]

A run's last policy plays 20 greedy episodes, on seeds that nothing else saw. Only training is timed, in CPU seconds on
one torch thread. The two sides take turns every few thousand steps, so that a change in the load falls on both.
The exit status is 1 if a row misses its target.
"""

import argparse
import json
import sys
import time
from collections import deque
from contextlib import closing, contextmanager
from itertools import count, islice
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import torch
from peers import peer_env, peer_model

from rollscope.core.envs.limits import step_limit
from rollscope.core.envs.making import make_env
from rollscope.core.envs.vector import SEED_LIMIT
from rollscope.core.training.algorithms.registry import algorithm_class
from rollscope.core.training.config.presets import make_config
from rollscope.core.training.config.task_kinds import find_kind
from rollscope.core.training.reporter import Reporter
from rollscope.core.training.trial import Trial

EPISODES = 20
CHECKS = 20
"""Of a row that stops early, over its budget."""
TURN_STEPS = 4096
OURS, SB3 = "Rollscope", "Stable-Baselines3"


class Task(NamedTuple):
    algo: str
    env_id: str
    target: float | None
    """For every seed. None for a mean over the seeds that is no lower than Stable-Baselines3's."""
    beside_sb3: bool = False
    stops_early: bool = False
    steps: int | None = None
    """In place of the preset's."""

    def config(self, seed):
        settings = {"seed": seed, "eval_every": 0} | ({"steps": self.steps} if self.steps else {})
        return make_config(self.algo, self.env_id, settings, find_kind(self.env_id, self.algo, {}))

    def job(self, seed):
        """What a stored result must agree with."""
        return {"algo": self.algo, "env": self.env_id, "settings": self.config(seed).to_dict()}


TASKS = [
    Task("ppo", "CartPole-v1", 475),
    Task("dqn", "CartPole-v1", 400),
    Task("sac", "Pendulum-v1", -200),
    Task("ppo", "Acrobot-v1", -100),
    Task("ppo", "MountainCar-v0", -150),
    Task("ppo", "MountainCarContinuous-v0", 90),
    Task("ppo", "Pendulum-v1", -200),
    # Random play scores about 0 in the factory.
    Task("ppo", "Rollscope/Factory-v0", 15),
    Task("ppo", "Rollscope/FactoryDict-v0", 15),
    Task("ppo", "Rollscope/FactoryImage-v0", 10),
    Task("ppo", "LunarLander-v3", 200, beside_sb3=True, stops_early=True),
    Task("dqn", "LunarLander-v3", 200, beside_sb3=True, stops_early=True),
    Task("ppo", "Hopper-v5", None, beside_sb3=True, steps=300_000),
    Task("ppo", "HalfCheetah-v5", None, beside_sb3=True, steps=300_000),
    Task("ppo", "MiniGrid-DoorKey-5x5-v0", 0.9, beside_sb3=True),
    # Five times random play, which scores 0.39 over 500 episodes.
    Task("ppo", "MinAtar/Breakout-v1", 2, beside_sb3=True, steps=100_000),
]


class Meter(Reporter):
    """Times a run, and says when it may stop. `act` gives the greedy action for an observation of `env`."""

    def __init__(self, task, config, env, act):
        self._task, self._env, self._act = task, env, act
        self._check_every = self._next_check = config.steps // CHECKS
        self._check_seeds = count(SEED_LIMIT + EPISODES)
        self.returns = deque(maxlen=EPISODES)
        self._start = time.process_time()

    def log_episode(self, step, episode_return, *_):
        self.returns.append(episode_return)

    @contextmanager
    def paused(self):
        start = time.process_time()
        yield
        self._start += time.process_time() - start

    def may_stop(self, steps):
        """Once greedy episodes reach the target, and fresh ones confirm it."""
        if not self._task.stops_early or steps < self._next_check:
            return False
        self._next_check += self._check_every
        if not self.returns or fmean(self.returns) < self._task.target / 2:
            return False
        with self.paused():
            return all(self._score(islice(self._check_seeds, EPISODES)) >= self._task.target for _ in range(2))

    def result(self, steps):
        seconds = time.process_time() - self._start
        return {"steps": steps, "seconds": seconds, "return": self._score(range(SEED_LIMIT, SEED_LIMIT + EPISODES))}

    def _score(self, seeds):
        return fmean(map(self._play, seeds))

    def _play(self, seed):
        total, (observation, _) = 0.0, self._env.reset(seed=seed)
        for _ in range(step_limit(self._env)):
            observation, reward, terminated, truncated, _ = self._env.step(self._act(observation))
            total += float(reward)
            if terminated or truncated:
                break
        return total


def train_ours(task, config, results):
    """Yields after each turn."""

    def act(observation):
        return trial.trainable.policy.decide(observation).action

    with closing(make_env(task.env_id, wrappers=config.wrappers)) as env:
        meter, turns = Meter(task, config, env, act), 0
        with Trial(algorithm_class(task.algo), {"env": task.env_id, **config.to_dict()}, meter) as trial:
            while (steps := trial.step()["timesteps_total"]) < config.steps and not meter.may_stop(steps):
                while turns < steps // TURN_STEPS:
                    turns += 1
                    with meter.paused():
                        yield
            results[OURS] = meter.result(steps)


def train_sb3(task, config, our_turns):
    def act(observation):
        if normalizer := model.get_vec_normalize_env():
            observation = normalizer.normalize_obs(observation)
        return model.predict(observation, deterministic=True)[0]

    def goes_on(variables, _):
        if model.num_timesteps % TURN_STEPS < config.n_envs:
            with meter.paused():
                next(our_turns, None)
        meter.returns.extend(info["episode"]["r"] for info in variables["infos"] if "episode" in info)
        return not meter.may_stop(model.num_timesteps)

    with closing(peer_env(task.env_id, config)) as env:
        meter, model = Meter(task, config, env, act), peer_model(task.env_id, config)
        with closing(model.get_env()):
            model.learn(config.steps, goes_on)
        return meter.result(model.num_timesteps)


def train(task, seed):
    """The result of each side."""
    config, results = task.config(seed), {}
    our_turns = train_ours(task, config, results)
    if task.beside_sb3:
        results[SB3] = train_sb3(task, config, our_turns)
    for _ in our_turns:
        pass
    return results


def is_met(task, found):
    ours = [each["return"] for each in found[OURS]]
    if task.target is None:
        return fmean(ours) >= fmean(each["return"] for each in found[SB3])
    return min(ours) >= task.target


def table_rows(task, found):
    """In Markdown, as the docs have them."""
    speeds = {side: sum(r["steps"] for r in runs) / sum(r["seconds"] for r in runs) for side, runs in found.items()}
    lead = f" ({speeds[OURS] / speeds[SB3]:.1f} times)" if SB3 in speeds else ""
    target = "SB3's mean" if task.target is None else f"{task.target:g}"
    for side, runs in found.items():
        returns = [each["return"] for each in runs]
        digits = 0 if max(map(abs, returns)) >= 20 else 2
        cells = [
            f"{task.algo.upper()} on `{task.env_id}`" if side == OURS else "",
            side,
            "; ".join(f"{each['steps']:,}" for each in runs[: None if task.stops_early else 1]),
            "; ".join(f"{each:,.{digits}f}" for each in returns).replace("-", "−"),
            f"{speeds[side]:,.0f}" + (lead if side == OURS else ""),
            f"{target}: {'met' if is_met(task, found) else 'missed'}" if side == OURS else "",
        ]
        yield f"| {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", default="", help='the rows whose "ALGO ENV" holds this text')
    parser.add_argument("--beside-sb3", action="store_true", help="only the rows that have a peer")
    parser.add_argument("--results", type=Path, help="takes each result as it comes; those in it are not run again")
    parser.add_argument("--table", action="store_true", help="print the table of the results so far, and run nothing")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.optim.Adam([torch.zeros(1)])  # its imports take a second, which is no part of the peer's first run
    tasks = [task for task in TASKS if arguments.only in f"{task.algo} {task.env_id}"]
    tasks = [task for task in tasks if task.beside_sb3 or not arguments.beside_sb3]
    file = arguments.results
    results = list(map(json.loads, file.read_text().splitlines())) if file and file.exists() else []

    def result_of(task, seed):
        job = task.job(seed)
        return next((each["sides"] for each in results if each["job"] == job), None)

    for seed in range(0 if arguments.table else arguments.seeds):
        for task in tasks:
            if not result_of(task, seed):
                results.append({"job": task.job(seed), "sides": train(task, seed)})
                print(f"{task.algo} {task.env_id} seed {seed}: {results[-1]['sides']}", file=sys.stderr, flush=True)
                if file:
                    with file.open("a") as lines:
                        print(json.dumps(results[-1]), file=lines)

    print("| Task | Trainer | Steps | Return by seed | Steps a CPU second | Target |\n|---|---|---|---|---|---|")
    missed = False
    for task in tasks:
        done = [sides for seed in range(arguments.seeds) if (sides := result_of(task, seed))]
        found = {side: [sides[side] for sides in done] for side in (OURS, SB3)[: 1 + task.beside_sb3]}
        if done:
            print(*table_rows(task, found), sep="\n")
        missed |= len(done) < arguments.seeds or not is_met(task, found)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
