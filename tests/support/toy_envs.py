"""Environments so simple that what should be learnt, and recorded, is known."""

import copy
import itertools

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Guess(gym.Env):
    """Pays 1 for naming the number that it shows."""

    def __init__(self, start=0):
        self.observation_space = spaces.Discrete(3, start=start)
        self.action_space = spaces.Discrete(3, start=start)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self._show(), {}

    def step(self, action):
        reward = self._reward(action)
        self.steps += 1
        return self._show(), reward, self.steps == 10, False, {}

    def _show(self):
        self.shown = self.action_space.start + self.np_random.integers(3)
        return self.shown

    def _reward(self, action):
        return float(action == self.shown)


class Aim(Guess):
    """Pays up to 1 for matching the number that it shows, with actions that do not lie around 0."""

    def __init__(self):
        self.observation_space = spaces.Box(-1, 1, (1,))
        self.action_space = spaces.Box(-1, 3, (1,))

    def _show(self):
        self.shown = self.np_random.uniform(-1, 1, 1).astype(np.float32)
        return self.shown

    def _reward(self, action):
        return 1 - abs(action[0] - self.shown[0] - 1)


class Recall(gym.Env):
    """Shows a sign at the reset, then nothing, and pays 1 if the fourth action repeats it."""

    observation_space = spaces.Box(-1, 1, (2,))
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.sign, self.steps = self.np_random.integers(2), 0
        return np.array([2 * self.sign - 1, 0], np.float32), {}

    def step(self, action):
        self.steps += 1
        last = self.steps == 4
        return np.array([0, self.steps == 3], np.float32), float(last and action == self.sign), last, False, {}


class Wage(gym.Env):
    """Pays 1 whatever is done, and ends after one step: for good, or only by being cut off."""

    observation_space = spaces.Box(-1, 1, (1,))

    def __init__(self, terminates, continuous=False):
        self.terminates = terminates
        self.action_space = spaces.Box(-1, 1, (1,)) if continuous else spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return np.ones(1, np.float32), {}

    def step(self, action):
        return np.ones(1, np.float32), 1.0, self.terminates, not self.terminates, {}


class Ladder(gym.Env):
    """Observation, frame and counter all spell the step number; the reward is that number, times 10, plus the action.

    It writes every observation into the same array, as a careless environment may.
    """

    observation_space = spaces.Box(0, 9, (1,))
    action_space = spaces.Discrete(2)
    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012

    def __init__(self, terminates=True, pays_action=True, render_mode=None):
        self.terminates, self.pays_action, self.render_mode = terminates, pays_action, render_mode
        self.rung = np.zeros(1, np.float32)

    def reset(self, *, seed=None, options=None):
        self.rung[0] = 0
        return self.rung, {}

    def step(self, action):
        reward = 10 * self.rung[0] + action * self.pays_action
        self.rung += 1
        top = self.rung[0] == 5
        return self.rung, reward, top and self.terminates, top and not self.terminates, {"rung": self.rung[0]}

    def render(self):
        return np.full((16, 16, 3), 40 * self.rung[0], np.uint8)

    def get_action_meanings(self):
        return ["left", "right"]


class AnySpaces(gym.Env):
    """Observes at random, and refuses an action from outside its space."""

    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = copy.deepcopy(observation_space), action_space

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        reward = float(spaces.flatten(self.action_space, action)[0])
        return self.observation_space.sample(), reward, self.np_random.random() < 0.15, False, {}


class Unrepeatable(Aim):
    """Its observations owe nothing to its seed."""

    _ticks = itertools.count()

    def _show(self):
        self.shown = np.sin([next(self._ticks)], dtype=np.float32)
        return self.shown
