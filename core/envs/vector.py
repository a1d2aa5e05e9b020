"""Copies of an environment that are stepped together, and can be saved and restored in mid-episode."""

import json
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from itertools import cycle
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate
from numpy.typing import NDArray

from ..base.errors import InputError
from .action_bounds import bounded_action_space
from .action_masks import Mask, stacked_masks
from .making import Env
from .normalizing import Moments, pooled
from .tracked import EndedEpisode, TrackedEnv
from .true_episodes import end_game

SEED_LIMIT = 2**31


class VectorStep(NamedTuple):
    observations: Any
    """Where an episode ended, the first of the next one."""
    rewards: NDArray[np.float64]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    ended: list[EndedEpisode]


class TrainingEnvs:
    """An episode that ends is followed by a reset within the same step, so every step is a real transition.

    Gymnasium's SyncVectorEnv would add half to the cost of a small environment's step.
    """

    def __init__(
        self,
        make: Callable[[], Env],
        count: int,
        seed: np.random.SeedSequence,
        traces: bool = False,
        masked: bool = False,
    ) -> None:
        self.count = count
        self._seeds = np.random.default_rng(seed)
        self._ended: list[EndedEpisode] = []
        with ExitStack() as made:
            self._envs = [
                made.enter_context(TrackedEnv(make(), index, self._next_seed, self._ended.append, traces, masked))
                for index in range(count)
            ]
            if len({id(env.unwrapped) for env in self._envs}) < count:
                raise InputError("the function must make a new environment each time it is called")
            spaces = [(env.observation_space, env.action_space) for env in self._envs]
            if any(other != spaces[0] for other in spaces[1:]):
                raise InputError("the function must make environments with the same spaces each time it is called")
            for env in self._envs:
                env.reset()
            self._made = made.pop_all()
        self.observation_space, self.action_space = spaces[0]
        self.bounded_action_space = bounded_action_space(self._envs[0])
        self._batched_actions = batch_space(self.action_space, count)
        self._ended_before_resume: Mapping[str, Any] | None = None

    def _next_seed(self) -> int:
        return int(self._seeds.integers(SEED_LIMIT))

    def __getitem__(self, index: int) -> TrackedEnv:
        return self._envs[index]

    def observations(self) -> Any:
        return self.batch([env.observation for env in self._envs])

    def masks(self) -> Mask | None:
        return stacked_masks([env.mask for env in self._envs])

    def batch(self, observations: list[Any]) -> Any:
        space = self.observation_space
        if isinstance(space, gym.spaces.Box) and space.dtype == np.float32:  # The usual case, several times faster.
            return np.array(observations, space.dtype)
        room: Any = create_empty_array(space, len(observations))
        return concatenate(space, observations, room)

    def step(self, actions: object) -> VectorStep:
        pairs = zip(self._envs, iterate(self._batched_actions, actions), strict=True)
        rewards, terminated, truncated = zip(*(env.step_on(action) for env, action in pairs), strict=True)
        ended = self._ended.copy()
        self._ended.clear()
        return VectorStep(
            self.observations(), np.array(rewards, float), np.array(terminated), np.array(truncated), ended
        )

    def state(self) -> dict[str, Any]:
        first = self._envs[0]
        return {
            "seeds": self._seeds.bit_generator.state,
            "episodes": [env.state() for env in self._envs],
            # For `differs_from`, since the episodes under way may only just have begun.
            "ended_episode": first.episode_state(*first.last_ended) if first.last_ended else self._ended_before_resume,
            "spec": self._spec(),
        }

    def _spec(self) -> str:
        """The id and arguments, where `gymnasium.make` made it."""
        spec = self._envs[0].unwrapped.spec
        if not isinstance(spec, EnvSpec):
            return "null"
        given = {key: value for key, value in spec.kwargs.items() if key != "render_mode"}
        return json.dumps([spec.id, given], default=lambda value: type(value).__name__, skipkeys=True)

    def differs_from(self, state: Mapping[str, Any], make: Callable[[], Env] | None) -> bool:
        """Whether the state is that of another environment: by its spec, or by its episodes in a copy from `make`."""
        if "spec" in state and json.loads(state["spec"]) != json.loads(self._spec()):
            return True
        if make is None:
            return False
        with closing(TrackedEnv(make(), 0, self._next_seed, self._ended.append)) as env:
            return any(env.contradicts(each) for each in (state["episodes"][0], state.get("ended_episode")) if each)

    def restore_seeds(self, state: Mapping[str, Any]) -> None:
        self._seeds.bit_generator.state = state["seeds"]

    def restore_episodes(self, state: Mapping[str, Any]) -> list[int]:
        """The indices of the copies that go on where they were. The others begin a new episode."""
        restored, episodes = [], state["episodes"]
        self._ended_before_resume = state.get("ended_episode")
        for index, env in enumerate(self._envs):
            if index < len(episodes) and env.replay(episodes[index]):
                restored.append(index)
            else:
                end_game(env)
                env.reset()
                env.restart_with_statistics(episodes[index % len(episodes)])
        return restored

    def restore_statistics(self, state: Mapping[str, Any]) -> None:
        """For where no episode goes on."""
        for env, episode in zip(self._envs, cycle(state["episodes"])):
            env.restart_with_statistics(episode)

    def lacks_statistics(self, state: Mapping[str, Any]) -> bool:
        """Whether the environment's wrappers keep statistics that were not saved."""
        return bool(self._envs[0].statistics) and "statistics" not in state["episodes"][0]

    def observation_statistics(self) -> list[Moments]:
        """For each `NormalizeObservation` in the environment, over all copies."""
        return list(map(pooled, zip(*(env.statistics.of_observations() for env in self._envs), strict=True)))

    def close(self) -> None:
        self._made.close()
