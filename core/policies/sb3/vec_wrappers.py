"""Stable-Baselines3's vector and Atari wrappers, around one Gymnasium environment."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.atari_wrappers import ClipRewardEnv, EpisodicLifeEnv
from stable_baselines3.common.env_util import is_wrapped, unwrap_wrapper
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from ...envs.making import Env
from ...envs.true_episodes import RewardTap


class VecWrapped(gym.Wrapper[Any, Any, Any, Any]):
    """An environment as it is seen through a `VecEnvWrapper`."""

    def __init__(self, env: Env, wrap: Callable[[VecEnv], VecEnv]) -> None:
        super().__init__(env)
        self._inner = _ResetOnRequest(env)
        self._outer = wrap(DummyVecEnv([lambda: self._inner]))
        self.observation_space, self.action_space = self._outer.observation_space, self._outer.action_space

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self._inner.request = {"seed": seed, "options": options}
        return _only(self._outer.reset()), self._inner.info

    def step(self, action: object) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observations, rewards, dones, (info,) = self._outer.step(np.asarray(action)[None])
        observation, last = _only(observations), info.pop("terminal_observation", None)
        truncated = bool(info.pop("TimeLimit.truncated", False))
        if last is not None and _shape(last) == _shape(observation):  # not every wrapper transforms it
            observation = last
        # A vector environment rounds rewards to float32.
        reward = self._inner.reward if np.float32(self._inner.reward) == rewards[0] else float(rewards[0])
        return observation, reward, bool(dones[0]) and not truncated, truncated, info

    def close(self) -> None:
        self._outer.close()


class _ResetOnRequest(gym.Wrapper[Any, Any, Any, Any]):
    """A vector environment resets as an episode ends, which would cost its last frame."""

    request: dict[str, Any] | None = None
    reward = 0.0

    def reset(self, **_: object) -> tuple[Any, dict[str, Any]]:
        if self.request is not None:
            self._observation, self.info = self.env.reset(**self.request)
            self.request = None
        return self._observation, self.info

    def step(self, action: object) -> Any:
        self._observation, reward, terminated, truncated, self.info = self.env.step(action)
        self.reward = np.asarray(reward, np.float64).item()
        return self._observation, reward, terminated, truncated, dict(self.info)


class WholeGame(gym.Wrapper[Any, Any, Any, Any]):
    """Atari as `evaluate_policy` and the monitor count it: all lives, and the game's own score."""

    def __init__(self, env: Env, score: RewardTap) -> None:
        """`score` lies beneath all wrappers, where Stable-Baselines3 has its `Monitor`."""
        super().__init__(env)
        self._score = score
        self._lives: Any = unwrap_wrapper(env, EpisodicLifeEnv)
        self.lost_a_life = False

    @staticmethod
    def suits(env: Env) -> bool:
        return bool(is_wrapped(env, EpisodicLifeEnv) or is_wrapped(env, ClipRewardEnv))

    def reset(self, **how: Any) -> Any:
        # Or it would go on with a game that was cut off. Reading first fails if the name ever changes.
        if self._lives and not self._lives.was_real_done:
            self._lives.was_real_done = True
        self._score.take()
        self.lost_a_life = False
        return self.env.reset(**how)

    def step(self, action: object) -> Any:
        observation, _, terminated, truncated, info = self.env.step(action)
        self.lost_a_life = bool(terminated and self._lives and not self._lives.was_real_done)
        reward = self._score.take()
        if self.lost_a_life:
            observation, _ = self.env.reset()
        return observation, reward, terminated and not self.lost_a_life, truncated, info


def _only(batch: Any) -> Any:
    """Copied, since a wrapper may write its next observation into the same array."""
    return {key: _only(part) for key, part in batch.items()} if isinstance(batch, dict) else batch[0].copy()


def _shape(observation: Any) -> Any:
    return (
        {key: np.shape(part) for key, part in observation.items()}
        if isinstance(observation, dict)
        else np.shape(observation)
    )
