"""Copies of an environment that are stepped together, and can be saved and restored in mid-episode."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from functools import partial
from itertools import cycle
from operator import attrgetter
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

Tracker = Callable[..., TrackedEnv]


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

    can_film = True
    """Whether the copies are in this process, to be drawn as they are stepped."""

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
            self._envs = self._make_copies(make, partial(TrackedEnv, traces=traces, masked=masked), made)
            spaces = [env.ask(attrgetter("observation_space", "action_space")) for env in self._envs]
            if any(other != spaces[0] for other in spaces[1:]):
                raise InputError("the function must make environments with the same spaces each time it is called")
            for env in self._envs:
                env.reset()
            self._made = made.pop_all()
        self.observation_space, self.action_space = spaces[0]
        self.bounded_action_space = self._envs[0].ask(bounded_action_space)
        self._batched_actions = batch_space(self.action_space, count)
        self._ended_before_resume: Mapping[str, Any] | None = None

    def _make_copies(self, make: Callable[[], Env], track: Tracker, made: ExitStack) -> list[TrackedEnv]:
        return make_copies(make, track, range(self.count), self._next_seed, self._ended.append, made)

    def _step_each(self, actions: Iterator[Any]) -> Iterable[tuple[float, bool, bool]]:
        return (env.step_on(action) for env, action in zip(self._envs, actions, strict=True))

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
        rewards, terminated, truncated = zip(*self._step_each(iterate(self._batched_actions, actions)), strict=True)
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
            "ended_episode": first.last_ended_state() or self._ended_before_resume,
            "spec": first.ask(_spec_text),
        }

    def differs_from(self, state: Mapping[str, Any], make: Callable[[], Env] | None) -> bool:
        """Whether the state is that of another environment: by its spec, or by its episodes in a copy from `make`."""
        if "spec" in state and json.loads(state["spec"]) != json.loads(self._envs[0].ask(_spec_text)):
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
                env.ask(end_game)
                env.reset()
                env.restart_with_statistics(episodes[index % len(episodes)])
        return restored

    def restore_statistics(self, state: Mapping[str, Any]) -> None:
        """For where no episode goes on."""
        for env, episode in zip(self._envs, cycle(state["episodes"])):
            env.restart_with_statistics(episode)

    def lacks_statistics(self, state: Mapping[str, Any]) -> bool:
        """Whether the environment's wrappers keep statistics that were not saved."""
        return self._envs[0].ask(_has_statistics) and "statistics" not in state["episodes"][0]

    def observation_statistics(self) -> list[Moments]:
        """For each `NormalizeObservation` in the environment, over all copies."""
        return list(map(pooled, zip(*(env.ask(_observation_moments) for env in self._envs), strict=True)))

    def close(self) -> None:
        self._made.close()


def make_copies(
    make: Callable[[], Env],
    track: Tracker,
    indices: Iterable[int],
    next_seed: Callable[[], int],
    on_end: Callable[[EndedEpisode], None],
    made: ExitStack,
) -> list[TrackedEnv]:
    envs = [made.enter_context(track(make(), index, next_seed, on_end)) for index in indices]
    if len({id(env.unwrapped) for env in envs}) < len(envs):
        raise InputError("the function must make a new environment each time it is called")
    return envs


def _spec_text(env: Env) -> str:
    """The id and arguments, where `gymnasium.make` made it."""
    spec = env.unwrapped.spec
    if not isinstance(spec, EnvSpec):
        return "null"
    given = {key: value for key, value in spec.kwargs.items() if key != "render_mode"}
    return json.dumps([spec.id, given], default=lambda value: type(value).__name__, skipkeys=True)


def _has_statistics(env: TrackedEnv) -> bool:
    return bool(env.statistics)


def _observation_moments(env: TrackedEnv) -> list[Moments]:
    return env.statistics.of_observations()
