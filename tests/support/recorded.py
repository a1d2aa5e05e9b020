"""Loops as people write them around an `EpisodeRecorder`, and what they should find afterwards."""

from collections import deque

import gymnasium as gym
import numpy as np

import rollscope as rs
from rollscope.core.base.progress import Progress
from rollscope.core.envs.capture import BarePlayer
from rollscope.core.episodes.sources import EpisodeFinder
from rollscope.core.formats.episode_log.records import read_header, read_trace


def play(env, episodes, seed=0):
    """With random actions. Gives each episode's last step, length and return."""
    env.action_space.seed(seed)
    played, step = [], 0
    for number in range(episodes):
        env.reset(seed=None if number else seed)
        rewards, over = [], False
        while not over:
            _, reward, terminated, truncated, _ = env.step(env.action_space.sample())
            rewards.append(reward)
            over = terminated or truncated
        step += len(rewards)
        played.append((step, len(rewards), sum(rewards)))
    return played


def listed(run, tag="train"):
    return [(each.step, each.length, each.episode_return) for each in rs.episodes(run) if each.tag == tag]


def table_of(run):
    return EpisodeFinder().episodes(run, None, Progress())


def all_repeat(run):
    """Each in an environment of its own, made from its log alone. It draws nothing, and so is quick."""
    table = table_of(run)
    for kept in map(table.kept, range(len(table))):
        described, trace = read_header(kept.file)["env"], read_trace(kept.file, kept.offset)
        player = BarePlayer(gym.make(described["id"], **described["kwargs"]))
        deque(player.play(trace), maxlen=0)
        if player.digest.value != trace.digest:
            return False
    return len(table) > 0


class Dice(gym.Env):
    """Draws from numpy's global generator, also to render, and so does not repeat."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 5}  # noqa: RUF012
    observation_space, action_space = gym.spaces.Discrete(200), gym.spaces.Discrete(2)

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def reset(self, *, seed=None, options=None):
        self.steps, self.face = 0, np.random.randint(200)
        return self.face, {}

    def step(self, action):
        self.steps, self.face = self.steps + 1, np.random.randint(200)
        return self.face, float(self.face), self.steps == 4, False, {}

    def render(self):
        np.random.random()
        return np.full((8, 12, 3), self.face, np.uint8) if self.render_mode else None
