"""Checkpoints whose weights are set by hand, so that what they do is known."""

import shutil

import gymnasium as gym
import numpy as np
import torch
from gymnasium import spaces

import rollscope
from rollscope.core.training.algorithms.policies import load_policy

CORRIDOR = "RollscopeTests/Corridor-v0"
PIXEL = 3, 8


class Corridor(gym.Env):
    """Action 1 goes on and pays 1; action 0 stays. It ends at place 8, or after 12 steps.

    It observes noise, its place, and noise again; or noise in an image, with its place in one pixel.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012
    action_space = spaces.Discrete(2)
    drift = 0.0
    """Added to the place that it observes from step 3 on, as if the environment had been edited."""

    def __init__(self, image=False, render_mode=None):
        self.image, self.render_mode = image, render_mode
        self.observation_space = spaces.Box(0, 255, (12, 12, 3), np.uint8) if image else spaces.Box(0, 9, (3,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.steps = 0
        return self._observe(), {}

    def step(self, action):
        self.place, self.steps = self.place + int(action), self.steps + 1
        return self._observe(), float(action), self.place == 8, self.steps == 12, {"half": self.place // 4}

    def render(self):
        return np.full((16, 24, 3), 20 + 25 * self.place, np.uint8)

    def _observe(self):
        observation = self.np_random.uniform(0, 9, self.observation_space.shape).astype(self.observation_space.dtype)
        observation[PIXEL if self.image else 1] = self.place + self.drift * (self.steps >= 3)
        return observation


gym.register(CORRIDOR, Corridor)


def corridor_run(folder, stops=(9, 3), **settings):
    """Checkpoint k goes on until place `stops[k]`, by looking at its place alone. Its value is the first input."""
    quick = {"n_envs": 1, "n_steps": 16, "batch_size": 16, "n_epochs": 1, "hidden": [1], "eval_every": 0}
    rollscope.train(CORRIDOR, steps=16 * len(stops), out=folder, checkpoint_every=16, **quick | settings)
    for checkpoint, stop in zip(sorted(folder.glob("checkpoint_*")), stops, strict=True):
        policy = load_policy(checkpoint)
        with torch.no_grad():
            for network, column in (policy.actor, 1), (policy.critic, 0):
                first, last = (layer for layer in network.modules() if isinstance(layer, torch.nn.Linear))
                first.weight.zero_()[0, column] = 0.1
                first.bias.fill_(-0.1 * (stop - 0.5) * column)
                last.weight.fill_(20)[1:] *= -1
                last.bias.zero_()
        policy.save(checkpoint)
    shutil.rmtree(folder / "episodes")
    return rollscope.load(folder, cache=False)[0]
