"""What keeping every episode costs: speed of training, room on disk, and the wait for a replay's first frame.

Training is timed in CPU seconds, with and without keeping, in turns and from one seed.
"""

import os
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from itertools import count

import gymnasium as gym
import numpy as np
import torch
from measuring import Row, in_turns, ratios
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

import rollscope as rs
from rollscope.core.base.progress import CancelledError, Progress
from rollscope.core.replay.episode_list import source_of
from rollscope.core.replay.replaying import replay_episode
from rollscope.core.training.jobs.job import train_job
from rollscope.core.training.loop import execute

TRAINED = "CartPole-v1", "Pendulum-v1"
STORED = "LunarLander-v3", "Pendulum-v1", "HalfCheetah-v5"
REPLAYED = "Pendulum-v1", "MountainCarContinuous-v0"
STEPS, ROLLOUT, COPIES = 8192, 512, 4
OUR_STEPS = 30_000
LONG_EPISODE = 1000

_numbers = count()


def new_folder(scratch):
    return scratch / str(next(_numbers))


def cpu_seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def our_slowdown(scratch, env_id):
    """The two take turns at each iteration, each in a thread, so that the machine's changing speed meets both alike."""
    turns = threading.Semaphore(1), threading.Semaphore(0)
    ended = threading.Event()

    def train(side):
        def hand_over(*_):
            turns[1 - side].release()
            if not ended.is_set():
                turns[side].acquire()

        settings = {"keep_episodes": side == 0, "eval_every": 0}
        job = train_job(env_id, "ppo", settings, new_folder(scratch), steps=OUR_STEPS)
        turns[side].acquire()
        start = time.thread_time()
        try:
            execute(job, threading.Event(), Progress(hand_over))
            return time.thread_time() - start
        finally:
            ended.set()
            turns[1 - side].release()

    with ThreadPoolExecutor(2) as pool:
        kept, plain = pool.map(train, (0, 1))
    return 100 * (1 - plain / kept)


def sb3_slowdown(scratch, env_id):
    """The two take turns at each rollout."""
    recording = {"wrapper_class": rs.EpisodeRecorder, "wrapper_kwargs": {"folder": new_folder(scratch)}}
    models = [
        PPO("MlpPolicy", make_vec_env(env_id, COPIES, 0, **options), n_steps=ROLLOUT // COPIES, seed=0, device="cpu")
        for options in (recording, {})
    ]
    rollouts = (partial(cpu_seconds, partial(model.learn, ROLLOUT, reset_num_timesteps=False)) for model in models)
    kept, plain = map(sum, in_turns(STEPS // ROLLOUT, *rollouts))
    return 100 * (1 - plain / kept)


def recorded(scratch, env_id, episodes, **options):
    """The folder, and the actions' own bytes: one for a choice, and four for a number."""
    folder, steps = new_folder(scratch), 0
    with rs.EpisodeRecorder(gym.make(env_id, **options), folder) as env:
        env.action_space.seed(0)
        for number in range(episodes):
            env.reset(seed=None if number else 0)
            steps += next(step for step in count(1) if any(env.step(env.action_space.sample())[2:4]))
        return folder, steps * (4 * int(np.prod(env.action_space.shape)) if env.action_space.shape else 1)


def plain_seconds(env_id):
    start = time.perf_counter()
    with closing(gym.make(env_id, render_mode="rgb_array")) as env:
        env.reset(seed=0)
        env.render()
        return time.perf_counter() - start


def first_frame_seconds(run, kept):
    """The replay is cancelled there, so that it never comes from the cache."""
    start, waits = time.perf_counter(), []

    def stop(_):
        waits.append(time.perf_counter() - start)
        raise CancelledError

    with suppress(CancelledError):
        replay_episode(run, kept, on_first_frame=stop, values=False)
    return waits[0]


def measure(scratch, repeats):
    os.environ.update(SDL_VIDEODRIVER="dummy", SDL_AUDIODRIVER="dummy")
    torch.set_num_threads(1)
    rs.train(TRAINED[0], steps=ROLLOUT, out=new_folder(scratch), eval_every=0)  # for the imports
    PPO("MlpPolicy", TRAINED[0], n_steps=64, device="cpu").learn(64)
    for env_id in TRAINED:
        lost = [our_slowdown(scratch, env_id) for _ in range(repeats)]
        yield Row(f"Speed that our PPO loses by keeping the episodes of {env_id}", lost, "%", at_most=3)
        lost = [sb3_slowdown(scratch, env_id) for _ in range(repeats)]
        yield Row(f"Speed that Stable-Baselines3's PPO loses to the recorder on {env_id}", lost, "%", at_most=3)
    for env_id in STORED:
        folder, own = recorded(scratch, env_id, 10 if "Cheetah" in env_id else 100)
        size = sum(file.stat().st_size for file in folder.iterdir())
        detail = f"{size:,} against {own:,} bytes"
        yield Row(f"Random episodes of {env_id} on disk, beside their actions", [size / own], at_most=2, detail=detail)
    for env_id in REPLAYED:
        (run,) = rs.load(recorded(scratch, env_id, 2, max_episode_steps=LONG_EPISODE)[0])
        sides = partial(first_frame_seconds, run, source_of(rs.episodes(run)[1])), partial(plain_seconds, env_id)
        ours, plain = (figures[1:] for figures in in_turns(5 * repeats + 1, *sides))
        yield Row(
            f"First frame of a {LONG_EPISODE:,}-step episode of {env_id}, beside making it and rendering once",
            ratios(ours, plain),
            at_most=2,
            detail=f"{1000 * statistics.median(ours):.1f} against {1000 * statistics.median(plain):.1f} ms",
        )
