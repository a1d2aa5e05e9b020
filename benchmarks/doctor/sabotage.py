"""Environments with a planted fault. None renders, so that no time goes into videos."""

import gymnasium as gym
import numpy as np

ENV_ID = "Sabotaged-v0"


class Reach(gym.Env):
    """A point must reach a goal, which ends the episode. Paid for each step that it is `alive`, it learns not to."""

    def __init__(self, dimensions, alive, reports):
        self.observation_space = gym.spaces.Box(-2, 2, (dimensions,), np.float32)
        self.action_space = gym.spaces.Discrete(3) if dimensions == 1 else gym.spaces.Box(-1, 1, (dimensions,))
        self.alive, self.reports = alive, reports

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        direction = self.np_random.normal(size=self.observation_space.shape)
        self.position, self.steps = 0.6 * direction / np.linalg.norm(direction), 0
        return self.position.astype(np.float32), {}

    def step(self, action):
        move = action - 1 if len(self.position) == 1 else np.clip(action, -1, 1)
        self.position, self.steps = np.clip(self.position + 0.25 * move, -1, 1), self.steps + 1
        success = bool(np.linalg.norm(self.position) < 0.2 * len(self.position))
        terms = {"reward_goal": 5.0 * success, "reward_alive": self.alive}
        info = terms if self.reports == "terms" else {"is_success": success}
        return self.position.astype(np.float32), sum(terms.values()), success, self.steps >= 20, info


class Sabotaged(gym.Wrapper):
    """
    :param offset: Added to observations, as by a sensor in the wrong units.
    :param blow_up_at: From this step of each copy on, a reward is now and then huge, as when a simulation is unstable.
    :param nan_at: From this step of each copy on, rewards are NaN.
    """

    def __init__(self, task, offset=0.0, blow_up_at=np.inf, nan_at=np.inf, **task_kwargs):
        super().__init__(Reach(**task_kwargs) if task == "Reach" else gym.make(task, disable_env_checker=True))
        self.offset, self.blow_up_at, self.nan_at, self.steps = offset, blow_up_at, nan_at, 0
        self.metadata = {"render_modes": []}
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, self.observation_space.shape, np.float32)

    def reset(self, **options):
        observation, info = self.env.reset(**options)
        return np.float32(observation + self.offset), info

    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        self.steps += 1
        if self.steps >= self.blow_up_at and self.np_random.random() < 0.01:
            reward = -(10 ** self.np_random.uniform(3, 6))
        return np.float32(observation + self.offset), np.nan if self.steps >= self.nan_at else reward, *rest


def make(render_mode=None, **kwargs):
    return Sabotaged(**kwargs)


gym.register(ENV_ID, make, disable_env_checker=True)
