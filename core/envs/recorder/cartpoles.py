"""What `gymnasium.make_vec` gives for CartPole: one array of poles, whose episodes a single CartPole repeats."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper

from ...formats.episode_log.records import EpisodeEnding, EpisodeTrace
from ..capture import describe_env
from ..digest import Digest
from ..making import Env
from .collector import Collected
from .repeating import EnvRecipe
from .stack import describe_stack


def is_cartpoles(bare: VectorEnv) -> bool:
    return (
        f"{type(bare).__module__}:{type(bare).__name__}" == "gymnasium.envs.classic_control.cartpole:CartPoleVectorEnv"
    )


class CartPoleTap(VectorWrapper):
    def __init__(self, env: VectorEnv) -> None:
        super().__init__(env)
        self.collectors = [_PoleCollector(env, index) for index in range(env.num_envs)]

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        outcome = self.env.reset(seed=seed, options=options)
        for collector, observation in zip(self.collectors, outcome[0], strict=True):
            collector.begin(observation)
        return outcome

    def step(self, actions: Any) -> Any:
        outcome = self.env.step(actions)
        for collector, *passed in zip(self.collectors, np.ravel(actions), *outcome[:4], strict=True):
            collector.add(*passed)
        return outcome


class _PoleCollector:
    """Answers as a `Collector` does."""

    def __init__(self, poles: Any, index: int) -> None:
        self._poles, self._index = poles, index
        self._finished: list[Collected] = []
        self._state: Any = None
        self._actions: list[int] = []
        self._digest = Digest(None)
        self._is_active, self._resets_next = True, False

    def begin(self, observation: Any) -> None:
        self._end(EpisodeEnding.ABANDONED)
        self._state, self._actions = self._poles.state[:, self._index].copy(), []
        self._digest, self._resets_next = Digest(observation), False

    def add(self, action: Any, observation: Any, reward: Any, terminated: Any, truncated: Any) -> None:
        if self._resets_next:
            self.begin(observation)
        elif self._state is not None:
            self._actions.append(int(action))
            self._digest.add(observation, float(reward) + 0.0)  # a single CartPole pays no -0.0
        if terminated or truncated:
            self._end(EpisodeEnding.TERMINATED if terminated else EpisodeEnding.TRUNCATED)
            self._resets_next = True

    def take(self, closing: bool = False) -> tuple[list[Collected], list[str]]:
        if closing:
            self._end(EpisodeEnding.ABANDONED)
        taken, self._finished = self._finished, []
        return taken, []

    def describe(self) -> dict[str, Any]:
        limit = self._poles.max_episode_steps
        return describe_env(single := self._single()) | describe_stack(gym.wrappers.TimeLimit(single, limit))

    def recipe(self) -> EnvRecipe:
        return EnvRecipe.of(self._single())

    def can_render(self) -> bool:
        return False

    def stop(self) -> None:
        self._is_active = False

    def _single(self) -> Env:
        env_id = self._poles.spec.id if self._poles.spec else "CartPole-v1"
        return gym.make(env_id, sutton_barto_reward=self._poles._sutton_barto_reward).unwrapped

    def _end(self, ending: EpisodeEnding) -> None:
        state, digest, self._state = self._state, self._digest, None
        if state is not None and self._is_active:
            trace = EpisodeTrace(
                actions=self._actions,
                length=len(self._actions),
                episode_return=sum(digest.rewards),
                ending=ending,
                digest=digest.value,
                first_digest=digest.first,
                more={"state": state},
            )
            self._finished.append(Collected(trace))
